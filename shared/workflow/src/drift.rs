//! Drift checks, what they leave on their target, and when drift may be repaired.

use cairn_model::Message;
use cairn_model::drift::Drift;
use cairn_model::notice::Topic;
use cairn_model::run::{Phase, Purpose, Repair, Run, Status, Trigger, Work};
use cairn_model::target::Target;

use crate::Decision;

/// Why the target's drift must be left for now, if it must. `newest` is the run that it wants.
pub fn repair_obstacle(target: &Target, newest: &Run) -> Option<String> {
    let is_older_repair = matches!(newest.trigger, Trigger::Repair(_));
    let is_over = match newest.status() {
        Status::Failed | Status::Held => false,
        Status::AwaitingApproval => is_older_repair,
        // What a cancelled destroy has removed, for one, is no drift to undo.
        Status::Cancelled => newest.rounds.iter().all(|round| round.approval.is_none()),
        _ => newest.is_settled(),
    };
    let applied = target.baseline.as_ref().map(|work| work.snapshot);
    let touched = target.footprint.as_ref().map(|footprint| footprint.snapshot);
    target.standstill().or_else(|| match () {
        () if !is_over => Some(format!("run {} is {}", newest.id, newest.status())),
        () if applied != touched => Some("newer code is applied in part".to_owned()),
        () => None,
    })
}

impl Decision {
    pub(crate) fn begin_drift_check(&mut self) {
        if self.target.is_applying {
            return self.settle(Status::Skipped, Some("an apply is under way".to_owned()));
        }
        let Some(Work { snapshot, drift_check, .. }) = &mut self.run.work else { return };
        let baseline = self.target.baseline.as_ref().map(|work| work.snapshot);
        if baseline != drift_check.is_some().then_some(*snapshot) {
            return self.supersede();
        }
        if let (Some(check), Some(footprint)) = (drift_check, &self.target.footprint) {
            check.only_refreshed |= footprint.snapshot != *snapshot;
        }
        self.outdate_drift_check();
        self.target.checking = Some(self.id());
        self.enter(Phase::Queued, None);
    }

    /// What a check that is under way finds would no longer be drift, or not only that.
    pub(crate) fn outdate_drift_check(&mut self) {
        self.effects.extend(self.target.checking.take().map(|run| Message::Reconsider { run }));
    }

    pub(crate) fn found_drift(&mut self) {
        let is_check = self.run.work.as_ref().is_some_and(|work| work.drift_check.is_some());
        let Some(changes) = self.run.rounds.last().filter(|_| is_check).map(|round| round.shown)
        else {
            let reason = "it has no baseline to drift from: Cairn has neither applied it nor seen \
                          it plan empty, and its plan has changes";
            return self.settle(Status::Skipped, Some(reason.to_owned()));
        };
        if self.target.drift.as_ref().is_none_or(|known| known.changes != changes) {
            self.set_drift(Some(Drift { changes, found_by: self.id(), repair: None }));
        } else {
            // A command may have found it first, and told nobody else.
            self.announce_drift();
        }
        let has_repair = self.target.drift.as_ref().is_some_and(|drift| drift.repair.is_some());
        if self.run.trigger == Trigger::Schedule && !has_repair {
            self.effects.push(Message::Repair { target: self.target.name.clone() });
        }
        self.target.cached = None;
        self.settle(Status::Drifted, None);
    }

    /// The resources are as `work` describes them.
    pub(crate) fn matches_code(&mut self, work: Work) {
        let is_adopted = self.target.footprint.is_none() && work.removal.is_none();
        match self.run.purpose {
            Purpose::Preview
            | Purpose::Render
            | Purpose::Refresh
            | Purpose::Reimport
            | Purpose::Command => return,
            Purpose::Drift if work.drift_check.is_some() => {}
            Purpose::Plan if !is_adopted => return,
            Purpose::Drift | Purpose::Plan => self.target.baseline = Some(work),
            Purpose::Apply | Purpose::Destroy => {
                self.outdate_drift_check();
                self.target.baseline = (self.run.purpose == Purpose::Apply).then_some(work);
            }
        }
        self.set_drift(None);
    }

    pub(crate) fn set_drift(&mut self, drift: Option<Drift>) {
        if drift != self.target.drift {
            let outdated =
                std::mem::replace(&mut self.target.drift, drift).and_then(|old| old.repair);
            self.effects.extend(outdated.map(|run| Message::Reconsider { run }));
            self.announce_drift();
        }
    }

    fn announce_drift(&mut self) {
        if self.run.is_announced || self.target.drift.is_none() {
            let topic = Topic::Drift { target: self.target.name.clone() };
            self.effects.push(Message::Notify { topic });
        }
    }

    /// Makes this run the drift's one repair, unless the target has moved on since it was judged.
    pub(crate) fn claim_repair(&mut self, repair: &Repair) -> bool {
        let (id, is_as_judged) = (self.id(), self.target.wants(&repair.follows));
        let unclaimed =
            |drift: &&mut Drift| drift.changes == repair.changes && drift.repair.is_none();
        let drift = self.target.drift.as_mut().filter(unclaimed).filter(|_| is_as_judged);
        drift.map(|drift| drift.repair = Some(id)).is_some()
    }

    /// The drift that it was to undo has changed, or is gone.
    pub(crate) fn is_needless_repair(&self) -> bool {
        matches!(self.run.trigger, Trigger::Repair(_))
            && self.run.rounds.iter().all(|round| !round.applied)
            && self
                .target
                .drift
                .as_ref()
                .is_none_or(|drift| drift.repair.as_ref() != Some(&self.run.id))
    }
}
