//! The output of `show -json` for a saved plan. It has every secret in clear.

use std::collections::{BTreeMap, HashSet};

use cairn_model::inventory::{Forecast, Output};
use cairn_model::plan::{Action, Plan, ResourceChange};
use serde::Deserialize;
use serde_json::Value;

use crate::masks::Masks;
use crate::tools::diff::{self, Side};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SavedPlan {
    pub resource_changes: Vec<Resource>,
    pub output_changes: BTreeMap<String, Change>,
    /// What the refresh found changed.
    resource_drift: Vec<Resource>,
    action_invocations: Vec<Named>,
    variables: BTreeMap<String, Variable>,
    configuration: Configuration,
}

#[derive(Deserialize)]
pub struct Resource {
    pub address: String,
    pub previous_address: Option<String>,
    deposed: Option<String>,
    action_reason: Option<String>,
    pub change: Change,
    /// It still teaches the masks its sensitive values.
    #[serde(skip)]
    is_left_out: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    pub after_unknown: Value,
    pub before_sensitive: Value,
    pub after_sensitive: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Option<Value>,
}

#[derive(Deserialize)]
struct Named {
    address: String,
}

#[derive(Deserialize)]
struct Variable {
    #[serde(default)]
    value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    root_module: RootModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RootModule {
    variables: BTreeMap<String, Declaration>,
}

#[derive(Deserialize)]
struct Declaration {
    #[serde(default)]
    sensitive: bool,
}

impl Change {
    /// `None` for no change. An action that this version doesn't know is shown as the worst.
    fn action(&self) -> Option<Action> {
        Some(match self.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            // An ephemeral resource is opened in every run, and leaves nothing behind.
            ["no-op" | "open"] => return None,
            ["create"] | ["create", "forget"] | ["forget", "create"] => Action::Create,
            ["read"] => Action::Read,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            _ => Action::Replace,
        })
    }

    fn sides(&self) -> (Side<'_>, Side<'_>) {
        let before =
            Side { value: &self.before, sensitive: &self.before_sensitive, unknown: &Value::Null };
        (
            before,
            Side {
                value: &self.after,
                sensitive: &self.after_sensitive,
                unknown: &self.after_unknown,
            },
        )
    }
}

impl SavedPlan {
    /// The tool hides a sensitive value only where it knows it to be; copies of it show elsewhere.
    pub fn teach(&self, masks: &Masks) {
        let changes = self
            .resource_changes
            .iter()
            .map(|resource| &resource.change)
            .chain(self.output_changes.values());
        for (before, after) in changes.map(Change::sides) {
            [before, after]
                .into_iter()
                .for_each(|side| side.each_sensitive(&mut |value| masks.add_sensitive(value)));
        }
        let sensitive = self
            .configuration
            .root_module
            .variables
            .iter()
            .filter(|(_, declared)| declared.sensitive);
        sensitive
            .filter_map(|(name, _)| self.variables.get(name))
            .for_each(|variable| masks.add_sensitive(&variable.value));
    }

    pub fn show_only_refreshed(&mut self) {
        let refreshed: HashSet<&String> =
            self.resource_drift.iter().map(|it| &it.address).collect();
        for resource in &mut self.resource_changes {
            resource.is_left_out = !refreshed.contains(&resource.address);
        }
    }

    pub fn show_as_refresh(&mut self) {
        self.resource_changes = std::mem::take(&mut self.resource_drift);
        for gone in self.resource_changes.iter_mut().filter(|it| it.change.actions == ["delete"]) {
            gone.change.actions = vec!["forget".to_owned()];
        }
    }

    pub fn forecast(&self) -> Forecast {
        let mut forecast = Forecast { is_complete: true, ..Forecast::default() };
        for (name, change) in &self.output_changes {
            if diff::marks_anything(&change.after_unknown) {
                forecast.unknown.insert(name.clone());
            } else if !change.after.is_null() {
                let sensitive = diff::marks_anything(&change.after_sensitive);
                forecast
                    .known
                    .insert(name.clone(), Output { value: change.after.clone(), sensitive });
            }
        }
        forecast
    }

    pub fn changes(&self) -> Plan {
        let invocations = self
            .action_invocations
            .iter()
            .map(|it| ResourceChange::new(it.address.clone(), Action::Invoke, Vec::new()));
        let outputs = self.output_changes.iter().filter(|(_, change)| change.action().is_some());
        Plan {
            resources: self
                .resource_changes
                .iter()
                .filter(|resource| !resource.is_left_out)
                .filter_map(Resource::summary)
                .chain(invocations)
                .collect(),
            outputs: outputs
                .flat_map(|(name, change)| diff::output(name, change.sides()))
                .collect(),
            ..Plan::default()
        }
    }
}

impl Resource {
    fn summary(&self) -> Option<ResourceChange> {
        let change = &self.change;
        let moved_from = self.previous_address.clone().filter(|previous| *previous != self.address);
        let imported = change.importing.is_some();
        let action =
            change.action().or((imported || moved_from.is_some()).then_some(Action::Keep))?;
        let mut attributes = diff::attributes(change.sides(), &change.replace_paths);
        match action {
            // These two identify the object; the rest would only bury the fact that it goes.
            Action::Delete | Action::Forget => {
                attributes.retain(|it| matches!(it.path.as_str(), "id" | "name"))
            }
            Action::Create | Action::Read => {
                attributes.retain(|it| it.after != Some(cairn_model::plan::Shown::Unknown))
            }
            _ => {}
        }
        let deposed =
            self.deposed.as_ref().map(|key| format!(" (deposed object {key})")).unwrap_or_default();
        Some(ResourceChange {
            address: format!("{}{deposed}", self.address),
            action,
            moved_from,
            imported,
            reason: self.action_reason.as_deref().and_then(explained).map(str::to_owned),
            attributes,
        })
    }
}

fn explained(action_reason: &str) -> Option<&'static str> {
    Some(match action_reason {
        "replace_because_tainted" => "it is tainted",
        "replace_by_request" => "a replacement was asked for",
        "replace_by_triggers" => "something in its replace_triggered_by changes",
        "delete_because_no_resource_config" => "it is no longer in the code",
        "delete_because_no_module" => "its module is no longer in the code",
        "delete_because_wrong_repetition" => "its count or for_each was added, removed or swapped",
        "delete_because_count_index" => "its index is past the count",
        "delete_because_each_key" => "its key is no longer in for_each",
        "delete_because_no_move_target" => "it is moved to an address that is not in the code",
        _ => return None,
    })
}
