//! Reads a run's log, which is the numbered chunks of each of its attempts in turn.

use axum::Json;
use axum::extract::{Path, Query};
use cairn_model::access::Action;
use cairn_model::api::{LogCursor, LogPage};
use cairn_model::{Attempt, RunId};
use cairn_store::keys;

use crate::error::Reply;
use crate::{Caller, State, runs};

/// A page ends at either limit, to stay inside Lambda's limits of size and time.
const PAGE_BYTES: usize = 512 * 1024;
const PAGE_READS: usize = 100;

pub async fn read(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(mut next): Query<LogCursor>,
) -> Reply<LogPage> {
    // The run is read first: an attempt that had ended by then has stored all of its chunks.
    let run = runs::permitted(&api, &caller, Action::View, &id).await?;
    let (mut text, mut more) = (String::new(), true);
    for _ in 0..PAGE_READS {
        let attempt = Attempt { run: id.clone(), number: next.attempt.saturating_add(1) };
        match api.store.blobs().get(&keys::log_chunk(&attempt, next.chunk)).await? {
            Some(chunk) => {
                text.push_str(&String::from_utf8_lossy(&chunk));
                next.chunk = next.chunk.saturating_add(1);
            }
            None if attempt.number < run.attempts => {
                next = LogCursor { attempt: attempt.number, chunk: 0 }
            }
            None => more = false,
        }
        if !more || text.len() >= PAGE_BYTES {
            break;
        }
    }
    Ok(Json(LogPage { text, next, more, status: run.status() }))
}
