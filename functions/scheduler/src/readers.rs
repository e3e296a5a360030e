//! Keeps the readers of a value in step with it, however long its upstream waited for approval.

use anyhow::Context;
use cairn_model::RunId;
use cairn_model::rollout::Member;
use cairn_model::run::{Consent, Purpose, Trigger};
use cairn_store::Transaction;

use crate::Scheduler;
use crate::graph::{Cause, GraphBuilder};

impl Scheduler {
    /// Starts the readers of a target that was just applied, other than those that its own rollout
    /// is about to start. They are the ones that were defined since.
    pub(crate) async fn start_new_readers(&self, id: &RunId) -> anyhow::Result<()> {
        let surveys = self.stored_surveys().await?;
        if !surveys
            .values()
            .flatten()
            .flat_map(|stack| stack.units.values())
            .any(|unit| unit.upstream_stacks().next().is_some())
        {
            return Ok(());
        }
        let own = self.store.graph(&id.rollout).await?.context("a run's rollout has no graph")?;
        let catalog = self.store.catalog().await?;
        let mut graph = GraphBuilder::new(&self.store, &catalog, &surveys).await?;
        let followers = own
            .members
            .iter()
            .filter(|member| member.after.contains(&id.index))
            .map(|member| &member.target);
        graph.add_readers_of(&own.members[id.index].target, &followers.collect());
        let mut transaction = Transaction::default();
        self.add_rollout(&mut transaction, graph.finish().await?).await?;
        self.store.commit(transaction).await
    }

    /// Gives readers whose turn has come the newest code of their tracked refs. With older code
    /// they would be superseded, by a run that read the older values.
    pub(crate) async fn bring_up_to_date(&self, members: Vec<&mut Member>) -> anyhow::Result<()> {
        let readers: Vec<_> = members
            .into_iter()
            .filter(|it| !it.imports.is_empty() && it.purpose == Purpose::Apply)
            .collect();
        if readers.is_empty() {
            return Ok(());
        }
        let (surveys, catalog) = tokio::try_join!(self.stored_surveys(), self.store.catalog())?;
        let graph = GraphBuilder::new(&self.store, &catalog, &surveys).await?;
        for member in readers.into_iter().filter(|member| graph.is_live(&member.target.stack)) {
            let newest = graph.member(
                &member.target,
                &Cause::change(&catalog.stacks[&member.target.stack].value),
            );
            let (Ok(old), Some(mut newest)) = (&member.work, newest) else { continue };
            let Ok(new) = &mut newest.work else { continue };
            // A person's request, and their `--yes`, stand for as long as the code is what they named.
            let is_outdated = matches!(member.trigger, Trigger::Change { .. })
                || new.fingerprint != old.fingerprint;
            if is_outdated && new.recency >= old.recency {
                new.lookalike = old.lookalike.clone();
                let consent =
                    if member.consent == Consent::Ask { Consent::Ask } else { newest.consent };
                *member = Member { after: std::mem::take(&mut member.after), consent, ..newest };
            }
        }
        Ok(())
    }
}
