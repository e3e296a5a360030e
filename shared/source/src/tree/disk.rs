//! A folder on disk as a tree's store.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ignore::WalkBuilder;

use super::{Kind, MAX_FILES, Node, Store, cached};

pub(super) struct Disk {
    top: PathBuf,
    left_out: Option<PathBuf>,
    unignored: OnceCell<HashSet<PathBuf>>,
}

impl Disk {
    pub fn new(top: &Path, left_out: Option<PathBuf>) -> Self {
        let top = top.canonicalize().unwrap_or_else(|_| top.to_owned());
        Self { top, left_out, unignored: OnceCell::new() }
    }
}

impl Store for Disk {
    fn list(&self, folder: &Node) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for entry in fs::read_dir(self.top.join(&folder.path))? {
            let entry = entry?;
            let metadata = match entry.metadata() {
                // An editor's temporary file may be gone already.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            let kind = if metadata.is_symlink() {
                Kind::Link(fs::read_link(entry.path())?)
            } else if metadata.is_file() {
                Kind::File { mode: metadata.permissions().mode() & 0o777, size: metadata.len() }
            } else if metadata.is_dir() && self.left_out != Some(entry.path()) {
                Kind::Folder
            } else {
                continue;
            };
            nodes.push(Node::new(folder.path.join(entry.file_name()), kind));
        }
        Ok(nodes)
    }

    fn read(&self, file: &Node) -> Result<Vec<u8>> {
        Ok(fs::read(self.top.join(&file.path))?)
    }

    fn unignored(&self) -> Result<Option<&HashSet<PathBuf>>> {
        let paths = cached(&self.unignored, || {
            let mut walk = walk(&self.top);
            walk.filter_entry(|entry| {
                [".git", ".cairn", ".terraform"].iter().all(|name| entry.file_name() != *name)
            });
            // A folder that can't be listed is reported when the tree lists it.
            let paths = (walk.build().flatten())
                .filter_map(|entry| Some(entry.path().strip_prefix(&self.top).ok()?.to_owned()));
            Ok(paths.take(MAX_FILES + 1).collect())
        })?;
        ensure!(paths.len() <= MAX_FILES, "the repository holds more than {MAX_FILES} files");
        Ok(Some(paths))
    }
}

/// Walks `folder` by git's ignore rules and no others.
pub(crate) fn walk(folder: &Path) -> WalkBuilder {
    // Outside a repository, ignore files above the folder have no say.
    let in_repository = crate::checkout::work_tree(folder).is_some();
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).ignore(false).require_git(in_repository).parents(in_repository);
    walk
}
