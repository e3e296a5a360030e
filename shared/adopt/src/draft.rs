//! A stack that is about to be defined.

use std::collections::BTreeSet;

use cairn_model::RepoPath;

#[derive(Default)]
pub struct Draft {
    pub name: String,
    pub kind: Kind,
    /// These two are from the folder that is being adopted.
    pub folder: RepoPath,
    pub other_paths: BTreeSet<RepoPath>,
    pub git_ref: Option<String>,
    pub version: Option<String>,
    pub workspace: Option<String>,
    pub backend_config: Vec<String>,
    pub var_files: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub environment: Vec<(String, String)>,
    pub has_no_previews: bool,
    pub depends_on: BTreeSet<String>,
    /// The stacks whose state it reads.
    pub reads: BTreeSet<String>,
    /// What its definition leaves out, or leaves to do.
    pub losses: Vec<String>,
}

#[derive(Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Terraform,
    Opentofu,
    TerraformStack,
    /// With the name of Pulumi's stack.
    Pulumi(String),
}

impl Draft {
    pub fn is_root(&self) -> bool {
        matches!(self.kind, Kind::Terraform | Kind::Opentofu)
    }
}
