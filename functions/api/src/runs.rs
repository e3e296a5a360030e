//! Looking at runs, and deciding on them.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_model::RunId;
use cairn_model::api::{Approve, RunFilter, RunList, RunView};
use cairn_ports::Access;
use cairn_store::keys;
use cairn_workflow::Event;

use crate::error::{ApiError, Reply};
use crate::{Caller, State};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;
/// Lambda answers with at most 6 MB, after escaping the body once more.
const LARGEST_INLINE_PLAN: usize = 2 << 20;

pub async fn list(api: State, _: Caller, Query(filter): Query<RunFilter>) -> Reply<RunList> {
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let runs = api.store.recent_runs(filter.name.as_ref(), limit).await?;
    Ok(Json(RunList { runs: runs.into_iter().map(RunView::from).collect() }))
}

pub async fn show(api: State, _: Caller, Path(id): Path<RunId>) -> Reply<RunView> {
    Ok(Json(api.store.run(&id).await?.into()))
}

pub async fn plan(
    api: State,
    _: Caller,
    Path((id, round)): Path<(RunId, usize)>,
) -> Result<Response, ApiError> {
    let json = api.store.blobs().get(&keys::plan(&id, round)).await?;
    let json =
        json.ok_or_else(|| ApiError::not_found(format!("run {id} has no plan for round {round}")))?;
    if json.len() > LARGEST_INLINE_PLAN && api.local.is_none() {
        return Ok(Redirect::to(
            &api.store.blobs().link(&keys::plan(&id, round), Access::Read).await?,
        )
        .into_response());
    }
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

pub async fn approve(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(approve): Json<Approve>,
) -> Reply<RunView> {
    let event = Event::Approved { by: caller.user, digest: approve.digest, host: caller.host };
    Ok(Json(api.store.send(&id, event).await?.into()))
}

pub async fn reject(api: State, caller: Caller, Path(id): Path<RunId>) -> Reply<RunView> {
    Ok(Json(api.store.send(&id, Event::Rejected { by: caller.user, digest: None }).await?.into()))
}

pub async fn cancel(api: State, caller: Caller, Path(id): Path<RunId>) -> Reply<RunView> {
    Ok(Json(api.store.send(&id, Event::Cancelled { by: caller.user.name }).await?.into()))
}
