//! How a run gets its target's lock and a slot, and how it is told to give them up.

use cairn_model::run::{Phase, Removal, Status, Step, StopReason, StopRequest, Task, Trigger};
use cairn_model::{Message, UserName};
use jiff::SignedDuration;

use crate::{Decision, Refusal};

const CHECK_INTERVAL: SignedDuration = SignedDuration::from_mins(2);
/// Far more than pulling a large image takes.
const START_LIMIT: SignedDuration = SignedDuration::from_mins(15);
const TASK_LIMIT: SignedDuration = SignedDuration::from_hours(12);
const PLAN_STOP_GRACE: SignedDuration = SignedDuration::from_mins(2);
/// A stopping apply finishes the resources in flight, and ending it sooner would lose them.
const APPLY_STOP_GRACE: SignedDuration = SignedDuration::from_hours(2);

impl Decision {
    pub(crate) fn reconsider(&mut self) {
        let is_superseded = self.is_outdated();
        match self.run.phase.clone() {
            Phase::Settled(_) => {}
            Phase::Active(task) if task.step != Step::Starting => {
                // An apply that has begun runs to its end, and the newer run follows it.
                if is_superseded && task.step == Step::Planning {
                    self.request_stop(StopReason::Superseded);
                }
                self.check_on(&task);
            }
            _ if is_superseded => self.supersede(),
            Phase::Active(task) => self.check_on(&task),
            Phase::Blocked | Phase::Held => self.take_lock(),
            Phase::BackingOff { until } if until <= self.now => {
                self.enter(Phase::Queued, self.run.message.clone())
            }
            Phase::AwaitingApproval => self.remind(),
            Phase::BackingOff { .. } | Phase::Queued => {}
        }
    }

    pub(crate) fn withdraw(&mut self) {
        match &self.run.phase {
            Phase::Settled(_) => {}
            Phase::Active(task) if task.step != Step::Starting => {
                self.request_stop(StopReason::Superseded)
            }
            _ => self.supersede(),
        }
    }

    fn take_lock(&mut self) {
        let removal = self.run.work.as_ref().and_then(|work| work.removal);
        let leaves_nothing_to_destroy = match removal {
            Some(Removal::Detach | Removal::HandOver) => true,
            Some(Removal::Destroy) => !self.target.is_occupied(),
            None => false,
        };
        match (self.target.standstill().filter(|_| !leaves_nothing_to_destroy), &self.target.lock) {
            (_, None) if removal == Some(Removal::HandOver) => {
                (self.target.footprint, self.target.applied, self.target.baseline) =
                    (None, None, None);
                self.target.cached = None;
                self.set_drift(None);
                self.settle(
                    Status::Unchanged,
                    Some("removed; another stack now has its backend and its resources".to_owned()),
                );
            }
            (_, None) if leaves_nothing_to_destroy => {
                self.settle(Status::Unchanged, Some("removed, with nothing destroyed".to_owned()))
            }
            // A person's `--yes` shouldn't lie in wait for whoever resumes the target.
            (Some(why), _) if matches!(self.run.trigger, Trigger::Person(_)) => {
                self.settle(Status::Held, Some(why))
            }
            (Some(why), _) => self.enter(Phase::Held, Some(why)),
            (None, Some(holder)) => {
                self.enter(Phase::Blocked, Some(format!("waiting for run {holder} to end")))
            }
            (None, None) => {
                self.target.lock = Some(self.id());
                self.enter(Phase::Queued, None);
            }
        }
    }

    pub(crate) fn admit(&mut self, slot: u32) -> Result<(), Refusal> {
        if self.run.phase != Phase::Queued {
            return Err(Refusal::NotQueued { run: self.id() });
        }
        let (started_at, check_at) = (self.now, self.now + CHECK_INTERVAL);
        self.enter(
            Phase::Active(Task {
                slot,
                id: None,
                claimant: None,
                step: Step::Starting,
                started_at,
                check_at,
            }),
            None,
        );
        self.run.attempts += 1;
        self.effects.push(Message::Launch { attempt: self.run.attempt() });
        Ok(())
    }

    pub(crate) fn cancel(&mut self, by: UserName) -> Result<(), Refusal> {
        self.record(&by, "run.cancel");
        let was_cancelled =
            matches!(self.run.stop, Some(StopRequest { reason: StopReason::Cancelled(_), .. }));
        match &self.run.phase {
            Phase::Settled(status) => {
                return Err(Refusal::Settled { run: self.id(), status: *status });
            }
            Phase::Active(task) if task.step != Step::Starting => {
                if was_cancelled {
                    self.effects.push(Message::StopTask { attempt: self.run.attempt() });
                }
                self.request_stop(StopReason::Cancelled(by));
            }
            // An unclaimed task holds nothing, and exits when its claim is refused.
            _ => self.settle(Status::Cancelled, Some(format!("cancelled by {by}"))),
        }
        Ok(())
    }

    /// The runner learns of it with its next heartbeat.
    pub(crate) fn request_stop(&mut self, reason: StopReason) {
        match &mut self.run.stop {
            Some(stop) if matches!(reason, StopReason::Cancelled(_)) => stop.reason = reason,
            Some(_) => {}
            None => self.run.stop = Some(StopRequest { reason, at: self.now }),
        }
    }

    pub(crate) fn settle_as_stopped(&mut self) {
        match self.run.stop.clone().map(|stop| stop.reason) {
            Some(StopReason::Superseded) => self.supersede(),
            Some(StopReason::Cancelled(by)) => {
                self.settle(Status::Cancelled, Some(format!("cancelled by {by}")))
            }
            Some(StopReason::TimedOut) => {
                self.settle(
                    Status::Failed,
                    Some(format!("stopped at the limit of {TASK_LIMIT:#} for one task")),
                );
            }
            None => self.settle(Status::Cancelled, Some("its task was told to stop".to_owned())),
        }
    }

    fn check_on(&mut self, task: &Task) {
        if self.now < task.check_at {
            return;
        }
        let age = self.now.duration_since(task.started_at);
        if task.step == Step::Starting && age > START_LIMIT {
            return self.false_start(&format!("it did not reach the API within {START_LIMIT:#}"));
        }
        if age > TASK_LIMIT {
            self.request_stop(StopReason::TimedOut);
        }
        let grace = if task.step == Step::Applying { APPLY_STOP_GRACE } else { PLAN_STOP_GRACE };
        if self.run.stop.as_ref().is_some_and(|stop| self.now.duration_since(stop.at) >= grace) {
            self.effects.push(Message::StopTask { attempt: self.run.attempt() });
        }
        self.effects.push(Message::CheckTask { attempt: self.run.attempt() });
        self.run.phase =
            Phase::Active(Task { check_at: self.now + CHECK_INTERVAL, ..task.clone() });
    }
}
