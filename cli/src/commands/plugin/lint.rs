//! `plugin lint`.

use std::path::{Path, PathBuf};

use cairn_plugin::Diagnostics;
use clap::Args;
use serde_json::json;

use super::{counted, texts};
use crate::Exit;
use crate::ui::Ui;

#[derive(Args)]
pub struct Lint {
    /// The plugins' folders
    #[arg(value_name = "PLUGIN", default_value = ".")]
    plugins: Vec<PathBuf>,
}

impl Lint {
    pub fn run(self, dir: &Path, ui: &Ui) -> anyhow::Result<Exit> {
        let folders: Vec<_> = self.plugins.iter().map(|plugin| dir.join(plugin)).collect();
        let (warnings, errors) =
            cairn_plugin::lint(&folders).0.into_iter().partition(|problem| problem.tolerated);
        let (warnings, errors) = (texts(&Diagnostics(warnings)), texts(&Diagnostics(errors)));
        warnings.iter().for_each(|warning| ui.warn(warning));
        errors.iter().for_each(|error| ui.error(error));
        ui.result(
            &json!({ "valid": errors.is_empty(), "errors": errors, "warnings": warnings }),
            || {
                format!(
                    "{} in {}.\n",
                    counted(errors.len(), "error"),
                    counted(folders.len(), "plugin")
                )
            },
        )?;
        Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
    }
}
