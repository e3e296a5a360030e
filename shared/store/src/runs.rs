//! Commits the workflow's decisions, and keeps the items that index runs in step with them.

use cairn_model::run::{Phase, Purpose, Run, Trigger};
use cairn_model::target::{StateHome, Target};
use cairn_model::{Message, ObjectRef, RolloutId, RunId, TargetName};
use cairn_ports::{Change, Expect, Key, Query};
use cairn_workflow::{Decision, Event, decide};
use futures::{StreamExt, TryStreamExt};

use crate::{StackRecord, Store, Stored, Transaction, decode, history, pulls, retrying};

#[derive(Debug, thiserror::Error)]
#[error("there is no run {0}; `cairn runs` lists them")]
pub struct UnknownRun(pub RunId);

fn line(pool: &ObjectRef) -> String {
    format!("line {pool}")
}

fn slots(pool: &ObjectRef) -> String {
    format!("slots {pool}")
}

/// The last in line, and the only one that leaves a slot free for the others.
const BACKGROUND: char = '3';

fn priority(run: &Run) -> char {
    match run.trigger {
        // A person is waiting for an approved plan, and it goes stale.
        _ if run.open_round().is_some() => '0',
        Trigger::Change { .. } | Trigger::Person(_) | Trigger::Repair(_) => '1',
        Trigger::Pull(_) => '2',
        Trigger::Schedule => BACKGROUND,
    }
}

/// The item that stands for the run's place in line, or for the slot that it holds.
fn seat(run: &Run) -> Option<Key> {
    let pool = &run.work.as_ref()?.pool;
    match &run.phase {
        Phase::Active(task) => Some(Key::new(slots(pool), task.slot)),
        Phase::Queued => Some(Key::new(line(pool), format!("{} {}", priority(run), run.id))),
        _ => None,
    }
}

impl Store {
    pub async fn run(&self, id: &RunId) -> anyhow::Result<Run> {
        Ok(self.stored_run(id).await?.value)
    }

    pub async fn runs(&self, ids: &[RunId]) -> anyhow::Result<Vec<Run>> {
        let reads: Vec<_> = ids.iter().map(|id| self.run(id)).collect();
        futures::stream::iter(reads).buffered(32).try_collect().await
    }

    async fn stored_run(&self, id: &RunId) -> anyhow::Result<Stored<Run>> {
        Ok(self.get(id).await?.ok_or_else(|| UnknownRun(id.clone()))?)
    }

    pub async fn target(&self, name: &TargetName) -> anyhow::Result<Target> {
        Ok(self.get(name).await?.map_or_else(|| Target::new(name.clone()), |target| target.value))
    }

    /// The targets that `selector` names, or all. A target is listed from its first apply or pause.
    pub async fn targets(&self, selector: Option<&TargetName>) -> anyhow::Result<Vec<Target>> {
        let listed = self.list::<Target>(selector.map_or("", |name| name.stack.as_str())).await?;
        let selected = listed
            .into_iter()
            .filter(|(name, _)| selector.is_none_or(|it| name.is_selected_by(it)));
        Ok(selected.map(|(_, target)| target.value).collect())
    }

    /// Another stack's target that has taken over this one's backend, as a renamed root does.
    pub async fn heir_of(&self, target: &Target) -> anyhow::Result<Option<TargetName>> {
        let home =
            |it: &Target| it.footprint.as_ref().map(|footprint| footprint.setup.home.clone());
        let Some(own @ StateHome::Backend { .. }) = home(target) else { return Ok(None) };
        for other in self.targets(None).await? {
            if other.name != target.name
                && home(&other).as_ref() == Some(&own)
                && self
                    .get::<StackRecord>(&other.name.stack)
                    .await?
                    .is_some_and(|it| !it.value.removed)
            {
                return Ok(Some(other.name));
            }
        }
        Ok(None)
    }

    /// Decides on an event and commits the result. A `Refusal` comes back as the error.
    pub async fn send(&self, run: &RunId, event: Event) -> anyhow::Result<Run> {
        retrying(|| self.send_once(run, event.clone())).await
    }

