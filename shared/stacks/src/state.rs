//! What a deployment's state says about the Stack that wrote it.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::inventory::Output;
use serde::Deserialize;
use serde_json::Value;

use crate::lock::provider_source;
use crate::names::{self, Instance};
use crate::syntax::Expr;

/// The root output that says which of the Stack's outputs are really sensitive. In state, all are.
pub const SENSITIVE_OUTPUTS: &str = "sensitive--outputs";
/// The root output that keeps each `each.value` of providers and nested stacks, for when its key is dropped.
pub(crate) const EACH_VALUES: &str = "each--values";

#[derive(Debug, Clone, Default)]
pub struct State {
    /// The instances that hold managed resources, with the provider configurations that those use.
    pub(crate) instances: BTreeMap<Instance, BTreeSet<ProviderUse>>,
    /// Those whose forgetting was interrupted halfway.
    pub(crate) half_forgotten: BTreeSet<Instance>,
    /// Addresses that belong to no component.
    pub(crate) strays: BTreeSet<String>,
    pub(crate) each_values: BTreeMap<String, BTreeMap<String, Output>>,
    outputs: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProviderUse {
    pub source: String,
    pub alias: String,
    pub key: Option<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    resources: Vec<Resource>,
    #[serde(default)]
    outputs: BTreeMap<String, StoredOutput>,
}

#[derive(Deserialize)]
struct StoredOutput {
    value: Value,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(default)]
    module: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    provider: Option<String>,
    instances: Vec<ResourceInstance>,
}

#[derive(Deserialize)]
struct ResourceInstance {
    /// Set in place of the resource's when the provider has `for_each`.
    provider: Option<String>,
}

impl ProviderUse {
    /// Reads `provider["SOURCE"].ALIAS["KEY"]`.
    fn parse(address: &str) -> Option<Self> {
        let parsed = Expr::parse("", address).ok()?;
        let reference = parsed.reference().filter(|reference| reference.root == "provider")?;
        let (source, alias) = (provider_source(reference.name(0)?), reference.name(1)?.to_owned());
        Some(Self { source, alias, key: reference.name(2).map(str::to_owned) })
    }
}

impl State {
    /// Reads an OpenTofu state file.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let file: File = serde_json::from_slice(bytes)?;
        let outputs: BTreeMap<_, _> =
            file.outputs.into_iter().map(|(name, output)| (name, output.value)).collect();
        let each_values =
            outputs.get(EACH_VALUES).map(Deserialize::deserialize).transpose()?.unwrap_or_default();
        let mut state = Self { outputs, each_values, ..Self::default() };
        for resource in
            file.resources.iter().filter(|it| it.mode == "managed" && !it.instances.is_empty())
        {
            let Some((instance, forgotten)) = Instance::at(&resource.module) else {
                let address = format!("{}.{}.{}", resource.module, resource.kind, resource.name);
                state.strays.insert(address.trim_start_matches('.').to_owned());
                continue;
            };
            if forgotten {
                state.half_forgotten.insert(instance.clone());
            }
            let own = resource.instances.iter().flat_map(|instance| &instance.provider);
            let providers: BTreeSet<_> = own.chain(&resource.provider).collect();
            state
                .instances
                .entry(instance)
                .or_default()
                .extend(providers.into_iter().filter_map(|it| ProviderUse::parse(it)));
        }
        Ok(state)
    }

    pub fn has_resources(&self) -> bool {
        !self.instances.is_empty() || !self.strays.is_empty()
    }

    /// The Stack's own outputs. One whose sensitivity wasn't recorded counts as sensitive.
    pub fn outputs(&self) -> BTreeMap<String, Output> {
        let flags = self.outputs.get(SENSITIVE_OUTPUTS);
        let outputs = self.outputs.iter().filter_map(|(generated, value)| {
            let sensitive = flags.and_then(|flags| flags.get(generated)?.as_bool()).unwrap_or(true);
            Some((output_name(generated)?, Output { value: value.clone(), sensitive }))
        });
        outputs.collect()
    }
}

/// The Stack's name for a root output, unless the output is Cairn's own.
pub fn output_name(generated: &str) -> Option<String> {
    names::parse(generated, "output")
        .filter(|(_, tag, _)| tag == "output")
        .map(|(_, _, output)| output.name)
}
