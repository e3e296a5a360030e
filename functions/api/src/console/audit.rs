//! The audit log, as a page and as a file.

use axum::Json;
use axum::extract::Query;
use axum::http::header;
use axum::response::IntoResponse;
use cairn_console::pages::audit::{self as view, AuditQuery};
use cairn_model::api::{AuditFilter, Page, Paging};
use cairn_model::audit::Entry;
use serde_json::json;

use super::guard::Visit;
use super::{Answer, ROWS_A_PAGE, page};
use crate::audit;
use crate::error::Reply;

/// An export ends at either limit, to stay inside Lambda's limits of size and time.
const EXPORT_BYTES: usize = 2 << 20;
const EXPORT_READS: usize = 10;

async fn read(visit: &Visit, query: &AuditQuery, limit: usize) -> Reply<Page<Entry>> {
    let filter = AuditFilter { search: query.q.clone(), since: None };
    let paging = Paging { after: query.after.clone(), limit: Some(limit) };
    audit::list(visit.api(), visit.caller(), Query(filter), Query(paging)).await
}

pub async fn show(visit: Visit, query: Query<AuditQuery>) -> Answer {
    let entries = read(&visit, &query, ROWS_A_PAGE).await?;
    Ok(page(view::page(&visit.frame, &query, &entries)))
}

/// One JSON object a line. If there is more, the last line has the address of the next file.
pub async fn export(visit: Visit, Query(mut query): Query<AuditQuery>) -> Answer {
    let mut lines = String::new();
    for _ in 0..EXPORT_READS {
        let Json(page) = read(&visit, &query, usize::MAX).await?;
        let more: String = page.items.iter().map(|entry| format!("{}\n", json!(entry))).collect();
        if !lines.is_empty() && lines.len() + more.len() > EXPORT_BYTES {
            break;
        }
        lines += &more;
        query.after = page.next;
        if query.after.is_none() {
            break;
        }
    }
    if query.after.is_some() {
        lines += &format!("{}\n", json!({"next": visit.frame.site.link("/audit/export", &query)}));
    }
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"cairn-audit.jsonl\""),
    ];
    Ok((headers, lines).into_response())
}
