//! Targets whose code is gone: destroying them, telling them from renamed ones, and forgetting them.

use cairn_model::imports::upstreams;
use cairn_model::run::{Consent, Purpose, Removal, Status, Work};
use cairn_model::snapshot::{Recency, Snapshot};
use cairn_model::target::{Footprint, Target};
use cairn_model::{Digest, StackName, TargetName};
use cairn_store::{StackRecord, Transaction, retrying};

use crate::Scheduler;
use crate::graph::{Cause, GraphBuilder};
use crate::survey::work;

/// Whether nothing more needs doing for a target that its stack no longer has.
fn is_finished(target: &Target, record: &StackRecord) -> bool {
    target.lock.is_none() && (record.stack.detach || !target.is_occupied())
}

impl GraphBuilder<'_> {
    pub(crate) fn selected(&self, selector: &TargetName) -> Vec<Target> {
        let of_stack = self.targets.get(&selector.stack).into_iter().flatten();
        of_stack.filter(|target| target.name.is_selected_by(selector)).cloned().collect()
    }

    /// Adds a destroy for each selected target whose stack or deployment was deleted, and says
    /// whether there was one. Only `cairn destroy --yes` can approve it in advance.
    pub async fn add_removals(
        &mut self,
        selector: &TargetName,
        cause: &Cause,
    ) -> anyhow::Result<bool> {
        let record = &self.catalog.stacks[&selector.stack].value;
        let (recency, remaining) = match self.surveys.get(&selector.stack) {
            _ if record.removed => (Recency { revision: record.revision, generation: 0 }, None),
            Some(Ok(survey)) => (survey.recency, Some(&survey.units)),
            _ => return Ok(false),
        };
        let consent = match (&cause.consent, cause.purpose) {
            (Consent::GivenBy(_), Purpose::Destroy) => cause.consent.clone(),
            _ => Consent::Ask,
        };
        let is_plan = cause.purpose.only_plans();
        let purpose = if is_plan { cause.purpose } else { Purpose::Destroy };
        let cause = Cause { purpose, trigger: cause.trigger.clone(), consent };
        let removal = Some(if record.stack.detach { Removal::Detach } else { Removal::Destroy });
        let mut gone = self.selected(selector);
        gone.retain(|target| {
            !is_finished(target, record)
                && remaining.is_none_or(|units| !units.contains_key(&target.name))
        });
        gone.retain(|target| !is_plan || (target.is_occupied() && !record.stack.detach));
        for target in &gone {
            self.add_destroy(target, &cause, recency, removal).await?;
        }
        Ok(!gone.is_empty())
    }

    /// For a destroy of a stack whose present code can't be read. Says whether anything was applied.
    pub async fn add_last_applied(
        &mut self,
        selector: &TargetName,
        cause: &Cause,
    ) -> anyhow::Result<bool> {
        let revision = self.catalog.stacks[&selector.stack].value.revision;
        let mut occupied = self.selected(selector);
        occupied.retain(Target::is_occupied);
        for target in &occupied {
            self.add_destroy(
                target,
                cause,
                Recency { revision, generation: self.store.next_count(0) },
                None,
            )
            .await?;
        }
        Ok(!occupied.is_empty())
    }

    async fn add_destroy(
        &mut self,
        target: &Target,
        cause: &Cause,
        recency: Recency,
        removal: Option<Removal>,
    ) -> anyhow::Result<()> {
        let snapshot = match (&target.footprint, &target.lock) {
            (Some(footprint), _) => Some(footprint.snapshot),
            (None, Some(holder)) => self.store.run(holder).await?.work.map(|work| work.snapshot),
            (None, None) => None,
        };
        let Some(snapshot) = snapshot else { return Ok(()) };
        let record = &self.catalog.stacks[&target.name.stack].value;
        let fingerprint = Digest::of_json(&("destroy", snapshot, &record.stack.permissions));
        let work = work(self.catalog, record, snapshot, fingerprint, recency).map(|work| Work {
            removal,
            reads: target.footprint.as_ref().map(|it| it.reads.clone()).unwrap_or_default(),
            ..work
        });
        // The snapshot keeps the upstream values that it was applied with; these only give the order.
        let reads = upstreams(&self.store.document::<Snapshot>(&snapshot).await?.imports);
        self.members.insert(target.name.clone(), (cause.member(target.name.clone(), work), reads));
        Ok(())
    }

    /// Marks each new target that may be a deleted one under another name.
    pub(crate) async fn mark_lookalikes(&mut self) -> anyhow::Result<()> {
        let mut orphans = Vec::new();
        // A stack whose folder was renamed under it can't be surveyed.
        let is_gone =
            |stack| !self.is_live(stack) || matches!(self.surveys.get(stack), Some(Err(_)));
        for target in
            self.targets.iter().filter(|(stack, _)| is_gone(stack)).flat_map(|(_, targets)| targets)
        {
            if let Some(footprint) =
                target.footprint.as_ref().filter(|footprint| footprint.occupied)
            {
                let awaits_destroy = self
                    .catalog
                    .stacks
                    .get(&target.name.stack)
                    .is_some_and(|it| !it.value.stack.detach);
                orphans.push((
                    self.store.document::<Snapshot>(&footprint.snapshot).await?,
                    awaits_destroy,
                ));
            }
        }
        if orphans.is_empty() {
            return Ok(());
        }
        for (name, (member, _)) in &mut self.members {
            let known = self
                .targets
                .get(&name.stack)
                .into_iter()
                .flatten()
                .any(|it| it.name == *name && it.is_occupied());
            if let (false, Ok(work)) = (known, &mut member.work) {
                let new: Snapshot = self.store.document(&work.snapshot).await?;
                let former = orphans
                    .iter()
                    .find(|(old, awaits_destroy)| may_be_renamed(old, &new, *awaits_destroy));
                work.lookalike = former.map(|(old, _)| old.target.clone());
            }
        }
        Ok(())
    }
}

