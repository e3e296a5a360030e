//! Opens the runs of a rollout as their turns come.

use std::collections::{BTreeMap, HashSet};

use anyhow::Context;
use cairn_model::rollout::{Graph, Member, Progress, Rollout};
use cairn_model::run::{Purpose, Removal, Run, Status, Work};
use cairn_model::target::Target;
use cairn_model::{HostId, Message, RolloutId, RunId};
use cairn_store::{Transaction, retrying};
use cairn_workflow::{Event, Move, Opening, Standing, advance, open};

use crate::Scheduler;

impl Scheduler {
    /// Adds and starts a rollout that nobody asked for by hand, unless it has no members.
    pub(crate) async fn add_rollout(
        &self,
        transaction: &mut Transaction,
        graph: Graph,
    ) -> anyhow::Result<()> {
        if !graph.members.is_empty() {
            let rollout = self.add_unstarted(transaction, &graph).await?;
            transaction.send([Message::Advance { rollout, host: None }]);
        }
        Ok(())
    }

    pub(crate) async fn add_unstarted(
        &self,
        transaction: &mut Transaction,
        graph: &Graph,
    ) -> anyhow::Result<RolloutId> {
        let id = self.store.new_rollout_id();
        let progress = Progress::Resolved(self.store.put_document(graph).await?);
        transaction.put(&id, None, &Rollout::new(id.clone(), progress, self.store.now()));
        Ok(id)
    }

    pub(crate) async fn advance(&self, id: &RolloutId, host: Option<HostId>) -> anyhow::Result<()> {
        let rollout = self
            .store
            .find::<Rollout>(id)
            .await?
            .with_context(|| format!("there is no rollout {id}"))?;
        let Progress::Resolved(digest) = &rollout.progress else { return Ok(()) };
        let mut graph: Graph = self.store.document(digest).await?;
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
                _ if rollout.is_withdrawn => {
                    Some((Status::Superseded, "the pull request has moved on".to_owned()))
                }
                Move::Wait(_) => continue,
                Move::Start => None,
                Move::End(status, reason) => Some((status, reason)),
            };
            let (run, member) = (id.run(index), &graph.members[index]);
            let has_followers = awaited.contains(&index) || member.group.is_some();
            retrying(|| self.open_run(&run, member, end.clone(), host.clone(), has_followers))
                .await?;
        }
        if rollout.is_withdrawn {
            // Listed again, since an earlier delivery may have opened some meanwhile.
            for run in self.store.opened_runs(id).await?.iter().filter(|run| !run.is_settled()) {
                self.store.send(&run.id, Event::Withdrawn).await?;
            }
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
        let target = self.store.known_or_new(&member.target, read.as_ref()).await?;
        let work = match (end, &member.work) {
            (Some(end), _) => Err(end),
            (None, Err(error)) => Err((Status::Failed, error.clone())),
            (None, Ok(work))
                if work.removal == Some(Removal::Destroy)
                    && self.store.heir_of(&target).await?.is_some() =>
            {
                match member.purpose {
                    purpose if purpose.only_plans() => Err((
                        Status::Unchanged,
                        "deleted; another stack now has its backend".to_owned(),
                    )),
                    _ => Ok(Work { removal: Some(Removal::HandOver), ..work.clone() }),
                }
            }
            (None, Ok(work)) => self.with_upstream_values(member, &target, work.clone()).await?,
        };
        let work = match work {
            Ok(work) if member.purpose == Purpose::Preview => {
                self.for_preview(member, &target, work).await?
            }
            work => work,
        };
        let decision = open(
            target,
            Opening { id: id.clone(), member, work, host, has_followers },
            self.store.now(),
        );
        self.store.commit_decision(decision, None, read.as_ref()).await.map(drop)
    }
}
