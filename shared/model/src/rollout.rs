//! The runs that one trigger caused.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::imports::Import;
use crate::run::{Consent, Purpose, Trigger, Work};
use crate::snapshot::Checkout;
use crate::tool::Invocation;
use crate::{Digest, HostId, RolloutId, TargetName, UserName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollout {
    pub id: RolloutId,
    pub created_at: Timestamp,
    pub progress: Progress,
    /// Its previews are out of date, and are to end.
    pub is_withdrawn: bool,
}

impl Rollout {
    pub fn new(id: RolloutId, progress: Progress, now: Timestamp) -> Self {
        Self { id, created_at: now, progress, is_withdrawn: false }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// The scheduler has yet to read the sources.
    Requested(Box<Request>),
    /// Names its graph.
    Resolved(Digest),
    /// The request made no sense, for the reason given.
    Refused(String),
}

/// What a person asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub by: UserName,
    pub purpose: Purpose,
    /// Empty for every target.
    pub names: Vec<TargetName>,
    pub skip_dependencies: bool,
    /// Its caller may run only the named stacks.
    pub is_confined: bool,
    pub force: bool,
    /// Nothing is to be started.
    pub only_graph: bool,
    pub command: Option<Invocation>,
    /// Of those of the caller's variables that its tools take as input.
    pub ambient: Option<Digest>,
    pub consent: Consent,
    pub host: Option<HostId>,
    pub checkout: Option<Checkout>,
}

/// Immutable. A member's index gives its run's id.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub target: TargetName,
    pub purpose: Purpose,
    pub trigger: Trigger,
    pub consent: Consent,
    /// What to run, or why it can't be.
    pub work: Result<Work, String>,
    /// What it reads from other stacks. Their values complete its fingerprint when it starts.
    pub imports: Vec<Import>,
    /// The members that must succeed first.
    pub after: Vec<usize>,
    pub group: Option<Group>,
}

/// Members that are rolled out cautiously, and halted together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub failure_tolerance: usize,
}
