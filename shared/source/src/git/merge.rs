//! A branch as it would be with a pull request merged into it. Forges make such commits late or
//! not at all, so the merge is done here, in the same way for all of them.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail};
use cairn_model::GitUrl;
use cairn_model::snapshot::Commit;
use gix::merge::tree::TreatAsUnresolved;
use gix::remote::fetch::Shallow;
use gix::{ObjectId, Repository};
use tempfile::TempDir;

use super::objects::{self, Objects};
use super::{Credentials, FETCH_TIMEOUT, Request, cannot_read, within};
use crate::Tree;

/// Most branches fork a few commits back. 0 is the whole history.
const DEPTHS: [u32; 3] = [32, 1024, 0];

pub struct Merging {
    pub head: Commit,
    /// The error lists the files that conflict.
    pub result: Result<Merged, BTreeSet<String>>,
}

pub struct Merged {
    pub before: Tree,
    pub after: Tree,
}

impl Tree {
    /// Merges `head_ref` into `base_ref`, as `git merge` would.
    pub fn fetch_merge(
        url: &GitUrl,
        base_ref: &str,
        head_ref: &str,
        credentials: Option<&Credentials>,
    ) -> Result<Merging> {
        let (request, head_ref) = (Request::new(url, base_ref, credentials), head_ref.to_owned());
        let downloaded = within(FETCH_TIMEOUT, move |stop| download(&request, &head_ref, stop));
        downloaded
            .and_then(|(folder, tips)| merge(folder.into(), tips))
            .with_context(|| cannot_read(url))
    }
}

fn download(
    request: &Request,
    head_ref: &str,
    stop: &AtomicBool,
) -> Result<(TempDir, [ObjectId; 2])> {
    for depth in DEPTHS {
        let depth = NonZeroU32::new(depth).map_or(Shallow::NoChange, Shallow::DepthAtRemote);
        let (folder, tips) = request.download_with(head_ref, depth, stop)?;
        if reaches_the_fork(&objects::open(&folder)?, tips)? {
            return Ok((folder, tips));
        }
    }
    bail!("the two branches have no commit in common")
}

/// Whether every path back from the tips meets a common commit before the history is cut off.
/// Otherwise a better base for the merge may lie beyond the cut.
fn reaches_the_fork(repository: &Repository, [base, head]: [ObjectId; 2]) -> Result<bool> {
    let common = repository.merge_bases_many(base, &[head])?;
    let Some(cut_off) = repository.shallow_commits()?.filter(|_| !common.is_empty()) else {
        return Ok(!common.is_empty());
    };
    let is_shared = |id: ObjectId| {
        let is_behind = |fork: &gix::Id<'_>| {
            repository.merge_base(id, *fork).is_ok_and(|it| it.is_some_and(|it| it == id))
        };
        common.iter().any(is_behind)
    };
    Ok(cut_off.iter().all(|id| is_shared(*id)))
}

fn merge(folder: Rc<TempDir>, [base, head]: [ObjectId; 2]) -> Result<Merging> {
    let repository = objects::open(&folder)?;
    let options = repository.tree_merge_options()?.into();
    let mut outcome = repository.merge_commits(base, head, Default::default(), options)?.tree_merge;
    let conflicts =
        outcome.conflicts.iter().filter(|it| it.is_unresolved(TreatAsUnresolved::git()));
    let files: BTreeSet<String> = conflicts.map(|it| objects::cut(it.ours.location())).collect();
    let result = if files.is_empty() {
        let tree = |top| Objects::open(folder.clone(), top).map(Tree::new);
        let (_, before) = objects::describe(&repository, base)?;
        Ok(Merged { before: tree(before)?, after: tree(outcome.tree.write()?.detach())? })
    } else {
        Err(files)
    };
    Ok(Merging { head: objects::describe(&repository, head)?.0, result })
}
