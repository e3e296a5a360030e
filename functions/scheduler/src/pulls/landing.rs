//! Hands a merged pull request, with its approvals, to the targets that it changes.

use std::collections::BTreeSet;

use anyhow::Context;
use cairn_model::Message;
use cairn_model::definition::Origin;
use cairn_model::pull::Merge;
use cairn_model::rollout::Graph;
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
        let (Some(review), Some(rollout)) = (&self.record.review, self.record.rollout()) else {
            return Ok(());
        };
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
        let graph = store.graph(rollout).await?.context("a review's rollout has no graph")?;
        let mut endorsements =
            store.endorsements(&self.record, &store.opened_runs(rollout).await?).await?;
        let mut broken = BTreeSet::new();
        for member in graph.members.iter().filter(|member| review.changed.contains(&member.target))
        {
            let stack = surveys.get(&member.target.stack).and_then(|stack| stack.as_ref().ok());
            // A deleted deployment is destroyed from the same snapshot as its preview had.
            let work = stack.map(|stack| {
                stack.units.get(&member.target).map_or(&member.work, |unit| &unit.work)
            });
            let (Some(stack), Some(Ok(work))) = (stack, work) else {
                broken.insert(member.target.clone());
                continue;
            };
            let merge = Merge {
                pull: self.record.id.clone(),
                commit: self.pull.merge_commit.clone(),
                authors: self.record.authors.clone(),
                fingerprint: work.fingerprint,
                recency: stack.recency,
                endorsement: endorsements.remove(&member.target),
            };
            store
                .update_target(&member.target, |target| {
                    cairn_workflow::merged(target, merge.clone())
                })
                .await?;
        }
        self.record.broken = broken;
        Ok(())
    }
}
