//! `local_file` resources at relative paths live in a run's copy of the source, which goes with the
//! run. Left at that, every plan would create them again, and replace whatever depends on them.

use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::state::StateFile;
use crate::context::Context;

const TYPES: [&str; 2] = ["local_file", "local_sensitive_file"];

pub fn provider_is_installed(root: &Path) -> bool {
    let registries = root.join(".terraform/providers").read_dir().into_iter().flatten().flatten();
    registries.into_iter().any(|registry| registry.path().join("hashicorp/local").exists())
}

/// The files in state that lie inside the run's copy, with their attributes.
fn inside<'a>(context: &Context, root: &Path, state: &'a StateFile) -> Vec<(PathBuf, &'a Value)> {
    let files = TYPES.iter().flat_map(|kind| state.attributes_of(kind));
    let placed = files.filter_map(|attributes| {
        Some((normalised(&root.join(attributes["filename"].as_str()?)), attributes))
    });
    placed.filter(|(path, _)| path.starts_with(context.workspace.source())).collect()
}

fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        if part == Component::ParentDir {
            so_far.pop();
        } else {
            so_far.push(part);
        }
        so_far
    })
}

/// Puts the files back as state records them.
pub fn restore(context: &Context, root: &Path, state: &StateFile) -> anyhow::Result<()> {
    let workspace = &context.workspace;
    for (path, attributes) in
        inside(context, root, state).into_iter().filter(|(path, _)| !path.exists())
    {
        let text = |name: &str| attributes[name].as_str();
        let content = match (
            text("content").or(text("sensitive_content")),
            text("content_base64"),
            text("source"),
        ) {
            (Some(content), ..) => Some(content.as_bytes().to_vec()),
            (_, Some(encoded), _) => BASE64_STANDARD.decode(encoded).ok(),
            (.., Some(source)) => workspace.read(&root.join(source))?,
            _ => None,
        };
        if let Some(content) = content {
            let mode = text("file_permission").and_then(|mode| u32::from_str_radix(mode, 8).ok());
            workspace.write_with_mode(&path, content, mode.unwrap_or(0o600))?;
        }
    }
    Ok(())
}

pub fn say_where(context: &Context, root: &Path, state: &StateFile) {
    for (_, attributes) in inside(context, root, state) {
        let name = &attributes["filename"];
        context.log.line(format!("Note: {name} exists only inside runs. To get the file, use an absolute path or an output."));
    }
}
