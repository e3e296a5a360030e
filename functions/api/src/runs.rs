//! Looking at runs, and deciding on them.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_model::RunId;
use cairn_model::access::Action;
use cairn_model::api::{Approve, Page, Paging, Reject, RunView, TargetFilter};
use cairn_model::run::Run;
use cairn_ports::Access;
use cairn_store::keys;
use cairn_workflow::Event;

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, paging};

/// Lambda answers with at most 6 MB, after escaping the body once more.
const LARGEST_INLINE_PLAN: usize = 2 << 20;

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

/// A plan as it was stored, or a redirect to it.
pub struct StoredPlan(Response);

impl IntoResponse for StoredPlan {
    fn into_response(self) -> Response {
        self.0
    }
}

pub async fn plan(
    api: State,
    caller: Caller,
    Path((id, round)): Path<(RunId, usize)>,
) -> Result<StoredPlan, ApiError> {
    permitted(&api, &caller, Action::View, &id).await?;
    let (blobs, key) = (api.store.blobs(), keys::plan(&id, round));
    let missing = || ApiError::not_found(format!("run {id} has no plan for round {round}"));
    let json = blobs.get(&key).await?.ok_or_else(missing)?;
    Ok(StoredPlan(if json.len() > LARGEST_INLINE_PLAN && api.local.is_none() {
        Redirect::to(&blobs.link(&key, Access::Read).await?).into_response()
    } else {
        ([(header::CONTENT_TYPE, "application/json")], json).into_response()
    }))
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
