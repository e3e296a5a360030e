//! What a tool proposes to change, in a form that no tool owns. Secrets are already masked.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::iter::Sum;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Plan {
    pub resources: Vec<ResourceChange>,
    pub outputs: Vec<AttributeChange>,
    /// What can only be planned once this plan is applied.
    pub deferred: Vec<Deferral>,
    /// What else a reviewer should know of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The variables and upstream outputs that it was made with. Two plans may be alike without them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, Shown>,
    /// All that a render has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifests: Option<String>,
}

impl Plan {
    /// The changes that only one of this plan and the `approved` one has. Empty when there are none.
    pub fn departure_from(&self, approved: &Self) -> String {
        let changes = |plan: &Self| -> BTreeSet<String> {
            let outputs = plan.outputs.iter().map(|output| format!("    Output {output}\n"));
            plan.resources.iter().map(ToString::to_string).chain(outputs).collect()
        };
        let section = |title, these: &BTreeSet<String>, those| {
            let text: String = these.difference(those).map(String::as_str).collect();
            if text.is_empty() { text } else { format!("{title}:\n{text}") }
        };
        let (now, before) = (changes(self), changes(approved));
        section("Not in the approved plan", &now, &before)
            + &section("Approved, but no longer planned", &before, &now)
    }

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

/// Destructive changes first. Each line's first mark says what happens, so it reads without colour.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut resources: Vec<_> = self.resources.iter().collect();
        resources.sort_by_key(|resource| resource.action);
        resources.iter().try_for_each(|resource| resource.fmt(f))?;
        if !self.outputs.is_empty() {
            writeln!(f, "    Outputs:")?;
            self.outputs.iter().try_for_each(|output| writeln!(f, "      {output}"))?;
        }
        self.deferred
            .iter()
            .try_for_each(|it| writeln!(f, "  ? {} (deferred: {})", it.address, it.reason))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "    {note}"))?;
        writeln!(f, "Plan: {}.", self.counts())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceChange {
    pub address: String,
    pub action: Action,
    pub moved_from: Option<String>,
    /// An existing object is being brought into state.
    pub imported: bool,
    /// Why it is replaced or destroyed, where no attribute says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub attributes: Vec<AttributeChange>,
}

impl ResourceChange {
    pub fn new(address: String, action: Action, attributes: Vec<AttributeChange>) -> Self {
        Self { address, action, moved_from: None, imported: false, reason: None, attributes }
    }
}

impl fmt::Display for ResourceChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mark, verb) = match self.action {
            Action::Delete => ("-", "destroy"),
            Action::Replace => ("-/+", "replace"),
            Action::Forget => (".", "forget, leaving the object"),
            Action::Update => ("~", "update"),
            Action::Create => ("+", "create"),
            Action::Invoke => ("!", "invoke"),
            Action::Keep => ("=", "keep"),
            Action::Read => ("<=", "read"),
        };
        let imported = if self.imported { ", imported" } else { "" };
        let moved =
            self.moved_from.as_ref().map(|from| format!(", moved from {from}")).unwrap_or_default();
        let reason = self.reason.as_ref().map(|it| format!("  # {it}")).unwrap_or_default();
        writeln!(f, "{mark:>3} {} ({verb}{imported}{moved}){reason}", self.address)?;
        self.attributes.iter().try_for_each(|attribute| writeln!(f, "      {attribute}"))
    }
}

/// In the order in which a reviewer should see them.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Delete,
    Replace,
    /// Dropped from state; the object itself stays.
    Forget,
    Update,
    Create,
    /// A provider's action or a command, which has side effects and no state.
    Invoke,
    /// Only moved or imported.
    Keep,
    Read,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttributeChange {
    pub path: String,
    pub before: Option<Shown>,
    pub after: Option<Shown>,
    pub forces_replacement: bool,
}

impl fmt::Display for AttributeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "~ {} = {before} -> {after}", self.path)?,
            (None, Some(after)) => write!(f, "+ {} = {after}", self.path)?,
            (Some(before), None) => write!(f, "- {} = {before}", self.path)?,
            (None, None) => write!(f, "~ {}", self.path)?,
        }
        f.write_str(if self.forces_replacement { "  # forces replacement" } else { "" })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deferral {
    pub address: String,
    pub reason: String,
}

/// A replacement counts as one addition and one removal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// The rule, or group of rules, that passed.
    pub approved_by: Option<String>,
    /// Whether each rule passed.
    pub rules: BTreeMap<String, bool>,
    /// The reason of each check that failed.
    pub reasons: Vec<String>,
    /// The tool finds it so hazardous that neither a rule nor the definition may approve it.
    pub needs_person: bool,
}
