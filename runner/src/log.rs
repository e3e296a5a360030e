//! The run's log. Sending it doubles as the heartbeat by which the runner learns that it should stop.

use std::sync::{Arc, Mutex};

use cairn_client::is_transient;
use cairn_model::job::{LogChunk, MAX_LOG_CHUNK_BYTES, STEP_MARK};
use tokio_util::sync::CancellationToken;

use crate::api::JobApi;
use crate::masks::Masks;

/// Past this backlog, lines are dropped rather than have the task run out of memory mid-apply.
const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// With nothing to send, only every so many beats go out.
const IDLE_BEATS: u32 = 3;
const FINAL_TRIES: u32 = 10;

#[derive(Clone)]
pub struct Log(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Whole lines, not yet masked: the later that is done, the more secrets are known.
    backlog: Mutex<String>,
    closing: CancellationToken,
    closed: CancellationToken,
}

impl Log {
    pub fn start(api: JobApi, masks: Masks, stop: CancellationToken) -> Self {
        let shared = Arc::new(Shared::default());
        tokio::spawn(
            Sender {
                api,
                masks,
                stop,
                shared: shared.clone(),
                masked: String::new(),
                unsent: None,
                next: 0,
            }
            .run(),
        );
        Self(shared)
    }

    pub fn line(&self, text: impl AsRef<str>) {
        let mut backlog = self.0.backlog.lock().expect("no holder panics");
        if backlog.len() < MAX_BACKLOG_BYTES {
            backlog.push_str(text.as_ref().trim_end());
            backlog.push('\n');
            if backlog.len() >= MAX_BACKLOG_BYTES {
                backlog.push_str(
                    "(lines were dropped here, as they came faster than they could be stored)\n",
                );
            }
        }
    }

    pub fn step(&self, name: &str) {
        self.line(format!("{STEP_MARK}{name}"));
    }

    /// Sends what is left.
    pub async fn finish(self) {
        self.0.closing.cancel();
        self.0.closed.cancelled().await;
    }
}

struct Sender {
    api: JobApi,
    masks: Masks,
    stop: CancellationToken,
    shared: Arc<Shared>,
    masked: String,
    /// A chunk keeps its text until it is acknowledged, since readers may have seen it already.
    unsent: Option<LogChunk>,
    next: u32,
}

impl Sender {
    async fn run(mut self) {
        let _closed = self.shared.closed.clone().drop_guard();
        let mut beats = 0;
        while self
            .shared
            .closing
            .run_until_cancelled(tokio::time::sleep(self.api.pace()))
            .await
            .is_some()
        {
            beats += 1;
            self.flush(beats % IDLE_BEATS == 0).await;
        }
        for _ in 0..FINAL_TRIES {
            if self.flush(false).await {
                return;
            }
            tokio::time::sleep(self.api.pace()).await;
        }
    }

    /// Says whether there is no use in trying again.
    async fn flush(&mut self, mut even_if_empty: bool) -> bool {
        while self.cut_chunk() || std::mem::take(&mut even_if_empty) {
            match self.api.heartbeat(self.unsent.clone()).await {
                Ok(instruction) if instruction.stop => self.stop.cancel(),
                Ok(_) => {}
                Err(error) if is_transient(&error) => return false,
                // The run is no longer this task's.
                Err(_) => {
                    self.stop.cancel();
                    return true;
                }
            }
            self.unsent = None;
            even_if_empty = false;
        }
        true
    }

    fn cut_chunk(&mut self) -> bool {
        if self.masked.is_empty() {
            let lines = std::mem::take(&mut *self.shared.backlog.lock().expect("no holder panics"));
            self.masked = self.masks.hide(&lines);
        }
        if self.unsent.is_none() && !self.masked.is_empty() {
            let text =
                self.masked.drain(..self.masked.floor_char_boundary(MAX_LOG_CHUNK_BYTES)).collect();
            self.unsent = Some(LogChunk { number: self.next, text });
            self.next += 1;
        }
        self.unsent.is_some()
    }
}
