//! What a root on disk takes in that the runner must know of before the tool has said anything.

use std::fs;
use std::path::Path;

use anyhow::Result;
use cairn_model::definition::Engine;
use serde_json::Value;

use crate::backend::files_in_load_order;
use crate::config::literal::settings_of;
use crate::config::{FileKind, json, native};

#[derive(Debug, Default)]
pub struct Inputs {
    pub sensitive_variables: Vec<String>,
    /// Their defaults, and whatever the root's variables files give them.
    pub sensitive_values: Vec<Value>,
    /// The files that `terraform_remote_state` reads, from the root's folder.
    pub local_states: Vec<String>,
}

/// Files that don't parse are left for the tool to report.
pub fn inputs(workdir: &Path, engine: Engine) -> Result<Inputs> {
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
            let is_local =
                |it: &json::Body| it.get("backend").is_some_and(|backend| backend == "local");
            for (_, data) in
                blocks(&text, kind, "data", 2).iter().filter(|(_, data)| is_local(data))
            {
                let path = data.get("config").and_then(|config| config["path"].as_str());
                inputs.local_states.extend(
                    path.map(|it| it.replace("${path.module}", ".").replace("${path.root}", ".")),
                );
            }
        }
    }
    for entry in fs::read_dir(workdir)?.filter(|_| !inputs.sensitive_variables.is_empty()) {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((_, kind)) =
            FileKind::split(&name).filter(|(_, kind)| kind.is_variables() && path.is_file())
        {
            let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            let values = if kind.is_json {
                json::parse(&text).ok()
            } else {
                native::parse(&text).ok().map(|it| settings_of(&it))
            };
            let values = values.unwrap_or_default();
            inputs.sensitive_values.extend(
                inputs.sensitive_variables.iter().filter_map(|name| values.get(name).cloned()),
            );
        }
    }
    Ok(inputs)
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
