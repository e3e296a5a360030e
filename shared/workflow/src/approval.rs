//! The one gate between a plan and its apply.

use cairn_model::job::{MAX_ROUNDS, Proposal, Ruling};
use cairn_model::run::{
    Approval, Approver, Consent, Phase, Purpose, Round, Run, Status, Step, StopReason,
};
use cairn_model::target::Footprint;
use cairn_model::{Digest, HostId, UserName};

use crate::decision::shortened;
use crate::{Decision, Refusal};

/// With every round at these limits, a run still fits in a table item.
const MAX_REASONS: usize = 25;
const MAX_REASON_BYTES: usize = 600;

/// What to tell the runner once its proposal has been decided.
pub fn ruling(run: &Run) -> Ruling {
    match run.task() {
        Some(task) if task.step == Step::Applying => Ruling::Apply,
        Some(_) if run.purpose != Purpose::Plan && run.stop.is_none() => Ruling::Wait,
        _ => Ruling::Stop,
    }
}

/// Whether the rules' verdict matters to this run, so that the runner can spare evaluating them.
pub fn consults_rules(run: &Run) -> bool {
    run.consent == Consent::AsDefined
        && run.work.as_ref().is_some_and(|work| work.approval.is_none())
}

impl Decision {
    pub(crate) fn propose(&mut self, attempt: u32, proposal: Proposal) -> Result<(), Refusal> {
        let step = self.claimed_task(attempt)?.step;
        let Proposal { round, digest, changes, changes_outputs, mut verdict, setup } = proposal;
        verdict.reasons = verdict
            .reasons
            .into_iter()
            .take(MAX_REASONS)
            .map(|it| shortened(it, MAX_REASON_BYTES))
            .collect();
        let recorded = self.run.rounds.len();
        match self.run.open_round() {
            Some(open) if round == recorded && open.digest == digest => {}
            Some(_) if round == recorded => {
                return Err(Refusal::NotWhatWasPlanned { run: self.id() });
            }
            None if round == recorded + 1 && round <= MAX_ROUNDS => {
                let mut round = Round {
                    digest,
                    changes,
                    changes_outputs,
                    verdict,
                    approval: None,
                    applied: false,
                };
                round.approval =
                    self.automatic_approver(&mut round).map(|by| Approval { by, at: self.now });
                self.run.rounds.push(round);
            }
            _ => return Err(Refusal::OutOfOrder { run: self.id() }),
        }
        if step == Step::Applying || self.run.purpose == Purpose::Plan {
            return Ok(());
        }
        if self.successor().is_some() {
            self.request_stop(StopReason::Superseded);
        }
        if self.run.stop.is_some() || self.target.standstill().is_some() {
            self.set_approval(None);
        }
        if let (Some(Round { approval: Some(_), .. }), Some(work)) =
            (self.run.open_round(), &self.run.work)
        {
            // From here on resources may exist, whatever becomes of the task.
            self.target.footprint =
                Some(Footprint { snapshot: work.snapshot, setup, occupied: true });
            self.claimed_task(attempt)?.step = Step::Applying;
        }
        Ok(())
    }

    fn automatic_approver(&self, round: &mut Round) -> Option<Approver> {
        let work = self.run.work.as_ref().filter(|_| self.run.purpose != Purpose::Plan)?;
        match (&self.run.consent, work.approval) {
            (Consent::GivenBy(user), _) => Some(Approver::Person(user.clone())),
            (Consent::Ask, _) | (Consent::AsDefined, Some(true)) => None,
            (Consent::AsDefined, Some(false)) => Some(Approver::Definition),
            (Consent::AsDefined, None) => {
                let rule = round.verdict.approved_by.clone()?;
                // Otherwise one commit could both loosen a rule and pass it.
                if self.target.applied.as_ref().is_some_and(|applied| applied.rules != work.rules) {
                    round
                        .verdict
                        .reasons
                        .push("The approval rules changed, so a person decides once.".to_owned());
                    return None;
                }
                Some(Approver::Rule(rule))
            }
        }
    }

    pub(crate) fn approve(
        &mut self,
        by: UserName,
        digest: Digest,
        host: Option<HostId>,
    ) -> Result<(), Refusal> {
        self.expect_awaiting_approval()?;
        if self.run.open_round().is_none_or(|round| round.digest != digest) {
            return Err(Refusal::OtherPlan { run: self.id() });
        }
        if let Some(standstill) = self.target.standstill() {
            return Err(Refusal::Standstill(standstill));
        }
        self.set_approval(Some(Approval { by: Approver::Person(by), at: self.now }));
        self.run.host = host;
        self.enter(Phase::Queued, None);
        Ok(())
    }

    pub(crate) fn reject(&mut self, by: &UserName) -> Result<(), Refusal> {
        self.expect_awaiting_approval()?;
        self.settle(Status::Rejected, Some(format!("rejected by {by}")));
        Ok(())
    }

    fn expect_awaiting_approval(&self) -> Result<(), Refusal> {
        let is_waiting = self.run.phase == Phase::AwaitingApproval;
        match self.successor() {
            // The target knows of the newer run before this one has heard.
            Some(newer) if is_waiting || self.run.status() == Status::Superseded => {
                Err(Refusal::Superseded { run: self.id(), newer })
            }
            _ if is_waiting => Ok(()),
            _ => Err(Refusal::NotAwaitingApproval { run: self.id(), status: self.run.status() }),
        }
    }

    fn set_approval(&mut self, approval: Option<Approval>) {
        if let Some(round) = self.run.rounds.last_mut() {
            round.approval = approval;
        }
    }
}
