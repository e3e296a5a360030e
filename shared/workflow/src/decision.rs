use cairn_model::run::{Phase, Purpose, Run, Status};
use cairn_model::target::Target;
use cairn_model::{Message, RunId};
use jiff::Timestamp;

/// A run has to fit in a table item. The log has the whole of a tool's error.
const MAX_MESSAGE_BYTES: usize = 16 * 1024;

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
    pub(crate) now: Timestamp,
}

impl Decision {
    pub(crate) fn new(target: Target, run: Run, now: Timestamp) -> Self {
        Self { target, run, effects: Vec::new(), now }
    }

    pub(crate) fn id(&self) -> RunId {
        self.run.id.clone()
    }

    /// The newer run that the target wants instead of this one.
    pub(crate) fn successor(&self) -> Option<RunId> {
        let wanted = self.target.wanted.as_ref().filter(|_| self.run.purpose != Purpose::Plan)?;
        (wanted.run != self.run.id).then(|| wanted.run.clone())
    }

    /// Every change of phase passes here, so that none forgets to offer a slot it takes or frees.
    pub(crate) fn enter(&mut self, phase: Phase, message: Option<String>) {
        if let Some(work) = &self.run.work
            && (phase == Phase::Queued || self.run.task().is_some())
        {
            self.effects.push(Message::FillSlots { pool: work.pool.clone() });
        }
        self.run.phase = phase;
        self.run.message = message.map(|text| shortened(text, MAX_MESSAGE_BYTES));
    }

    /// Ends the run. The caller knows that none of its processes is left.
    pub(crate) fn settle(&mut self, status: Status, message: Option<String>) {
        self.enter(Phase::Settled(status), message);
        self.run.finished_at = Some(self.now);
        if self.target.lock.take_if(|holder| *holder == self.run.id).is_some() {
            self.effects.extend(self.successor().map(|run| Message::Reconsider { run }));
        }
        if self.run.has_followers {
            self.effects.push(Message::Advance {
                rollout: self.run.id.rollout.clone(),
                host: self.run.host.clone(),
            });
        }
        // A command that runs on a folder starts only what it was asked to.
        if status == Status::Applied
            && self.run.purpose == Purpose::Apply
            && self.run.target.deployment.is_some()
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
        let message = self.run.superseded_by.as_ref().map(|newer| format!("run {newer} is newer"));
        self.settle(Status::Superseded, message);
    }
}
