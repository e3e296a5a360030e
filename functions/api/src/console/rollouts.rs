//! A rollout, and approving a group of its runs.

use std::collections::BTreeSet;

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use axum::{Form, Json};
use cairn_console::pages::rollout::{self as view, LARGEST_GROUP, RolloutQuery};
use cairn_console::{Live, Markup};
use cairn_model::access::Action;
use cairn_model::api::{Approve, RolloutView};
use cairn_model::{Digest, RolloutId, RunId};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use super::guard::Visit;
use super::{Answer, Poll};
use crate::error::ApiError;
use crate::{rollouts, runs};

const AT_ONCE: usize = 16;

pub async fn show(
    visit: Visit,
    Path(id): Path<RolloutId>,
    poll: Query<Poll>,
    query: Query<RolloutQuery>,
) -> Answer {
    let rollout = rollouts::whole(&visit.api(), &visit.caller(), id).await?;
    let live = Live::of(&visit.frame, &rollout, !rollout.at_rest);
    poll.answer(&live, make(&visit, &live, &rollout, &query)).await
}

async fn make(
    visit: &Visit,
    live: &Live,
    rollout: &RolloutView,
    query: &RolloutQuery,
) -> Result<Markup, ApiError> {
    let graph = match rollout.runs.len() {
        0 | 1 => None,
        _ => rollouts::whole_graph(&visit.api(), &visit.caller(), &rollout.id).await?,
    };
    let (api, groups) = (visit.api(), view::groups_shown(&rollout.runs, query));
    let firsts = groups.iter().map(|group| group[0].0);
    let plans = try_join_all(firsts.map(|run| api.store.plan(&run.id, run.rounds.len()))).await?;

    let stacks =
        BTreeSet::from_iter(groups.iter().flatten().map(|(run, _)| run.target.stack.clone()));
    let checks = futures::stream::iter(stacks).map(|stack| async move {
        anyhow::Ok(visit.may(Action::Decide, &stack).await?.then_some(stack))
    });
    let mine: BTreeSet<_> =
        checks.buffered(AT_ONCE).try_filter_map(futures::future::ok).try_collect().await?;
    let page = view::Rollout {
        view: rollout,
        graph: graph.as_ref(),
        query,
        plans: &plans,
        may_approve: &|run| mine.contains(&run.target.stack),
    };
    Ok(view::page(&visit.frame, live, &page))
}

/// Each `run` field reads `ID:DIGEST`. One run's refusal doesn't hold up the others.
pub async fn approve(
    visit: Visit,
    Path(id): Path<RolloutId>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Answer {
    let read = |(_, field): &(String, String)| {
        let (run, digest) = field.split_once(':')?;
        Some((
            run.parse::<RunId>().ok().filter(|run| run.rollout == id)?,
            digest.parse::<Digest>().ok()?,
        ))
    };
    let named: Option<Vec<_>> = fields.iter().filter(|(name, _)| name == "run").map(read).collect();
    let named = named.filter(|it| (1..=LARGEST_GROUP).contains(&it.len())).ok_or_else(|| {
        ApiError::invalid(format!(
            "name 1 to {LARGEST_GROUP} runs of this rollout, each as ID:DIGEST"
        ))
    })?;
    let total = named.len();
    let approvals = futures::stream::iter(named).map(|(run, digest)| {
        let approval =
            runs::approve(visit.api(), visit.caller(), Path(run.clone()), Json(Approve { digest }));
        async move { approval.await.err().map(|error| (run, error)) }
    });
    let refusals: Vec<_> =
        approvals.buffered(AT_ONCE).filter_map(std::future::ready).collect().await;
    let Some((_, first)) = refusals.first() else {
        return Ok(Redirect::to(&visit.frame.site.rollout(&id)).into_response());
    };
    let reasons: String = refusals.iter().map(|(run, error)| format!("\n{run}: {error}")).collect();
    let approved = total - refusals.len();
    Err(ApiError::new(
        first.status,
        format!("{approved} of {total} were approved, but not these:{reasons}"),
    ))
}
