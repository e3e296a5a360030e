//! The commands that only read.

use std::collections::BTreeMap;
use std::fmt::Write;

use cairn_model::api::{
    Holding, InventoryFilter, LogCursor, LogPage, RunView, TargetFilter, TargetView,
};
use cairn_model::inventory::Inventory;
use cairn_model::{RunId, TargetName};
use console::style;
use serde::Serialize;
use serde_json::json;

use crate::connection::Connection;
use crate::embedded::other_folders;
use crate::follow::plan_section;
use crate::ui::{status_style, table};

pub fn runs_table(runs: &[RunView]) -> String {
    let row = |run: &RunView| {
        let changes = &run.changes;
        [
            run.id.to_string(),
            run.target.to_string(),
            run.purpose.to_string(),
            status_style(run.status).apply_to(run.status).to_string(),
            format!("+{} ~{} -{}", changes.add, changes.change, changes.remove),
            run.commit
                .as_ref()
                .map_or("-".to_owned(), |commit| commit.id.chars().take(8).collect()),
            run.created_at.strftime("%F %TZ").to_string(),
        ]
    };
    table(
        ["RUN", "TARGET", "PURPOSE", "STATUS", "CHANGES", "COMMIT", "STARTED"],
        runs.iter().map(row),
    )
}

pub fn targets_table(targets: &[TargetView]) -> String {
    let or_dash = |value: Option<String>| value.unwrap_or_else(|| "-".to_owned());
    let row = |target: &TargetView| {
        [
            target.name.to_string(),
            or_dash(target.state_version.map(|version| version.to_string())),
            or_dash(target.latest_run.as_ref().map(ToString::to_string)),
            or_dash(
                target
                    .standstill
                    .clone()
                    .or(target.locked_by.as_ref().map(|run| format!("locked by run {run}")))
                    .or(target.drift.as_ref().map(|run| format!("drifted, as run {run} shows"))),
            ),
        ]
    };
    table(["TARGET", "STATE VERSION", "LATEST RUN", "NOTE"], targets.iter().map(row))
}

pub async fn runs(
    cairn: &Connection<'_>,
    name: Option<TargetName>,
    limit: usize,
) -> anyhow::Result<()> {
    let runs: Vec<RunView> = cairn.client.list("/runs", &TargetFilter { name }, limit).await?;
    cairn.ui.result(&json!({ "runs": runs }), || runs_table(&runs))
}

pub async fn targets(cairn: &Connection<'_>, name: Option<TargetName>) -> anyhow::Result<()> {
    let targets: Vec<TargetView> = cairn.client.all("/targets", &TargetFilter { name }).await?;
    cairn.ui.result(&json!({ "targets": targets }), || targets_table(&targets))
}

pub async fn show(cairn: &Connection<'_>, id: &RunId) -> anyhow::Result<()> {
    let run: RunView = cairn.client.get(&format!("/runs/{id}")).await?;
    let mut text = runs_table(std::slice::from_ref(&run));
    if let Some(commit) = &run.commit {
        writeln!(text, "Commit {} by {:?}: {:?}", commit.id, commit.author, commit.subject)?;
    }
    if let Some(who) = &run.started_by {
        writeln!(text, "Started by {who}.")?;
    }
    for round in 1..=run.rounds.len() {
        text += &plan_section(cairn, &run, round).await?;
    }
    if let Some(message) = &run.message {
        writeln!(text, "{message}")?;
    }
    cairn.ui.result(&run, || text)
}

pub async fn logs(cairn: &Connection<'_>, id: &RunId, follow: bool) -> anyhow::Result<()> {
    let (mut cursor, mut whole) = (LogCursor::default(), String::new());
    loop {
        let page: LogPage = cairn.client.query(&format!("/runs/{id}/log"), &cursor).await?;
        if cairn.ui.is_json {
            whole += &page.text
        } else {
            cairn.ui.text(&page.text)
        }
        cursor = page.next;
        match page.more {
            true => {}
            false if follow && page.status.is_in_progress() => {
                cairn.client.transport().pause().await
            }
            false => break,
        }
    }
    // A run that never had a task has no log, but it has a reason.
    let run: RunView = cairn.client.get(&format!("/runs/{id}")).await?;
    let reason = run
        .message
        .filter(|_| cursor == LogCursor::default())
        .map(|message| format!("{message}\n"))
        .unwrap_or_default();
    cairn.ui.result(&json!({ "log": whole + &reason }), || reason)
}

pub async fn outputs(
    cairn: &Connection<'_>,
    name: Option<TargetName>,
    show_secrets: bool,
) -> anyhow::Result<()> {
    let values = |inventory: &Inventory| {
        inventory
            .outputs
            .iter()
            .map(|(name, it)| (name.clone(), it.value.clone()))
            .collect::<BTreeMap<_, _>>()
    };
    let lines = |inventory: &Inventory| {
        let line = |(name, output): (&String, &cairn_model::inventory::Output)| match output
            .sensitive
            && !show_secrets
        {
            true => format!("{name} = (sensitive)"),
            false => format!("{name} = {:#}", output.value),
        };
        inventory.outputs.iter().map(line).collect()
    };
    print_inventories(
        cairn,
        InventoryFilter { name, show_secrets, resources: false },
        values,
        lines,
    )
    .await
}

pub async fn resources(cairn: &Connection<'_>, name: Option<TargetName>) -> anyhow::Result<()> {
    let lines = |inventory: &Inventory| {
        let line =
            |resource: &cairn_model::inventory::Resource| match resource.depends_on.is_empty() {
                true => resource.address.clone(),
                false => {
                    format!("{} (depends on {})", resource.address, resource.depends_on.join(", "))
                }
            };
        inventory.resources.iter().map(line).collect()
    };
    print_inventories(
        cairn,
        InventoryFilter { name, show_secrets: false, resources: true },
        |inventory| inventory.resources.clone(),
        lines,
    )
    .await
}

async fn print_inventories<T: Serialize>(
    cairn: &Connection<'_>,
    filter: InventoryFilter,
    json: impl Fn(&Inventory) -> T,
    lines: impl Fn(&Inventory) -> Vec<String>,
) -> anyhow::Result<()> {
    let holdings: Vec<Holding> = cairn.client.all("/inventories", &filter).await?;
    let inventories: BTreeMap<_, _> =
        holdings.into_iter().map(|it| (it.name, it.inventory)).collect();
    if inventories.is_empty() {
        if cairn.is_embedded() {
            other_folders::refuse_if_kept_above(cairn.project).await?;
        }
        cairn.ui.progress("No apply has succeeded yet; `cairn runs` lists those that were tried.");
    }
    let section = |(target, inventory): (&TargetName, &Inventory)| {
        let indented: String = lines(inventory)
            .iter()
            .flat_map(|entry| entry.lines())
            .map(|line| format!("  {line}\n"))
            .collect();
        format!("{}\n{indented}", style(target).bold())
    };
    let by_target: BTreeMap<_, _> =
        inventories.iter().map(|(target, inventory)| (target, json(inventory))).collect();
    cairn.ui.result(&by_target, || inventories.iter().map(section).collect())
}
