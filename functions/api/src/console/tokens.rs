//! The visitor's own tokens.

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use axum::{Form, Json};
use cairn_console::pages::tokens::{self as view, Tokens};
use cairn_model::access::{Grant, Role};
use cairn_model::api::{Credentials, NewToken, Paging, TokenFilter};
use serde::Deserialize;

use super::guard::Visit;
use super::{Answer, page};
use crate::error::ApiError;
use crate::tokens;

const SECONDS_A_DAY: u32 = 86_400;

#[derive(Deserialize)]
pub struct Wanted {
    label: String,
    role: String,
    /// Empty for everything.
    scope: String,
    days: u32,
}

async fn answer(visit: &Visit, created: Option<&Credentials>) -> Answer {
    let (own, paging) = (Query(TokenFilter { user: None }), Query(Paging::default()));
    let Json(mut all) = tokens::list(visit.api(), visit.caller(), own, paging).await?;
    all.items.sort_by_key(|token| std::cmp::Reverse(token.created_at));
    let may_create = visit.caller().user.limit.is_none();
    let tokens = Tokens { all: &all.items, current: &visit.token_id(), may_create, created };
    Ok(page(view::page(&visit.frame, &tokens)))
}

pub async fn list(visit: Visit) -> Answer {
    answer(&visit, None).await
}

pub async fn create(visit: Visit, Form(wanted): Form<Wanted>) -> Answer {
    let Wanted { label, role, scope, days } = wanted;
    let limit = match scope.trim() {
        "" => role.parse::<Grant>(),
        scope => format!("{role}:{scope}").parse(),
    };
    let limit = Some(limit.map_err(ApiError::invalid)?)
        .filter(|it| *it != Role::Administrator.everywhere());
    let new = NewToken { label, user: None, limit, seconds: days.saturating_mul(SECONDS_A_DAY) };
    let created = tokens::create(visit.api(), visit.caller(), Json(new)).await?;
    answer(&visit, Some(&created)).await
}

pub async fn revoke(visit: Visit, id: Path<String>) -> Answer {
    _ = tokens::revoke(visit.api(), visit.caller(), id).await?;
    Ok(Redirect::to(&visit.frame.site.path("/tokens")).into_response())
}
