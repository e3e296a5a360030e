//! Looking at runs, and deciding on them.

use axum::Json;
use axum::extract::{Path, Query};
use cairn_model::RunId;
use cairn_model::access::Action;
use cairn_model::api::{Approve, Page, Paging, Reject, RunView, TargetFilter};
use cairn_model::plan::Plan;
use cairn_model::run::Run;
use cairn_store::keys;
use cairn_workflow::Event;

use crate::error::{ApiError, Reply};
use crate::stored::StoredJson;
use crate::{Api, Caller, State, paging};

pub async fn permitted(
    api: &Api,
    caller: &Caller,
    action: Action,
    id: &RunId,
) -> Result<Run, ApiError> {
    let run = api.store.run(id).await?;
    caller.require(api, action, &run.target.stack).await.map(|()| run)
}

pub async fn list(
    api: State,
    caller: Caller,
    Query(filter): Query<TargetFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<RunView>> {
    let (api, caller, name) = (&**api, &caller, filter.name.as_ref());
    if let Some(name) = name {
        caller.require(api, Action::View, &name.stack).await?;
    }
    let read = |before, limit| async move {
        let runs = api.store.run_history(name, before, limit).await?;
        let stacks = runs.iter().flat_map(|(_, run)| run).map(|run| run.target.stack.clone());
        let sight = caller.sight(api, stacks.collect()).await?;
        let view = |run: Option<Run>| run.filter(|it| sight[&it.target.stack]).map(RunView::from);
        Ok(runs.into_iter().map(|(key, run)| (key, view(run))).collect())
    };
    Ok(Json(paging::fill(paging, read).await?))
}

pub async fn show(api: State, caller: Caller, Path(id): Path<RunId>) -> Reply<RunView> {
    Ok(Json(permitted(&api, &caller, Action::View, &id).await?.into()))
}

pub async fn plan(
    api: State,
    caller: Caller,
    Path((id, round)): Path<(RunId, usize)>,
) -> Result<StoredJson<Plan>, ApiError> {
    permitted(&api, &caller, Action::View, &id).await?;
    let missing = || ApiError::not_found(format!("run {id} has no plan for round {round}"));
    StoredJson::read(&api, &keys::plan(&id, round)).await?.ok_or_else(missing)
}

pub async fn approve(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(approve): Json<Approve>,
) -> Reply<RunView> {
    permitted(&api, &caller, Action::Decide, &id).await?;
    let event = Event::Approved { by: caller.user, digest: approve.digest, host: caller.host };
    Ok(Json(api.store.send(&id, event).await?.into()))
}

pub async fn reject(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(Reject { digest }): Query<Reject>,
) -> Reply<RunView> {
    permitted(&api, &caller, Action::Decide, &id).await?;
    Ok(Json(api.store.send(&id, Event::Rejected { by: caller.user, digest }).await?.into()))
}

pub async fn cancel(api: State, caller: Caller, Path(id): Path<RunId>) -> Reply<RunView> {
    permitted(&api, &caller, Action::Operate, &id).await?;
    Ok(Json(api.store.send(&id, Event::Cancelled { by: caller.user.name }).await?.into()))
}
