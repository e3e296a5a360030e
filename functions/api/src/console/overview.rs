//! The front page.

use axum::extract::Query;
use cairn_console::Live;
use cairn_console::pages::overview::{self as view, OverviewQuery};

use super::guard::Visit;
use super::{Answer, Poll};
use crate::overview::standings;

/// Each poll reads every target, so they come less often than other pages'.
const SLOWER_BY: u32 = 3;

pub async fn show(visit: Visit, poll: Query<Poll>, query: Query<OverviewQuery>) -> Answer {
    let all = standings(&visit.api(), &visit.caller()).await?;
    let mut live = Live::of(&visit.frame, &all, view::is_busy(&all));
    live.pause *= SLOWER_BY;
    poll.answer(&live, async { Ok(view::page(&visit.frame, &live, &all, &query)) }).await
}
