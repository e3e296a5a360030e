//! A Terraform Stack's deployments as units.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use cairn_model::imports::Publication;
use cairn_model::rollout::Group;
use cairn_model::{Digest, Hasher, Name, RepoPath};
use cairn_stacks::outline::DeploymentOutline;
use cairn_stacks::{Files, Stack, is_deployment_file};

use crate::Unit;
use crate::config::{FileKind, Role};
use crate::tree::{Found, Node, Tree};

pub(crate) fn is_stack(tree: &Tree, folder: &Node) -> Result<bool> {
    let files = tree.configuration(folder)?;
    Ok(files.iter().any(|file| file.file_kind().is_some_and(FileKind::is_stack)))
}

/// The units and publications of the Stack in `folder`, whose results depend on `deciding`.
pub(crate) fn outline(
    tree: &Tree,
    folder: &Node,
    deciding: &[Rc<Node>],
) -> Result<(Vec<Unit>, BTreeMap<String, Publication>)> {
    let outline = Stack::load(tree, &folder.path.to_string_lossy())?.outline();

    // Each unit hashes only its own part of the deployment files.
    let mut deployment_files = Vec::new();
    for entry in tree.configuration(folder)? {
        if entry.file_kind().is_some_and(|kind| kind.role == Role::Deployments) {
            deployment_files.push(entry.path.clone());
            deployment_files.extend(tree.file_at(&entry.path)?.map(|file| file.path.clone()));
        }
    }
    let shared = tree.hash(deciding, &deployment_files)?;
    let units = outline.deployments.into_iter().map(|deployment| unit(deployment, shared));

    let mut publications = BTreeMap::new();
    for (name, published) in outline.publications {
        let recipe = serde_json::to_value(&published)?;
        publications.insert(name, Publication { reads: published.outputs, recipe });
    }
    Ok((units.collect::<Result<_>>()?, publications))
}

fn unit(deployment: DeploymentOutline, shared: Digest) -> Result<Unit> {
    let mut stores = BTreeMap::<_, BTreeSet<_>>::new();
    for store in deployment.stores {
        let secret = (store.varset.secret_name().parse())
            .with_context(|| format!("the store {:?} must name a Secret", store.name))?;
        stores.entry(secret).or_default().extend(store.keys);
    }
    let mut imports = BTreeSet::new();
    for value in deployment.upstream_values {
        let stack = value.stack.parse().context("an upstream_input's source must name a stack")?;
        imports.insert((stack, value.name));
    }
    let group = deployment.group;
    Ok(Unit {
        deployment: Some(deployment.name),
        content: Hasher::default().field(shared).field(&deployment.text).finish(),
        rules: deployment.approval_rules,
        destroy: deployment.destroy,
        group: (group.failure_tolerance)
            .map(|tolerance| Group { name: group.name, failure_tolerance: tolerance as usize }),
        stores,
        imports,
    })
}

impl Tree {
    /// The Secrets that the Stack in `folder` reads through stores. A plain root reads none, and a
    /// broken Stack is for [`Tree::capture`] to report.
    pub fn store_secrets(&self, folder: &RepoPath) -> BTreeSet<Name> {
        let has_deployments = self
            .list(folder.as_str())
            .is_ok_and(|names| names.iter().any(|name| is_deployment_file(name)));
        let stack = has_deployments.then(|| Stack::load(self, folder.as_str()).ok()).flatten();
        let stores = stack
            .into_iter()
            .flat_map(|stack| stack.outline().deployments)
            .flat_map(|it| it.stores);
        stores.filter_map(|store| store.varset.secret_name().parse().ok()).collect()
    }
}

impl Files for Tree {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let Found::Node(folder) = self.find(Path::new(folder)).map_err(io::Error::other)?.0 else {
            return Err(io::ErrorKind::NotFound.into());
        };
        let mut names = Vec::new();
        for (name, entry) in self.children(&folder).map_err(io::Error::other)? {
            if self.file_at(&entry.path).map_err(io::Error::other)?.is_some() {
                names.extend(name.to_str().map(str::to_owned));
            }
        }
        Ok(names)
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let file = self.file_at(Path::new(path)).map_err(io::Error::other)?;
        self.contents(&*file.ok_or(io::ErrorKind::NotFound)?).map_err(io::Error::other)
    }
}
