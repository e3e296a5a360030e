//! Opens the runs of a rollout as their turns come.

use std::collections::{BTreeMap, HashSet};

use anyhow::Context;
use cairn_model::rollout::{Graph, Member, Progress, Rollout};
use cairn_model::run::{Consent, Purpose, Removal, Run, Status, Work};
use cairn_model::target::Target;
use cairn_model::{HostId, Message, RolloutId, RunId};
use cairn_store::{Transaction, retrying};
use cairn_workflow::{Event, Move, Opening, Standing, advance, open};

use crate::Scheduler;
use crate::imports::Predecessors;

/// A member whose turn has come.
struct Turn<'a> {
    id: RunId,
    member: &'a Member,
    /// Set when it is opened only to record that it doesn't run.
    end: Option<(Status, String)>,
    before: Predecessors,
    host: Option<HostId>,
    has_followers: bool,
}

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
        let mut runs = self.store.runs_of(id, graph.members.len()).await?;
        let awaited: HashSet<usize> =
            graph.members.iter().flat_map(|member| member.after.iter().copied()).collect();
        // A run that is cached or skipped ends as it opens, and lets the next ones open at once.
        loop {
            let standings: Vec<Standing> =
                runs.iter().map(|run| Standing::of(run.as_ref())).collect();
            let mut moves: BTreeMap<usize, Move> =
                advance(&graph, &standings).into_iter().collect();
            moves.retain(|_, next| rollout.is_withdrawn || !matches!(next, Move::Wait(_)));
            if moves.is_empty() {
                break;
            }
            if host.is_none() {
                let waited = graph.members.iter_mut().enumerate().filter(|(index, member)| {
                    !member.after.is_empty() && moves.get(index) == Some(&Move::Start)
                });
                self.bring_up_to_date(waited.map(|(_, member)| member).collect()).await?;
            }
            for (index, next) in moves {
                let member = &graph.members[index];
                let turn = Turn {
                    id: id.run(index),
                    member,
                    end: match next {
                        _ if rollout.is_withdrawn => {
                            Some((Status::Superseded, "the pull request has moved on".to_owned()))
                        }
                        Move::End(status, reason) => Some((status, reason)),
                        Move::Start | Move::Wait(_) => None,
                    },
                    before: member
                        .after
                        .iter()
                        .filter_map(|it| runs[*it].clone())
                        .map(|run| (run.target.clone(), run))
                        .collect(),
                    host: host.clone(),
                    has_followers: awaited.contains(&index) || member.group.is_some(),
                };
                runs[index] = Some(retrying(|| self.open_run(&turn)).await?);
            }
        }
        if rollout.is_withdrawn {
            // Listed again, since an earlier delivery may have opened some meanwhile.
            for run in self.store.opened_runs(id).await?.iter().filter(|run| !run.is_settled()) {
                self.store.send(&run.id, Event::Withdrawn).await?;
            }
        }
        Ok(())
    }

    async fn open_run(&self, turn: &Turn<'_>) -> anyhow::Result<Run> {
        let Turn { id, member, host, has_followers, .. } = turn;
        if let Some(opened) = self.store.find(id).await? {
            return Ok(opened);
        }
        // Read before the upstream values, so that a run opened with newer ones conflicts with this.
        let read = self.store.get::<Target>(&member.target).await?;
        let target = self.store.known_or_new(&member.target, read.as_ref()).await?;
        let work = match self.work_of(turn, &target).await? {
            Ok(work) if member.purpose == Purpose::Preview => {
                self.for_preview(member, &target, work).await?
            }
            work => work,
        };
        let mut member = (*member).clone();
        // Its upstreams may have waited for days since somebody said `--yes`.
        if let Consent::GivenBy(user) = &member.consent {
            member.consent =
                self.store.as_of_now(user).await?.map_or(Consent::Ask, Consent::GivenBy);
        }
        let opening = Opening {
            id: id.clone(),
            member: &member,
            work,
            host: host.clone(),
            has_followers: *has_followers,
        };
        self.store
            .commit_decision(open(target, opening, self.store.now()), None, read.as_ref())
            .await
    }

    /// The member's work as things stand now, or how and why it ends unstarted.
    async fn work_of(
        &self,
        turn: &Turn<'_>,
        target: &Target,
    ) -> anyhow::Result<Result<Work, (Status, String)>> {
        let (member, purpose) = (turn.member, turn.member.purpose);
        let work = match (&turn.end, &member.work) {
            (Some(end), _) => return Ok(Err(end.clone())),
            (None, Err(error)) => return Ok(Err((Status::Failed, error.clone()))),
            (None, Ok(work)) => work,
        };
        if work.removal == Some(Removal::Destroy) && self.store.heir_of(target).await?.is_some() {
            return Ok(match purpose.only_plans() {
                true => Err((
                    Status::Unchanged,
                    "deleted; another stack now has its backend".to_owned(),
                )),
                false => Ok(Work { removal: Some(Removal::HandOver), ..work.clone() }),
            });
        }
        if purpose == Purpose::Destroy
            && work.removal != Some(Removal::Detach)
            && let Some(end) = self.obstacle_to_destroy(target).await?
        {
            return Ok(Err(end));
        }
        if matches!(purpose, Purpose::Refresh | Purpose::Reimport)
            && let Some(work) = self.on_last_code(purpose, target, work).await?
        {
            return Ok(work);
        }
        match target
            .footprint
            .as_ref()
            .filter(|it| purpose == Purpose::Destroy && !it.setup.tool.has_state())
        {
            Some(footprint) => self.with_applied_inputs(footprint, work).await.map(Ok),
            None => self.with_upstream_values(member, target, &turn.before, work.clone()).await,
        }
    }
}
