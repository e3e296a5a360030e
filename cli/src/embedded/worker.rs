//! Stands in for what AWS does around the functions: the stream, the timer and the queues' delivery.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_dispatcher::Dispatcher;
use cairn_embedded::{Delivery, ProcessLauncher, SqliteQueue};
use cairn_model::QueueName;
use cairn_ports::Handler;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// How soon another process's changes are noticed.
const POLL: Duration = Duration::from_millis(50);
const TIMER: Duration = Duration::from_millis(500);
/// For each queue, so that a forge or Slack that hangs can't take up the handlers of runs.
const HANDLERS_AT_ONCE: u32 = 16;
const GIVE_UP_AT_FAILURE: u32 = 4;

pub struct Worker {
    pub dispatcher: Dispatcher,
    pub queue: SqliteQueue,
    pub launcher: Arc<ProcessLauncher>,
    pub scheduler: Arc<dyn Handler>,
    pub harvester: Arc<dyn Handler>,
    pub notifier: Arc<dyn Handler>,
    pub changes: watch::Receiver<()>,
    /// A command fails with the error of a message of its own. A server keeps trying.
    pub gives_up: bool,
}

impl Worker {
    /// Settles what dead processes left, then does `work` while delivering messages, and finishes
    /// what that set going.
    pub async fn alongside<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let wind_down = CancellationToken::new();
        if self.gives_up {
            let at_once = CancellationToken::new();
            at_once.cancel();
            self.run(&at_once).await?;
        }
        let work = async {
            let result = work.await;
            wind_down.cancel();
            Ok(result)
        };
        tokio::try_join!(work, self.run(&wind_down))?.0
    }

    /// Returns once it is told to wind down, and has nothing left to do.
    async fn run(&self, wind_down: &CancellationToken) -> anyhow::Result<()> {
        let (mut changes, mut handling, mut last_sweep) =
            (self.changes.clone(), JoinSet::new(), None::<Instant>);
        loop {
            changes.mark_unchanged();
            let is_winding_down = wind_down.is_cancelled();
            let may_leave =
                is_winding_down && handling.is_empty() && !self.launcher.has_running_children();
            let sweeps = last_sweep.is_none_or(|last| last.elapsed() >= TIMER);
            if sweeps {
                last_sweep = Some(Instant::now());
            }
            match self.collect(sweeps).await {
                Ok(deliveries) => deliveries
                    .into_iter()
                    .for_each(|delivery| drop(handling.spawn(self.deliver(delivery)))),
                Err(error) if self.gives_up => return Err(error),
                Err(error) => {
                    tracing::error!(error = format!("{error:#}"), "messages can't be delivered")
                }
            }
            if may_leave && handling.is_empty() && !self.launcher.has_running_children() {
                return Ok(());
            }
            tokio::select! {
                Some(handled) = handling.join_next() => handled??,
                _ = tokio::time::timeout(POLL, changes.changed()) => {}
                () = wind_down.cancelled(), if !is_winding_down => {}
            }
        }
    }

    async fn collect(&self, sweeps: bool) -> anyhow::Result<Vec<Delivery>> {
        self.dispatcher.drain().await?;
        if sweeps {
            self.dispatcher.sweep().await?;
            self.queue.adopt().await?;
        }
        self.launcher.attend().await?;
        self.queue.take(HANDLERS_AT_ONCE).await
    }

    fn deliver(&self, delivery: Delivery) -> impl Future<Output = anyhow::Result<()>> + use<> {
        let handler = match delivery.message.queue() {
            QueueName::Sources | QueueName::Scheduler => self.scheduler.clone(),
            QueueName::Harvester => self.harvester.clone(),
            QueueName::Notifier => self.notifier.clone(),
        };
        let (queue, gives_up) = (self.queue.clone(), self.gives_up && delivery.is_own);
        async move {
            let Err(error) = handler.handle(delivery.message.clone()).await else {
                return queue.acknowledge(&delivery).await;
            };
            queue.retry_later(&delivery).await?;
            if gives_up && delivery.failures + 1 >= GIVE_UP_AT_FAILURE {
                return Err(error);
            }
            tracing::warn!(error = format!("{error:#}"), message = ?delivery.message, "will try again");
            Ok(())
        }
    }
}
