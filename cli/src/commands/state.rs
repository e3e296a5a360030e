//! `state`.

use cairn_model::TargetName;
use cairn_model::api::{StateChoice, TargetFilter};
use cairn_model::target::StateEntry;
use clap::Subcommand;
use serde_json::json;
use serde_json::value::RawValue;

use crate::args::name_or_folder;
use crate::connection::Connection;
use crate::ui::table;

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the versions of a target's state, newest first
    Versions {
        #[arg(value_parser = name_or_folder)]
        name: TargetName,
    },
    /// Print a target's state file, with its secrets
    Pull {
        #[arg(value_parser = name_or_folder)]
        name: TargetName,
        /// [default: the current one]
        #[arg(long, value_name = "NUMBER")]
        version: Option<u64>,
    },
}

pub async fn run(cairn: &Connection<'_>, command: StateCommand) -> anyhow::Result<()> {
    match command {
        StateCommand::Versions { name } => {
            let filter = TargetFilter { name: Some(name) };
            let versions: Vec<StateEntry> = cairn.client.all("/targets/states", &filter).await?;
            let row = |StateEntry { version, at }: &StateEntry| {
                [
                    version.number.to_string(),
                    version.written_by.to_string(),
                    at.strftime("%F %TZ").to_string(),
                ]
            };
            cairn.ui.result(&json!({ "versions": versions }), || {
                table(["VERSION", "RUN", "WRITTEN"], versions.iter().map(row))
            })
        }
        StateCommand::Pull { name, version } => {
            let state: Box<RawValue> =
                cairn.client.query("/targets/state", &StateChoice { name, version }).await?;
            cairn.ui.export(format_args!("{state}\n"))
        }
    }
}
