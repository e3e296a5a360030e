//! Kubernetes services, and the definitions that only they read.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::definition::KeyRef;
use crate::{Name, ObjectRef, TargetName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    /// What its templates, its Helm release and other services' `dependencies` call it.
    pub name: Name,
    /// In the cluster, for the objects that state none.
    pub namespace: String,
    /// The labels and annotations to create that with. `None` when it is left to others.
    pub own_namespace: Option<Map<String, Value>>,
    /// Otherwise it is only a chart from a repository.
    pub has_files: bool,
    pub is_templated: bool,
    /// As in Plural, a missing value prints nothing and a missing values file is passed over.
    pub is_lenient: bool,
    pub configuration: BTreeMap<String, String>,
    pub configuration_secret: Option<Name>,
    pub contexts: Vec<Name>,
    pub helm: Option<Helm>,
    pub kustomize: Option<Kustomize>,
    pub health: Health,
    /// Empty in a definition.
    pub resolved: Resolved,
}

/// What a service's references meant when its snapshot was taken.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resolved {
    pub cluster_name: String,
    pub cluster_handle: String,
    pub cluster: Kubernetes,
    /// With their ConfigMaps merged in.
    pub contexts: BTreeMap<Name, ServiceContext>,
    pub chart_repository: Option<HelmRepository>,
    /// The text of `helm.valuesConfigMapRef`.
    pub values: Option<String>,
}

impl Service {
    /// The Secrets that it is rendered with.
    pub fn secrets(&self, namespace: &Name) -> BTreeSet<ObjectRef> {
        let of_helm = self.helm.iter().flat_map(|helm| &helm.values_secret);
        let own = (self.configuration_secret.iter().chain(of_helm))
            .map(|name| ObjectRef { namespace: namespace.clone(), name: name.clone() });
        let of_contexts = self.resolved.contexts.values().flat_map(|it| &it.secret);
        let of_chart = self.resolved.chart_repository.iter().flat_map(|it| &it.credentials);
        own.chain(of_contexts.chain(of_chart).cloned()).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Helm {
    pub chart: Chart,
    pub release: Option<String>,
    /// From the service's folder, or else from the chart's.
    pub values_files: Vec<String>,
    pub values_secret: Option<Name>,
    pub values_config_map: Option<KeyRef>,
    pub values: Map<String, Value>,
    pub ignores_hooks: bool,
    pub ignores_crds: bool,
}

/// The key of the Secret that `helm.valuesFrom` names.
pub const VALUES_KEY: &str = "values.yaml";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Chart {
    /// From the service's folder.
    Folder(String),
    Published {
        repository: ChartRepository,
        name: String,
        /// In a snapshot, never a range.
        version: String,
    },
}

impl Default for Chart {
    fn default() -> Self {
        Self::Folder(".".to_owned())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChartRepository {
    Named(ObjectRef),
    /// Read with the credentials of the HelmRepository that has the same address, if one has.
    Url(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct HelmRepository {
    /// `https://`, `http://` or `oci://`, with no trailing slash.
    pub url: String,
    /// A Secret with `username` and `password`.
    pub credentials: Option<ObjectRef>,
}

impl HelmRepository {
    /// What follows `oci://`.
    pub fn registry(&self) -> Option<&str> {
        self.url.strip_prefix("oci://")
    }

    /// Only there is a registry spoken to, or a password sent, without TLS.
    pub fn is_on_loopback(&self) -> bool {
        let address = self.url.split("://").nth(1).unwrap_or_default();
        matches!(address.split(['/', ':']).next(), Some("127.0.0.1" | "localhost"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Kustomize {
    /// From the service's folder.
    pub path: String,
    pub enables_helm: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    /// `None` means: when another target is waiting for this one.
    pub is_awaited: Option<bool>,
    pub timeout_seconds: u32,
}

impl Default for Health {
    fn default() -> Self {
        Self { is_awaited: None, timeout_seconds: 300 }
    }
}

/// Values that services share. Later sources win, in the order of these fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceContext {
    pub configuration: Map<String, Value>,
    pub config_maps: Vec<ObjectRef>,
    pub secret: Option<ObjectRef>,
    pub publisher: Option<Publisher>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Publisher {
    pub target: TargetName,
    /// Empty for all.
    pub outputs: BTreeSet<String>,
}

/// The part of a Cluster that is for services.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Kubernetes {
    pub tags: BTreeMap<String, String>,
    pub metadata: Map<String, Value>,
    pub version: Option<String>,
    pub kubeconfig: Option<SecretKey>,
    pub preview_kubeconfig: Option<SecretKey>,
    /// Of the kubeconfig, or without one of the caller's own.
    pub context: Option<String>,
    pub eks: Option<Eks>,
}

impl Kubernetes {
    /// Otherwise it is wherever the caller's `kubectl` happens to point.
    pub fn is_located(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.eks.is_some()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKey {
    pub secret: ObjectRef,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Eks {
    pub name: String,
    pub region: String,
}
