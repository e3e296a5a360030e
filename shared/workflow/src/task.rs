//! A task's life, from its launch to its end.

use cairn_model::plan::Counts;
use cairn_model::run::{Approver, Cache, Phase, Purpose, Status, Step, Task, Trigger, Work};
use cairn_model::target::{Applied, Footprint, Setup, StateVersion};
use cairn_model::{Digest, TaskId};
use jiff::SignedDuration;

use crate::{Decision, Outcome, Refusal};

/// A task that stops unclaimed this often has a broken image or network, not bad luck.
const MAX_FALSE_STARTS: u32 = 3;
const FIRST_BACK_OFF: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(2);

impl Decision {
    fn task_mut(&mut self, attempt: u32) -> Option<&mut Task> {
        match &mut self.run.phase {
            Phase::Active(task) if self.run.attempts == attempt => Some(task),
            _ => None,
        }
    }

    pub(crate) fn claimed_task(&mut self, attempt: u32) -> Result<&mut Task, Refusal> {
        let stale = Refusal::StaleTask { run: self.id() };
        self.task_mut(attempt).filter(|task| task.claimant.is_some()).ok_or(stale)
    }

    pub(crate) fn launched(&mut self, attempt: u32, id: TaskId) {
        if let Some(task) = self.task_mut(attempt) {
            task.id.get_or_insert(id);
        }
    }

    pub(crate) fn launch_failed(&mut self, attempt: u32, reason: &str, transient: bool) {
        // A repeated launch can fail after the first one succeeded.
        if self.task_mut(attempt).is_none_or(|task| task.id.is_some() || task.claimant.is_some()) {
            return;
        }
        if transient {
            self.back_off(format!("waiting for capacity: {reason}"));
        } else {
            self.settle(Status::Failed, Some(format!("its task could not be started: {reason}")));
        }
    }

    pub(crate) fn false_start(&mut self, reason: &str) {
        self.run.false_starts += 1;
        let message = format!("its task never began the run: {reason}");
        if self.run.false_starts < MAX_FALSE_STARTS {
            self.back_off(message);
        } else {
            self.settle(Status::Failed, Some(message));
        }
    }

    fn back_off(&mut self, message: String) {
        let delay = (FIRST_BACK_OFF * (1 << self.run.attempts.saturating_sub(1).min(8)))
            .min(LONGEST_BACK_OFF);
        self.enter(Phase::BackingOff { until: self.now + delay }, Some(message));
    }

    pub(crate) fn claim(&mut self, attempt: u32, claimant: Digest) -> Result<(), Refusal> {
        let run = self.id();
        let Some(task) = self.task_mut(attempt) else { return Err(Refusal::StaleTask { run }) };
        match task.claimant {
            Some(first) if first == claimant => {}
            Some(_) => return Err(Refusal::AlreadyClaimed { run }),
            None => {
                task.claimant = Some(claimant);
                task.step = Step::Planning;
                self.run.false_starts = 0;
            }
        }
        Ok(())
    }

    pub(crate) fn state_written(&mut self, attempt: u32, number: u64) -> Result<(), Refusal> {
        let step = self.claimed_task(attempt)?.step;
        let written = StateVersion { number, written_by: self.id() };
        if self.target.state.as_ref() == Some(&written) {
            return Ok(());
        }
        let current = self.target.state.as_ref().map_or(0, |state| state.number);
        // Outside an apply, all that may be written is a root's local state that is being adopted.
        let may_write = step == Step::Applying || current == 0 || self.target.state_is_copy;
        if self.target.lock.as_ref() != Some(&self.run.id) || !may_write {
            return Err(Refusal::StateIsReadOnly { run: self.id() });
        }
        if number <= current {
            return Err(Refusal::OutOfOrder { run: self.id() });
        }
        self.target.state = Some(written);
        self.target.state_is_copy = step != Step::Applying;
        Ok(())
    }

    pub(crate) fn round_applied(&mut self, attempt: u32, round: usize) -> Result<(), Refusal> {
        let is_last = round == self.run.rounds.len();
        let task = self.claimed_task(attempt)?;
        if is_last && task.step == Step::Applying {
            task.step = Step::Planning;
            self.target.is_applying = false;
            self.mark_round_applied();
        }
        Ok(())
    }

