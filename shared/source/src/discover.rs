//! Finding the roots and Terraform Stacks in a folder that has no definitions.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cairn_model::RepoPath;

use crate::checkout::real_folder;
use crate::config::{Facts, FileKind, local_source};
use crate::tree::walk;

/// The roots and Terraform Stacks under `dir`, relative to it and sorted.
///
/// A folder that is used as a module, or lies inside a Stack's folder or a `modules` folder, is
/// no root. Hidden folders, `node_modules` and folders that git ignores are passed over.
pub fn discover(dir: &Path) -> Result<Vec<RepoPath>> {
    let dir = real_folder(dir)?;
    let mut candidates = BTreeSet::new();
    let mut stacks = BTreeSet::new();
    let mut modules = BTreeSet::new();
    for folder in folders(&dir) {
        for (file, kind) in configuration_in(&folder) {
            let used = (module_sources(&file, kind)?.into_iter())
                .filter_map(|source| folder.join(source).canonicalize().ok());
            modules.extend(used.filter(|module| *module != folder));
            stacks.extend(kind.is_stack().then(|| folder.clone()));
            candidates.insert(folder.clone());
        }
    }
    let mut roots = Vec::new();
    for folder in candidates.difference(&modules) {
        let path = relative(folder, &dir)?;
        let is_in_stack = folder.ancestors().skip(1).any(|outer| stacks.contains(outer));
        if !is_in_stack && path.parts().all(|part| part != "modules") {
            roots.push(path);
        }
    }
    roots.sort();
    Ok(roots)
}

/// The folders under `dir` that have a file of one of these names, relative to it and sorted.
pub fn folders_with(dir: &Path, names: &[&str]) -> Result<Vec<RepoPath>> {
    let dir = real_folder(dir)?;
    let found = folders(&dir).filter(|folder| names.iter().any(|name| folder.join(name).is_file()));
    let sorted = found.map(|folder| relative(&folder, &dir)).collect::<Result<BTreeSet<_>>>()?;
    Ok(sorted.into_iter().collect())
}

/// What a stack in `folder` of `dir` is called when nobody has named it.
pub fn name_of(dir: &Path, folder: &RepoPath) -> String {
    let own_name = dir.file_name().map_or("root".into(), |name| name.to_string_lossy());
    if folder.is_top() { &own_name } else { folder.as_str() }.to_owned()
}

pub(crate) fn relative(folder: &Path, top: &Path) -> Result<RepoPath> {
    let text = (folder.strip_prefix(top)?.to_str())
        .with_context(|| format!("the name of {} isn't UTF-8; rename it", folder.display()))?;
    Ok(text.parse()?)
}

fn folders(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = walk(dir);
    walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !name.starts_with('.')
            && name != "node_modules"
    });
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// Nothing for a folder that this user may not list, such as a container's volume.
fn configuration_in(folder: &Path) -> impl Iterator<Item = (PathBuf, FileKind)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let kind = FileKind::of(entry.file_name().to_str()?)?;
        (kind.is_configuration() && entry.path().is_file()).then(|| (entry.path(), kind))
    })
}

fn module_sources(file: &Path, kind: FileKind) -> Result<BTreeSet<String>> {
    let bytes = fs::read(file).with_context(|| format!("can't read {}", file.display()))?;
    let text = String::from_utf8_lossy(&bytes);
    if !text.contains("source") || !text.contains("\".") {
        return Ok(BTreeSet::new());
    }
    let facts = Facts::of(kind, &bytes);
    if !facts.is_broken {
        return Ok(facts.modules);
    }
    // A typo in a root must not turn its modules into roots.
    let quoted_after = |rest: &str| {
        let value = rest.trim_start_matches('"').trim_start().strip_prefix(['=', ':'])?;
        local_source(value.trim_start().strip_prefix('"')?.split('"').next()?)
    };
    Ok(text.split("source").skip(1).filter_map(quoted_after).collect())
}
