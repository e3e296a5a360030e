//! Requests and responses of the users' API, under `/api/v1`.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::connection::{ForgeKind, ServiceUrl};
use crate::definition::Definitions;
use crate::inventory::Inventory;
use crate::people::User;
use crate::plan::Counts;
use crate::pull::PullId;
use crate::run::{Purpose, Round, Run, Status, Trigger};
use crate::snapshot::Commit;
use crate::tool::Invocation;
use crate::{Digest, ObjectRef, RolloutId, RunId, SecretData, SecretValue, TargetName, UserName};

#[derive(Debug, Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SyncRequest {
    pub definitions: Definitions,
    #[serde(default)]
    pub mode: SyncMode,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SyncMode {
    #[default]
    Keep,
    /// Also deletes what the request lacks.
    Prune,
    /// The request is all that the checkout defines: stacks that left the checkout count as deleted.
    Checkout,
    /// As `Checkout`, for roots that were found where nothing is defined.
    Discovered,
}

impl SyncMode {
    pub fn reads_checkout(self) -> bool {
        matches!(self, Self::Checkout | Self::Discovered)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncResponse {
    pub changes: Vec<SyncChange>,
    pub warnings: Vec<String>,
    /// Plans the destruction of the stacks that were pruned.
    pub rollout: Option<RolloutId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SyncChange {
    pub kind: String,
    pub name: String,
    pub action: SyncAction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SyncAction {
    Created,
    Updated,
    Unchanged,
    Deleted,
}

impl fmt::Display for SyncAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Deleted => "deleted",
        })
    }
}

/// Sets these keys of a Secret and keeps its others.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetSecret {
    pub secret: ObjectRef,
    pub data: SecretData,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartRollout {
    pub purpose: Purpose,
    #[serde(default)]
    pub names: Vec<TargetName>,
    #[serde(default)]
    pub skip_dependencies: bool,
    #[serde(default)]
    pub approval: ApprovalMode,
    /// Runs targets that are cached as unchanged.
    #[serde(default)]
    pub force: bool,
    /// Works out the order, and starts nothing.
    #[serde(default)]
    pub only_graph: bool,
    /// For the purpose `command`.
    pub command: Option<Invocation>,
}

impl StartRollout {
    pub fn new(purpose: Purpose, names: Vec<TargetName>, approval: ApprovalMode) -> Self {
        Self {
            purpose,
            names,
            skip_dependencies: true,
            approval,
            force: false,
            only_graph: false,
            command: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GraphView {
    /// Each after those that it depends on, unless they form a cycle.
    pub targets: Vec<GraphNode>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GraphNode {
    pub name: TargetName,
    pub depends_on: Vec<TargetName>,
    /// Why it can't run.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalMode {
    #[default]
    AsDefined,
    Yes,
    Ask,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    #[serde(default)]
    pub approval: ApprovalMode,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Started {
    pub rollout: RolloutId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RolloutView {
    pub id: RolloutId,
    /// Nothing more will happen until a person acts.
    pub at_rest: bool,
    /// Why it has no runs.
    pub error: Option<String>,
    pub runs: Vec<RunView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunView {
    pub id: RunId,
    pub target: TargetName,
    pub status: Status,
    /// Summed over its rounds.
    pub changes: Counts,
    pub purpose: Purpose,
    /// It destroys a target whose definition or deployment is gone.
    pub is_removal: bool,
    /// A user's name, or the stack's `actor`.
    pub started_by: Option<String>,
    pub commit: Option<Commit>,
    /// The pull request that it previews, or those whose merges it applies.
    pub pull_requests: Vec<PullId>,
    pub rounds: Vec<Round>,
    pub message: Option<String>,
    pub superseded_by: Option<RunId>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

impl From<Run> for RunView {
    fn from(run: Run) -> Self {
        Self {
            status: run.status(),
            changes: run.changes(),
            is_removal: run.work.as_ref().is_some_and(|work| work.removal.is_some()),
            id: run.id,
            target: run.target,
            purpose: run.purpose,
            started_by: match run.trigger {
                Trigger::Person(user) => Some(user.to_string()),
                Trigger::Change { actor } => actor,
                Trigger::Pull(_) | Trigger::Schedule | Trigger::Repair(_) => None,
            },
            commit: run.work.and_then(|work| work.commit),
            pull_requests: run.pulls,
            rounds: run.rounds,
            message: run.message,
            superseded_by: run.superseded_by,
            created_at: run.created_at,
            finished_at: run.finished_at,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunFilter {
    /// A stack or one target.
    pub name: Option<TargetName>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunList {
    pub runs: Vec<RunView>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    pub digest: Digest,
}

/// A position in a run's log. The default is its start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogCursor {
    /// Counts from 0, unlike an attempt's number.
    pub attempt: u32,
    pub chunk: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LogPage {
    pub text: String,
    pub next: LogCursor,
    /// More is stored already.
    pub more: bool,
    /// The run's status just before this page was read.
    pub status: Status,
}

/// Selects a stack's targets or one target; with no name, all.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetFilter {
    pub name: Option<TargetName>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetView {
    pub name: TargetName,
    /// The run that it most recently asked for.
    pub latest_run: Option<RunId>,
    pub locked_by: Option<RunId>,
    /// Why nothing may be applied, if that is so.
    pub standstill: Option<String>,
    pub occupied: bool,
    pub state_version: Option<u64>,
    /// The check that found the drift that it has.
    pub drift: Option<RunId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TargetList {
    pub targets: Vec<TargetView>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct InventoryFilter {
    pub name: Option<TargetName>,
    #[serde(default)]
    pub show_secrets: bool,
    /// Resources can be many, so an answer has either them or the outputs.
    #[serde(default)]
    pub resources: bool,
}

pub type Inventories = BTreeMap<TargetName, Inventory>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    #[serde(default)]
    pub admin: bool,
}

/// Each reads `slack:MEMBER_ID`, `email:ADDRESS`, or a forge's kind or host, a colon and a login.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accounts {
    pub accounts: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UserList {
    pub users: Vec<User>,
}

/// The only time that a token is shown.
#[derive(Debug, Serialize, Deserialize)]
pub struct Credentials {
    pub user: User,
    pub token: String,
}

/// What to enter in a forge's webhook settings.
#[derive(Debug, Serialize, Deserialize)]
pub struct WebhookSettings {
    pub github_url: String,
    pub gitlab_url: String,
    pub gitea_url: String,
    /// Where Slack sends clicks. It signs them with a secret of its own.
    pub slack_url: String,
    pub secret: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectForge {
    pub kind: ForgeKind,
    pub url: ServiceUrl,
    pub app_id: Option<u64>,
    /// The App's private key, or a token.
    pub secret: SecretValue,
    /// Those to add the webhook to, as `OWNER/NAME`. An App has one webhook for all.
    #[serde(default)]
    pub repositories: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectSlack {
    pub api: ServiceUrl,
    pub token: SecretValue,
    pub signing_secret: SecretValue,
    pub channel: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Connected {
    pub connection: ConnectionView,
    /// What is left to do by hand.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ConnectionView {
    /// `slack`, or a forge's URL.
    pub name: String,
    pub kind: String,
    /// Cairn's login on the forge, or the workspace and the default channel.
    pub account: String,
    pub has_delivered: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ConnectionList {
    pub connections: Vec<ConnectionView>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disconnect {
    pub name: String,
}
