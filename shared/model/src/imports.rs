//! What one target takes from others.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inventory::Output;
use crate::{StackName, TargetName};

/// As a definition states it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// A whole stack, or one deployment.
    pub on: TargetName,
    /// `None` when it only comes after that.
    pub reads: Option<Reads>,
}

/// Which of a target's outputs are read. A change to any other runs nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reads {
    pub all: bool,
    pub required: BTreeSet<String>,
    pub optional: BTreeSet<String>,
    /// The reader reports a missing output itself, with the name of the nearest one.
    pub wants_names: bool,
}

impl Reads {
    pub fn includes(&self, output: &str) -> bool {
        self.all || self.required.contains(output) || self.optional.contains(output)
    }
}

/// A dependency or an `upstream_input`, tied to the targets that it means.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Import {
    /// A Terraform Stack's `publish_output`.
    Published {
        stack: StackName,
        name: String,
        publication: Publication,
    },
    Outputs {
        target: TargetName,
        reads: Reads,
    },
    Order {
        target: TargetName,
    },
}

/// How a stack computes one published value from its deployments' outputs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// Output names, by deployment.
    pub reads: BTreeMap<String, BTreeSet<String>>,
    /// Understood only by the tool that evaluates it.
    pub recipe: serde_json::Value,
}

impl Import {
    /// Each target that must go first, with what is read from it.
    pub fn sources(&self) -> Vec<(TargetName, Option<Reads>)> {
        match self {
            Self::Published { stack, publication, .. } => {
                let source = |(deployment, names): (&String, &BTreeSet<String>)| {
                    let target =
                        TargetName { stack: stack.clone(), deployment: Some(deployment.clone()) };
                    (target, Some(Reads { optional: names.clone(), ..Reads::default() }))
                };
                publication.reads.iter().map(source).collect()
            }
            Self::Outputs { target, reads } => vec![(target.clone(), Some(reads.clone()))],
            Self::Order { target } => vec![(target.clone(), None)],
        }
    }
}

pub fn upstreams(imports: &[Import]) -> BTreeSet<TargetName> {
    imports.iter().flat_map(Import::sources).map(|(target, _)| target).collect()
}

/// The outputs that a run is given, of one target.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub outputs: BTreeMap<String, Output>,
    /// The names of all its outputs, when one that is read isn't there and may be misspelt.
    pub names: BTreeSet<String>,
    /// The name by which Pulumi's stack references know it.
    pub reference: Option<String>,
}

pub type UpstreamOutputs = BTreeMap<TargetName, Upstream>;
