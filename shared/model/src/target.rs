use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definition::Engine;
use crate::drift::Drift;
use crate::people::Account;
use crate::pull::Merge;
use crate::run::Work;
use crate::snapshot::Recency;
use crate::tool::ToolKind;
use crate::{Attempt, Digest, RunId, TargetName, UserName};

/// One piece of state, and who may change it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub name: TargetName,
    /// The only run that may change the state.
    pub lock: Option<RunId>,
    /// The newest request. Any other run that isn't applying yet is superseded.
    pub wanted: Option<Wanted>,
    pub paused_by: Option<UserName>,
    /// The run whose apply has an unknown outcome.
    pub held_by: Option<RunId>,
    /// The current version of the state, when Cairn manages it.
    pub state: Option<StateVersion>,
    /// That version is a copy of a root's local state file, which no apply has built on yet.
    pub state_is_copy: bool,
    pub footprint: Option<Footprint>,
    pub applied: Option<Applied>,
    /// The holder of the lock is changing resources at this moment.
    pub is_applying: bool,
    /// The code that the resources last matched, which drift checks plan.
    pub baseline: Option<Work>,
    /// The cache key of the last apply, until anything casts doubt on that.
    pub cached: Option<Digest>,
    /// The one drift check whose result will count.
    pub checking: Option<RunId>,
    pub drift: Option<Drift>,
    pub merges: Vec<Merge>,
    /// Who wrote what is not applied yet, by commit.
    pub authors: BTreeMap<String, BTreeSet<Account>>,
}

impl Target {
    pub fn new(name: TargetName) -> Self {
        Self {
            name,
            lock: None,
            wanted: None,
            paused_by: None,
            held_by: None,
            state: None,
            state_is_copy: false,
            footprint: None,
            applied: None,
            is_applying: false,
            baseline: None,
            cached: None,
            checking: None,
            drift: None,
            merges: Vec::new(),
            authors: BTreeMap::new(),
        }
    }

    pub fn wants(&self, run: &RunId) -> bool {
        self.wanted.as_ref().is_some_and(|wanted| &wanted.run == run)
    }

    /// Whether the code that it wants may be applied again unasked. What failed, waits, was rejected or
    /// was destroyed may not.
    pub fn may_repeat_apply(&self) -> bool {
        let has_repair = self.drift.as_ref().is_some_and(|drift| drift.repair.is_some());
        self.baseline.is_some()
            && self.wanted.as_ref().is_some_and(|it| it.is_applied)
            && !has_repair
    }

    /// Whether resources may exist that only this target's state knows of.
    pub fn is_occupied(&self) -> bool {
        self.footprint.as_ref().is_some_and(|footprint| footprint.occupied)
    }

    /// Why nothing may be applied now, if that is so.
    pub fn standstill(&self) -> Option<String> {
        let name = &self.name;
        match (&self.held_by, &self.paused_by) {
            (Some(run), _) => Some(format!(
                "{name} is held because the outcome of run {run} is unknown; \
                 check its resources against `cairn logs {run}`, then run `cairn resume {name}`"
            )),
            (None, Some(user)) => {
                Some(format!("{name} was paused by {user}; `cairn resume {name}` lifts that"))
            }
            (None, None) => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    pub run: RunId,
    pub fingerprint: Digest,
    pub inputs: Option<Digest>,
    pub recency: Recency,
    /// Its code is applied: it has succeeded, or it only repairs drift.
    pub is_applied: bool,
}

/// Names one immutable state file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StateVersion {
    /// Counts the target's versions from 1.
    pub number: u64,
    pub written_by: RunId,
}

/// One of a target's versions, in its history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StateEntry {
    pub version: StateVersion,
    #[schemars(with = "String")]
    pub at: Timestamp,
}

/// The code that last touched the target, kept so that it can be destroyed after that code is gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub snapshot: Digest,
    pub setup: Setup,
    pub occupied: bool,
    /// The targets whose values it was given.
    pub reads: BTreeSet<TargetName>,
}

/// What the runner found out about a root, which later runs must not silently depart from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub tool: ToolKind,
    /// For Terraform and OpenTofu.
    pub engine: Option<Engine>,
    pub home: StateHome,
    /// For a stack of plugins, the provider settings with which a removed one can still be destroyed.
    pub providers: Option<serde_json::Value>,
}

impl Setup {
    pub fn new(tool: ToolKind, engine: Option<Engine>, home: StateHome) -> Self {
        Self { tool, engine, home, providers: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StateHome {
    Managed {
        /// The local state file that the first version continued.
        adopted: Option<Digest>,
    },
    Backend {
        kind: String,
        /// Of the backend's settings as `init` resolved them, and the selected workspace.
        address: Digest,
    },
}

/// The last run that left the target as its code describes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    /// Its report holds the inventory.
    pub attempt: Attempt,
    /// The approval rules that may approve by themselves.
    pub rules: Digest,
}
