//! A run's log, a stretch at a time, read forwards or backwards.

use axum::extract::{Path, Query};
use cairn_console::pages::run::{self as view, Log, LogQuery};
use cairn_model::access::Action;
use cairn_model::api::{LogCursor, LogPage};
use cairn_model::run::Run;
use cairn_model::{Attempt, RunId};
use cairn_ports::Blobs;
use cairn_store::keys;

use super::guard::Visit;
use super::{Answer, page};
use crate::error::ApiError;
use crate::{logs, runs};

/// Reading backwards stops at either limit. Both are within a page of reading forwards, which
/// takes over where the markup of a stretch is too large to show.
const BYTES_BACK: usize = 128 << 10;
const CHUNKS_BACK: usize = 64;
const READS_AT_ONCE: u32 = 8;

pub async fn show(visit: Visit, Path(id): Path<RunId>, Query(place): Query<LogQuery>) -> Answer {
    let run = runs::show(visit.api(), visit.caller(), Path(id.clone())).await?;
    Ok(page(view::log_page(&visit.frame, &run, &stretch(&visit, &id, place).await?)))
}

pub async fn lines(visit: Visit, Path(id): Path<RunId>, Query(place): Query<LogQuery>) -> Answer {
    Ok(page(view::log_lines(&visit.frame, &id, &stretch(&visit, &id, place).await?)))
}

pub async fn stretch(visit: &Visit, id: &RunId, place: LogQuery) -> Result<Log, ApiError> {
    let (api, caller) = (visit.api(), visit.caller());
    if place.before && place.skip == 0 {
        let run = runs::permitted(&api, &caller, Action::View, id).await?;
        return Ok(ending_at(api.store.blobs(), &run, place.cursor()).await?);
    }
    let read = logs::read(api, caller, Path(id.clone()), Query(place.cursor())).await?;
    Ok(if place.before { Log::before(place, read.0) } else { Log::new(place, &read) })
}

fn key(run: &Run, attempt: u32, chunk: u32) -> String {
    keys::log_chunk(&Attempt { run: run.id.clone(), number: attempt + 1 }, chunk)
}

/// Chunks are numbered without gaps, so doubling and then halving finds the end of any log.
async fn count_chunks(blobs: &dyn Blobs, run: &Run, attempt: u32) -> anyhow::Result<u32> {
    let (mut at_least, mut at_most) = (0, READS_AT_ONCE);
    while blobs.contains(&key(run, attempt, at_most)).await? {
        (at_least, at_most) = (at_most + 1, at_most * 2);
    }
    while at_least < at_most {
        let middle = at_least.midpoint(at_most);
        if blobs.contains(&key(run, attempt, middle)).await? {
            at_least = middle + 1;
        } else {
            at_most = middle;
        }
    }
    Ok(at_least)
}

async fn ending_at(blobs: &dyn Blobs, run: &Run, wanted: LogCursor) -> anyhow::Result<Log> {
    let last_attempt = run.attempts.saturating_sub(1);
    let attempt = wanted.attempt.min(last_attempt);
    let stored = count_chunks(blobs, run, attempt).await?;
    let end = LogCursor { attempt, chunk: wanted.chunk.min(stored) };

    let (mut start, mut text, mut taken) = (end, String::new(), 0);
    'reading: while start != LogCursor::default() {
        if start.chunk == 0 {
            let attempt = start.attempt - 1;
            start = LogCursor { attempt, chunk: count_chunks(blobs, run, attempt).await? };
        }
        let chunks = (start.chunk.saturating_sub(READS_AT_ONCE)..start.chunk).rev();
        let keys = Vec::from_iter(chunks.map(|chunk| key(run, start.attempt, chunk)));
        for chunk in futures::future::try_join_all(keys.iter().map(|key| blobs.get(key))).await? {
            text.insert_str(0, &String::from_utf8_lossy(&chunk.unwrap_or_default()));
            (start.chunk, taken) = (start.chunk - 1, taken + 1);
            if text.len() >= BYTES_BACK || taken == CHUNKS_BACK {
                break 'reading;
            }
        }
    }
    let more = end != LogCursor { attempt: last_attempt, chunk: stored };
    Ok(Log::end_of(start, &LogPage { text, next: end, more, status: run.status() }))
}
