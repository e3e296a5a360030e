//! Following a path through the tree, as the operating system would.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::{Kind, Node, Tree};

/// Linux gives up at the same count.
const MAX_LINKS: usize = 40;

pub(crate) enum Found {
    /// A file or a folder.
    Node(Rc<Node>),
    Missing {
        folder: Rc<Node>,
        name: OsString,
    },
    /// The path is a submodule, or leads into one.
    Submodule(Rc<Node>),
    /// The last link followed leaves the tree.
    Outside,
}

impl Tree {
    /// Where `path` leads, and the symlinks on the way there.
    pub(crate) fn find(&self, path: &Path) -> Result<(Found, Vec<Rc<Node>>)> {
        let mut links = Vec::new();
        let mut here = self.top.clone();
        let mut above = Vec::new();
        let mut pending: Vec<OsString> = path.iter().rev().map(OsStr::to_owned).collect();
        while let Some(name) = pending.pop() {
            if name == "." {
                continue;
            }
            if name == ".." || name == "/" {
                match above.pop().filter(|_| name == "..") {
                    Some(parent) => here = parent,
                    None => return Ok((Found::Outside, links)),
                }
                continue;
            }
            let child = self.children(&here)?.get(&name).cloned();
            let Some(child) = child.filter(|_| links.len() <= MAX_LINKS) else {
                return Ok((Found::Missing { folder: here, name }, links));
            };
            match &child.kind {
                Kind::Link(target) => {
                    pending.extend(target.iter().rev().map(OsStr::to_owned));
                    links.push(child);
                }
                Kind::Submodule => return Ok((Found::Submodule(child), links)),
                _ => above.push(std::mem::replace(&mut here, child)),
            }
        }
        Ok((Found::Node(here), links))
    }

    /// The subfolder of `folder` that `name` most likely meant.
    pub(crate) fn nearest_folder(&self, folder: &Node, name: &OsStr) -> Result<Option<PathBuf>> {
        let lowercase = |name: &OsStr| name.to_string_lossy().to_lowercase();
        let wanted = lowercase(name);
        let nearest = (self.children(folder)?.iter())
            .filter(|(_, child)| child.is_folder())
            .min_by_key(|(name, _)| strsim::damerau_levenshtein(&wanted, &lowercase(name)));
        Ok(nearest.map(|(_, child)| child.path.clone()))
    }
}
