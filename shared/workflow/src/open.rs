//! The birth of a run.

use cairn_model::rollout::Member;
use cairn_model::run::{Phase, Purpose, Run, Status, Trigger, Work};
use cairn_model::target::{Target, Wanted};
use cairn_model::{HostId, Message, RunId};
use jiff::Timestamp;

use crate::Decision;

pub struct Opening<'a> {
    pub id: RunId,
    pub member: &'a Member,
    /// The member's work with its fingerprint completed, or how and why it ends unstarted.
    pub work: Result<Work, (Status, String)>,
    pub host: Option<HostId>,
    pub has_followers: bool,
}

pub fn open(target: Target, opening: Opening<'_>, now: Timestamp) -> Decision {
    let Opening { id, member, work, host, has_followers } = opening;
    let run = Run {
        id,
        target: member.target.clone(),
        purpose: member.purpose,
        trigger: member.trigger.clone(),
        consent: member.consent.clone(),
        work: work.clone().ok(),
        phase: Phase::Blocked,
        rounds: Vec::new(),
        attempts: 0,
        false_starts: 0,
        stop: None,
        is_announced: host.is_none(),
        host,
        pulls: match &member.trigger {
            Trigger::Pull(pull) => vec![pull.clone()],
            _ => Vec::new(),
        },
        remind_at: None,
        has_followers,
        message: None,
        superseded_by: None,
        created_at: now,
        finished_at: None,
    };
    let mut decision = Decision::new(target, run, now);
    match work {
        Err((status, reason)) => decision.settle(status, Some(reason)),
        Ok(_) if member.purpose == Purpose::Drift => decision.begin_drift_check(),
        Ok(_) if member.purpose.only_plans() => decision.enter(Phase::Queued, None),
        Ok(work) => decision.ask_for_target(&work),
    }
    decision.take_up_merges(member.work.as_ref().ok());
    decision.announce(None);
    decision
}

impl Decision {
    fn ask_for_target(&mut self, work: &Work) {
        let by_person = matches!(self.run.trigger, Trigger::Person(_));
        let repair = match self.run.trigger.clone() {
            Trigger::Repair(repair) => Some(repair),
            _ => None,
        };
        if repair.as_ref().is_some_and(|repair| !self.claim_repair(repair)) {
            return self.supersede();
        }
        let (mut recency, is_repair) = (work.recency, repair.is_some());
        if let Some(wanted) = &mut self.target.wanted {
            let is_same = work.fingerprint == wanted.fingerprint;
            if !is_same && work.recency < wanted.recency {
                return self.supersede();
            }
            recency = recency.max(wanted.recency);
            if is_same && work.inputs == wanted.inputs && !by_person && !is_repair {
                // Raised all the same, or a delayed request from in between would pass as newer.
                wanted.recency = recency;
                let earlier = wanted.clone();
                return self.settle_as_repeat_of(&earlier);
            }
        }
        if by_person
            && work.removal.is_none()
            && let Some(standstill) = self.target.standstill()
        {
            return self.settle(Status::Held, Some(standstill));
        }
        if self.target.wanted.as_ref().is_none_or(|it| it.fingerprint != work.fingerprint) {
            self.note_author(work);
        }
        let wanted = Wanted {
            run: self.id(),
            fingerprint: work.fingerprint,
            inputs: work.inputs,
            recency,
            is_repair,
        };
        if let Some(older) = self.target.wanted.replace(wanted) {
            self.effects.push(Message::Reconsider { run: older.run });
        }
        self.reconsider();
    }

    fn settle_as_repeat_of(&mut self, Wanted { run: earlier, is_repair, .. }: &Wanted) {
        let succeeded = *is_repair
            || self.target.applied.as_ref().is_some_and(|applied| &applied.attempt.run == earlier);
        let status = if succeeded { Status::Unchanged } else { Status::Skipped };
        self.settle(status, Some(format!("nothing that it reads has changed since run {earlier}")));
    }
}
