//! `sync`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use cairn_definitions::Loaded;
use cairn_model::api::{SyncMode, SyncRequest, SyncResponse, TargetFilter, TargetView};
use cairn_model::definition::{Definitions, RepositoryChoice};
use serde_json::json;

use super::inspect::runs_table;
use crate::Exit;
use crate::connection::Connection;
use crate::embedded::other_folders::occupied_targets;
use crate::follow::Follower;

pub async fn sync(cairn: &Connection<'_>, files: &[PathBuf], prune: bool) -> anyhow::Result<Exit> {
    let paths: Vec<PathBuf> = files.iter().map(|file| cairn.project.resolve(file)).collect();
    let Loaded { mut definitions, notes, locations } = cairn_definitions::load(&paths)?;
    notes.iter().for_each(|note| cairn.ui.warn(note));
    ensure!(
        definitions != Definitions::default(),
        "there are no definitions in {}",
        paths[0].display()
    );
    for (name, stack) in
        definitions.stacks.iter_mut().filter(|(_, stack)| stack.source.repository.is_none())
    {
        let file = std::path::absolute(&locations[name].file)?;
        stack.source.repository =
            file.parent().and_then(cairn_source::origin).map(RepositoryChoice::Url);
    }
    if !cairn.is_embedded() {
        refuse_stranding_state(cairn, &definitions).await?;
    }

    let mode = if prune { SyncMode::Prune } else { SyncMode::Keep };
    let mut follower = Follower::new(cairn)?;
    let response: SyncResponse =
        cairn.client.post("/sync", &SyncRequest { definitions, mode }).await?;
    response.warnings.iter().for_each(|warning| cairn.ui.warn(warning));
    response.changes.iter().for_each(|change| {
        cairn.ui.text(format_args!("{} {} {}\n", change.kind, change.name, change.action))
    });
    if let Some(url) = &cairn.url {
        cairn.project.record_url(url, cairn.ui)?;
    }
    let runs = match &response.rollout {
        Some(rollout) => follower.follow(rollout).await?,
        None => Vec::new(),
    };
    let result =
        json!({ "changes": response.changes, "warnings": response.warnings, "runs": runs });
    cairn.ui.result(&result, || if runs.is_empty() { String::new() } else { runs_table(&runs) })?;
    Ok(Exit::of(&runs))
}

/// A deployed Cairn would plan from empty state what this folder has already applied.
async fn refuse_stranding_state(
    cairn: &Connection<'_>,
    definitions: &Definitions,
) -> anyhow::Result<()> {
    let checkout = &cairn.project.checkout;
    let mut local = occupied_targets(&checkout.data_folder, &checkout.top).await?;
    local.retain(|(target, root)| {
        definitions.stacks.iter().any(|(name, stack)| {
            *name == target.stack || *root == checkout.top.join(stack.source.workdir.as_str())
        })
    });
    if local.is_empty() {
        return Ok(());
    }
    // `cairn serve` on this very folder has them all.
    let remote: Vec<TargetView> = cairn.client.all("/targets", &TargetFilter::default()).await?;
    if let Some((target, _)) =
        local.iter().find(|(name, _)| !remote.iter().any(|it| it.name == *name && it.occupied))
    {
        let state = checkout.data_folder.join("blobs/state").join(target.slug());
        bail!(
            "{target} was applied from this folder, and the deployed Cairn would create its resources again. Destroy it here first, \
             or move the newest state in {} to a backend of the root's own and then delete {}",
            state.display(),
            checkout.data_folder.display()
        );
    }
    Ok(())
}
