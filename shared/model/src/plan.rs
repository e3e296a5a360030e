//! What a tool proposes to change, in a form that no tool owns. Secrets are already masked.

use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub resources: Vec<ResourceChange>,
    pub outputs: Vec<AttributeChange>,
    /// What can only be planned once this plan is applied.
    pub deferred: Vec<Deferral>,
}

impl Plan {
    pub fn counts(&self) -> Counts {
        let count = |actions: &[Action]| {
            self.resources.iter().filter(|it| actions.contains(&it.action)).count()
        };
        Counts {
            add: count(&[Action::Create, Action::Replace]),
            change: count(&[Action::Update]),
            remove: count(&[Action::Delete, Action::Replace]),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: String,
    pub action: Action,
    pub moved_from: Option<String>,
    /// An existing object is being brought into state.
    pub imported: bool,
    pub attributes: Vec<AttributeChange>,
}

/// In the order in which a reviewer should see them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Delete,
    Replace,
    /// Dropped from state; the object itself stays.
    Forget,
    Update,
    Create,
    /// A provider's action, which has side effects and no state.
    Invoke,
    /// Only moved or imported.
    Keep,
    Read,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttributeChange {
    pub path: String,
    pub before: Option<Shown>,
    pub after: Option<Shown>,
    pub forces_replacement: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    Value(serde_json::Value),
    Sensitive,
    Unknown,
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Sensitive => f.write_str("(sensitive)"),
            Self::Unknown => f.write_str("(known after apply)"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deferral {
    pub address: String,
    pub reason: String,
}

/// A replacement counts as one addition and one removal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub remove: usize,
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |total, next| Self {
            add: total.add + next.add,
            change: total.change + next.change,
            remove: total.remove + next.remove,
        })
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to add, {} to change, {} to remove", self.add, self.change, self.remove)
    }
}

/// What the stack's rules made of a plan. With no rule, it doesn't approve and gives no reason.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The rule, or group of rules, that passed.
    pub approved_by: Option<String>,
    /// The reason of each check that failed.
    pub reasons: Vec<String>,
}
