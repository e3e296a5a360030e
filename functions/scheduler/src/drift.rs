//! Starts drift checks, on request and on schedule, and the repairs that follow the scheduled ones.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::drift::DriftCheck;
use cairn_model::notice::Topic;
use cairn_model::rollout::{Graph, Member};
use cairn_model::run::{Consent, Purpose, Repair, Trigger, Work};
use cairn_model::snapshot::Snapshot;
use cairn_model::target::Target;
use cairn_model::{Message, StackName, TargetName};
use cairn_store::{Catalog, DriftSchedule, StackRecord, Store, Transaction, retrying};
use cairn_workflow::repair_obstacle;
use jiff::SignedDuration;

use crate::Scheduler;
use crate::graph::{Cause, GraphBuilder};
use crate::survey::{unit, work};

const LATE_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// The applied code, placed and approved as the stack's definition now says.
fn applied_work(catalog: &Catalog, record: &StackRecord, baseline: &Work) -> Result<Work, String> {
    let Work { snapshot, fingerprint, recency, inputs, rules, ambient, cache, .. } = *baseline;
    let (commit, image, reads) =
        (baseline.commit.clone(), baseline.image.clone(), baseline.reads.clone());
    Ok(Work {
        inputs,
        reads,
        ambient,
        cache,
        rules,
        commit,
        image,
        ..work(catalog, record, snapshot, fingerprint, recency)?
    })
}

/// `None` for a target that has no baseline, or whose stack is deleted.
async fn check(
    store: &Store,
    catalog: &Catalog,
    target: &Target,
    cause: &Cause,
) -> anyhow::Result<Option<Member>> {
    let record =
        catalog.stacks.get(&target.name.stack).map(|it| &it.value).filter(|it| !it.removed);
    let Some((baseline, record)) = target.baseline.as_ref().zip(record) else { return Ok(None) };
    let applied: Snapshot = store.document(&baseline.snapshot).await?;
    let drift_check = Some(DriftCheck {
        ignore: record.stack.ignored_drift.clone(),
        only_refreshed: catalog.supplied_values(&applied.stack).ok() != baseline.supplies,
    });
    let work = applied_work(catalog, record, baseline).map(|work| Work { drift_check, ..work });
    Ok(Some(cause.member(target.name.clone(), work)))
}

impl GraphBuilder<'_> {
    /// Adds a check of each selected target that has a baseline, and says whether one has.
    pub async fn add_drift_checks(
        &mut self,
        selector: &TargetName,
        cause: &Cause,
    ) -> anyhow::Result<bool> {
        let mut found = false;
        for target in self.selected(selector) {
            if let Some(member) = check(self.store, self.catalog, &target, cause).await? {
                self.members.insert(target.name, (member, BTreeSet::new()));
                found = true;
            }
        }
        Ok(found)
    }
}

impl Scheduler {
    pub(crate) async fn update_schedules(&self, catalog: &Catalog) -> anyhow::Result<()> {
        let known = BTreeMap::from_iter(self.store.list::<DriftSchedule>("").await?);
        for (name, record) in catalog.live_stacks() {
            if record.stack.cron.as_ref() != known.get(name).map(|it| &it.value.cron) {
                self.check_drift(name).await?;
            }
        }
        Ok(())
    }

    /// Moves the stack's schedule on, and starts the checks that were due. The next time doesn't
    /// depend on how those go.
    pub(crate) async fn check_drift(&self, stack: &StackName) -> anyhow::Result<()> {
        retrying(|| async {
            let read = self.store.get::<DriftSchedule>(stack).await?;
            let record = self.store.find::<StackRecord>(stack).await?.filter(|it| !it.removed);
            let (now, mut transaction) = (self.store.now(), Transaction::default());
            let cron = record.and_then(|it| it.stack.cron);
            match (cron.and_then(|cron| Some((cron.next(stack, now).ok()?, cron))), &read) {
                (None, None) => {}
                (None, Some(read)) => {
                    transaction.delete(stack, read);
                }
                (Some((_, cron)), Some(read))
                    if read.value.cron == cron && read.value.next > now => {}
                (Some((next, cron)), _) => {
                    if read.as_ref().is_some_and(|read| read.value.cron == cron) {
                        self.add_scheduled_checks(&mut transaction, stack).await?;
                    }
                    transaction.put(stack, read.as_ref(), &DriftSchedule { cron, next });
                }
            }
            self.store.commit(transaction).await
        })
        .await
    }

    async fn add_scheduled_checks(
        &self,
        transaction: &mut Transaction,
        stack: &StackName,
    ) -> anyhow::Result<()> {
        let (catalog, mut graph) = (self.store.catalog().await?, Graph::default());
        let cause = Cause {
            purpose: Purpose::Drift,
            trigger: Trigger::Schedule,
            consent: Consent::AsDefined,
        };
        for target in self.store.targets(Some(&stack.clone().into())).await? {
            match target.checking.clone() {
                None => graph.members.extend(check(&self.store, &catalog, &target, &cause).await?),
                Some(run)
                    if self.store.run(&run).await?.created_at + LATE_AFTER < self.store.now() =>
                {
                    transaction.send([Message::Notify { topic: Topic::LateCheck { run } }]);
                }
                Some(_) => {}
            }
        }
        self.add_rollout(transaction, graph).await
    }

    /// A repair that something speaks against is considered again after the next check.
    pub(crate) async fn repair(&self, name: &TargetName) -> anyhow::Result<()> {
        let target = self.store.target(name).await?;
        let drift = target.drift.as_ref().filter(|drift| drift.repair.is_none());
        let (Some(drift), Some(baseline), Some(wanted)) = (drift, &target.baseline, &target.wanted)
        else {
            return Ok(());
        };
        let (catalog, surveys) = tokio::try_join!(self.store.catalog(), self.stored_surveys())?;
        let record = catalog.stacks.get(&name.stack).map(|it| &it.value).filter(|it| !it.removed);
        let Some((record, cron)) = record.and_then(|it| Some((it, it.stack.cron.as_ref()?))) else {
            return Ok(());
        };
        // Newer code may have no run yet, or one that failed before it could ask for the target.
        let surveyed = unit(&surveys, name).and_then(|unit| unit.work.as_ref().ok());
        let is_newest = (wanted.fingerprint, wanted.inputs)
            == (baseline.fingerprint, baseline.inputs)
            && (!surveys.contains_key(&name.stack)
                || surveyed.is_some_and(|it| it.fingerprint == baseline.fingerprint));
        let obstacle = repair_obstacle(&target, &self.store.run(&wanted.run).await?);
        if let Some(reason) =
            obstacle.or((!is_newest).then(|| "newer code is not applied".to_owned()))
        {
            tracing::info!(target = %name, reason, "drift is not repaired");
            return Ok(());
        }
        let repair = Repair {
            changes: drift.changes,
            follows: wanted.run.clone(),
            auto_approve: cron.auto_approve,
        };
        let cause = Cause {
            purpose: Purpose::Apply,
            trigger: Trigger::Repair(repair),
            consent: Consent::Ask,
        };
        let members = vec![cause.member(name.clone(), applied_work(&catalog, record, baseline))];
        let mut transaction = Transaction::default();
        self.add_rollout(&mut transaction, Graph { members }).await?;
        self.store.commit(transaction).await
    }
}
