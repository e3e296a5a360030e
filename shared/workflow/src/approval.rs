//! The one gate between a plan and its apply.

use cairn_model::job::{MAX_ROUNDS, Proposal, Ruling};
use cairn_model::people::{User, names};
use cairn_model::run::{
    Approval, Approver, Consent, Phase, Purpose, Round, Run, Status, Step, StopReason, Trigger,
};
use cairn_model::target::Footprint;
use cairn_model::{Digest, HostId, UserName};
use jiff::SignedDuration;

use crate::decision::shortened;
use crate::{Decision, Refusal};

/// With every round at these limits, a run still fits in a table item.
const MAX_REASONS: usize = 25;
const MAX_REASON_BYTES: usize = 600;

/// What to tell the runner once its proposal has been decided.
pub fn ruling(run: &Run) -> Ruling {
    match run.task() {
        Some(task) if task.step == Step::Applying => Ruling::Apply,
        Some(_) if !run.purpose.only_plans() && run.stop.is_none() => Ruling::Wait,
        _ => Ruling::Stop,
    }
}

/// Whether the rules' verdict matters to this run, so that the runner can spare evaluating them.
pub fn consults_rules(run: &Run) -> bool {
    matches!(run.purpose, Purpose::Plan | Purpose::Apply | Purpose::Destroy)
        && run.consent == Consent::AsDefined
        && run.work.as_ref().is_some_and(|work| work.approval.is_none())
}

