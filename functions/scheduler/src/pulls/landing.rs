//! Hands a merged pull request, with its approvals, to the targets that it changes.

use std::collections::BTreeSet;

use cairn_model::Message;
use cairn_model::definition::Origin;
use cairn_model::pull::Merge;
use cairn_model::rollout::Graph;
use cairn_model::run::Status;
use cairn_ports::Unavailable;
use cairn_store::{OpenPull, TrackedRef};

use super::Visit;
use crate::Scheduler;

impl Scheduler {
    /// Checks on the open pull requests that change what a push did, in case a merge goes unannounced.
    pub(crate) async fn pulls_perhaps_merged(
        &self,
        origin: &Origin,
        pushed: &Graph,
    ) -> anyhow::Result<Vec<Message>> {
        if pushed.members.is_empty() {
            return Ok(Vec::new());
        }
        let open =
            self.store.list::<OpenPull>(&format!("{}#", origin.repository.url.key())).await?;
        let is_touched = |open: &OpenPull| {
            pushed.members.iter().any(|it| open.stacks.contains(&it.target.stack))
        };
        Ok(open
            .into_iter()
            .filter(|(_, open)| is_touched(&open.value))
            .map(|(pull, _)| Message::CheckPull { pull })
            .collect())
    }
}

impl Visit<'_> {
    pub(super) async fn land(&mut self) -> anyhow::Result<()> {
        let (scheduler, store) = (self.scheduler, &self.scheduler.store);
        let mut changed =
            self.record.review.as_ref().map(|it| it.changed.clone()).unwrap_or_default();
        if changed.is_empty() && self.record.rollout().is_none() {
            return Ok(());
        }
        // From here on, the stored surveys have the merge in them.
        for origin in self.origins().await?.keys() {
            scheduler.check_ref(origin).await?;
            let tracked = store.find::<TrackedRef>(&TrackedRef::id(Some(origin))).await?;
            if tracked.is_some_and(|it| it.failures.is_some()) {
                let reason = format!("{} can't be fetched", origin.repository.url);
                return Err(Unavailable { reason, retry_after: None }.into());
            }
        }
        let surveys = scheduler.stored_surveys().await?;
        let rollout = self.record.rollout();
        let previews = match rollout {
            Some(rollout) => store.opened_runs(rollout).await?,
            None => Vec::new(),
        };
        let mut endorsements = store.endorsements(&self.record, &previews).await?;
        let affected = previews
            .iter()
            .filter(|run| run.status() != Status::Unchanged)
            .map(|run| run.target.clone());
        let readers: BTreeSet<_> = affected.filter(|target| !changed.contains(target)).collect();
        changed.extend(readers.iter().cloned());
        let catalog = store.catalog().await?;
        changed.retain(|name| {
            catalog
                .stacks
                .get(&name.stack)
                .is_none_or(|it| catalog.why_plan_only(&it.value.stack).is_none())
        });
        let mut broken = BTreeSet::new();
        for name in &changed {
            let stack = surveys.get(&name.stack).and_then(|stack| stack.as_ref().ok());
            let fingerprint = stack.and_then(|stack| match stack.units.get(name) {
                Some(unit) => unit.work.as_ref().ok().map(|work| Some(work.fingerprint)),
                // A deleted deployment's destroy is known by its recency alone.
                None => Some(None),
            });
            let Some((stack, fingerprint)) = stack.zip(fingerprint) else {
                broken.insert(name.clone());
                continue;
            };
            let merge = Merge {
                pull: self.record.id.clone(),
                commit: self.pull.merge_commit.clone(),
                authors: self.record.authors.clone(),
                fingerprint,
                recency: stack.recency,
                only_after: rollout.filter(|_| readers.contains(name)).cloned(),
                endorsement: endorsements.remove(name),
            };
            store
                .update_target(name, |target| cairn_workflow::merged(target, merge.clone()))
                .await?;
        }
        self.record.broken = broken;
        self.record.review.iter_mut().for_each(|review| review.changed = changed.clone());
        Ok(())
    }
}
