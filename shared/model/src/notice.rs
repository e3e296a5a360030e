//! What Cairn tells people outside itself, and what it has told them so far.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::pull::PullId;
use crate::{Digest, RunId, TargetName};

/// Something to keep people told of. Its text is made from the records as they are when it is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum Topic {
    /// Its comment and its commit status.
    Pull {
        pull: PullId,
    },
    /// The Slack message with the buttons.
    Approval {
        run: RunId,
        round: usize,
    },
    /// The answer to a click in Slack, such as why it came to nothing.
    Click {
        click: Digest,
    },
    Failed {
        run: RunId,
    },
    Held {
        run: RunId,
    },
    Overdue {
        run: RunId,
        round: usize,
    },
    Drift {
        target: TargetName,
    },
    /// A scheduled drift check has still not ended, and so holds up the next ones.
    LateCheck {
        run: RunId,
    },
}

impl Topic {
    /// Of its [`Notice`].
    pub fn id(&self) -> Digest {
        Digest::of_json(self)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub topic: Topic,
    /// One sender at a time has its turn, or two might each post a comment.
    pub busy_until: Option<Timestamp>,
    /// There was more news during that turn.
    pub is_stale: bool,
    /// A service asked for a rest, or failed this often in a row.
    pub resting: Option<(Timestamp, u32)>,
    /// When to look at it again, unasked.
    pub due: Option<Timestamp>,
    pub told: Told,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    /// A digest of what each outlet was last given.
    pub outlets: BTreeMap<String, Digest>,
    pub comment: Option<u64>,
    /// When the comment was edited, within the last hour.
    pub edits: Vec<Timestamp>,
    /// The plans that the comment shows, each with the forge's time of when it first did.
    pub shown: BTreeMap<RunId, (Digest, Timestamp)>,
    pub message: Option<SlackMessage>,
}

impl Told {
    pub fn has(&self, outlet: &str, content: Digest) -> bool {
        self.outlets.get(outlet) == Some(&content)
    }

    pub fn note(&mut self, outlet: &str, content: Digest) {
        self.outlets.insert(outlet.to_owned(), content);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlackMessage {
    pub channel: String,
    pub ts: String,
}

/// A click in Slack that has been acted on, kept so that it can't be played again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Click {
    pub member: String,
    pub channel: Option<String>,
    /// For the member alone.
    pub answer: Option<String>,
}
