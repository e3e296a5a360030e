//! `plugin create`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use cairn_plugin::{Existing, Extract};
use clap::Args;
use serde_json::json;

use super::{counted, texts};
use crate::ui::Ui;

#[derive(Args)]
pub struct Create {
    /// The plugin's name, and that of its new folder
    name: String,
    /// The kind of plugin
    #[arg(long = "type", value_name = "TYPE", value_parser = ["infra"], default_value = "infra")]
    _kind: String,
    /// The language of the source
    #[arg(long = "source-type", value_name = "TYPE", value_parser = ["terraform"], default_value = "terraform")]
    _language: String,
    /// The folder of a Terraform root or module, which is only read
    #[arg(long, value_name = "DIR")]
    source_path: PathBuf,
    /// Extract lists, maps and objects too
    #[arg(long)]
    composite: bool,
}

impl Create {
    pub fn run(self, dir: &Path, ui: &Ui) -> anyhow::Result<()> {
        let Self { name, source_path, composite, .. } = self;
        let extract = if composite { Extract::Composites } else { Extract::Scalars };
        let created = cairn_plugin::create(&name, &dir.join(source_path), extract)?;
        // Writing over a plugin would lose its edits, and leave it files that the source has dropped.
        let folder = dir.join(&name);
        let is_free =
            folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{name} exists already; remove it, or choose another name");
        created.files.write(&folder, Existing::Refuse)?;

        let inputs: Vec<_> = created.inputs.iter().map(|input| &input.name).collect();
        let notes = texts(&created.notes);
        ui.result(&json!({ "plugin": name, "inputs": inputs, "notes": notes }), || {
            let notes: String = notes.iter().map(|note| format!("{note}\n")).collect();
            format!("{notes}Created the plugin {name}, with {}.\n", counted(inputs.len(), "input"))
        })
    }
}
