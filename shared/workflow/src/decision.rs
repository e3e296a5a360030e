use cairn_model::audit::Entry;
use cairn_model::run::{Phase, Purpose, Run, Status, Step};
use cairn_model::target::Target;
use cairn_model::{Message, RunId};
use jiff::Timestamp;

/// A run has to fit in a table item. The log has the whole of a tool's error.
const MAX_MESSAGE_BYTES: usize = 16 * 1024;
const MAX_TIMELINE: usize = 100;

pub(crate) fn shortened(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}

/// The state after an event, and the messages to send once it is committed.
#[derive(Debug, Clone)]
pub struct Decision {
    pub target: Target,
    pub run: Run,
    pub effects: Vec<Message>,
    pub audit: Vec<Entry>,
    pub(crate) now: Timestamp,
}

impl Decision {
    pub(crate) fn new(target: Target, run: Run, now: Timestamp) -> Self {
        Self { target, run, effects: Vec::new(), audit: Vec::new(), now }
    }

    pub(crate) fn record(&mut self, actor: impl ToString, action: &str) {
        let plan = self.run.open_round().map(|it| format!(", plan {}", it.digest.short()));
        let detail = format!("run {}{}", self.run.id, plan.unwrap_or_default());
        self.audit.push(Entry::new(self.now, actor, action, &self.run.target, detail));
    }

    /// Follows every event.
    pub(crate) fn note_time(&mut self) {
        let (status, timeline) = (self.run.status(), &mut self.run.timeline);
        if timeline.last().is_none_or(|(last, _)| *last != status) {
            timeline.truncate(MAX_TIMELINE - 1);
            timeline.push((status, self.now));
        }
    }

    pub(crate) fn id(&self) -> RunId {
        self.run.id.clone()
    }

    /// The newer run that the target wants instead of this one.
    pub(crate) fn successor(&self) -> Option<RunId> {
        let newest = match self.run.purpose {
            Purpose::Plan
            | Purpose::Preview
            | Purpose::Render
            | Purpose::Refresh
            | Purpose::Reimport
            | Purpose::Command => None,
            Purpose::Drift => self.target.checking.as_ref(),
            Purpose::Apply | Purpose::Destroy => {
                self.target.wanted.as_ref().map(|wanted| &wanted.run)
            }
        };
        newest.filter(|newest| **newest != self.run.id).cloned()
    }

    /// Whether it is to give way, unless it is applying.
    pub(crate) fn is_outdated(&self) -> bool {
        match self.run.purpose {
            Purpose::Drift => self.target.checking.as_ref() != Some(&self.run.id),
            _ => self.successor().is_some() || self.is_needless_repair(),
        }
    }

    /// Why it may not change the target now. These two are how a person looks into a hold.
    pub(crate) fn standstill(&self) -> Option<String> {
        let passes_holds = matches!(self.run.purpose, Purpose::Refresh | Purpose::Reimport);
        self.target.standstill().filter(|_| !passes_holds || self.target.paused_by.is_some())
    }

    /// Every change of phase passes here, so that none forgets to offer a slot it takes or frees.
    pub(crate) fn enter(&mut self, phase: Phase, message: Option<String>) {
        if let Some(work) = &self.run.work
            && (phase == Phase::Queued || self.run.task().is_some())
        {
            self.effects.push(Message::FillSlots { pool: work.pool.clone() });
        }
        if self.run.task().is_some_and(|task| task.step == Step::Applying) {
            self.target.is_applying = false;
        }
        self.run.phase = phase;
        self.run.message = message.map(|text| shortened(text, MAX_MESSAGE_BYTES));
    }

    /// Ends the run. The caller knows that none of its processes is left.
    pub(crate) fn settle(&mut self, status: Status, message: Option<String>) {
        self.enter(Phase::Settled(status), message);
        self.run.finished_at = Some(self.now);
        if let Some(state) = self.target.state.as_ref().filter(|it| it.written_by == self.run.id) {
            let (actor, detail) =
                (format!("run {}", self.run.id), format!("version {}", state.number));
            self.audit.push(Entry::new(self.now, actor, "state.write", &self.run.target, detail));
        }
        self.target.checking.take_if(|check| *check == self.run.id);
        if self.target.lock.take_if(|holder| *holder == self.run.id).is_some() {
            let next = self.target.wanted.iter().filter(|wanted| wanted.run != self.run.id);
            self.effects.extend(next.map(|wanted| Message::Reconsider { run: wanted.run.clone() }));
            self.target.cached.take_if(|_| status == Status::Failed);
        }
        if let Some(wanted) = self.target.wanted.as_mut().filter(|wanted| wanted.run == self.run.id)
        {
            wanted.is_applied |= status.is_success();
        }
        if self.run.has_followers {
            self.effects.push(Message::Advance {
                rollout: self.run.id.rollout.clone(),
                host: self.run.host.clone(),
            });
        }
        // A command that runs on a folder starts only what it was asked to.
        if status == Status::Applied
            && self.run.purpose != Purpose::Destroy
            && self.run.host.is_none()
        {
            self.effects.push(Message::Applied { run: self.id() });
        }
        if self.run.purpose == Purpose::Destroy && status.is_success() {
            self.effects.push(Message::Retire { stack: self.target.name.stack.clone() });
        }
    }

    pub(crate) fn supersede(&mut self) {
        self.run.superseded_by = self.successor();
        let message = match (&self.run.superseded_by, self.run.purpose) {
            (Some(newer), _) => format!("run {newer} is newer"),
            (None, Purpose::Preview) => "the pull request has moved on".to_owned(),
            (None, Purpose::Drift) => "the target changed during the check".to_owned(),
            (None, _) => "the drift that it would repair has changed or is gone".to_owned(),
        };
        self.settle(Status::Superseded, Some(message));
    }
}
