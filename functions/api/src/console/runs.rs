//! Runs, and decisions on them.

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::{Form, Json};
use cairn_console::pages::history;
use cairn_console::pages::run::{self as view, LogQuery};
use cairn_console::{Live, PlanQuery};
use cairn_model::access::Action;
use cairn_model::api::{ApprovalMode, Approve, Paging, Reject, Retry, RunView, TargetFilter};
use cairn_model::{Digest, RunId};
use serde::Deserialize;

use super::guard::Visit;
use super::{Answer, Poll, logs, rows_after};
use crate::error::ApiError;
use crate::{rollouts, runs};

pub async fn list(visit: Visit, poll: Query<Poll>, Query(paging): Query<Paging>) -> Answer {
    let (frame, paging) = (&visit.frame, Query(rows_after(paging.after)));
    let Json(page) =
        runs::list(visit.api(), visit.caller(), Query(TargetFilter::default()), paging).await?;
    let live = Live::of(frame, &page, page.items.iter().any(|run| run.status.is_in_progress()));
    let older = page.next.as_ref().map(|after| frame.site.link("/runs", &[("after", after)]));
    poll.answer(&live, async { Ok(history::page(frame, &live, &page.items, older)) }).await
}

pub async fn show(
    visit: Visit,
    Path(id): Path<RunId>,
    poll: Query<Poll>,
    query: Query<PlanQuery>,
) -> Answer {
    let api = visit.api();
    let run = match runs::permitted(&api, &visit.caller(), Action::View, &id).await {
        Err(error) if error.status == StatusCode::NOT_FOUND => {
            return unopened(&visit, &id, &poll, error).await;
        }
        found => found?,
    };
    let shown = RunView::from(run.clone());
    let live = Live::of(&visit.frame, &shown, shown.status.is_in_progress());
    let make = async {
        let (plan, departure) = match query
            .round
            .or(Some(run.rounds.len()).filter(|last| *last > 0))
        {
            Some(round) if (1..=run.rounds.len()).contains(&round) => {
                let (plan, departure) =
                    tokio::try_join!(api.store.plan(&id, round), api.store.departure(&run, round))?;
                (Some((round, plan)), departure)
            }
            Some(round) => {
                return Err(ApiError::not_found(format!("run {id} has no round {round}")));
            }
            None => (None, None),
        };
        // A browser that polls follows the log by itself.
        let log = match poll.seen {
            None => Some(logs::stretch(&visit, &id, LogQuery::END).await?),
            Some(_) => None,
        };
        let run = view::Run {
            view: &shown,
            query: &query,
            plan: plan.as_ref().map(|(round, plan)| (*round, plan)),
            departure: departure.as_deref(),
            log: log.as_ref(),
            may_decide: visit.may(Action::Decide, &run.target.stack).await?,
            may_operate: visit.may(Action::Operate, &run.target.stack).await?,
        };
        Ok(view::page(&visit.frame, &live, &run))
    };
    poll.answer(&live, make).await
}

/// A rollout's page links to all of its members, even those that have no record yet.
async fn unopened(visit: &Visit, id: &RunId, poll: &Poll, unknown: ApiError) -> Answer {
    let rollout = rollouts::whole(&visit.api(), &visit.caller(), id.rollout.clone()).await?;
    let run = rollout.runs.iter().find(|run| run.id == *id).ok_or(unknown)?;
    let live = Live::of(&visit.frame, &(run.status, &run.message), !rollout.at_rest);
    poll.answer(&live, async { Ok(view::unopened(&visit.frame, &live, run)) }).await
}

fn back_to(visit: &Visit, run: &RunView) -> Answer {
    Ok(Redirect::to(&visit.frame.site.run(&run.id)).into_response())
}

#[derive(Deserialize)]
pub struct Seen {
    digest: Digest,
}

pub async fn approve(visit: Visit, id: Path<RunId>, Form(Seen { digest }): Form<Seen>) -> Answer {
    let run = runs::approve(visit.api(), visit.caller(), id, Json(Approve { digest })).await?;
    back_to(&visit, &run)
}

pub async fn reject(visit: Visit, id: Path<RunId>, Form(seen): Form<Reject>) -> Answer {
    back_to(&visit, &runs::reject(visit.api(), visit.caller(), id, Query(seen)).await?.0)
}

pub async fn cancel(visit: Visit, id: Path<RunId>) -> Answer {
    back_to(&visit, &runs::cancel(visit.api(), visit.caller(), id).await?.0)
}

pub async fn retry(visit: Visit, id: Path<RunId>) -> Answer {
    let retry = Json(Retry { approval: ApprovalMode::AsDefined });
    let started = rollouts::retry(visit.api(), visit.caller(), id, retry).await?;
    Ok(Redirect::to(&visit.frame.site.rollout(&started.rollout)).into_response())
}
