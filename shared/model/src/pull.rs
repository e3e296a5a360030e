//! Pull requests, and what they leave for the runs that follow their merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::people::{Account, User};
use crate::run::{Run, Work};
use crate::snapshot::Recency;
use crate::{Digest, RemoteKey, RolloutId, RunId, TargetName, UserName, serde_as_text};

/// `REPOSITORY#NUMBER`, or `REPOSITORY#queue-COMMIT`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PullId {
    pub repository: RemoteKey,
    pub kind: PullKind,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PullKind {
    Request(u64),
    /// A commit that a merge queue is trying out. It gets a status and has no comments.
    Queued(String),
}

impl PullId {
    pub fn number(&self) -> Option<u64> {
        match self.kind {
            PullKind::Request(number) => Some(number),
            PullKind::Queued(_) => None,
        }
    }
}

impl fmt::Display for PullId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            PullKind::Request(number) => write!(f, "{}#{number}", self.repository),
            PullKind::Queued(commit) => write!(f, "{}#queue-{commit}", self.repository),
        }
    }
}

impl FromStr for PullId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (repository, which) = text.rsplit_once('#').unwrap_or_default();
        let kind = match which.strip_prefix("queue-") {
            Some(commit) => PullKind::Queued(commit.to_owned()),
            None => PullKind::Request(which.parse()?),
        };
        Ok(Self { repository: RemoteKey(repository.to_owned()), kind })
    }
}

serde_as_text!(PullId);

/// What Cairn has made of a pull request so far.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub id: PullId,
    /// Random. Whoever has the link that holds it can read the plans.
    pub link: String,
    pub state: PullState,
    pub review: Option<Review>,
    pub authors: BTreeSet<Account>,
    /// The one commit of a stranger's that a maintainer has let run.
    pub allowed: Option<String>,
    /// Comments up to this id have been acted on.
    pub last_comment: u64,
    /// The plans that each user approved last.
    pub approvals: BTreeMap<UserName, RolloutId>,
    /// Answers to the latest commands.
    pub replies: Vec<Reply>,
    /// Targets whose merged code can't run at all, so that no run reports back for them.
    pub broken: BTreeSet<TargetName>,
    /// When to ask the forge again, unprompted.
    pub retry_at: Option<Timestamp>,
    pub updated_at: Timestamp,
}

impl PullRequest {
    pub fn new(id: PullId, link: String, now: Timestamp) -> Self {
        Self {
            id,
            link,
            state: PullState::Open,
            review: None,
            authors: BTreeSet::new(),
            allowed: None,
            last_comment: 0,
            approvals: BTreeMap::new(),
            replies: Vec::new(),
            broken: BTreeSet::new(),
            retry_at: None,
            updated_at: now,
        }
    }

    /// The rollout whose members are the targets that it affects.
    pub fn rollout(&self) -> Option<&RolloutId> {
        match &self.review.as_ref()?.finding {
            Finding::Plans(rollout) | Finding::NotAllowed(rollout) => Some(rollout),
            Finding::NothingAffected | Finding::Conflict(_) | Finding::Unreadable(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// One head commit, looked at as it would be after the merge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    pub finding: Finding,
    /// The targets whose own code it changes. The merge adds those that read values which change.
    pub changed: BTreeSet<TargetName>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    NothingAffected,
    /// In these files.
    Conflict(Vec<String>),
    Unreadable(String),
    /// It is a stranger's code, so this rollout is never started.
    NotAllowed(RolloutId),
    Plans(RolloutId),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// A login on the forge.
    pub to: String,
    pub text: String,
}

/// What a comment asks of Cairn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    Plan { commit: Option<String> },
    Approve { commit: Option<String> },
}

impl Command {
    /// A command is all of a comment's first line, so that talk about one isn't taken for it.
    pub fn of_comment(body: &str) -> Option<Self> {
        let line = body.trim_start_matches('\u{feff}').trim_start().lines().next()?.to_lowercase();
        let words: Vec<&str> = line.split_whitespace().map(|word| word.trim_matches('`')).collect();
        let (verb, commit) = match words[..] {
            ["cairn", verb] => (verb, None),
            ["cairn", verb, commit] if commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                (verb, Some(commit.to_owned()))
            }
            _ => return None,
        };
        match verb {
            "plan" => Some(Self::Plan { commit }),
            "approve" => Some(Self::Approve { commit }),
            _ => None,
        }
    }
}

/// A merged pull request that a target has yet to apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub pull: PullId,
    /// The commit that the forge made. Its author only pressed the button.
    pub commit: Option<String>,
    pub authors: BTreeSet<Account>,
    /// The target's, at the first reading of its ref that followed the merge.
    pub fingerprint: Option<Digest>,
    pub recency: Recency,
    /// Set for a target that only reads from what the pull request changed. Its code is as it was,
    /// so only runs after this rollout can have the merge in them.
    pub only_after: Option<RolloutId>,
    /// Taken by the first plan that follows the merge.
    pub endorsement: Option<Endorsement>,
}

impl Merge {
    pub fn is_in(&self, run: &RunId, work: &Work) -> bool {
        (Some(work.fingerprint) == self.fingerprint || work.recency >= self.recency)
            && self.only_after.as_ref().is_none_or(|rollout| run.rollout > *rollout)
    }
}

/// The approvals that a preview was given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endorsement {
    pub by: Vec<User>,
    pub preview: RunId,
    pub of: Likeness,
}

/// What two plans must share for an approval of one to stand for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Likeness {
    /// Of the fingerprint and the upstream values.
    pub sources: Digest,
    pub changes: Digest,
}

impl Likeness {
    pub fn new(work: &Work, changes: Digest) -> Self {
        Self { sources: Digest::of_json(&(work.fingerprint, work.inputs)), changes }
    }

    /// Of a run's first plan.
    pub fn of(run: &Run) -> Option<Self> {
        Some(Self::new(run.work.as_ref()?, run.rounds.first()?.shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_understood_as_people_type_it() {
        for typed in ["cairn approve", "\r\n Cairn  APPROVE \r\nLooks good.", "`cairn approve`"] {
            assert_eq!(Command::of_comment(typed), Some(Command::Approve { commit: None }));
        }
        let plan = Command::Plan { commit: Some("ab12".into()) };
        assert_eq!(Command::of_comment("cairn plan AB12"), Some(plan));
    }

    #[test]
    fn talk_about_a_command_is_not_one() {
        for typed in
            ["> cairn approve", "cairn approve later", "Don't:\ncairn approve", "cairn", ""]
        {
            assert_eq!(Command::of_comment(typed), None, "{typed}");
        }
    }
}
