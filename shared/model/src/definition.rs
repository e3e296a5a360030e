//! Definitions as the installation keeps them: checked, with defaults and namespaces filled in.
//! `cairn-definitions` reads them from YAML.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Permissions;
use crate::drift::{Cron, IgnoreRule};
use crate::imports::Dependency;
use crate::service::{HelmRepository, Kubernetes, ServiceContext};
use crate::tool::{CustomRun, StackDefinition, Tool};
use crate::{GitUrl, Name, ObjectRef, RepoPath, SecretData, StackName};

/// Keeps a definition well inside a table item.
pub const MAX_DEFINITION_BYTES: usize = 256 * 1024;
/// A Secret's keys and base64 values together; Secrets Manager takes no more.
pub const MAX_SECRET_BYTES: usize = 64 * 1024;
pub const DEFAULT_POLL_SECONDS: u32 = 300;
pub const DEFAULT_REMIND_SECONDS: u32 = 4 * 3600;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Definitions {
    pub repositories: BTreeMap<ObjectRef, Repository>,
    pub clusters: BTreeMap<ObjectRef, Cluster>,
    pub config_maps: BTreeMap<ObjectRef, ConfigMap>,
    pub secrets: BTreeMap<ObjectRef, SecretData>,
    pub stack_definitions: BTreeMap<ObjectRef, StackDefinition>,
    pub custom_runs: BTreeMap<ObjectRef, CustomRun>,
    pub helm_repositories: BTreeMap<ObjectRef, HelmRepository>,
    pub contexts: BTreeMap<Name, ServiceContext>,
    /// Services too.
    pub stacks: BTreeMap<StackName, Stack>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    pub url: GitUrl,
    /// A Secret with `password` (or a token under that key) and, optionally, `username`.
    pub credentials: Option<ObjectRef>,
    /// Its stacks are planned, and nothing of theirs is changed.
    #[serde(default)]
    pub is_plan_only: bool,
}

/// One ref of one repository.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub repository: Repository,
    pub git_ref: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMap {
    pub data: BTreeMap<String, String>,
}

/// Where runs execute, and where services go. Whatever is absent comes from the installation's defaults.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cluster {
    pub handle: Option<String>,
    /// Tasks at a time. A cluster that states none shares the default cluster's budget.
    pub max_tasks: Option<u32>,
    pub task: TaskSettings,
    pub kubernetes: Kubernetes,
}

