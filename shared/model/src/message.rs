use serde::{Deserialize, Serialize};

use crate::definition::Origin;
use crate::notice::Topic;
use crate::pull::PullId;
use crate::{Attempt, HostId, ObjectRef, RemoteKey, RolloutId, RunId, StackName, TargetName};

/// A hint that there is work to do. It names things and carries no state, so handling it twice,
/// late or out of order is harmless.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// A forge says that a ref moved. A repository can have several addresses.
    Pushed {
        remotes: Vec<RemoteKey>,
        git_ref: String,
    },
    /// GitHub tried out a webhook. It names its own host, or a repository there.
    Pinged {
        remote: RemoteKey,
    },
    /// Ask the forge how a pull request stands and what was said there, and act on that.
    CheckPull {
        pull: PullId,
    },
    /// A merge queue has made a commit to try, or has dropped it.
    MergeGroup {
        pull: PullId,
        head_branch: String,
        base_branch: String,
        is_open: bool,
    },
    /// Start a stack's drift checks, if their time has come.
    CheckDrift {
        stack: StackName,
    },
    /// Start undoing a target's drift, if nothing speaks against it.
    Repair {
        target: TargetName,
    },
    /// Bring what people were told up to date.
    Notify {
        topic: Topic,
    },
    /// Read a tracked ref's head and start the runs that it calls for.
    CheckRef {
        origin: Origin,
    },
    /// Check the tracked refs whose stacks, secrets or repositories were edited.
    DefinitionsChanged,
    /// Turn a person's request into a graph.
    Resolve {
        rollout: RolloutId,
    },
    /// Start the members that are ready.
    Advance {
        rollout: RolloutId,
        host: Option<HostId>,
    },
    /// The run's target changed, or its time came.
    Reconsider {
        run: RunId,
    },
    FillSlots {
        pool: ObjectRef,
    },
    Launch {
        attempt: Attempt,
    },
    /// Ask the launcher about a task, in case its events were lost.
    CheckTask {
        attempt: Attempt,
    },
    StopTask {
        attempt: Attempt,
    },
    /// A deployment was applied, so its readers may need to run.
    Applied {
        run: RunId,
    },
    /// Forget a deleted stack if nothing of it is left.
    Retire {
        stack: StackName,
    },
    /// The runner says that it has stored its report.
    Reported {
        attempt: Attempt,
    },
    /// All of the task's processes have ended.
    TaskStopped {
        attempt: Attempt,
        reason: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum QueueName {
    /// Apart from the scheduler's other work, so that a burst of pushes delays no launch.
    Sources,
    Scheduler,
    Harvester,
    /// Apart too, so that a slow forge or Slack delays nothing else.
    Notifier,
}

impl QueueName {
    pub const ALL: [Self; 4] = [Self::Sources, Self::Scheduler, Self::Harvester, Self::Notifier];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sources => "sources",
            Self::Scheduler => "scheduler",
            Self::Harvester => "harvester",
            Self::Notifier => "notifier",
        }
    }

    /// Embedded, a command sees to its own runs and leaves the rest to `cairn serve`.
    pub fn needs_server(self) -> bool {
        matches!(self, Self::Sources | Self::Notifier)
    }
}

impl Message {
    pub fn queue(&self) -> QueueName {
        match self {
            Self::Pushed { .. }
            | Self::Pinged { .. }
            | Self::CheckPull { .. }
            | Self::MergeGroup { .. }
            | Self::CheckDrift { .. }
            | Self::CheckRef { .. }
            | Self::DefinitionsChanged => QueueName::Sources,
            Self::Notify { .. } => QueueName::Notifier,
            Self::Reported { .. } | Self::TaskStopped { .. } => QueueName::Harvester,
            Self::Resolve { .. }
            | Self::Advance { .. }
            | Self::Reconsider { .. }
            | Self::FillSlots { .. }
            | Self::Launch { .. }
            | Self::CheckTask { .. }
            | Self::StopTask { .. }
            | Self::Applied { .. }
            | Self::Repair { .. }
            | Self::Retire { .. } => QueueName::Scheduler,
        }
    }

    /// The run that it is about, for logs.
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::Reconsider { run }
            | Self::Applied { run }
            | Self::Notify {
                topic:
                    Topic::Approval { run, .. }
                    | Topic::Failed { run }
                    | Topic::Held { run }
                    | Topic::LateCheck { run }
                    | Topic::Overdue { run, .. },
            } => Some(run),
            Self::Launch { attempt }
            | Self::CheckTask { attempt }
            | Self::StopTask { attempt }
            | Self::Reported { attempt }
            | Self::TaskStopped { attempt, .. } => Some(&attempt.run),
            _ => None,
        }
    }
}
