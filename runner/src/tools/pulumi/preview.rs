//! What a preview would change, from its event log and its saved plan.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cairn_model::inventory::{Forecast, Output};
use cairn_model::plan::{Action, AttributeChange, ResourceChange, Shown};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::deployment::STACK_TYPE;
use super::values::{Unmarked, address};
use crate::tools::diff::{self, marks_anything};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    resource_pre_event: Option<Step>,
    res_outputs_event: Option<Step>,
}

#[derive(Deserialize)]
struct Step {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    op: String,
    urn: String,
    old: Option<State>,
    new: Option<State>,
    /// The properties that force a replacement.
    keys: Option<Vec<String>>,
    diffs: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    urn: String,
    #[serde(default)]
    protect: bool,
    #[serde(default)]
    retain_on_delete: bool,
    inputs: Option<Map<String, Value>>,
    outputs: Option<Map<String, Value>>,
}

#[derive(Default)]
pub struct Preview {
    /// What the program would change.
    pub changes: Vec<ResourceChange>,
    /// What a refresh found changed.
    pub refreshed: Vec<ResourceChange>,
}

impl Preview {
    pub fn read(event_log: &[u8]) -> anyhow::Result<Self> {
        let (mut preview, mut refreshing) = (Self::default(), HashSet::new());
        for event in serde_json::Deserializer::from_slice(event_log).into_iter::<Event>() {
            let Event { resource_pre_event, res_outputs_event } = event?;
            match (
                resource_pre_event.map(|it| it.metadata),
                res_outputs_event.map(|it| it.metadata),
            ) {
                (Some(step), _) if step.op == "refresh" => _ = refreshing.insert(step.urn),
                (Some(step), _) => preview.changes.extend(step.change()),
                (_, Some(step)) if refreshing.remove(&step.urn) => {
                    preview.refreshed.extend(step.drift())
                }
                _ => {}
            }
        }
        Ok(preview)
    }
}

impl Metadata {
    fn compare(&self, pick: fn(&State) -> &Option<Map<String, Value>>) -> Vec<AttributeChange> {
        let [before, after] = [&self.old, &self.new].map(|state| {
            state
                .as_ref()
                .and_then(|it| pick(it).as_ref())
                .map(Unmarked::of_properties)
                .unwrap_or_default()
        });
        let replacing: Vec<Vec<Value>> =
            self.keys.iter().flatten().map(|key| vec![key.as_str().into()]).collect();
        diff::attributes((before.side(), after.side()), &replacing)
    }

    /// An operation that this version doesn't know is shown as the worst.
    fn change(&self) -> Option<ResourceChange> {
        let action = match self.op.as_str() {
            "same" => return self.change_of_options(),
            // A replacement comes as three steps, and reading changes nothing.
            "create-replacement"
            | "delete-replaced"
            | "read"
            | "discard"
            | "discard-replaced"
            | "remove-pending-replace" => return None,
            "create" => Action::Create,
            "update" => Action::Update,
            "delete" => Action::Delete,
            "import" => Action::Keep,
            _ => Action::Replace,
        };
        let mut attributes =
            if action == Action::Delete { Vec::new() } else { self.compare(|it| &it.inputs) };
        // Events hide secrets, so only the provider can say that one has changed.
        let unseen = |key: &&String| {
            !key.starts_with("__") && !attributes.iter().any(|it| it.path.starts_with(*key))
        };
        let hidden: Vec<_> = self.diffs.iter().flatten().filter(unseen).cloned().collect();
        attributes.extend(hidden.into_iter().map(|path| AttributeChange {
            forces_replacement: self.keys.iter().flatten().any(|key| *key == path),
            path,
            before: None,
            after: None,
        }));
        Some(ResourceChange {
            imported: self.op.starts_with("import"),
            ..ResourceChange::new(address(&self.urn), action, attributes)
        })
    }

    /// To Pulumi these are no change, but only an update stores them, and a later destroy depends on them.
    fn change_of_options(&self) -> Option<ResourceChange> {
        let (old, new) = self.old.as_ref().zip(self.new.as_ref())?;
        let options = |it: &State| {
            Unmarked::of(&json!({"protect": it.protect, "retainOnDelete": it.retain_on_delete}))
        };
        let attributes = diff::attributes((options(old).side(), options(new).side()), &[]);
        let moved_from = (old.urn != new.urn).then(|| address(&old.urn));
        (moved_from.is_some() || !attributes.is_empty()).then(|| ResourceChange {
            moved_from,
            ..ResourceChange::new(address(&new.urn), Action::Keep, attributes)
        })
    }

    fn drift(&self) -> Option<ResourceChange> {
        if self.new.is_none() {
            return Some(ResourceChange::new(address(&self.urn), Action::Forget, Vec::new()));
        }
        let attributes = self.compare(|it| &it.outputs);
        (!attributes.is_empty() || self.op == "update")
            .then(|| ResourceChange::new(address(&self.urn), Action::Update, attributes))
    }
}

/// The stack's outputs after the saved plan, and how they differ from the `present` ones.
pub fn outputs(
    saved_plan: &Value,
    present: &BTreeMap<String, Output>,
) -> (Forecast, Vec<AttributeChange>) {
    let mut plans = saved_plan["resourcePlans"].as_object().into_iter().flatten();
    let stack = plans
        .find(|(urn, _)| address(urn).starts_with(&format!("{STACK_TYPE}::")))
        .map_or(&Value::Null, |(_, it)| it);
    let touched = &stack["goal"]["outputDiff"];
    let mut forecast = Forecast { is_complete: true, ..Forecast::default() };
    let mut changes = Vec::new();
    let planned = stack["state"].as_object().into_iter().flatten().map(|(name, _)| name);
    for name in planned.chain(present.keys()).collect::<BTreeSet<_>>() {
        let after = Unmarked::of(&stack["state"][name]);
        let (is_secret, old) = (marks_anything(&after.sensitive), present.get(name));
        let is_touched = ["adds", "updates"].iter().any(|kind| touched[kind].get(name).is_some());
        if let Some(old) = old.filter(|old| is_secret && old.sensitive && !is_touched) {
            forecast.known.insert(name.clone(), old.clone());
            continue;
        }
        // The plan has a secret only as cipher text.
        if is_secret || marks_anything(&after.unknown) {
            forecast.unknown.insert(name.clone());
        } else if !after.value.is_null() {
            forecast
                .known
                .insert(name.clone(), Output { value: after.value.clone(), sensitive: false });
        }
        let before = old
            .map(|it| Unmarked {
                value: it.value.clone(),
                sensitive: it.sensitive.into(),
                unknown: Value::Null,
            })
            .unwrap_or_default();
        if is_secret {
            let before = old.map(|_| Shown::Sensitive);
            changes.push(AttributeChange {
                path: name.clone(),
                before,
                after: Some(Shown::Sensitive),
                forces_replacement: false,
            });
        } else if before.value != after.value
            || before.sensitive == true
            || marks_anything(&after.unknown)
        {
            changes.extend(diff::output(name, (before.side(), after.side())));
        }
    }
    (forecast, changes)
}
