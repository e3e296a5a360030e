//! The git repository around a folder, read straight from its files because every embedded
//! command asks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cairn_model::definition::{Source, Stack};
use cairn_model::snapshot::Checkout;
use cairn_model::tool::Tool;
use cairn_model::{GitUrl, RemoteKey, RepoPath};

use crate::tree::{Found, Tree};

/// Where the embedded mode keeps its data, unless it is told another place.
pub const DATA_FOLDER: &str = ".cairn";

pub fn checkout(dir: &Path) -> Result<Checkout> {
    let dir = real_folder(dir)?;
    let (top, remotes) = match work_tree(&dir) {
        Some(top) => (top, remotes(top)),
        None => (dir.as_path(), Vec::new()),
    };
    Ok(Checkout {
        top: top.to_owned(),
        folder: crate::discover::relative(&dir, top)?,
        data_folder: dir.join(DATA_FOLDER),
        remotes: remotes.iter().map(|(_, url)| RemoteKey::of(url)).collect(),
    })
}

/// The `origin` remote, or the only one, of the repository around `dir`, without credentials.
pub fn origin(dir: &Path) -> Option<GitUrl> {
    let remotes = remotes(work_tree(&dir.canonicalize().ok()?)?);
    let only = remotes.first().filter(|(first, _)| remotes.iter().all(|(name, _)| name == first));
    let (_, url) = remotes.iter().find(|(name, _)| name == "origin").or(only)?;
    url.parse().ok()
}

impl Tree {
    pub fn of_checkout(checkout: &Checkout) -> Self {
        Self::folder_without(&checkout.top, &checkout.data_folder)
    }

    /// Whether a stack's files are to be taken from this checkout. `url` is its repository's, if known.
    pub fn holds(&self, checkout: &Checkout, stack: &Stack, url: Option<&GitUrl>) -> bool {
        let workdir = || self.locate(checkout, &stack.source).workdir;
        match url {
            _ if stack.source.repository.is_none() => true,
            Some(url) if !checkout.remotes.is_empty() => checkout.remotes.contains(&url.key()),
            _ if stack.settings.tool == Tool::Terraform => self.is_root(&workdir()),
            _ => self.has(&workdir()),
        }
    }

    fn has(&self, path: &RepoPath) -> bool {
        matches!(self.find(Path::new(path.as_str())), Ok((Found::Node(_), _)))
    }

    /// A definition's paths are tried from the command's folder first, and then from the top of
    /// the repository, as on AWS.
    pub fn locate(&self, checkout: &Checkout, source: &Source) -> Source {
        let under = |path: &RepoPath| {
            checkout.folder.join(path.as_str()).expect("a normalised path climbs nowhere")
        };
        let likeness = |path: &RepoPath| (self.is_root(path), self.has(path));
        if checkout.folder.is_top() || likeness(&source.workdir) > likeness(&under(&source.workdir))
        {
            return source.clone();
        }
        Source {
            folder: under(&source.folder),
            workdir: under(&source.workdir),
            extra_paths: source.extra_paths.iter().map(under).collect(),
            ..source.clone()
        }
    }
}

pub(crate) fn real_folder(dir: &Path) -> Result<PathBuf> {
    let real = dir.canonicalize().with_context(|| format!("can't open {}", dir.display()))?;
    ensure!(real.is_dir(), "{} is not a folder", dir.display());
    Ok(real)
}

pub(crate) fn work_tree(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|top| top.join(".git/HEAD").exists() || top.join(".git").is_file())
}

/// Names and addresses, in the order of the repository's configuration.
fn remotes(top: &Path) -> Vec<(String, String)> {
    let text = |path: PathBuf| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into());
    // In a linked work tree or a submodule, `.git` is a file that points on.
    let pointer: String = text(top.join(".git")).unwrap_or_default();
    let git_dir = top.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim));
    let common: String = text(git_dir.join("commondir")).unwrap_or_default();
    let config: String = text(git_dir.join(common.trim()).join("config")).unwrap_or_default();

    let mut remote = None;
    let mut remotes = Vec::new();
    for line in config.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[') {
            let mut parts = section.split('"');
            let is_remote =
                parts.next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("remote"));
            remote = parts.next().filter(|_| is_remote);
        } else if let (Some(name), Some((key, value))) = (remote, line.split_once('='))
            && key.trim().eq_ignore_ascii_case("url")
        {
            let url = match value.trim().strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => value.split(['#', ';']).next(),
            };
            remotes.push((name.to_owned(), without_credentials(url.unwrap_or_default().trim())));
        }
    }
    remotes
}

/// Over HTTP the user name goes too, because forges accept a token in its place.
pub(crate) fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    let Some((user, _)) = authority.rsplit_once('@') else { return url.to_owned() };
    let address = &rest[user.len() + 1..];
    if scheme.to_ascii_lowercase().starts_with("http") {
        format!("{scheme}://{address}")
    } else {
        format!("{scheme}://{}@{address}", user.split(':').next().unwrap_or_default())
    }
}
