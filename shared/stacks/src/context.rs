//! The `context` object that rules read.

use std::collections::BTreeMap;

use cairn_model::plan::{Action, Plan, ResourceChange};
use serde::Serialize;
use serde_json::{Value, json};

use crate::syntax::Expr;

pub struct Context<'a> {
    /// The deployment's name; for any other kind of stack, the stack's.
    pub deployment: &'a str,
    pub operation: Operation,
    pub destroy: bool,
    /// With the user's addresses. Absent when planning failed.
    pub plan: Option<&'a Plan>,
    /// Every component, so that an unchanged one has counts too.
    pub components: Vec<String>,
    /// How many plans this run made before this one.
    pub replans: usize,
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Plan,
    Apply,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    pub summary: String,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
struct Changes {
    add: usize,
    change: usize,
    import: usize,
    remove: usize,
    r#move: usize,
    forget: usize,
    defer: usize,
    total: usize,
}

impl Changes {
    fn count(&mut self, change: &ResourceChange) {
        let action = change.action;
        let counters = [
            (&mut self.add, matches!(action, Action::Create | Action::Replace)),
            (&mut self.change, action == Action::Update),
            (&mut self.import, change.imported),
            (&mut self.remove, matches!(action, Action::Delete | Action::Replace)),
            (&mut self.r#move, change.moved_from.is_some()),
            (&mut self.forget, action == Action::Forget),
        ];
        for (counter, _) in counters.into_iter().filter(|(_, applies)| *applies) {
            *counter += 1;
            self.total += 1;
        }
        self.total += usize::from(action == Action::Invoke);
    }

    fn defer(&mut self) {
        self.defer += 1;
        self.total += 1;
    }
}

pub(crate) fn deployment(name: &str) -> Value {
    json!({ "deployment_name": name })
}

/// The component that an address lies in and, if it has `for_each`, the instance.
fn owners(address: &str) -> Vec<String> {
    let parsed = Expr::parse("", address).ok();
    let Some(reference) = parsed.as_ref().and_then(Expr::reference) else { return Vec::new() };
    let is_index = |step: usize| reference.steps.get(step).is_some_and(|step| step.index.is_some());
    let (mut kind, mut steps) = (Some(reference.root.as_str()), 1);
    while kind == Some("stack") {
        steps += usize::from(is_index(steps));
        (kind, steps) = (reference.name(steps), steps + 2);
    }
    let lengths = [Some(steps), is_index(steps).then_some(steps + 1)].into_iter().flatten();
    lengths
        .filter(|_| kind == Some("component"))
        .map(|steps| reference.text(steps).to_owned())
        .collect()
}

impl Context<'_> {
    pub(crate) fn to_json(&self) -> Value {
        let mut all = Changes::default();
        let mut components: BTreeMap<_, _> =
            self.components.iter().map(|name| (name.clone(), all)).collect();
        for change in self.plan.iter().flat_map(|plan| &plan.resources) {
            all.count(change);
            owners(&change.address)
                .into_iter()
                .for_each(|owner| components.entry(owner).or_default().count(change));
        }
        for deferral in self.plan.iter().flat_map(|plan| &plan.deferred) {
            all.defer();
            components.entry(deferral.address.clone()).or_default().defer();
        }
        json!({
            "operation": self.operation,
            "success": self.errors.is_empty() && self.plan.is_some(),
            "errors": self.errors,
            "warnings": self.warnings,
            "plan": {
                "mode": if self.destroy { "destroy" } else { "normal" },
                "applyable": self.plan.is_some(),
                "changes": all,
                "component_changes": components,
                "replans": self.replans,
                "deployment": deployment(self.deployment),
            },
        })
    }
}
