//! Gives queued runs a slot, and launches and watches their tasks.

use anyhow::Context;
use cairn_model::definition::{Cluster, TaskSettings};
use cairn_model::run::{Run, Work};
use cairn_model::{Attempt, Message, ObjectRef};
use cairn_ports::{Launch, LaunchError, TaskStatus};
use cairn_store::retrying;
use cairn_workflow::{Event, Refusal};
use jiff::SignedDuration;

use crate::Scheduler;

/// ECS may take five minutes to list a new task.
const LISTED_WITHIN: SignedDuration = SignedDuration::from_mins(10);

impl Scheduler {
    pub(crate) async fn fill_slots(&self, pool: &ObjectRef) -> anyhow::Result<()> {
        let budget = self.cluster(pool).await?.max_tasks.unwrap_or(self.default_max_tasks);
        // Two schedulers that pick one slot conflict on its item, and the loser looks again.
        retrying(|| async {
            let taken = self.store.taken_slots(pool).await?;
            let room = (budget as usize).saturating_sub(taken.len());
            if room == 0 {
                return Ok(());
            }
            let free = (0..).filter(|slot| !taken.contains(slot));
            for (run, slot) in
                self.store.first_in_line(pool, room, budget as usize).await?.iter().zip(free)
            {
                match self.store.send_once(run, Event::Admitted { slot }).await {
                    // It left the line meanwhile, so the slot goes to whoever is next.
                    Err(error) if error.is::<Refusal>() => {
                        return Err(cairn_ports::CommitError::Conflict.into());
                    }
                    admitted => admitted?,
                };
            }
            Ok(())
        })
        .await
    }

    pub(crate) async fn launch(&self, attempt: &Attempt) -> anyhow::Result<()> {
        let run = self.store.run(&attempt.run).await?;
        if run.task_of(attempt.number).is_none_or(|task| task.id.is_some()) {
            return Ok(());
        }
        let launch = Launch {
            attempt: attempt.clone(),
            token: self.vault.launch_token(attempt).await?,
            settings: self
                .task_settings(run.work.as_ref().context("a run without work has a task")?)
                .await?,
            host: run.host.clone(),
        };
        let attempt = attempt.number;
        let event = match self.launcher.launch(&launch).await {
            Ok(task) => Event::Launched { attempt, task },
            Err(LaunchError::Busy(reason)) => {
                Event::LaunchFailed { attempt, reason, transient: true }
            }
            Err(LaunchError::Refused(reason)) => {
                Event::LaunchFailed { attempt, reason, transient: false }
            }
            Err(LaunchError::Other(error)) => return Err(error),
        };
        self.store.send(&run.id, event).await.map(drop)
    }

    /// Read at launch, so that mending a cluster helps runs that are already queued.
    async fn task_settings(&self, work: &Work) -> anyhow::Result<TaskSettings> {
        let own = self.cluster(&work.cluster).await?.task;
        let default = self.cluster(&Cluster::default_ref()).await?.task;
        // Subnets and security groups belong together, as do CPU and memory.
        let network =
            if own.subnets.is_empty() && own.security_groups.is_empty() { &default } else { &own };
        let size = if own.cpu.or(own.memory_mib).is_none() { &default } else { &own };
        Ok(TaskSettings {
            subnets: network.subnets.clone(),
            security_groups: network.security_groups.clone(),
            assign_public_ip: own.assign_public_ip.or(network.assign_public_ip),
            cpu: size.cpu,
            memory_mib: size.memory_mib,
            ecs_cluster: own.ecs_cluster.or(default.ecs_cluster),
            image: work.image.clone().or(own.image).or(default.image),
        })
    }

    async fn cluster(&self, name: &ObjectRef) -> anyhow::Result<Cluster> {
        Ok(self.store.get::<Cluster>(name).await?.map(|cluster| cluster.value).unwrap_or_default())
    }

    pub(crate) async fn check_task(&self, attempt: &Attempt) -> anyhow::Result<()> {
        let run = self.store.run(&attempt.run).await?;
        let Some(task) = run.task_of(attempt.number) else { return Ok(()) };
        let Some(id) = &task.id else { return self.launch(attempt).await };
        let reason = match self.launcher.status(id).await? {
            TaskStatus::Stopped { reason } => reason,
            TaskStatus::Missing
                if self.store.now().duration_since(task.started_at) > LISTED_WITHIN =>
            {
                "the launcher no longer knows it".to_owned()
            }
            TaskStatus::Live | TaskStatus::Missing => return Ok(()),
        };
        self.store.publish([Message::TaskStopped { attempt: attempt.clone(), reason }]).await
    }

    pub(crate) async fn stop_task(&self, attempt: &Attempt) -> anyhow::Result<()> {
        let run: Run = self.store.run(&attempt.run).await?;
        match run.task_of(attempt.number).and_then(|task| task.id.as_ref()) {
            Some(id) => self.launcher.stop(id).await,
            None => Ok(()),
        }
    }
}
