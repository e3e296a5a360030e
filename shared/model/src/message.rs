use serde::{Deserialize, Serialize};

use crate::definition::Origin;
use crate::{Attempt, HostId, ObjectRef, RemoteKey, RolloutId, RunId, StackName};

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
}

impl Message {
    pub fn queue(&self) -> QueueName {
        match self {
            Self::Pushed { .. } | Self::CheckRef { .. } | Self::DefinitionsChanged => {
                QueueName::Sources
            }
            Self::Reported { .. } | Self::TaskStopped { .. } => QueueName::Harvester,
            Self::Resolve { .. }
            | Self::Advance { .. }
            | Self::Reconsider { .. }
            | Self::FillSlots { .. }
            | Self::Launch { .. }
            | Self::CheckTask { .. }
            | Self::StopTask { .. }
            | Self::Applied { .. }
            | Self::Retire { .. } => QueueName::Scheduler,
        }
    }

    /// The run that it is about, for logs.
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::Reconsider { run } | Self::Applied { run } => Some(run),
            Self::Launch { attempt }
            | Self::CheckTask { attempt }
            | Self::StopTask { attempt }
            | Self::Reported { attempt }
            | Self::TaskStopped { attempt, .. } => Some(&attempt.run),
            _ => None,
        }
    }
}
