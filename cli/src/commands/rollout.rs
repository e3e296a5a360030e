//! The commands that start runs.

use cairn_model::RunId;
use cairn_model::api::{ApprovalMode, Retry, RunView, StartRollout, Started};
use cairn_model::run::{Purpose, Status};

use serde_json::json;

use super::inspect::runs_table;
use crate::Exit;
use crate::args::Selection;
use crate::connection::Connection;
use crate::follow::Follower;

pub fn request(
    cairn: &Connection<'_>,
    purpose: Purpose,
    selection: Selection,
    yes: bool,
) -> StartRollout {
    let Selection { names, skip_dependencies } = selection;
    StartRollout {
        skip_dependencies,
        ..StartRollout::new(purpose, names, approval(cairn, purpose, yes))
    }
}

pub async fn start(cairn: &Connection<'_>, request: StartRollout) -> anyhow::Result<Exit> {
    cairn.sync_folder().await?;
    let purpose = request.purpose;
    let mut follower = Follower::new(cairn)?;
    let started: Started = cairn.client.post("/rollouts", &request).await?;
    let runs = follower.follow(&started.rollout).await?;
    if runs.is_empty() {
        let place = cairn
            .url
            .clone()
            .unwrap_or_else(|| cairn.project.checkout.path().display().to_string());
        let verb = if purpose == Purpose::Drift { "check".to_owned() } else { purpose.to_string() };
        anyhow::bail!(
            "there is nothing to {verb}: {place} has no stack definitions, Terraform roots or Stack deployments"
        );
    }
    conclude(cairn, runs)
}

pub async fn retry(cairn: &Connection<'_>, run: &RunId, yes: bool) -> anyhow::Result<Exit> {
    let failed: RunView = cairn.client.get(&format!("/runs/{run}")).await?;
    cairn.sync_folder().await?;
    let mut follower = Follower::new(cairn)?;
    let started: Started = cairn
        .client
        .post(
            &format!("/runs/{run}/retry"),
            &Retry { approval: approval(cairn, failed.purpose, yes) },
        )
        .await?;
    conclude(cairn, follower.follow(&started.rollout).await?)
}

fn approval(cairn: &Connection<'_>, purpose: Purpose, yes: bool) -> ApprovalMode {
    match purpose {
        _ if yes => ApprovalMode::Yes,
        // Whoever types this expects to be asked, whatever the definition allows.
        Purpose::Destroy if cairn.ui.can_ask() => ApprovalMode::Ask,
        _ => ApprovalMode::AsDefined,
    }
}

/// Prints how the runs came out, and gives the exit status for that.
pub fn conclude(cairn: &Connection<'_>, runs: Vec<RunView>) -> anyhow::Result<Exit> {
    cairn.ui.result(&json!({ "runs": runs }), || format!("\n{}", runs_table(&runs)))?;
    if let Some(RunView { id, .. }) = runs.iter().find(|run| run.status == Status::AwaitingApproval)
    {
        cairn.ui.progress(format_args!("To go on: `cairn approve {id}`, or `cairn reject {id}`."));
    }
    Ok(Exit::of(&runs))
}
