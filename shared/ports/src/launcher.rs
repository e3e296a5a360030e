use async_trait::async_trait;
use cairn_model::definition::TaskSettings;
use cairn_model::{Attempt, HostId, TaskId};

/// Starts runners. When a task ends, a `Message::TaskStopped` usually follows; it may also be
/// repeated, late or lost.
#[async_trait]
pub trait Launcher: Send + Sync {
    /// Launching an attempt again gives the same task.
    async fn launch(&self, launch: &Launch) -> Result<TaskId, LaunchError>;

    async fn status(&self, task: &TaskId) -> anyhow::Result<TaskStatus>;

    /// Asks the task to end, and ends it if it doesn't. Succeeds if it is gone already.
    async fn stop(&self, task: &TaskId) -> anyhow::Result<()>;
}

pub struct Launch {
    pub attempt: Attempt,
    /// For the runner's `CAIRN_LAUNCH_TOKEN`.
    pub token: String,
    pub settings: TaskSettings,
    /// Only the embedded launcher has hosts.
    pub host: Option<HostId>,
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// No task was started, for lack of capacity or quota. A later attempt may succeed.
    #[error("{0}")]
    Busy(String),
    /// No task was started, and none will be until someone changes something.
    #[error("{0}")]
    Refused(String),
    /// A task may have been started: launch the same attempt again.
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskStatus {
    /// Some process of it may be running, now or later.
    Live,
    Stopped {
        reason: String,
    },
    /// Either too new to be listed or stopped long ago.
    Missing,
}
