//! A downloaded commit as a tree's store. Nothing is checked out.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use cairn_model::snapshot::Commit;
use gix::bstr::{BStr, ByteSlice};
use gix::object::tree::EntryKind;
use gix::{ObjectId, Repository};
use tempfile::TempDir;

use crate::tree::{Kind, Node, Store};

/// Keeps a commit's description small enough for a table item.
const MAX_TEXT_CHARS: usize = 200;
const MAX_LINK_BYTES: u64 = 4096;

pub(super) struct Objects {
    repository: Repository,
    /// The objects behind the entries listed so far.
    ids: RefCell<HashMap<PathBuf, ObjectId>>,
    _folder: Rc<TempDir>,
}

/// With none of the machine's settings, so that no merge driver or filter of its own can run.
pub(super) fn open(folder: &TempDir) -> Result<Repository> {
    Ok(gix::open_opts(folder.path(), gix::open::Options::isolated())?)
}

/// The commit that `id` is or points at, and its tree.
pub(super) fn describe(repository: &Repository, id: ObjectId) -> Result<(Commit, ObjectId)> {
    let commit = (repository.find_object(id).and_then(|object| object.peel_to_commit()))
        .ok()
        .with_context(|| format!("it has no commit {id}"))?;
    let (author, email) =
        commit.author().map(|it| (cut(it.name), cut(it.email))).unwrap_or_default();
    let subject = cut(&commit.message()?.summary());
    Ok((Commit { id: commit.id.to_string(), author, email, subject }, commit.tree_id()?.detach()))
}

impl Objects {
    /// The tree `top` of the repository in `folder`.
    pub fn open(folder: Rc<TempDir>, top: ObjectId) -> Result<Self> {
        let ids = RefCell::new(HashMap::from([(PathBuf::new(), top)]));
        Ok(Self { repository: open(&folder)?, ids, _folder: folder })
    }

    fn id_of(&self, node: &Node) -> Result<ObjectId> {
        self.ids.borrow().get(&node.path).copied().context("it is not in this commit")
    }

    fn kind_of(&self, kind: EntryKind, id: ObjectId) -> Result<Kind> {
        let size = || self.repository.find_header(id).map(|header| header.size());
        Ok(match kind {
            EntryKind::Tree => Kind::Folder,
            EntryKind::Blob => Kind::File { mode: 0o644, size: size()? },
            EntryKind::BlobExecutable => Kind::File { mode: 0o755, size: size()? },
            EntryKind::Link => {
                ensure!(size()? <= MAX_LINK_BYTES, "a symlink's target is too long");
                Kind::Link(OsStr::from_bytes(&self.repository.find_blob(id)?.data).into())
            }
            EntryKind::Commit => Kind::Submodule,
        })
    }
}

impl Store for Objects {
    fn list(&self, folder: &Node) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for entry in self.repository.find_tree(self.id_of(folder)?)?.iter() {
            let entry = entry?;
            let name = entry.filename();
            ensure!(
                !matches!(name.as_bytes(), b"" | b"." | b"..") && !name.contains(&b'/'),
                "the commit has an entry named {name:?}, which no file can be called"
            );
            let path = folder.path.join(OsStr::from_bytes(name));
            self.ids.borrow_mut().insert(path.clone(), entry.object_id());
            nodes.push(Node::new(path, self.kind_of(entry.mode().kind(), entry.object_id())?));
        }
        Ok(nodes)
    }

    fn read(&self, file: &Node) -> Result<Vec<u8>> {
        Ok(self.repository.find_blob(self.id_of(file)?)?.take_data())
    }

    fn unignored(&self) -> Result<Option<&HashSet<PathBuf>>> {
        Ok(None)
    }
}

/// Control characters go, because the text ends up in terminals.
pub(super) fn cut(text: &BStr) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(MAX_TEXT_CHARS).collect()
}
