use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Permissions;
use crate::drift::DriftCheck;
use crate::people::{User, names};
use crate::plan::{Counts, Verdict};
use crate::pull::PullId;
use crate::snapshot::{Commit, Recency};
use crate::{Attempt, Digest, HostId, ObjectRef, RunId, TargetName, TaskId, UserName};

/// One purpose on one target and snapshot, in rounds of plan, decision and apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub target: TargetName,
    pub purpose: Purpose,
    pub trigger: Trigger,
    pub consent: Consent,
    /// `None` for a run that ended before it had anything to work on.
    pub work: Option<Work>,
    pub phase: Phase,
    pub rounds: Vec<Round>,
    /// How many tasks have been launched for it.
    pub attempts: u32,
    /// Launches in a row that came to nothing.
    pub false_starts: u32,
    pub stop: Option<StopRequest>,
    pub host: Option<HostId>,
    /// No command was watching it when it began, so people have to be told how it goes.
    pub is_announced: bool,
    /// The pull request that it previews, or those whose merges it applies.
    pub pulls: Vec<PullId>,
    /// When to remind people that it waits for them.
    pub remind_at: Option<Timestamp>,
    /// Other members of its rollout wait for it.
    pub has_followers: bool,
    /// Why it is in its present phase, when that needs saying.
    pub message: Option<String>,
    pub superseded_by: Option<RunId>,
    /// When it took each status.
    pub timeline: Vec<(Status, Timestamp)>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

impl Run {
    pub fn attempt(&self) -> Attempt {
        Attempt { run: self.id.clone(), number: self.attempts }
    }

    pub fn task(&self) -> Option<&Task> {
        match &self.phase {
            Phase::Active(task) => Some(task),
            _ => None,
        }
    }

    /// The task of launch `number`, if that is the one now under way.
    pub fn task_of(&self, number: u32) -> Option<&Task> {
        self.task().filter(|_| number == self.attempts)
    }

    pub fn is_settled(&self) -> bool {
        matches!(self.phase, Phase::Settled(_))
    }

    /// The round that is planned but not yet applied.
    pub fn open_round(&self) -> Option<&Round> {
        self.rounds.last().filter(|round| !round.applied)
    }

    pub fn changes(&self) -> Counts {
        self.rounds.iter().map(|round| round.changes).sum()
    }

    /// When the timer should look at it, in case the event that it waits for is lost.
    pub fn due(&self) -> Option<Timestamp> {
        match &self.phase {
            Phase::BackingOff { until } => Some(*until),
            Phase::Active(task) => Some(task.check_at),
            Phase::AwaitingApproval => self.remind_at,
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        match &self.phase {
            Phase::Blocked | Phase::Queued | Phase::BackingOff { .. } => Status::Queued,
            Phase::Held => Status::Held,
            Phase::Active(task) => match task.step {
                Step::Starting => Status::Starting,
                // With a round approved, the task is only restoring its files.
                Step::Planning
                    if self.open_round().is_some_and(|round| round.approval.is_some()) =>
                {
                    Status::Starting
                }
                Step::Planning => Status::Planning,
                Step::Applying => Status::Applying,
            },
            Phase::AwaitingApproval => Status::AwaitingApproval,
            Phase::Settled(status) => *status,
        }
    }
}

/// In brief, the newest run that was to bring code to a target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Latest {
    pub run: RunId,
    pub purpose: Purpose,
    pub status: Status,
    pub changes: Counts,
    pub commit: Option<Commit>,
    /// The first line of its message.
    pub message: Option<String>,
    /// Those who have approved its open plan.
    pub votes: Vec<UserName>,
    #[schemars(with = "String")]
    pub at: Timestamp,
}

