//! Targets: what they hold, and pausing them.

use axum::Json;
use axum::extract::Query;
use cairn_model::access::Action;
use cairn_model::api::{
    Holding, InventoryFilter, Page, Paging, StateChoice, TargetFilter, TargetView,
};
use cairn_model::people::names;
use cairn_model::target::{StateEntry, Target};
use cairn_model::{Message, TargetName};
use cairn_store::{StackRecord, keys};
use futures::{StreamExt, TryStreamExt};

use crate::error::{ApiError, Reply};
use crate::stored::StoredJson;
use crate::{Api, Caller, State, paging};

pub fn view(target: Target) -> TargetView {
    TargetView {
        standstill: target.standstill(),
        occupied: target.is_occupied(),
        name: target.name,
        latest_run: target.wanted.map(|wanted| wanted.run),
        locked_by: target.lock,
        state_version: target.state.map(|state| state.number),
        drift: target.drift.map(|drift| drift.found_by),
    }
}

/// A name that means nothing is an error; a defined stack that has never run has no targets.
async fn selected(
    api: &Api,
    caller: &Caller,
    action: Action,
    name: &TargetName,
) -> Result<Vec<Target>, ApiError> {
    caller.require(api, action, &name.stack).await?;
    let targets = api.store.targets(Some(name)).await?;
    if targets.is_empty()
        && (name.deployment.is_some() || api.store.get::<StackRecord>(&name.stack).await?.is_none())
    {
        return Err(ApiError::not_found(format!(
            "there is no stack or target named {name}; `cairn targets` lists those that have run"
        )));
    }
    Ok(targets)
}

/// For a page. A target that isn't selected, or may not be seen, is `None`.
async fn visible(
    api: &Api,
    caller: &Caller,
    name: Option<&TargetName>,
    after: Option<String>,
    limit: usize,
) -> anyhow::Result<Vec<(String, Option<Target>)>> {
    let prefix = name.map_or("", |name| name.stack.as_str());
    // DynamoDB refuses to start from a key outside the query.
    let targets =
        api.store.page::<Target>(prefix, after.filter(|it| it.starts_with(prefix)), limit).await?;
    let sight =
        caller.sight(api, targets.iter().map(|(_, it)| it.name.stack.clone()).collect()).await?;
    let is_wanted = |it: &Target| {
        sight[&it.name.stack]
            && name.is_none_or(|name| it.name.is_selected_by(name))
            && *it != Target::new(it.name.clone())
    };
    Ok(targets.into_iter().map(|(key, target)| (key, Some(target).filter(is_wanted))).collect())
}

