//! What a target's state holds after a successful run, in a form that no tool owns.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inventory {
    pub outputs: BTreeMap<String, Output>,
    pub resources: Vec<Resource>,
    /// The name by which Pulumi's stack references know the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

/// The outputs that a target would have if its plan were applied.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub known: BTreeMap<String, Output>,
    pub unknown: BTreeSet<String>,
    /// Otherwise it may have any others too.
    pub is_complete: bool,
    pub reference: Option<String>,
}

impl From<Inventory> for Forecast {
    fn from(Inventory { outputs, reference, .. }: Inventory) -> Self {
        Self { known: outputs, unknown: BTreeSet::new(), is_complete: true, reference }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Output {
    pub value: serde_json::Value,
    pub sensitive: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resource {
    pub address: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The addresses that state records it as depending on.
    pub depends_on: Vec<String>,
}
