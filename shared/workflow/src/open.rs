//! The birth of a run.

use cairn_model::rollout::Member;
use cairn_model::run::{Cache, Consent, Phase, Purpose, Run, Status, Trigger, Work};
use cairn_model::target::{Target, Wanted};
use cairn_model::{HostId, Message, RunId};
use jiff::Timestamp;

use crate::Decision;

const CACHED: &str =
    "nothing that it reads has changed since its last apply; --force runs it anyway";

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
        timeline: Vec::new(),
        created_at: now,
        finished_at: None,
    };
    let mut decision = Decision::new(target, run, now);
    match work {
        Err((status, reason)) => decision.settle(status, Some(reason)),
        Ok(_) if member.purpose == Purpose::Drift => decision.begin_drift_check(),
        Ok(_) if member.purpose.only_plans() => decision.enter(Phase::Queued, None),
        Ok(_) if member.purpose.is_upkeep() => decision.borrow_lock(),
        Ok(work) => decision.ask_for_target(&work),
    }
    decision.take_up_merges(member.work.as_ref().ok());
    decision.note_time();
    decision.announce(None);
    decision
}

impl Decision {
    /// It doesn't wait for the lock: that would keep a person's request for an unknown time.
    fn borrow_lock(&mut self) {
        let holder = self
            .target
            .lock
            .as_ref()
            .map(|run| format!("run {run} has the target's lock; let it end, or reject it"));
        match self.standstill().or(holder) {
            Some(obstacle) => self.settle(Status::Held, Some(obstacle)),
            None => {
                self.target.lock = Some(self.id());
                self.enter(Phase::Queued, None);
            }
        }
    }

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
        let is_apply = self.run.purpose == Purpose::Apply;
        let is_cached = is_apply
            && !is_repair
            && work.cache == Cache::Used
            && self.target.cached == Some(work.cache_key());
        let may_repeat = is_apply && !is_cached && self.target.may_repeat_apply();
        if let Some(wanted) = &mut self.target.wanted {
            let is_same = work.fingerprint == wanted.fingerprint;
            if !is_same && work.recency < wanted.recency {
                return self.supersede();
            }
            recency = recency.max(wanted.recency);
            let is_unasked_repeat =
                is_same && work.inputs == wanted.inputs && !by_person && !is_repair;
            // It would be a repair, and only `cron.autoApprove` lets one go unseen.
            if is_unasked_repeat && self.target.drift.is_some() {
                self.run.consent = Consent::Ask;
            }
            if is_unasked_repeat && !may_repeat {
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
            is_applied: is_repair,
        };
        if let Some(older) = self.target.wanted.replace(wanted) {
            self.effects.push(Message::Reconsider { run: older.run });
        }
        if is_cached {
            return self.settle(Status::Unchanged, Some(CACHED.to_owned()));
        }
        self.reconsider();
    }

    fn settle_as_repeat_of(&mut self, Wanted { run: earlier, is_applied, .. }: &Wanted) {
        let status = if *is_applied { Status::Unchanged } else { Status::Skipped };
        self.settle(status, Some(format!("nothing that it reads has changed since run {earlier}")));
    }
}
