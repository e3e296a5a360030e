//! What a run takes over from the pull requests that were merged into its code.
//!
//! A merge is noted on the target, so it makes no difference whether Cairn hears first of the push
//! or of the merge.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::Message;
use cairn_model::people::Account;
use cairn_model::pull::{Likeness, Merge};
use cairn_model::run::{Phase, Status, Trigger, Work};
use cairn_model::target::Target;

use crate::Decision;

/// Keeps a target's item small while nobody applies it, and a run's commit within a transaction.
const MAX_MERGES: usize = 10;
const MAX_COMMITS: usize = 100;

/// Notes a merge that the target has yet to apply, and has its newest run take that in.
pub fn merged(target: &mut Target, merge: Merge) -> Vec<Message> {
    if target.merges.iter().all(|known| known.pull != merge.pull) {
        note_authors(&mut target.authors, &merge);
        target.merges.push(merge);
        target.merges.drain(..target.merges.len().saturating_sub(MAX_MERGES));
    }
    target.wanted.iter().map(|wanted| Message::Reconsider { run: wanted.run.clone() }).collect()
}

/// In the place of whoever made the merge commit.
fn note_authors(by_commit: &mut BTreeMap<String, BTreeSet<Account>>, merge: &Merge) {
    by_commit.insert(
        merge.commit.clone().unwrap_or_else(|| merge.pull.to_string()),
        merge.authors.clone(),
    );
}

impl Decision {
    /// For a run that brings new code. Its author stays one through later commits and retries.
    pub(crate) fn note_author(&mut self, work: &Work) {
        if let Some(commit) =
            work.commit.as_ref().filter(|_| self.target.authors.len() < MAX_COMMITS)
        {
            self.target
                .authors
                .entry(commit.id.clone())
                .or_insert_with(|| [Account::email(&commit.email)].into());
        }
    }

    /// Follows every event. `work` is what the run has, or would have had if it had started.
    pub(crate) fn take_up_merges(&mut self, work: Option<&Work>) {
        let Some(work) = work.filter(|_| self.run.purpose.brings_code()) else { return };
        for merge in self.target.merges.iter().filter(|merge| merge.is_in(&self.run.id, work)) {
            if !self.run.pulls.contains(&merge.pull) {
                self.run.pulls.push(merge.pull.clone());
            }
        }
        self.run.pulls.drain(..self.run.pulls.len().saturating_sub(MAX_MERGES));
        match self.run.phase {
            Phase::AwaitingApproval
                if self.successor().is_none() && self.target.standstill().is_none() =>
            {
                self.carry_endorsements();
                self.go_on_or_wait();
            }
            // After a failure the merges stay, so that a retry reports to their pull requests too.
            Phase::Settled(status @ (Status::Applied | Status::Unchanged | Status::Rejected)) => {
                self.target.merges.retain(|merge| !merge.is_in(&self.run.id, work));
                if status != Status::Rejected && self.target.wants(&self.run.id) {
                    self.target.authors.clear();
                    self.target
                        .merges
                        .iter()
                        .for_each(|merge| note_authors(&mut self.target.authors, merge));
                }
            }
            _ => {}
        }
    }

    /// Counts the approvals that previews were given, if the open plan is the one that they showed.
    pub(crate) fn carry_endorsements(&mut self) {
        let (Some(work), Some(planned)) = (self.run.work.clone(), Likeness::of(&self.run)) else {
            return;
        };
        let is_first_plan =
            matches!(self.run.trigger, Trigger::Change { .. }) && self.run.rounds.len() == 1;
        let merges = self.target.merges.iter_mut().filter(|merge| merge.is_in(&self.run.id, &work));
        let taken: Vec<_> = merges
            .filter_map(|merge| Some((merge.endorsement.take()?, merge.pull.clone())))
            .collect();
        for (endorsement, pull) in taken.into_iter().filter(|_| is_first_plan) {
            let difference = if endorsement.of.sources != planned.sources {
                "its code, definition or inputs have changed since"
            } else if endorsement.of.changes != planned.changes {
                "its changes are no longer the same"
            } else {
                for user in &endorsement.by {
                    self.count_earlier_vote(user);
                }
                continue;
            };
            self.give_reason(format!("A plan was approved in {pull}, but {difference}."));
            self.run.rounds[0].departs_from = Some(endorsement.preview);
        }
    }

    /// Who wrote the code that would be applied, as far as its commits and pull requests tell.
    pub(crate) fn authors(&self, work: &Work) -> BTreeSet<Account> {
        let unnoted =
            work.commit.iter().filter(|commit| !self.target.authors.contains_key(&commit.id));
        let noted = self.target.authors.values().flatten().cloned();
        unnoted.map(|commit| Account::email(&commit.email)).chain(noted).collect()
    }
}
