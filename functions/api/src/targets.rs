//! Targets: what they hold, and pausing them.

use axum::Json;
use axum::extract::Query;
use cairn_model::api::{Inventories, InventoryFilter, TargetFilter, TargetList, TargetView};
use cairn_model::target::Target;
use cairn_model::{Message, TargetName};
use cairn_store::StackRecord;
use futures::{StreamExt, TryStreamExt};

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State};

fn view(targets: Vec<Target>) -> Json<TargetList> {
    let view = |target: Target| TargetView {
        standstill: target.standstill(),
        occupied: target.is_occupied(),
        name: target.name,
        latest_run: target.wanted.map(|wanted| wanted.run),
        locked_by: target.lock,
        state_version: target.state.map(|state| state.number),
        drift: target.drift.map(|drift| drift.found_by),
    };
    Json(TargetList { targets: targets.into_iter().map(view).collect() })
}

/// A name that means nothing is an error; a defined stack that has never run has no targets.
async fn selected(api: &Api, name: Option<&TargetName>) -> Result<Vec<Target>, ApiError> {
    let targets = api.store.targets(name).await?;
    if let Some(name) = name.filter(|_| targets.is_empty())
        && (name.deployment.is_some() || api.store.get::<StackRecord>(&name.stack).await?.is_none())
    {
        return Err(ApiError::not_found(format!(
            "there is no stack or target named {name}; `cairn targets` lists those that have run"
        )));
    }
    Ok(targets)
}

pub async fn list(api: State, _: Caller, Query(filter): Query<TargetFilter>) -> Reply<TargetList> {
    let mut targets = selected(&api, filter.name.as_ref()).await?;
    targets.retain(|target| *target != Target::new(target.name.clone()));
    Ok(view(targets))
}

pub async fn pause(
    api: State,
    caller: Caller,
    Json(filter): Json<TargetFilter>,
) -> Reply<TargetList> {
    update(&api, filter, |target| cairn_workflow::pause(target, caller.user.name.clone())).await
}

pub async fn resume(
    api: State,
    caller: Caller,
    Json(filter): Json<TargetFilter>,
) -> Reply<TargetList> {
    caller.require_admin("resume a target")?;
    update(&api, filter, cairn_workflow::resume).await
}

async fn update(
    api: &Api,
    filter: TargetFilter,
    change: impl Fn(&mut Target) -> Vec<Message>,
) -> Reply<TargetList> {
    let name = filter.name.ok_or_else(|| ApiError::invalid("name the stack or target"))?;
    let mut names: Vec<TargetName> =
        selected(api, Some(&name)).await?.into_iter().map(|target| target.name).collect();
    // Under its own name, a Terraform Stack keeps the pause for deployments that it has yet to get.
    if !names.contains(&name) {
        names.insert(0, name);
    }
    let mut targets = Vec::new();
    for name in names {
        targets.push(api.store.update_target(&name, &change).await?);
    }
    Ok(view(targets))
}

pub async fn inventories(
    api: State,
    caller: Caller,
    Query(filter): Query<InventoryFilter>,
) -> Reply<Inventories> {
    if filter.show_secrets {
        caller.require_admin("see sensitive outputs")?;
    }
    let store = &api.store;
    let reads =
        futures::stream::iter(selected(&api, filter.name.as_ref()).await?).map(
            |target| async move {
                anyhow::Ok(store.inventory(&target).await?.map(|it| (target.name, it)))
            },
        );
    let mut inventories: Inventories =
        reads.buffered(32).try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
    for inventory in inventories.values_mut() {
        if filter.resources { inventory.outputs.clear() } else { inventory.resources.clear() }
    }
    let outputs = inventories.values_mut().flat_map(|inventory| inventory.outputs.values_mut());
    for output in outputs.filter(|output| output.sensitive && !filter.show_secrets) {
        output.value = "(sensitive)".into();
    }
    Ok(Json(inventories))
}