    /// As [`Self::send`], but a conflict is the caller's to handle.
    pub async fn send_once(&self, id: &RunId, event: Event) -> anyhow::Result<Run> {
        let run = self.stored_run(id).await?;
        let target = self.get::<Target>(&run.value.target).await?;
        let before = target
            .as_ref()
            .map_or_else(|| Target::new(run.value.target.clone()), |it| it.value.clone());
        let decision = decide(before.clone(), run.value.clone(), event, self.now())?;
        if decision.run == run.value && decision.target == before && decision.effects.is_empty() {
            return Ok(run.value);
        }
        self.commit_decision(decision, Some(&run), target.as_ref()).await
    }

    /// Commits a decision that was made from these records. A new run has none.
    pub async fn commit_decision(
        &self,
        decision: Decision,
        read_run: Option<&Stored<Run>>,
        read_target: Option<&Stored<Target>>,
    ) -> anyhow::Result<Run> {
        let mut transaction = Transaction::default();
        let before = (read_run.map(|it| &it.value), read_target.map(|it| &it.value));
        history::index(&mut transaction, &decision, before, self.now());
        let Decision { target, run, effects, .. } = decision;
        transaction.put(&run.id, read_run, &run).send(effects);
        if read_target
            .map_or(target != Target::new(target.name.clone()), |read| read.value != target)
        {
            transaction.put(&target.name, read_target, &target);
        } else if !matches!(run.purpose, Purpose::Plan | Purpose::Preview | Purpose::Render) {
            transaction.check(&target.name, read_target);
        }
        pulls::index(&mut transaction, &run);
        let (left, taken) = (read_run.and_then(|read| seat(&read.value)), seat(&run));
        if left != taken {
            if let Some(key) = left {
                transaction.write(key, Expect::Anything, Change::Delete);
            }
            if let Some(key) = taken {
                transaction.put_item(key, Expect::Absent, &run.id, None);
            }
        }
        self.commit(transaction).await?;
        if read_run.is_none_or(|read| read.value.status() != run.status()) {
            tracing::info!(run = %run.id, target = %run.target, status = %run.status(), "the run moved on");
        }
        Ok(run)
    }

    /// A deployment that is added to a paused stack starts out paused.
    pub async fn known_or_new(
        &self,
        name: &TargetName,
        read: Option<&Stored<Target>>,
    ) -> anyhow::Result<Target> {
        if let Some(read) = read {
            return Ok(read.value.clone());
        }
        let paused_by = self.target(&name.stack.clone().into()).await?.paused_by;
        Ok(Target { paused_by, ..Target::new(name.clone()) })
    }

    pub async fn update_target(
        &self,
        name: &TargetName,
        change: impl Fn(&mut Target) -> Vec<Message>,
    ) -> anyhow::Result<Target> {
        retrying(|| async {
            let read = self.get::<Target>(name).await?;
            let mut target = self.known_or_new(name, read.as_ref()).await?;
            let effects = change(&mut target);
            let mut transaction = Transaction::default();
            transaction.put(name, read.as_ref(), &target).send(effects);
            self.commit(transaction).await?;
            Ok(target)
        })
        .await
    }

    pub async fn taken_slots(&self, pool: &ObjectRef) -> anyhow::Result<Vec<u32>> {
        let items = self.table.query(&Query::new(slots(pool), 1000)).await?;
        items.iter().map(|item| Ok(item.key.sort.parse()?)).collect()
    }

    /// The runs that are to have the `room` free slots of a pool of `budget`, by priority and then
    /// age. Scheduled checks never take the last slot, so a push doesn't wait for them.
    pub async fn first_in_line(
        &self,
        pool: &ObjectRef,
        room: usize,
        budget: usize,
    ) -> anyhow::Result<Vec<RunId>> {
        let mut items = self.table.query(&Query::new(line(pool), room)).await?;
        if budget > 1 && items.len() == room {
            items.pop_if(|last| last.key.sort.starts_with(BACKGROUND));
        }
        items.iter().map(|item| Ok(decode(item)?.value)).collect()
    }

    /// The run of each of a rollout's `members`, where it has been opened.
    pub async fn runs_of(
        &self,
        rollout: &RolloutId,
        members: usize,
    ) -> anyhow::Result<Vec<Option<Run>>> {
        let mut runs = vec![None; members];
        for run in self.opened_runs(rollout).await? {
            if let Some(place) = runs.get_mut(run.id.index) {
                *place = Some(run);
            }
        }
        Ok(runs)
    }
}
