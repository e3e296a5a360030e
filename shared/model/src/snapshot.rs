//! What a run works on, fixed when its trigger was resolved.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definition::{Previews, Stack, ValueSource};
use crate::imports::Import;
use crate::service::Kubernetes;
use crate::tool::{Commands, Tool};
use crate::{Digest, Name, RemoteKey, RepoPath, TargetName};

/// One target's definition and files. Stored under its own digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub target: TargetName,
    pub stack: Stack,
    /// Names the archive of source files.
    pub files: Digest,
    /// Where in the archive the tool runs.
    pub workdir: RepoPath,
    /// The root's own resources and module calls, by which a renamed folder is recognised.
    pub declared: BTreeSet<String>,
    /// The Secrets that a deployment reads through `store` blocks.
    pub stores: BTreeSet<Name>,
    /// What it takes from other targets.
    pub imports: Vec<Import>,
    /// Names the upstream outputs from which those are computed.
    pub upstream: Option<Digest>,
    /// For a run of a CustomStackRun.
    pub commands: Option<Commands>,
}

impl Snapshot {
    /// Takes the variables, literal environment and upstream values that `applied` had.
    pub fn with_inputs_of(mut self, applied: Self) -> Self {
        let (settings, old) = (&mut self.stack.settings, applied.stack.settings);
        settings.variables.extend(old.variables);
        for variable in
            old.environment.into_iter().filter(|it| matches!(it.value, ValueSource::Literal(_)))
        {
            settings.environment.retain(|it| it.name != variable.name);
            settings.environment.push(variable);
        }
        Self { imports: applied.imports, upstream: applied.upstream, ..self }
    }

    /// As a pull request may run it. The error names the Secrets that it would need besides.
    pub fn for_preview(mut self, previews: &Previews) -> Result<Self, String> {
        let settings = &mut self.stack.settings;
        settings
            .environment
            .retain(|own| previews.environment.iter().all(|it| it.name != own.name));
        settings
            .files
            .retain(|own| previews.files.iter().all(|it| it.mount_path != own.mount_path));
        let mut kubeconfig = None;
        if let Some(cluster) = self.kubernetes() {
            kubeconfig = cluster.preview_kubeconfig.take();
            cluster.kubeconfig.take_if(|_| kubeconfig.is_some());
        }
        let needed = self.stack.secrets().into_iter().map(|it| it.name).chain(self.stores.clone());
        let unmarked: BTreeSet<String> = needed
            .filter(|name| !previews.secrets.contains(name))
            .map(|it| it.to_string())
            .collect();
        if !unmarked.is_empty() {
            let instead = match self.kubernetes() {
                Some(_) => "another kubeconfig in the Cluster's kubernetes.previewKubeconfigRef",
                None => "other values in pullRequests.environment and pullRequests.files",
            };
            return Err(format!(
                "its plan needs Secrets that are not marked for previews: {}. In the stack's \
                 definition, list them in pullRequests.secrets, or give previews {instead}",
                Vec::from_iter(unmarked).join(", ")
            ));
        }
        if let Some(cluster) = self.kubernetes() {
            cluster.kubeconfig = kubeconfig.or(cluster.kubeconfig.take());
        }
        self.stack.settings.environment.extend(previews.environment.iter().cloned());
        self.stack.settings.files.extend(previews.files.iter().cloned());
        Ok(self)
    }

    fn kubernetes(&mut self) -> Option<&mut Kubernetes> {
        match &mut self.stack.settings.tool {
            Tool::Service(service) => Some(&mut service.resolved.cluster),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub email: String,
    pub subject: String,
}

/// Orders the requests for one target, so that older code never replaces newer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Recency {
    /// Rises whenever the stack's definition is edited.
    pub revision: u64,
    /// Rises whenever the stack's source is read.
    pub generation: u64,
}

/// The folder that embedded commands run on, uncommitted edits included.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// The git work tree around the folder, or the folder itself when there is none.
    pub top: PathBuf,
    pub folder: RepoPath,
    pub remotes: Vec<RemoteKey>,
    /// Cairn's own data, which is never part of a snapshot.
    pub data_folder: PathBuf,
}

impl Checkout {
    pub fn path(&self) -> PathBuf {
        self.top.join(self.folder.as_str())
    }
}
