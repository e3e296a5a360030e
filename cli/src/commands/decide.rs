//! `approve`, `reject`, `cancel`, `pause` and `resume`.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use cairn_model::api::{Approve, RunView, TargetFilter, TargetView};
use cairn_model::run::Status;
use cairn_model::{RunId, TargetName};
use serde_json::json;

use super::inspect::{runs_table, targets_table};
use super::rollout::conclude;
use crate::Exit;
use crate::args::Waiting;
use crate::connection::Connection;
use crate::embedded::overtaken::refuse_if_overtaken;
use crate::follow::Follower;

pub async fn approve(
    cairn: &Connection<'_>,
    id: &RunId,
    expected: Option<String>,
    waiting: Waiting,
) -> anyhow::Result<Exit> {
    let run: RunView = cairn.client.get(&format!("/runs/{id}")).await?;
    let digest = run
        .rounds
        .last()
        .with_context(|| format!("run {id} is {}, and has no plan to approve", run.status))?
        .digest;
    let is_expected =
        expected.is_none_or(|expected| digest.to_string().starts_with(&expected.to_lowercase()));
    ensure!(
        is_expected,
        "the plan of run {id} has the digest {}; `cairn show {id}` shows it",
        digest.short()
    );

    if cairn.is_embedded() && run.status == Status::AwaitingApproval {
        refuse_if_overtaken(cairn, &run).await?;
    }

    // What waits for this run is followed too; the rollout's other runs are not.
    let rollout = cairn.client.rollout(&id.rollout).await?;
    let mut follower = Follower::new(cairn)?;
    follower.ignore(
        rollout
            .runs
            .into_iter()
            .filter(|other| other.id != *id && other.status != Status::Deferred)
            .map(|other| other.id),
    );
    follower.skip_past(&run);
    let approved = cairn.client.post(&format!("/runs/{id}/approve"), &Approve { digest }).await?;
    let runs = if waiting.no_wait && !cairn.is_embedded() {
        vec![approved]
    } else {
        follower.follow(&id.rollout).await?
    };
    conclude(cairn, runs)
}

pub async fn reject(cairn: &Connection<'_>, id: &RunId) -> anyhow::Result<()> {
    let runs: [RunView; 1] = [cairn.client.post(&format!("/runs/{id}/reject"), &()).await?];
    cairn.ui.result(&json!({ "runs": runs }), || runs_table(&runs))
}

pub async fn cancel(
    cairn: &Connection<'_>,
    names: Vec<TargetName>,
    waiting: Waiting,
) -> anyhow::Result<()> {
    let mut ids = BTreeSet::new();
    let selectors =
        if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() };
    for name in selectors {
        match name.as_ref().and_then(|name| name.to_string().parse().ok()) {
            Some(id) => drop(ids.insert(id)),
            None => ids.extend(unsettled_runs(cairn, name).await?),
        }
    }
    let mut runs: Vec<RunView> = Vec::new();
    // Newest first, so that none starts because the one before it has ended.
    for id in ids.iter().rev() {
        runs.push(cairn.client.post(&format!("/runs/{id}/cancel"), &()).await?);
    }
    for run in runs.iter_mut().filter(|_| !waiting.no_wait) {
        while run.status.is_in_progress() {
            cairn.ui.show_activity(Some(format!("waiting for {} to stop", run.target)));
            cairn.client.transport().pause().await;
            *run = cairn.client.get(&format!("/runs/{}", run.id)).await?;
        }
    }
    cairn.ui.result(&json!({ "runs": runs }), || {
        if runs.is_empty() {
            "Nothing is running or waiting.\n".to_owned()
        } else {
            runs_table(&runs)
        }
    })
}

async fn unsettled_runs(
    cairn: &Connection<'_>,
    name: Option<TargetName>,
) -> anyhow::Result<Vec<RunId>> {
    // A run can wait for longer than the list of recent ones goes back, but then it holds a lock.
    let filter = TargetFilter { name };
    let targets: Vec<TargetView> = cairn.client.all("/targets", &filter).await?;
    let recent: Vec<RunView> = cairn.client.list("/runs", &filter, 1000).await?;
    let unsettled = recent.into_iter().filter(|run| run.finished_at.is_none()).map(|run| run.id);
    Ok(unsettled.chain(targets.into_iter().filter_map(|target| target.locked_by)).collect())
}

pub async fn change_targets(
    cairn: &Connection<'_>,
    action: &str,
    name: TargetName,
) -> anyhow::Result<()> {
    // A stack that has never run is known only from the folder. Broken files there are no reason not to act.
    if let Err(error) = cairn.sync_folder().await {
        cairn.ui.warn(format_args!("{error:#}"));
    }
    let targets: Vec<TargetView> = cairn
        .client
        .post(&format!("/targets/{action}"), &TargetFilter { name: Some(name) })
        .await?;
    cairn.ui.result(&json!({ "targets": targets }), || targets_table(&targets))
}
