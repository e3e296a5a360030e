//! What a run works on, fixed when its trigger was resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::definition::Stack;
use crate::{Digest, Name, RemoteKey, RepoPath, StackName, TargetName};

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
    /// The values that a deployment reads from other stacks.
    pub imports: Vec<Import>,
    /// Names the upstream outputs from which those are computed.
    pub upstream: Option<Digest>,
}

/// A published value of another stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub stack: StackName,
    pub name: String,
    pub publication: Publication,
}

/// How a stack computes one published value from its deployments' outputs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// Output names, by deployment.
    pub reads: BTreeMap<String, BTreeSet<String>>,
    /// Understood only by the tool that evaluates it.
    pub recipe: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub author: String,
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