impl Decision {
    pub(crate) fn propose(&mut self, attempt: u32, proposal: Proposal) -> Result<(), Refusal> {
        let step = self.claimed_task(attempt)?.step;
        let Proposal { round, digest, shown, changes, changes_outputs, mut verdict, setup } =
            proposal;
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
                self.run.rounds.push(Round {
                    digest,
                    changes,
                    changes_outputs,
                    shown,
                    verdict,
                    has_waited: false,
                    votes: Vec::new(),
                    departs_from: None,
                    approval: None,
                    applied: false,
                });
                if !self.run.purpose.only_plans() {
                    self.judge();
                } else if self.run.purpose == Purpose::Preview && self.changes_rules() {
                    self.give_reason(
                        "Approving this also adopts changed approval rules, for later plans."
                            .to_owned(),
                    );
                }
            }
            _ => return Err(Refusal::OutOfOrder { run: self.id() }),
        }
        if step == Step::Applying || self.run.purpose.only_plans() {
            return Ok(());
        }
        if self.is_outdated() {
            self.request_stop(StopReason::Superseded);
        }
        if self.run.stop.is_some() || self.standstill().is_some() {
            self.void_approval();
        }
        if let (Some(Round { approval: Some(_), .. }), Some(work)) =
            (self.run.open_round(), &self.run.work)
        {
            // From here on resources may exist, whatever becomes of the task.
            if self.run.purpose.brings_code() || self.target.footprint.is_none() {
                self.target.footprint = Some(Footprint {
                    snapshot: work.snapshot,
                    setup,
                    occupied: true,
                    reads: work.reads.clone(),
                });
            }
            self.target.cached = None;
            self.claimed_task(attempt)?.step = Step::Applying;
            self.target.is_applying = true;
            self.outdate_drift_check();
        }
        Ok(())
    }

    /// Approves a new plan, where whatever may do that without asking does.
    fn judge(&mut self) {
        if let Consent::GivenBy(user) = self.run.consent.clone() {
            self.count_earlier_vote(&user);
        }
        self.carry_endorsements();
        if !self.is_approved() {
            match self.automatic_approver() {
                Ok(None) => {}
                Ok(Some(by)) => {
                    self.record(&by, "run.approve");
                    self.grant(by);
                }
                Err(reason) => self.give_reason(reason.to_owned()),
            }
        }
    }

    /// The error says why what would have approved the plan doesn't.
    fn automatic_approver(&self) -> Result<Option<Approver>, &'static str> {
        let (Some(work), Some(round)) = (&self.run.work, self.run.open_round()) else {
            return Ok(None);
        };
        match (&self.run.trigger, &self.run.consent, work.approval) {
            (.., Some(true)) => Ok(None),
            _ if round.verdict.needs_person => Ok(None),
            (Trigger::Repair(repair), ..) if repair.auto_approve => {
                // Otherwise it would also undo what the ignore rules say is to be left alone.
                if self.run.rounds.len() > 1 || round.shown != repair.changes {
                    return Err("The repair changes more than the drift that was reported.");
                }
                Ok(Some(Approver::Schedule))
            }
            (_, Consent::Ask, _) => Ok(None),
            (.., Some(false)) => Ok(Some(Approver::Definition)),
            (.., None) => {
                let Some(rule) = round.verdict.approved_by.clone() else { return Ok(None) };
                // Otherwise one commit could both loosen a rule and pass it.
                if self.changes_rules() {
                    return Err("The approval rules changed, so a person decides once.");
                }
                Ok(Some(Approver::Rule(rule)))
            }
        }
    }

    fn changes_rules(&self) -> bool {
        self.target
            .applied
            .as_ref()
            .zip(self.run.work.as_ref())
            .is_some_and(|(applied, work)| applied.rules != work.rules)
    }

    pub(crate) fn approve(
        &mut self,
        by: &User,
        digest: Digest,
        host: Option<HostId>,
    ) -> Result<(), Refusal> {
        self.expect_awaiting_approval()?;
        self.may_approve(by)?;
        let round = self.open_round_of(digest)?;
        if round.votes.contains(&by.name) {
            return Err(Refusal::AlreadyApproved { run: self.id(), user: by.name.clone() });
        }
        if let Some(standstill) = self.standstill() {
            return Err(Refusal::Standstill(standstill));
        }
        self.count_vote(by.name.clone());
        if self.is_approved() {
            self.run.host = host;
        }
        self.go_on_or_wait();
        Ok(())
    }

    /// One approver's no is enough, and an author may always take back their own change.
    pub(crate) fn reject(&mut self, by: &User, digest: Option<Digest>) -> Result<(), Refusal> {
        self.expect_awaiting_approval()?;
        if let Some(work) = &self.run.work {
            work.permissions.include(by, &self.run.target).map_err(Refusal::NotAllowed)?;
        }
        digest.map(|digest| self.open_round_of(digest)).transpose()?;
        self.record(&by.name, "run.reject");
        self.settle(Status::Rejected, Some(format!("rejected by {}", by.name)));
        Ok(())
    }

    /// For a run that has a plan and no task.
    pub(crate) fn go_on_or_wait(&mut self) {
        let (Some(work), Some(round)) = (&self.run.work, self.run.rounds.last_mut()) else {
            return;
        };
        if round.approval.is_some() {
            return self.enter(Phase::Queued, None);
        }
        if !std::mem::replace(&mut round.has_waited, true) && self.run.is_announced {
            self.run.remind_at =
                Some(self.now + SignedDuration::from_secs(work.remind_seconds.into()));
        }
        let (votes, required) = (&round.votes, work.permissions.required);
        let tally = match votes.len() {
            0 if required == 1 => None,
            0 => Some(format!("it needs {required} approvals")),
            count => Some(format!("it has {count} of {required} approvals: {}", names(votes))),
        };
        self.enter(Phase::AwaitingApproval, self.standstill().or(tally));
    }

    fn may_approve(&self, user: &User) -> Result<(), Refusal> {
        let Some(work) = &self.run.work else { return Ok(()) };
        work.permissions
            .admit(user, &self.run.target, &self.authors(work))
            .map_err(Refusal::NotAllowed)
    }

    fn open_round_of(&self, digest: Digest) -> Result<&Round, Refusal> {
        let round = self.run.open_round().filter(|round| round.digest == digest);
        round.ok_or_else(|| Refusal::OtherPlan { run: self.id() })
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

    /// For an approval that was given before this plan was made, and so can't be refused to its giver.
    pub(crate) fn count_earlier_vote(&mut self, user: &User) {
        match self.may_approve(user) {
            Ok(()) => self.count_vote(user.name.clone()),
            Err(refusal) => self.give_reason(format!("An approval doesn't count: {refusal}.")),
        }
    }

    fn count_vote(&mut self, user: UserName) {
        self.record(&user, "run.approve");
        let (Some(work), Some(round)) = (&self.run.work, self.run.rounds.last_mut()) else {
            return;
        };
        if !round.votes.contains(&user) {
            round.votes.push(user);
        }
        if round.votes.len() >= work.permissions.required {
            let by = Approver::People(round.votes.clone());
            self.grant(by);
        }
    }

    fn is_approved(&self) -> bool {
        self.run.open_round().is_some_and(|round| round.approval.is_some())
    }

    fn grant(&mut self, by: Approver) {
        if let Some(round) = self.run.rounds.last_mut() {
            round.approval = Some(Approval { by, at: self.now });
        }
    }

    fn void_approval(&mut self) {
        if let Some(round) = self.run.rounds.last_mut() {
            (round.approval, round.votes) = (None, Vec::new());
        }
    }

    pub(crate) fn give_reason(&mut self, reason: String) {
        if let Some(round) = self.run.rounds.last_mut() {
            round.verdict.reasons.push(reason);
        }
    }
}
