//! Opens the runs of a rollout as their turns come.

use std::collections::HashSet;

use anyhow::Context;
use cairn_model::rollout::{Graph, Member, Progress, Rollout};
use cairn_model::run::{Run, Status};
use cairn_model::target::Target;
use cairn_model::{HostId, RolloutId, RunId};
use cairn_store::retrying;
use cairn_workflow::{Move, Opening, Standing, advance, open};

use crate::Scheduler;

impl Scheduler {
    pub(crate) async fn advance(&self, id: &RolloutId, host: Option<HostId>) -> anyhow::Result<()> {
        let rollout = self
            .store
            .get::<Rollout>(id)
            .await?
            .with_context(|| format!("there is no rollout {id}"))?;
        let Progress::Resolved(digest) = rollout.value.progress else { return Ok(()) };
        let graph: Graph = self.store.document(&digest).await?;
        let runs = self.store.runs_of(id, graph.members.len()).await?;
        let standings: Vec<Standing> = runs.iter().map(|run| Standing::of(run.as_ref())).collect();
        let awaited: HashSet<usize> =
            graph.members.iter().flat_map(|member| member.after.iter().copied()).collect();
        for (index, next) in advance(&graph, &standings) {
            let end = match next {
                Move::Wait(_) => continue,
                Move::Start => None,
                Move::End(status, reason) => Some((status, reason)),
            };
            let (run, member) = (id.run(index), &graph.members[index]);
            let has_followers = awaited.contains(&index) || member.group.is_some();
            retrying(|| self.open_run(&run, member, end.clone(), host.clone(), has_followers))
                .await?;
        }
        Ok(())
    }

    async fn open_run(
        &self,
        id: &RunId,
        member: &Member,
        end: Option<(Status, String)>,
        host: Option<HostId>,
        has_followers: bool,
    ) -> anyhow::Result<()> {
        if self.store.get::<Run>(id).await?.is_some() {
            return Ok(());
        }
        // Read before the upstream values, so that a run opened with newer ones conflicts with this.
        let read = self.store.get::<Target>(&member.target).await?;
        let target = match &read {
            Some(read) => read.value.clone(),
            // A deployment that is added to a paused stack starts out paused.
            None => {
                let paused_by =
                    self.store.target(&member.target.stack.clone().into()).await?.paused_by;
                Target { paused_by, ..Target::new(member.target.clone()) }
            }
        };
        let work = match (end, &member.work) {
            (Some(end), _) => Err(end),
            (None, Err(error)) => Err((Status::Failed, error.clone())),
            (None, Ok(work)) => self.with_upstream_values(member, &target, work.clone()).await?,
        };
        let decision = open(
            target,
            Opening { id: id.clone(), member, work, host, has_followers },
            self.store.now(),
        );
        self.store.commit_decision(decision, None, read.as_ref()).await.map(drop)
    }
}
