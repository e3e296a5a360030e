//! A stack's state, as `stack export --show-secrets` prints it.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::inventory::{self, Output};
use cairn_model::plan::{Action, AttributeChange, ResourceChange};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::values::{Unmarked, address};
use crate::masks::Masks;
use crate::tools::diff::marks_anything;

pub const STACK_TYPE: &str = "pulumi:pulumi:Stack";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Deployment {
    resources: Vec<Resource>,
    pending_operations: Vec<Operation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    urn: String,
    #[serde(rename = "type")]
    kind: String,
    /// Only read, and not Pulumi's to delete.
    external: bool,
    retain_on_delete: bool,
    inputs: Map<String, Value>,
    outputs: Map<String, Value>,
    dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct Operation {
    resource: Resource,
    #[serde(rename = "type")]
    kind: String,
}

impl Deployment {
    fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|it| !it.external && !it.kind.starts_with("pulumi:providers:"))
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    pub fn teach(&self, masks: &Masks) {
        for properties in self.resources.iter().flat_map(|it| [&it.inputs, &it.outputs]) {
            Unmarked::of_properties(properties)
                .side()
                .each_sensitive(&mut |value| masks.add_sensitive(value));
        }
    }

    pub fn outputs(&self) -> BTreeMap<String, Output> {
        let output = |(name, marked): (&String, &Value)| {
            let Unmarked { value, sensitive, .. } = Unmarked::of(marked);
            (name.clone(), Output { value, sensitive: marks_anything(&sensitive) })
        };
        self.resources
            .iter()
            .filter(|it| it.kind == STACK_TYPE)
            .flat_map(|it| &it.outputs)
            .map(output)
            .collect()
    }

    pub fn resources(&self) -> Vec<inventory::Resource> {
        let resource = |it: &Resource| inventory::Resource {
            address: address(&it.urn),
            kind: it.kind.clone(),
            depends_on: it.dependencies.iter().map(|urn| address(urn)).collect(),
        };
        self.managed().map(resource).collect()
    }

    /// The names of the stacks that the program referred to.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        let references =
            self.resources.iter().filter(|it| it.kind == "pulumi:pulumi:StackReference");
        references.filter_map(|it| it.inputs.get("name")?.as_str())
    }

    pub fn deletions(&self) -> Vec<ResourceChange> {
        let action =
            |it: &Resource| if it.retain_on_delete { Action::Forget } else { Action::Delete };
        self.managed()
            .map(|it| ResourceChange::new(address(&it.urn), action(it), Vec::new()))
            .collect()
    }

    /// The resources that depend on others in the saved plan than they do here.
    pub fn relinked(&self, saved_plan: &Value) -> impl Iterator<Item = ResourceChange> {
        self.managed().filter_map(|resource| {
            let goal = saved_plan["resourcePlans"][&resource.urn]
                .get("goal")
                .filter(|it| it.is_object())?;
            let planned: BTreeSet<_> = goal["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            let change = AttributeChange {
                path: "dependsOn".to_owned(),
                before: None,
                after: None,
                forces_replacement: false,
            };
            (planned != resource.dependencies.iter().map(String::as_str).collect())
                .then(|| ResourceChange::new(address(&resource.urn), Action::Keep, vec![change]))
        })
    }

    pub fn pending(&self) -> Vec<String> {
        self.pending_operations
            .iter()
            .map(|it| format!("{} {}", it.kind, address(&it.resource.urn)))
            .collect()
    }
}
