//! Where a root on disk keeps its state.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use cairn_model::definition::Engine;
use serde_json::Value;

use crate::config::literal::settings_of;
use crate::config::{FileKind, Role, json, native};
use crate::inputs::assignments;

/// The blocks inside `terraform` that place the state, and how many labels each has.
const STATE_BLOCKS: [(&str, usize); 3] = [("backend", 1), ("cloud", 0), ("state_store", 1)];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backend {
    /// Such as `s3`, `local` or `cloud`.
    pub kind: String,
    /// An expression stands as its text, in `${}`.
    pub settings: serde_json::Map<String, Value>,
}

impl Backend {
    /// A local backend's `path`, from the root's folder.
    pub fn local_path(&self) -> Option<String> {
        let path = self.settings.get("path").filter(|_| self.kind == "local")?.as_str()?;
        Some(path.replace("${path.module}", ".").replace("${path.root}", "."))
    }
}

/// The backend that `engine` would use in `workdir`, if the root declares one, completed by the
/// values of `-backend-config`.
pub fn backend(workdir: &Path, engine: Engine, config: &[String]) -> Result<Option<Backend>> {
    let mut last = None;
    for (name, kind) in files_in_load_order(workdir, engine)? {
        let bytes = fs::read(workdir.join(&name)).with_context(|| format!("can't read {name}"))?;
        let text = String::from_utf8_lossy(&bytes);
        // Errors in a file that can't hold a backend are left for the tool to report.
        if !text.contains("terraform") || !STATE_BLOCKS.iter().any(|(word, _)| text.contains(word))
        {
            continue;
        }
        let declared = if kind.is_json { in_json(&text) } else { in_native(&text) }
            .with_context(|| format!("can't tell whether {name} declares a backend"))?;
        last = declared.or(last);
    }
    let Some((kind, mut settings)) = last else {
        ensure!(
            config.is_empty(),
            "backendConfig is set, but the root has no backend block for it to complete"
        );
        return Ok(None);
    };
    for entry in config {
        match entry.split_once('=') {
            Some((key, value)) => _ = settings.insert(key.to_owned(), value.into()),
            None => settings.extend(assignments(&workdir.join(entry)).with_context(|| {
                format!(
                    "{entry}, in backendConfig, is missing or is no file of `key = value` lines"
                )
            })?),
        }
    }
    let is_plain =
        |path: &Value| path.is_null() || path.as_str().is_some_and(|it| !it.contains("${"));
    ensure!(
        kind != "local" || settings.get("path").is_none_or(is_plain),
        "the local backend's path is computed; write it as a plain string"
    );
    Ok(Some(Backend { kind, settings }))
}

/// Ordinary files by name, then override files by name.
pub(crate) fn files_in_load_order(
    workdir: &Path,
    engine: Engine,
) -> Result<Vec<(String, FileKind)>> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(workdir).with_context(|| format!("can't list {}", workdir.display()))?
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((stem, kind)) = FileKind::split(&name) else { continue };
        let twin = format!("{stem}.tofu{}", if kind.is_json { ".json" } else { "" });
        let is_loaded = match (kind.role, engine) {
            (Role::Terraform, Engine::Opentofu) => !workdir.join(twin).is_file(),
            (Role::Terraform, Engine::Terraform) | (Role::Tofu, Engine::Opentofu) => true,
            _ => false,
        };
        if is_loaded && entry.path().is_file() {
            files.push((stem == "override" || stem.ends_with("_override"), name, kind));
        }
    }
    files.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    Ok(files.into_iter().map(|(_, name, kind)| (name, kind)).collect())
}

fn kind_of(block: &str, label: Option<&str>) -> String {
    label.filter(|_| block == "backend").unwrap_or(block).to_owned()
}

fn in_json(text: &str) -> Result<Option<(String, json::Body)>> {
    let file = json::parse(text)?;
    let mut last = None;
    for (_, terraform) in json::blocks(&file, "terraform", 0) {
        for (name, label_count) in STATE_BLOCKS {
            for (labels, body) in json::blocks(terraform, name, label_count) {
                last = Some((kind_of(name, labels.first().copied()), body.clone()));
            }
        }
    }
    Ok(last)
}

fn in_native(text: &str) -> Result<Option<(String, json::Body)>> {
    // The parser's own message quotes the line, and a backend's settings may hold a key.
    let file = native::parse(text)
        .map_err(|error| anyhow!("line {}: {}", error.location().line(), error.message()))?;
    let last = (file.get_blocks("terraform").flat_map(|terraform| terraform.body.blocks()))
        .filter(|block| STATE_BLOCKS.iter().any(|(name, _)| block.has_ident(name)))
        .last();
    Ok(last.map(|block| {
        let label = block.labels.first().map(|label| label.as_str());
        (kind_of(&block.ident, label), settings_of(&block.body))
    }))
}
