//! The page that a pull request's comment links to, for the plans that don't fit there. It needs no
//! token: whoever can read the comment has the link, and the plans are masked as they are there.

use std::collections::BTreeMap;

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use cairn_model::pull::{PullRequest, PullState};
use cairn_store::PullLink;
use jiff::SignedDuration;

use crate::State;
use crate::error::ApiError;

const LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Lambda answers with at most 6 MB, after escaping the body.
const MAX_PLAN_BYTES: usize = 3 << 20;

pub async fn plans(api: State, Path(link): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let store = &api.store;
    let pull = match store.find::<PullLink>(&link).await? {
        Some(PullLink(id)) => store.find::<PullRequest>(&id).await?,
        None => None,
    };
    let pull = pull.filter(|pull| store.now() < pull.updated_at + LIFETIME);
    let pull = pull.ok_or_else(|| ApiError::not_found("this link is wrong, or has expired"))?;
    let runs = match pull.rollout() {
        _ if pull.state == PullState::Merged => {
            store
                .runs(&Vec::from_iter(
                    store.landings(&pull.id).await?.into_values().map(|it| it.run),
                ))
                .await?
        }
        Some(rollout) => store.opened_runs(rollout).await?,
        None => Vec::new(),
    };
    let planned: Vec<_> = runs.iter().filter(|run| !run.rounds.is_empty()).collect();
    let plans: BTreeMap<_, _> =
        planned.iter().map(|run| &run.id).zip(store.last_plans(&planned).await?).collect();

    let mut text = format!("The plans of {}\n", pull.id);
    for run in &runs {
        let (id, message) =
            (&run.id, run.message.as_ref().map(|it| format!("{it}\n")).unwrap_or_default());
        let detail = message + &plans.get(id).map(ToString::to_string).unwrap_or_default();
        text += &format!("\n{}: {} (run {id})\n", run.target, run.status());
        text += &if text.len() + detail.len() < MAX_PLAN_BYTES {
            detail
        } else {
            format!("See: cairn show {id}\n")
        };
    }
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")], text))
}