impl Cluster {
    /// A definition of this name sets the installation's defaults.
    pub fn default_ref() -> ObjectRef {
        ObjectRef { namespace: Name::default(), name: Name::default() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TaskSettings {
    pub ecs_cluster: Option<String>,
    pub subnets: Vec<String>,
    pub security_groups: Vec<String>,
    pub assign_public_ip: Option<bool>,
    /// In ECS units, 1024 to a vCPU.
    pub cpu: Option<u32>,
    pub memory_mib: Option<u32>,
    pub image: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stack {
    /// Where its Secrets and ConfigMaps are looked up.
    pub namespace: Name,
    pub source: Source,
    pub cluster: Option<ClusterChoice>,
    /// `None` leaves it to the rules, and with no rule to a person.
    pub approval: Option<bool>,
    pub rules: Vec<Rule>,
    pub permissions: Permissions,
    pub previews: Previews,
    pub cron: Option<Cron>,
    pub ignored_drift: Vec<IgnoreRule>,
    pub notifications: Notifications,
    /// Deleting the definition leaves the resources alone.
    pub detach: bool,
    /// `cairn destroy` passes it over.
    pub refuses_destroy: bool,
    /// `cacheStatus: false`.
    pub is_uncached: bool,
    /// Whom runs that no person started are attributed to.
    pub actor: Option<String>,
    pub settings: Settings,
}

impl Stack {
    /// A stack that nobody wrote a definition for.
    pub fn discovered(folder: RepoPath) -> Self {
        Self {
            namespace: Name::default(),
            source: Source {
                repository: None,
                git_ref: "HEAD".to_owned(),
                workdir: folder.clone(),
                folder,
                extra_paths: Vec::new(),
                poll_seconds: DEFAULT_POLL_SECONDS,
            },
            cluster: None,
            approval: None,
            rules: Vec::new(),
            permissions: Permissions::default(),
            previews: Previews::default(),
            cron: None,
            ignored_drift: Vec::new(),
            notifications: Notifications::default(),
            detach: false,
            refuses_destroy: false,
            is_uncached: false,
            actor: None,
            settings: Settings::default(),
        }
    }

    pub fn reference(&self, name: &Name) -> ObjectRef {
        ObjectRef { namespace: self.namespace.clone(), name: name.clone() }
    }

    /// The Secrets that its environment and files name, and those of a service.
    pub fn secrets(&self) -> BTreeSet<ObjectRef> {
        let in_environment =
            self.settings.environment.iter().filter_map(|variable| match &variable.value {
                ValueSource::Secret(key) => Some(&key.name),
                _ => None,
            });
        let in_files = self.settings.files.iter().map(|mount| &mount.secret);
        let named = in_environment.chain(in_files).map(|name| self.reference(name));
        named.chain(self.service_secrets()).collect()
    }

    pub fn service_secrets(&self) -> BTreeSet<ObjectRef> {
        let Some(service) = self.settings.tool.service() else { return BTreeSet::new() };
        let mut secrets = service.secrets(&self.namespace);
        secrets.extend(service.resolved.cluster.kubeconfig.iter().map(|it| it.secret.clone()));
        secrets
    }

    pub fn config_maps(&self) -> BTreeSet<ObjectRef> {
        let named = self.settings.environment.iter().filter_map(|variable| match &variable.value {
            ValueSource::ConfigMap(key) => Some(self.reference(&key.name)),
            _ => None,
        });
        let helm = self.settings.tool.service().and_then(|service| service.helm.as_ref());
        let of_helm = helm.into_iter().flat_map(|helm| &helm.values_config_map);
        named.chain(of_helm.map(|key| self.reference(&key.name))).collect()
    }
}

/// What pull requests' code, which nobody has reviewed yet, is given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Previews {
    pub disabled: bool,
    pub secrets: BTreeSet<Name>,
    /// The stacks whose sensitive published values it may read.
    pub upstreams: BTreeSet<StackName>,
    /// These take the place of the stack's own, and may name any Secret.
    pub environment: Vec<EnvironmentVariable>,
    pub files: Vec<FileMount>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Notifications {
    /// `None` for the connection's.
    pub slack_channel: Option<String>,
    /// How long a plan waits for approval before people are reminded.
    pub remind_seconds: u32,
}

impl Default for Notifications {
    fn default() -> Self {
        Self { slack_channel: None, remind_seconds: DEFAULT_REMIND_SECONDS }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// `None` for the repository, or the folder, that holds the definition.
    pub repository: Option<RepositoryChoice>,
    /// A branch, a tag or a commit.
    pub git_ref: String,
    pub folder: RepoPath,
    /// Where the tool runs, from the repository's top.
    pub workdir: RepoPath,
    /// Other files and folders that the stack reads, from the repository's top.
    pub extra_paths: Vec<RepoPath>,
    pub poll_seconds: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RepositoryChoice {
    Named(ObjectRef),
    /// Fetched with the credentials of the GitRepository that has the same address, if one has.
    Url(GitUrl),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClusterChoice {
    Named(ObjectRef),
    Handle(String),
}

/// Approves a plan when all of its checks pass. One passing rule is enough.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub name: String,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// An HCL expression over `context`.
    pub condition: String,
    /// An HCL template, shown when the condition is not `true`.
    pub reason: String,
}

/// The part of a definition that can change what a run does. All of it is in the fingerprint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    pub tool: Tool,
    pub dependencies: Vec<Dependency>,
    /// `None` when either engine will do.
    pub engine: Option<Engine>,
    /// An exact version of `engine`, or of the tool.
    pub version: Option<String>,
    pub image: Option<String>,
    /// `None` means: unless the root has a remote backend.
    pub manage_state: Option<bool>,
    pub parallelism: Option<u32>,
    pub refresh: Option<bool>,
    /// From the workdir.
    pub var_files: Vec<String>,
    /// Each is a file, from the workdir, or `KEY=VALUE`.
    pub backend_config: Vec<String>,
    pub environment: Vec<EnvironmentVariable>,
    pub files: Vec<FileMount>,
    pub variables: serde_json::Map<String, serde_json::Value>,
    pub hooks: Vec<Hook>,
    pub aws_roles: Option<AwsRoles>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Opentofu,
    Terraform,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Opentofu => "OpenTofu",
            Self::Terraform => "Terraform",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EnvironmentVariable {
    pub name: String,
    pub value: ValueSource,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueSource {
    Literal(String),
    Secret(KeyRef),
    ConfigMap(KeyRef),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    pub name: Name,
    pub key: String,
}

/// Each key of the Secret becomes a file in `mount_path`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileMount {
    /// Absolute, with no `..` and no trailing slash.
    pub mount_path: String,
    pub secret: Name,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hook {
    pub command: String,
    pub args: Vec<String>,
    pub after: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Stage {
    Init,
    Plan,
    Verify,
    Apply,
    Destroy,
}

/// The IAM roles that the tool assumes with Cairn's identity token, one for each phase.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AwsRoles {
    pub plan: String,
    pub apply: String,
    /// `None` when pull requests try the plan role.
    pub preview: Option<String>,
}

/// Whether `key` may name a value of a Secret or ConfigMap. It can become a file's name.
pub fn is_valid_key(key: &str) -> bool {
    key.len() <= 253
        && !matches!(key, "" | "." | "..")
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
