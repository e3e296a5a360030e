//! The parts of a state file that Cairn reads. It never writes one.

use std::collections::BTreeMap;

use anyhow::Context;
use cairn_model::inventory::{self, Inventory};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::masks::Masks;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateFile {
    version: Option<u32>,
    pub outputs: BTreeMap<String, Output>,
    pub resources: Vec<Resource>,
    encrypted_data: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Output {
    pub value: Value,
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Deserialize)]
pub struct Resource {
    pub module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    pub instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    index_key: Option<Value>,
    attributes: Value,
    sensitive_attributes: Vec<Vec<PathStep>>,
    dependencies: Vec<String>,
}

/// An attribute's name, or an index wrapped with its type.
#[derive(Deserialize)]
struct PathStep {
    value: Value,
}

impl StateFile {
    /// An empty file is an empty state, as it is to the tool.
    pub fn parse(content: &[u8]) -> anyhow::Result<Self> {
        if content.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let state: Self = serde_json::from_slice(content).context("it is not a state file")?;
        anyhow::ensure!(
            state.version == Some(4) || state.is_encrypted(),
            "its format is not that of Terraform 0.12 or later"
        );
        Ok(state)
    }

    pub fn is_encrypted(&self) -> bool {
        self.encrypted_data.is_some()
    }

    fn managed(&self) -> impl Iterator<Item = (&Resource, &Instance)> {
        let managed = self.resources.iter().filter(|resource| resource.mode == "managed");
        managed.flat_map(|resource| {
            resource.instances.iter().map(move |instance| (resource, instance))
        })
    }

    pub fn attributes_of(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.managed()
            .filter(move |(resource, _)| resource.kind == kind)
            .map(|(_, instance)| &instance.attributes)
    }

    pub fn has_resources(&self) -> bool {
        self.managed().next().is_some()
    }

    pub fn teach(&self, masks: &Masks) {
        self.outputs
            .values()
            .filter(|output| output.sensitive)
            .for_each(|output| masks.add_sensitive(&output.value));
        self.teach_attributes(masks);
    }

    pub fn teach_attributes(&self, masks: &Masks) {
        for instance in self.resources.iter().flat_map(|resource| &resource.instances) {
            for path in &instance.sensitive_attributes {
                masks.add_sensitive(
                    path.iter()
                        .fold(&instance.attributes, |parent, step| untyped(step.follow(parent))),
                );
            }
        }
    }

    pub fn inventory(&self) -> Inventory {
        let resource = |(resource, instance): (&Resource, &Instance)| {
            let module =
                resource.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
            let key = instance.index_key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default();
            inventory::Resource {
                address: format!("{module}{}.{}{key}", resource.kind, resource.name),
                kind: resource.kind.clone(),
                depends_on: instance.dependencies.clone(),
            }
        };
        let output = |output: &Output| inventory::Output {
            value: output.value.clone(),
            sensitive: output.sensitive,
        };
        Inventory {
            outputs: self
                .outputs
                .iter()
                .map(|(name, value)| (name.clone(), output(value)))
                .collect(),
            resources: self.managed().map(resource).collect(),
            reference: None,
        }
    }
}

impl PathStep {
    fn follow<'a>(&self, parent: &'a Value) -> &'a Value {
        match untyped(&self.value) {
            Value::String(name) => &parent[name],
            index => &parent[index.as_u64().unwrap_or_default() as usize],
        }
    }
}

/// A value of dynamic type is stored as `{"value": …, "type": …}`.
fn untyped(stored: &Value) -> &Value {
    let wrapper =
        stored.as_object().filter(|fields| fields.len() == 2 && fields.contains_key("type"));
    wrapper.and_then(|fields| fields.get("value")).unwrap_or(stored)
}
