//! What a root on disk takes in that the runner must know of before the tool has said anything.

use std::fs;
use std::path::Path;

use anyhow::Result;
use cairn_model::definition::Engine;
use serde_json::Value;

use crate::backend::{Backend, files_in_load_order};
use crate::config::literal::settings_of;
use crate::config::{FileKind, json, native};

#[derive(Debug, Default)]
pub struct Inputs {
    pub sensitive_variables: Vec<String>,
    /// Their defaults, and whatever the root's variables files give them.
    pub sensitive_values: Vec<Value>,
    /// What `terraform_remote_state` reads.
    pub remote_states: Vec<Backend>,
}

/// Files that don't parse are left for the tool to report.
pub fn inputs(workdir: &Path, engine: Engine, var_files: &[String]) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    for (name, kind) in files_in_load_order(workdir, engine)? {
        let text = String::from_utf8_lossy(&fs::read(workdir.join(name))?).into_owned();
        if text.contains("sensitive") {
            for (labels, mut variable) in blocks(&text, kind, "variable", 1) {
                if variable.get("sensitive").is_some_and(|it| *it == true || it == "true") {
                    inputs.sensitive_variables.extend(labels);
                    inputs.sensitive_values.extend(variable.remove("default"));
                }
            }
        }
        if text.contains("terraform_remote_state") {
            for (labels, mut data) in blocks(&text, kind, "data", 2) {
                if labels.first().is_some_and(|it| it == "terraform_remote_state")
                    && let Some(Value::String(kind)) = data.remove("backend")
                    && let Some(Value::Object(settings)) = data.remove("config")
                {
                    inputs.remote_states.push(Backend { kind, settings });
                }
            }
        }
    }
    if inputs.sensitive_variables.is_empty() {
        return Ok(inputs);
    }
    let beside = fs::read_dir(workdir)?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let beside = beside.filter(|name| FileKind::of(name).is_some_and(FileKind::is_variables));
    for name in beside.chain(var_files.iter().cloned()) {
        let values = assignments(&workdir.join(name)).unwrap_or_default();
        inputs
            .sensitive_values
            .extend(inputs.sensitive_variables.iter().filter_map(|name| values.get(name).cloned()));
    }
    Ok(inputs)
}

/// The values in a variables file or a backend's settings file, if it can be read.
pub(crate) fn assignments(path: &Path) -> Option<json::Body> {
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    if path.extension().is_some_and(|it| it == "json") {
        json::parse(&text).ok()
    } else {
        native::parse(&text).ok().map(|it| settings_of(&it))
    }
}

fn blocks(
    text: &str,
    kind: FileKind,
    name: &str,
    label_count: usize,
) -> Vec<(Vec<String>, json::Body)> {
    if kind.is_json {
        let file = json::parse(text).unwrap_or_default();
        let owned = |(labels, body): (Vec<&str>, &json::Body)| {
            (labels.into_iter().map(String::from).collect(), body.clone())
        };
        return json::blocks(&file, name, label_count).into_iter().map(owned).collect();
    }
    let file = native::parse(text).unwrap_or_default();
    let labels = |block: &hcl_edit::structure::Block| {
        block.labels.iter().map(|label| label.as_str().to_owned()).collect()
    };
    file.get_blocks(name).map(|block| (labels(block), settings_of(&block.body))).collect()
}