    fn mark_round_applied(&mut self) {
        if let Some(round) = self.run.rounds.last_mut() {
            round.applied = true;
        }
    }

    pub(crate) fn ended(&mut self, attempt: u32, outcome: Outcome) {
        let Some(step) = self.task_mut(attempt).map(|task| task.step) else { return };
        match (outcome, step) {
            _ if self.run.purpose == Purpose::Drift && self.is_outdated() => self.supersede(),
            (Outcome::Unknown { reason }, Step::Starting) => self.false_start(&reason),
            (Outcome::Unknown { reason }, Step::Applying) => {
                self.target.held_by = Some(self.id());
                let advice = self.target.standstill().unwrap_or_default();
                self.settle(Status::Failed, Some(format!("{reason}\n{advice}")));
            }
            (Outcome::Converged { setup, resources, is_volatile }, _) => {
                if step == Step::Applying {
                    self.mark_round_applied();
                }
                self.converged(setup, resources, is_volatile);
            }
            (Outcome::Failed { error }, _) => self.settle(Status::Failed, Some(error)),
            (Outcome::Stopped, _) => self.settle_as_stopped(),
            _ if self.run.stop.is_some() => self.settle_as_stopped(),
            (Outcome::Unknown { reason }, Step::Planning) => {
                self.settle(Status::Failed, Some(reason))
            }
            (Outcome::Planned, _) if self.run.purpose == Purpose::Drift => self.found_drift(),
            (Outcome::Planned, _) if self.run.purpose.only_plans() => self.planned(),
            // Leave to apply was given, but the answer never reached the runner.
            (Outcome::Planned, Step::Applying) => {
                self.settle(Status::Failed, Some("the apply never began".to_owned()))
            }
            (Outcome::Planned, _) if self.is_outdated() => self.supersede(),
            (Outcome::Planned, _) => self.go_on_or_wait(),
        }
    }

    fn planned(&mut self) {
        // An apply must not call unchanged what a plan of the same inputs has just found changes in.
        let has_changes = self
            .run
            .rounds
            .iter()
            .any(|round| round.changes != Counts::default() || round.changes_outputs);
        if self.run.purpose == Purpose::Plan && has_changes {
            let planned = self.run.work.as_ref().map(Work::cache_key);
            self.target.cached.take_if(|key| Some(*key) == planned);
        }
        self.settle(Status::Planned, None);
    }

    fn converged(&mut self, setup: Setup, resources: usize, is_volatile: bool) {
        let applied_rounds = || self.run.rounds.iter().filter(|round| round.applied);
        let status =
            if applied_rounds().next().is_some() { Status::Applied } else { Status::Unchanged };
        if let Some(work) = self.run.work.as_ref().filter(|_| self.run.purpose.brings_code()) {
            // New rules count only once a person has approved a plan that came with them.
            let person_agreed = !matches!(self.run.trigger, Trigger::Repair(_))
                && applied_rounds()
                    .filter_map(|round| round.approval.as_ref())
                    .any(|approval| matches!(approval.by, Approver::People(_)));
            let rules = self
                .target
                .applied
                .as_ref()
                .filter(|_| !person_agreed)
                .map_or(work.rules, |it| it.rules);
            let applied = Applied { attempt: self.run.attempt(), rules };
            self.target.applied = (self.run.purpose == Purpose::Apply).then_some(applied);
            self.target.footprint = Some(Footprint {
                snapshot: work.snapshot,
                setup,
                occupied: resources > 0,
                reads: work.reads.clone(),
            });
            let is_cacheable =
                self.run.purpose == Purpose::Apply && work.cache != Cache::Never && !is_volatile;
            self.target.cached = is_cacheable.then(|| work.cache_key());
        } else if self.run.purpose.is_upkeep() && status == Status::Applied {
            let attempt = self.run.attempt();
            self.target.applied.iter_mut().for_each(|applied| applied.attempt = attempt.clone());
            self.target
                .footprint
                .iter_mut()
                .for_each(|footprint| footprint.occupied = resources > 0);
        }
        if let Some(work) = self.run.work.clone() {
            self.matches_code(work);
        }
        self.settle(status, None);
    }
}