impl From<&Run> for Latest {
    fn from(run: &Run) -> Self {
        let line = run.message.as_ref().and_then(|it| it.lines().next());
        Self {
            run: run.id.clone(),
            purpose: run.purpose,
            status: run.status(),
            changes: run.changes(),
            commit: run.work.as_ref().and_then(|work| work.commit.clone()),
            message: line.map(|it| it.chars().take(200).collect()),
            votes: run.open_round().map(|round| round.votes.clone()).unwrap_or_default(),
            at: run.timeline.last().map_or(run.created_at, |(_, at)| *at),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Plan,
    /// Of a pull request's code.
    Preview,
    /// Plans the last applied code.
    Drift,
    Apply,
    Destroy,
    /// Updates the state from the real resources.
    Refresh,
    /// Clears the operations that a killed Pulumi left pending.
    Reimport,
    /// A CustomStackRun.
    Command,
    /// Prints a service's objects, without asking its cluster anything.
    Render,
}

impl Purpose {
    /// It takes no lock and can never be applied.
    pub fn only_plans(self) -> bool {
        matches!(self, Self::Plan | Self::Preview | Self::Drift | Self::Render)
    }

    /// It takes the lock, but brings no code to the target, and so supersedes nothing.
    pub fn is_upkeep(self) -> bool {
        matches!(self, Self::Refresh | Self::Reimport | Self::Command)
    }

    pub fn brings_code(self) -> bool {
        matches!(self, Self::Apply | Self::Destroy)
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plan => "plan",
            Self::Preview => "preview",
            Self::Drift => "drift",
            Self::Apply => "apply",
            Self::Destroy => "destroy",
            Self::Refresh => "refresh",
            Self::Reimport => "reimport",
            Self::Command => "command",
            Self::Render => "render",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// A commit, a definition or an upstream value changed. It never repeats a fingerprint.
    Change {
        actor: Option<String>,
    },
    Person(UserName),
    Pull(PullId),
    /// The stack's `cron`.
    Schedule,
    Repair(Repair),
}

/// An apply of the last applied code, to undo drift.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// Of the plan that showed the drift.
    pub changes: Digest,
    /// The target's newest run when the repair was judged safe.
    pub follows: RunId,
    pub auto_approve: bool,
}

/// What the requester said about approval in advance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    /// The definition decides.
    AsDefined,
    /// `--yes`.
    GivenBy(User),
    /// A person must see the plan, whatever the definition says.
    Ask,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub snapshot: Digest,
    /// Of the code, the definition and the secrets.
    pub fingerprint: Digest,
    /// Of the upstream values that it reads, which are fixed when the run is opened.
    pub inputs: Option<Digest>,
    /// The targets whose values those are.
    pub reads: BTreeSet<TargetName>,
    /// Of the variables that an embedded command passes on to the tool.
    pub ambient: Option<Digest>,
    pub cache: Cache,
    pub recency: Recency,
    /// `None` when the files came from a folder.
    pub commit: Option<Commit>,
    /// The definition's `approval`.
    pub approval: Option<bool>,
    pub permissions: Permissions,
    pub remind_seconds: u32,
    /// Of the values that its environment and files take from Secrets and ConfigMaps.
    pub supplies: Option<Digest>,
    /// `None` for a drift run on a target that has no baseline yet.
    pub drift_check: Option<DriftCheck>,
    /// Of the text of its approval rules.
    pub rules: Digest,
    pub cluster: ObjectRef,
    /// The cluster whose task budget it draws on.
    pub pool: ObjectRef,
    pub image: Option<String>,
    /// Set when the target's definition or deployment is gone.
    pub removal: Option<Removal>,
    /// A target whose state may be this one's, under a former name.
    pub lookalike: Option<TargetName>,
}

impl Work {
    /// Of everything that is known to decide its result.
    pub fn cache_key(&self) -> Digest {
        Digest::of_json(&(self.fingerprint, self.inputs, self.ambient))
    }
}

/// Whether an apply is skipped when the last one had the same cache key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cache {
    Used,
    /// `--force`. The next apply may be skipped again.
    Bypassed,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    Destroy,
    Detach,
    /// Another target now has the same backend, and so the resources.
    HandOver,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Waiting for the target's lock.
    Blocked,
    /// Waiting for a person to resume the target.
    Held,
    /// Waiting for a slot.
    Queued,
    /// Waiting to queue again after a launch that came to nothing.
    BackingOff {
        until: Timestamp,
    },
    Active(Task),
    /// Nothing runs while a person decides.
    AwaitingApproval,
    Settled(Status),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub slot: u32,
    pub id: Option<TaskId>,
    /// Of the secret with which the first runner claimed the job.
    pub claimant: Option<Digest>,
    pub step: Step,
    pub started_at: Timestamp,
    pub check_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Not claimed yet, so it has no secrets and can be abandoned.
    Starting,
    Planning,
    /// The only step in which state may be written.
    Applying,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Round {
    /// Of the plan, the working files and the state version. An approval names it.
    pub digest: Digest,
    pub changes: Counts,
    pub changes_outputs: bool,
    /// Of the plan as people are shown it.
    pub shown: Digest,
    pub verdict: Verdict,
    /// It has had to wait for people.
    pub has_waited: bool,
    /// Those who have approved it so far.
    pub votes: Vec<UserName>,
    /// The preview that was approved before the merge, when this plan is not the same.
    pub departs_from: Option<RunId>,
    pub approval: Option<Approval>,
    pub applied: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub by: Approver,
    #[schemars(with = "String")]
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    People(Vec<UserName>),
    Rule(String),
    /// `cron.autoApprove`.
    Schedule,
    /// `approval: false`.
    Definition,
}

impl fmt::Display for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::People(users) => f.write_str(&names(users)),
            Self::Schedule => f.write_str("the definition (cron.autoApprove)"),
            Self::Rule(rule) => write!(f, "the rule {rule}"),
            Self::Definition => f.write_str("the definition (approval: false)"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopRequest {
    pub reason: StopReason,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Cancelled(UserName),
    Superseded,
    TimedOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Starting,
    Planning,
    Applying,
    AwaitingApproval,
    Held,
    /// Can't be planned before something upstream is applied.
    Deferred,
    Planned,
    Unchanged,
    Applied,
    Drifted,
    Skipped,
    Rejected,
    Superseded,
    Cancelled,
    Failed,
}

impl Status {
    /// Whether it will move on with nobody's help.
    pub fn is_in_progress(self) -> bool {
        matches!(self, Self::Queued | Self::Starting | Self::Planning | Self::Applying)
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Planned | Self::Unchanged | Self::Applied)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Queued => "queued",
            Self::Starting => "starting",
            Self::Planning => "planning",
            Self::Applying => "applying",
            Self::AwaitingApproval => "awaiting approval",
            Self::Held => "held",
            Self::Deferred => "deferred",
            Self::Planned => "planned",
            Self::Unchanged => "unchanged",
            Self::Applied => "applied",
            Self::Drifted => "drifted",
            Self::Skipped => "skipped",
            Self::Rejected => "rejected",
            Self::Superseded => "superseded",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        })
    }
}
