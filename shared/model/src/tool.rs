//! What runs a stack, with the settings that only that tool has.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definition::{Hook, Stage};
use crate::plugin::PluginUse;
use crate::run::Purpose;
use crate::service::{Chart, Service};
use crate::{ObjectRef, StackName};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Tool {
    /// Or OpenTofu: a root or a Stack.
    #[default]
    Terraform,
    /// One Terraform root that is made of these.
    Plugins {
        plugins: Vec<PluginUse>,
    },
    Pulumi(Pulumi),
    Ansible(Ansible),
    /// In a snapshot, the StackDefinition's steps are filled in.
    Custom {
        definition: ObjectRef,
        steps: Steps,
    },
    Service(Box<Service>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Terraform,
    Pulumi,
    Ansible,
    Custom,
    Service,
}

impl ToolKind {
    pub fn can(self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Refresh => self.has_state(),
            Purpose::Reimport => self == Self::Pulumi,
            Purpose::Render => self == Self::Service,
            _ => true,
        }
    }

    /// Otherwise only its inputs say what it made.
    pub fn has_state(self) -> bool {
        matches!(self, Self::Terraform | Self::Pulumi)
    }
}

impl Tool {
    pub fn kind(&self) -> ToolKind {
        match self {
            Self::Terraform | Self::Plugins { .. } => ToolKind::Terraform,
            Self::Pulumi(_) => ToolKind::Pulumi,
            Self::Ansible(_) => ToolKind::Ansible,
            Self::Custom { .. } => ToolKind::Custom,
            Self::Service(_) => ToolKind::Service,
        }
    }

    pub fn plugins(&self) -> &[PluginUse] {
        match self {
            Self::Plugins { plugins } => plugins,
            _ => &[],
        }
    }

    pub fn service(&self) -> Option<&Service> {
        match self {
            Self::Service(service) => Some(service),
            _ => None,
        }
    }

    /// The words in its settings that may be paths.
    pub fn words(&self) -> Vec<&String> {
        match self {
            Self::Terraform | Self::Plugins { .. } => Vec::new(),
            Self::Service(service) => {
                let of_helm = service.helm.iter().flat_map(|helm| {
                    let chart = if let Chart::Folder(it) = &helm.chart { Some(it) } else { None };
                    helm.values_files.iter().chain(chart)
                });
                of_helm.chain(service.kustomize.iter().map(|it| &it.path)).collect()
            }
            Self::Pulumi(pulumi) => pulumi.varfiles.iter().collect(),
            Self::Ansible(it) => {
                let files =
                    [&it.inventory, &it.private_key_file, &it.config_file, &it.delete_playbook];
                files.into_iter().flatten().chain([&it.playbook]).chain(&it.arguments).collect()
            }
            Self::Custom { steps, .. } => {
                let all = steps.apply.iter().chain(&steps.delete);
                all.flat_map(|step| step.args.iter().chain([&step.command])).collect()
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pulumi {
    pub stack: String,
    pub backend_url: Option<String>,
    /// In the user's own backend.
    pub may_create_stack: bool,
    /// From the workdir. Later ones win, and `variables` over all.
    pub varfiles: Vec<String>,
    /// They hold `config` and its siblings, and not only what goes under `config`.
    pub varfiles_are_whole: bool,
    /// Their strings may have Garden's expressions, in place of Liquid.
    pub is_from_garden: bool,
}

/// Its paths are from the workdir, or name a mounted file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ansible {
    pub playbook: String,
    pub delete_playbook: Option<String>,
    pub inventory: Option<String>,
    pub private_key_file: Option<String>,
    pub config_file: Option<String>,
    pub arguments: Vec<String>,
    pub supports_check: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Steps {
    pub apply: Vec<Step>,
    pub delete: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub command: String,
    pub args: Vec<String>,
    /// From the workdir.
    pub folder: Option<String>,
    pub stage: Stage,
    /// It, and all that follow it, run only once the plan is approved.
    pub needs_approval: bool,
}

/// Those that run while planning, and the rest.
pub fn split_at_approval(steps: &[Step]) -> (&[Step], &[Step]) {
    steps.split_at(steps.iter().position(|step| step.needs_approval).unwrap_or(steps.len()))
}

/// The steps of `CUSTOM` stacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StackDefinition {
    pub steps: Steps,
    pub image: Option<String>,
    pub hooks: Vec<Hook>,
}

/// Named commands that a person can have run on a stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CustomRun {
    /// `None` when it suits any.
    pub stack: Option<StackName>,
    pub commands: Vec<Step>,
    /// What its arguments may read as `context.NAME`. One with no default must be given.
    pub fields: BTreeMap<String, Option<String>>,
}

/// A request for a [`CustomRun`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invocation {
    pub name: ObjectRef,
    #[serde(default)]
    pub context: BTreeMap<String, String>,
}

/// What an [`Invocation`] came to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commands {
    pub steps: Vec<Step>,
    pub context: BTreeMap<String, String>,
}

impl CustomRun {
    pub fn with(
        &self,
        Invocation { name, context: given }: &Invocation,
    ) -> Result<Commands, String> {
        if let Some(unknown) = given.keys().find(|key| !self.fields.contains_key(*key)) {
            let known = Vec::from_iter(self.fields.keys().cloned()).join(", ");
            return Err(format!("{name} has no field {unknown:?}; its fields are: {known}"));
        }
        let value = |(field, default): (&String, &Option<String>)| {
            let value = given.get(field).or(default.as_ref());
            Ok((
                field.clone(),
                value.ok_or(format!("{name} needs a value: add --set {field}=VALUE"))?.clone(),
            ))
        };
        Ok(Commands {
            steps: self.commands.clone(),
            context: self.fields.iter().map(value).collect::<Result<_, String>>()?,
        })
    }
}
