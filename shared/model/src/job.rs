//! The protocol between a runner and the API, under `/api/v1/job`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::drift::DriftCheck;
use crate::imports::UpstreamOutputs;
use crate::inventory::{Forecast, Inventory};
use crate::plan::{Counts, Verdict};
use crate::run::Purpose;
use crate::snapshot::Snapshot;
use crate::target::{Footprint, Setup, StateVersion};
use crate::{Attempt, Digest, Name, ObjectRef, SecretData, SecretValue, TargetName};

/// The runner's environment: where the API is, and the token with which to claim the job.
pub const URL_VARIABLE: &str = "CAIRN_URL";
pub const LAUNCH_TOKEN_VARIABLE: &str = "CAIRN_LAUNCH_TOKEN";

/// Small enough for a Lambda request, however JSON escapes it.
pub const MAX_LOG_CHUNK_BYTES: usize = 256 * 1024;
/// Starts each line of a log that begins a step, such as `==> apply`.
pub const STEP_MARK: &str = "==> ";
/// A run that needs more rounds than this isn't converging.
pub const MAX_ROUNDS: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Claim {
    /// Made up by the runner. Only who knows it can repeat the claim.
    pub secret: SecretValue,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    /// Authorises the calls that follow, for as long as this attempt lasts.
    pub token: SecretValue,
    pub attempt: Attempt,
    pub purpose: Purpose,
    /// The target's definition or deployment is gone.
    pub is_removal: bool,
    pub snapshot: Snapshot,
    pub environment: Vec<Variable>,
    /// Each mount path's files.
    pub mounts: Vec<(String, SecretData)>,
    pub stores: BTreeMap<Name, SecretData>,
    /// Those that a service reads, which may be in its cluster's or its contexts' namespaces.
    pub service_secrets: BTreeMap<ObjectRef, SecretData>,
    pub upstream: UpstreamOutputs,
    pub state: Option<StateVersion>,
    pub footprint: Option<Footprint>,
    /// With empty state, refuse to plan: this target probably holds the resources.
    pub lookalike: Option<TargetName>,
    /// Set for a check of applied code, whose plan is to hold only drift.
    pub drift_check: Option<DriftCheck>,
    /// Whether the tool reads the real resources before it plans. `None` leaves that to the tool.
    pub refresh: Option<bool>,
    /// Other members of its rollout may be planned with its outputs.
    pub has_followers: bool,
    /// Encrypts the secrets in the state, for a tool that does that. Each target always has the same.
    pub state_key: SecretValue,
    /// Whether the stack's rules can approve this run at all.
    pub consult_rules: bool,
    /// The round to work on, from 1.
    pub round: usize,
    /// That round is planned and approved: restore its working files and apply it.
    pub approved: bool,
}

impl Job {
    pub fn destroys(&self) -> bool {
        self.purpose == Purpose::Destroy || self.is_removal
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub value: SecretValue,
    pub masked: bool,
}

/// The stored objects that a runner can ask a link for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Transfer {
    ReadSource,
    ReadState { version: StateVersion },
    ReadWorkingFiles { round: usize },
    WritePlan { round: usize },
    WriteWorkingFiles { round: usize },
    WriteState { number: u64 },
    WriteReport,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    pub log: Option<LogChunk>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogChunk {
    /// Counts from 0 in each attempt.
    pub number: u32,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub stop: bool,
}

/// Asks for leave to apply a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub round: usize,
    pub digest: Digest,
    /// Of the plan as people are shown it.
    pub shown: Digest,
    pub changes: Counts,
    pub changes_outputs: bool,
    pub verdict: Verdict,
    pub setup: Setup,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Apply,
    /// Store the working files and exit; a person decides.
    Wait,
    /// This plan will never be applied.
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StateWritten {
    pub number: u64,
}

/// A round is applied, and another follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct RoundApplied {
    pub round: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IdentityRequest {
    pub audiences: Vec<String>,
    /// The runner will replace it before it expires, so it can be short-lived.
    pub renewed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IdentityToken {
    pub jwt: String,
}

/// Stored by the runner once all of the tool's processes have ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Report {
    /// The target is as its code describes it, with or without an apply.
    Converged {
        setup: Setup,
        inventory: Inventory,
        /// The tool read something that Cairn can't hash, so the next apply must not be skipped.
        is_volatile: bool,
    },
    /// A plan was proposed and not applied.
    Planned {
        /// Only where the job has followers and only plans.
        forecast: Option<Forecast>,
    },
    /// It was told to stop, and did so with its state saved.
    Stopped,
    Failed {
        error: String,
    },
    /// Resources may have changed in ways that the stored state doesn't show.
    Unknown {
        error: String,
    },
}
