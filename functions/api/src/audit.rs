//! Reads the audit log.

use axum::Json;
use axum::extract::Query;
use cairn_model::api::{AuditFilter, Page, Paging};
use cairn_model::audit::Entry;

use crate::error::Reply;
use crate::{Caller, State, paging};

pub async fn list(
    api: State,
    caller: Caller,
    Query(filter): Query<AuditFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Entry>> {
    caller.require_admin()?;
    let (store, search) = (&api.store, &filter.search.unwrap_or_default().to_lowercase());
    let read = |before, limit| async move {
        let entries = store.audit_log(before, limit).await?.into_iter();
        let recent = entries.take_while(|(_, entry)| Some(entry.at) >= filter.since);
        let is_found = |it: &Entry| {
            [&it.actor, &it.action, &it.subject, &it.detail]
                .iter()
                .any(|it| it.to_lowercase().contains(search))
        };
        Ok(recent.map(|(key, entry)| (key, Some(entry).filter(is_found))).collect())
    };
    Ok(Json(paging::fill(paging, read).await?))
}