pub async fn list(
    api: State,
    caller: Caller,
    Query(filter): Query<TargetFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<TargetView>> {
    let (api, caller, name) = (&**api, &caller, filter.name.as_ref());
    if let Some(name) = name {
        selected(api, caller, Action::View, name).await?;
    }
    let read = |after, limit| async move {
        let targets = visible(api, caller, name, after, limit).await?.into_iter();
        Ok(targets.map(|(key, target)| (key, target.map(view))).collect())
    };
    Ok(Json(paging::fill(paging, read).await?))
}

fn required(filter: TargetFilter) -> Result<TargetName, ApiError> {
    filter.name.ok_or_else(|| ApiError::invalid("name the stack or target"))
}

pub async fn state_versions(
    api: State,
    caller: Caller,
    Query(filter): Query<TargetFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<StateEntry>> {
    let (store, name) = (&api.store, &required(filter)?);
    caller.require(&api, Action::View, &name.stack).await?;
    let read = |before, limit| async move {
        Ok(paging::all_of(store.state_history(name, before, limit).await?, |it| it))
    };
    Ok(Json(paging::fill(paging, read).await?))
}

/// A state holds every secret of its target, so reading it is a reveal.
pub async fn state(
    api: State,
    caller: Caller,
    Query(StateChoice { name, version: number }): Query<StateChoice>,
) -> Result<StoredJson<serde_json::Value>, ApiError> {
    let targets = selected(&api, &caller, Action::Reveal, &name).await?;
    let kept = Vec::from_iter(targets.iter().filter(|target| target.state.is_some()));
    let Some(current) = kept.iter().find(|it| it.name == name).and_then(|it| it.state.clone())
    else {
        return Err(ApiError::not_found(match kept[..] {
            [] => format!(
                "Cairn keeps no state for {name}: it was never applied, or has a backend of its own"
            ),
            _ => format!(
                "each deployment has its own state; name one of: {}",
                names(kept.iter().map(|it| &it.name))
            ),
        }));
    };
    let missing = || {
        ApiError::not_found(format!(
            "{name} has no such version; `cairn state versions {name}` lists them"
        ))
    };
    let version = match number {
        Some(number) => api.store.state_version(&name, number).await?.ok_or_else(missing)?,
        None => current,
    };
    api.store
        .commit(caller.audited(&api, "state.reveal", &name, format!("version {}", version.number)))
        .await?;
    StoredJson::read(&api, &keys::state(&name, &version)).await?.ok_or_else(missing)
}

pub async fn pause(
    api: State,
    caller: Caller,
    Json(filter): Json<TargetFilter>,
) -> Reply<Vec<TargetView>> {
    let change = |target: &mut Target| cairn_workflow::pause(target, caller.user.name.clone());
    update(&api, &caller, (Action::Operate, "target.pause"), required(filter)?, change).await
}

pub async fn resume(
    api: State,
    caller: Caller,
    Json(filter): Json<TargetFilter>,
) -> Reply<Vec<TargetView>> {
    update(
        &api,
        &caller,
        (Action::Resume, "target.resume"),
        required(filter)?,
        cairn_workflow::resume,
    )
    .await
}

async fn update(
    api: &Api,
    caller: &Caller,
    (action, audited_as): (Action, &str),
    name: TargetName,
    change: impl Fn(&mut Target) -> Vec<Message>,
) -> Reply<Vec<TargetView>> {
    let before = selected(api, caller, action, &name).await?;
    let holds = before.iter().flat_map(|it| &it.held_by).map(|run| format!("held by run {run}"));
    api.store.commit(caller.audited(api, audited_as, &name, names(holds))).await?;
    let mut names: Vec<TargetName> = before.into_iter().map(|target| target.name).collect();
    // Under its own name, a Terraform Stack keeps the pause for deployments that it has yet to get.
    if !names.contains(&name) {
        names.insert(0, name);
    }
    let mut targets = Vec::new();
    for name in names {
        targets.push(view(api.store.update_target(&name, &change).await?));
    }
    Ok(Json(targets))
}

pub async fn inventories(
    api: State,
    caller: Caller,
    Query(filter): Query<InventoryFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Holding>> {
    let (api, caller, filter) = (&**api, &caller, &filter);
    if let Some(name) = &filter.name {
        selected(api, caller, Action::View, name).await?;
    }
    let read = |after, limit| async move {
        let targets = visible(api, caller, filter.name.as_ref(), after, limit).await?;
        let reads = futures::stream::iter(targets).map(|(key, target)| async move {
            let Some(target) = target else { return anyhow::Ok((key, None)) };
            let mut inventory = api.store.inventory(&target).await?;
            if let Some(inventory) = &mut inventory {
                if filter.resources {
                    inventory.outputs.clear()
                } else {
                    inventory.resources.clear()
                }
            }
            Ok((key, inventory.map(|inventory| Holding { name: target.name, inventory })))
        });
        reads.buffered(32).try_collect().await
    };
    let mut page = paging::fill(paging, read).await?;
    for Holding { name, inventory } in &mut page.items {
        let sensitive: Vec<_> =
            inventory.outputs.iter_mut().filter(|(_, it)| it.sensitive).collect();
        if !filter.show_secrets {
            sensitive.into_iter().for_each(|(_, output)| output.value = "(sensitive)".into());
            continue;
        }
        caller.require(api, Action::Reveal, &name.stack).await?;
        if !sensitive.is_empty() {
            let revealed = names(sensitive.iter().map(|(output, _)| output));
            api.store.commit(caller.audited(api, "output.reveal", name, revealed)).await?;
        }
    }
    Ok(Json(page))
}