/// A detached target stays for good, so it blocks only an exact copy. One that awaits its destroy
/// blocks whatever resembles it, since settling that is one command away.
fn may_be_renamed(old: &Snapshot, new: &Snapshot, awaits_destroy: bool) -> bool {
    let place =
        |it: &'_ Snapshot| (it.stack.source.repository.clone(), it.stack.source.workdir.clone());
    let same_place = place(old) == place(new);
    let resembles = if awaits_destroy {
        // Stacks of plugins often share their folder.
        (same_place && new.stack.settings.tool.plugins().is_empty())
            || !old.declared.is_disjoint(&new.declared)
    } else {
        same_place && old.stack.settings == new.stack.settings
    };
    resembles && old.target.deployment == new.target.deployment
}

impl Scheduler {
    /// For the destroy of what a tool with no state made. The code is the present one, so that a broken
    /// delete step can be mended.
    pub(crate) async fn with_applied_inputs(
        &self,
        footprint: &Footprint,
        work: &Work,
    ) -> anyhow::Result<Work> {
        let (now, applied) = tokio::try_join!(
            self.store.document::<Snapshot>(&work.snapshot),
            self.store.document(&footprint.snapshot)
        )?;
        let snapshot = self.store.put_document(&now.with_inputs_of(applied)).await?;
        Ok(Work { snapshot, reads: footprint.reads.clone(), ..work.clone() })
    }

    /// How a destroy of `target` ends unstarted, if it must. Readers in the same rollout have gone by now.
    pub(crate) async fn obstacle_to_destroy(
        &self,
        target: &Target,
    ) -> anyhow::Result<Option<(Status, String)>> {
        let record = self.store.find::<StackRecord>(&target.name.stack).await?;
        if record.is_some_and(|it| it.stack.refuses_destroy) {
            return Ok(Some((
                Status::Skipped,
                "its definition has allowDestroy: false".to_owned(),
            )));
        }
        let mut readers = Vec::new();
        for other in self.store.targets(None).await? {
            let is_reader = other.baseline.is_some() || other.is_occupied();
            if is_reader && other.footprint.is_some_and(|it| it.reads.contains(&target.name))
                // A detached stack is no longer Cairn's to protect.
                && self.store.get::<StackRecord>(&other.name.stack).await?.is_some()
            {
                readers.push(other.name.to_string());
            }
        }
        let reason = format!(
            "it can't be destroyed while others import its outputs: {}. Destroy them with it, or apply them without the import",
            readers.join(", ")
        );
        Ok((!readers.is_empty()).then_some((Status::Failed, reason)))
    }

    /// Deletes the record of a deleted stack once nothing is left to destroy. Its state stays.
    pub(crate) async fn retire(&self, stack: &StackName) -> anyhow::Result<()> {
        retrying(|| async {
            let Some(record) =
                self.store.get::<StackRecord>(stack).await?.filter(|it| it.value.removed)
            else {
                return Ok(());
            };
            let targets = self.store.targets(Some(&stack.clone().into())).await?;
            let mut transaction = Transaction::default();
            if targets.iter().all(|target| is_finished(target, &record.value)) {
                transaction.delete(stack, &record);
            }
            self.store.commit(transaction).await
        })
        .await
    }
}
