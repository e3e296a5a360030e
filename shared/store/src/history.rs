//! What has happened, newest first: runs, versions of state, and the audit log.

use cairn_model::audit::Entry;
use cairn_model::run::{Latest, Run, Status};
use cairn_model::target::{StateEntry, StateVersion, Target};
use cairn_model::{RunId, StackName, TargetName};
use cairn_ports::{Expect, Key, Query};
use cairn_workflow::Decision;
use jiff::Timestamp;

use crate::{Record, Store, Transaction, decode, random_hex};

fn of_runs(stack: &StackName) -> String {
    format!("history {stack}")
}

fn of_state(target: &TargetName) -> String {
    format!("states {target}")
}

fn of_version(target: &TargetName, number: u64) -> Key {
    Key::new(of_state(target), format!("{number:020}"))
}

/// Keeps the histories in step with a decision that was made from these records.
pub(crate) fn index(
    transaction: &mut Transaction,
    Decision { target, run, audit, .. }: &Decision,
    (run_before, target_before): (Option<&Run>, Option<&Target>),
    now: Timestamp,
) {
    audit.iter().for_each(|entry| _ = transaction.audit(entry));
    if run_before.is_none() {
        let key = Key::new(of_runs(&run.target.stack), &run.id);
        transaction.put_item(key, Expect::Absent, &run.target, None);
    }
    let state_before = target_before.and_then(|it| it.state.as_ref());
    if let Some(version) = target.state.clone().filter(|it| Some(it) != state_before) {
        let key = of_version(&target.name, version.number);
        transaction.put_item(key, Expect::Anything, &StateEntry { version, at: now }, None);
    }
    // A run can end as it opens, before its target wants it.
    let is_newest =
        target.wants(&run.id) || (run_before.is_none() && run.status() != Status::Superseded);
    let latest = Latest::from(run);
    // That of a run which waits or has failed says less than the run itself.
    let is_repeat = run.work.is_some() && run.status() == Status::Skipped;
    if run.purpose.brings_code()
        && is_newest
        && !is_repeat
        && run_before.is_none_or(|before| Latest::from(before) != latest)
    {
        transaction.put_item(Latest::key(&target.name), Expect::Anything, &latest, None);
    }
}

impl Transaction {
    pub fn audit(&mut self, entry: &Entry) -> &mut Self {
        self.put(&format!("{:.6} {}", entry.at, random_hex::<6>()), None, entry)
    }
}

fn newest_first(partition: impl ToString, before: Option<String>, limit: usize) -> Query {
    Query { descending: true, after: before, ..Query::new(partition, limit) }
}

impl Store {
    pub async fn state_version(
        &self,
        target: &TargetName,
        number: u64,
    ) -> anyhow::Result<Option<StateVersion>> {
        let item = self.table.get(&of_version(target, number)).await?;
        item.map(|item| Ok(decode::<StateEntry>(&item)?.value.version)).transpose()
    }
}

/// Each gives up to `limit` entries before the key `before`, with their keys.
impl Store {
    pub async fn audit_log(
        &self,
        before: Option<String>,
        limit: usize,
    ) -> anyhow::Result<Vec<(String, Entry)>> {
        self.read(newest_first(Entry::PARTITION, before, limit)).await
    }

    pub async fn state_history(
        &self,
        target: &TargetName,
        before: Option<String>,
        limit: usize,
    ) -> anyhow::Result<Vec<(String, StateEntry)>> {
        self.read(newest_first(of_state(target), before, limit)).await
    }

    /// With a `selector`, a run of another deployment of that stack is `None`.
    pub async fn run_history(
        &self,
        selector: Option<&TargetName>,
        before: Option<String>,
        limit: usize,
    ) -> anyhow::Result<Vec<(String, Option<Run>)>> {
        let Some(selector) = selector else {
            return self.read(newest_first(Run::PARTITION, before, limit)).await;
        };
        let entries: Vec<(String, TargetName)> =
            self.read(newest_first(of_runs(&selector.stack), before, limit)).await?;
        let selected = entries.iter().filter(|(_, target)| target.is_selected_by(selector));
        let ids = selected.map(|(id, _)| id.parse()).collect::<Result<Vec<RunId>, _>>()?;
        let mut runs = self.runs(&ids).await?.into_iter();
        let with_run = |(id, target): (String, TargetName)| {
            (id, target.is_selected_by(selector).then(|| runs.next()).flatten())
        };
        Ok(entries.into_iter().map(with_run).collect())
    }
}
