use cairn_model::job::{Proposal, Report};
use cairn_model::people::User;
use cairn_model::run::Status;
use cairn_model::target::Setup;
use cairn_model::{Digest, HostId, RunId, TaskId, UserName};

/// Something that happened to a run. `attempt` says which of its tasks an event is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// Its target changed, or its time came.
    Reconsider,
    /// The pull request that it previews has moved on.
    Withdrawn,
    Admitted {
        slot: u32,
    },
    Cancelled {
        by: UserName,
    },
    Approved {
        by: User,
        digest: Digest,
        host: Option<HostId>,
    },
    Rejected {
        by: User,
        /// The plan that they looked at, if they say.
        digest: Option<Digest>,
    },
    Launched {
        attempt: u32,
        task: TaskId,
    },
    LaunchFailed {
        attempt: u32,
        reason: String,
        transient: bool,
    },
    Claimed {
        attempt: u32,
        claimant: Digest,
    },
    Proposed {
        attempt: u32,
        proposal: Proposal,
    },
    RoundApplied {
        attempt: u32,
        round: usize,
    },
    StateWritten {
        attempt: u32,
        number: u64,
    },
    /// Every process of the attempt's tool is known to have ended.
    Ended {
        attempt: u32,
        outcome: Outcome,
    },
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Converged {
        setup: Setup,
        resources: usize,
        is_volatile: bool,
    },
    Planned,
    Stopped,
    Failed {
        error: String,
    },
    /// The task left no report, or reported that it couldn't save state.
    Unknown {
        reason: String,
    },
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        match report {
            Report::Converged { setup, inventory, is_volatile } => {
                Self::Converged { setup, resources: inventory.resources.len(), is_volatile }
            }
            Report::Planned { .. } => Self::Planned,
            Report::Stopped => Self::Stopped,
            Report::Failed { error } => Self::Failed { error },
            Report::Unknown { error } => Self::Unknown { reason: error },
        }
    }
}

/// Why an event changed nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("run {run} is {status}, not awaiting approval")]
    NotAwaitingApproval { run: RunId, status: Status },
    #[error("run {run} is superseded by the newer run {newer}; review that one")]
    Superseded { run: RunId, newer: RunId },
    #[error("run {run} now has another plan than the one you saw; look at it again")]
    OtherPlan { run: RunId },
    #[error("{0}")]
    NotAllowed(String),
    #[error("{user} has approved run {run} already; it needs someone else")]
    AlreadyApproved { run: RunId, user: UserName },
    #[error("{0}")]
    Standstill(String),
    #[error("run {run} has already ended: it is {status}")]
    Settled { run: RunId, status: Status },
    #[error("run {run} is not waiting for a slot")]
    NotQueued { run: RunId },
    #[error("this task no longer acts for run {run}")]
    StaleTask { run: RunId },
    #[error("another task has claimed run {run}")]
    AlreadyClaimed { run: RunId },
    #[error(
        "the plan, its working files or the state changed after run {run} was planned, so it was not applied"
    )]
    NotWhatWasPlanned { run: RunId },
    #[error("run {run} reported a step out of order")]
    OutOfOrder { run: RunId },
    #[error("run {run} may write state only while it applies")]
    StateIsReadOnly { run: RunId },
}
