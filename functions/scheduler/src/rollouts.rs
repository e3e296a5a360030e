//! Opens the runs of a rollout as their turns come.

use std::collections::{BTreeMap, HashSet};

use cairn_model::rollout::Member;
use cairn_model::run::{Purpose, Removal, Run, Status, Work};
use cairn_model::target::Target;
use cairn_model::{HostId, RolloutId, RunId};
use cairn_store::retrying;
use cairn_workflow::{Move, Opening, Standing, advance, open};

use crate::Scheduler;

impl Scheduler {
    pub(crate) async fn advance(&self, id: &RolloutId, host: Option<HostId>) -> anyhow::Result<()> {
        let Some(mut graph) = self.store.graph(id).await? else { return Ok(()) };
        let runs = self.store.runs_of(id, graph.members.len()).await?;
        let standings: Vec<Standing> = runs.iter().map(|run| Standing::of(run.as_ref())).collect();
        let awaited: HashSet<usize> =
            graph.members.iter().flat_map(|member| member.after.iter().copied()).collect();
        let moves: BTreeMap<usize, Move> = advance(&graph, &standings).into_iter().collect();
        if host.is_none() {
            let waited = graph.members.iter_mut().enumerate().filter(|(index, member)| {
                !member.after.is_empty() && moves.get(index) == Some(&Move::Start)
            });
            self.bring_up_to_date(waited.map(|(_, member)| member).collect()).await?;
        }
        for (index, next) in moves {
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
            (None, Ok(work))
                if work.removal == Some(Removal::Destroy)
                    && self.store.heir_of(&target).await?.is_some() =>
            {
                match member.purpose {
                    Purpose::Plan => Err((
                        Status::Unchanged,
                        "deleted; another stack now has its backend".to_owned(),
                    )),
                    _ => Ok(Work { removal: Some(Removal::HandOver), ..work.clone() }),
                }
            }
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
