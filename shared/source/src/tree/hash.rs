//! Hashing folders from their entries' hashes, so that a shared folder is hashed once.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use cairn_model::{Digest, Hasher};

use super::{Kind, Node, Tree, cached};

impl Tree {
    /// A hash of the paths, modes and contents of `nodes` and all below them, less `except`.
    pub(crate) fn hash<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a Rc<Node>>,
        except: &[PathBuf],
    ) -> Result<Digest> {
        let mut hasher = Hasher::default();
        for node in nodes.into_iter().filter(|node| !except.contains(&node.path)) {
            hasher.field(node.path.as_os_str().as_bytes());
            match &node.kind {
                Kind::Folder => hasher.field("folder").field(self.hash_folder(node, except)?),
                Kind::File { mode, .. } => {
                    let digest = cached(&node.digest, || self.contents(node).map(Digest::of))?;
                    hasher.field("file").field(mode.to_le_bytes()).field(digest)
                }
                Kind::Link(target) => hasher.field("link").field(target.as_os_str().as_bytes()),
                Kind::Submodule => hasher.field("submodule"),
            };
        }
        Ok(hasher.finish())
    }

    fn hash_folder(&self, folder: &Node, except: &[PathBuf]) -> Result<Digest> {
        let compute = || self.hash(self.children(folder)?.values(), except);
        if except.iter().any(|path| path.starts_with(&folder.path)) {
            compute()
        } else {
            cached(&folder.digest, compute).copied()
        }
    }
}
