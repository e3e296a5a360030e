//! One conversation with a git server.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow, bail};
use cairn_model::GitUrl;
use gix::progress::Discard;
use gix::protocol::handshake::Ref;
use gix::remote::Direction;
use gix::remote::fetch::{Shallow, Tags};
use gix::url::Scheme;
use gix::{ObjectId, Repository, create, open};
use tempfile::TempDir;

use super::access::{Credentials, Login, prepare_ssh};

pub(super) struct Request {
    url: GitUrl,
    git_ref: String,
    credentials: Option<Credentials>,
}

impl Request {
    pub fn new(url: &GitUrl, git_ref: &str, credentials: Option<&Credentials>) -> Self {
        Self { url: url.clone(), git_ref: git_ref.to_owned(), credentials: credentials.cloned() }
    }

    pub fn resolve(&self) -> Result<ObjectId> {
        self.converse([&self.git_ref], None).map(|(_, [id])| id)
    }

    /// A bare repository that holds the commit, and the commit's id. Ends early on `stop`.
    pub fn download(&self, stop: &AtomicBool) -> Result<(TempDir, ObjectId)> {
        let depth = Shallow::DepthAtRemote(NonZeroU32::MIN);
        self.converse([&self.git_ref], Some((depth, stop))).map(|(folder, [id])| (folder, id))
    }

    /// The same for this ref and `other`, with some of their history.
    pub fn download_with(
        &self,
        other: &str,
        depth: Shallow,
        stop: &AtomicBool,
    ) -> Result<(TempDir, [ObjectId; 2])> {
        self.converse([&self.git_ref, other], Some((depth, stop)))
    }

    fn converse<const REFS: usize>(
        &self,
        refs: [&str; REFS],
        download: Option<(Shallow, &AtomicBool)>,
    ) -> Result<(TempDir, [ObjectId; REFS])> {
        let names = refs.iter().map(|name| full_names(name)).collect::<Result<Vec<_>>>()?;
        let folder = tempfile::Builder::new().prefix("cairn-git-").tempdir()?;
        let mut repository = self.empty_repository(&folder)?;
        let url = repository.remote_at(self.url.as_str()).ok();
        let url = url.and_then(|remote| remote.url(Direction::Fetch).cloned());
        let url = url.context("its address is malformed; write it as you would for `git clone`")?;
        if url.scheme == Scheme::Ssh {
            prepare_ssh(&mut repository, self.credentials.as_ref())?;
        }
        let login = Login::new(&repository, &url, self.credentials.as_ref());
        let explain = |error: gix::Error| match login.trouble.get() {
            Some(trouble) => anyhow!(trouble),
            None => anyhow!(self.describe(&error, &url)),
        };
        let mut address = url.clone();
        if self.credentials.is_some() {
            // Otherwise the URL's user is sent first, as a login of its own.
            address.set_user(None);
        }
        let remote = (repository.remote_at_without_url_rewrite(address).map_err(explain)?)
            .with_fetch_tags(Tags::None)
            .with_refspecs(names.iter().flatten().map(String::as_str), Direction::Fetch)?;
        let fetch = (remote.connect(Direction::Fetch).map_err(explain)?)
            .with_credentials(|action| Ok(login.answer(action)))
            .prepare_fetch(Discard, Default::default())
            .map_err(explain)?;

        let pinned = |name: &str| ObjectId::from_hex(name.as_bytes()).ok();
        let mut ids = [repository.object_hash().null(); REFS];
        for ((id, name), full_names) in ids.iter_mut().zip(refs).zip(&names) {
            let listed = || first_listed(full_names, &fetch.ref_map().remote_refs);
            *id = pinned(name).or_else(listed).ok_or_else(|| missing_ref(name))?;
        }
        if let Some((depth, stop)) = download {
            let received = fetch.with_shallow(depth).receive(Discard, stop).map_err(explain);
            received.with_context(|| match pinned(&self.git_ref) {
                Some(id) => format!("it has no commit {id}, or the download failed"),
                None => "the download failed".to_owned(),
            })?;
        }
        Ok((folder, ids))
    }

    fn empty_repository(&self, folder: &TempDir) -> Result<Repository> {
        let mut permissions = open::Permissions::isolated();
        if self.credentials.is_none() {
            permissions = open::Permissions::all();
            // macOS names its keychain helper in the configuration that comes with git.
            permissions.config.git_binary = cfg!(target_os = "macos");
            // These would point the new repository at another's objects.
            permissions.env.objects = gix::sec::Permission::Deny;
        }
        let options = open::Options::default().permissions(permissions);
        let kind = create::Kind::Bare;
        let repository =
            gix::ThreadSafeRepository::init_opts(folder.path(), kind, Default::default(), options)?;
        Ok(repository.to_thread_local())
    }

    /// The deepest cause, which says what happened where the others say what gix was doing.
    fn describe(&self, error: &gix::Error, url: &gix::Url) -> String {
        let causes: Vec<String> = error.iter_errors().map(ToString::to_string).collect();
        let has_status = |status| causes.iter().any(|cause| cause.contains(status));
        if has_status("HTTP status 404") {
            return "the server has no such repository, or hides it from these credentials \
                    (HTTP 404)"
                .to_owned();
        }
        if has_status("HTTP status 403") {
            return "the server denies access (HTTP 403); check that the token may read this \
                    repository"
                .to_owned();
        }
        let cause = causes.last().cloned().unwrap_or_default();
        let password = self.credentials.as_ref().map(|given| given.password.trim());
        let token_as_user = url.user().filter(|_| url.scheme != Scheme::Ssh);
        (password.into_iter().chain(token_as_user).filter(|secret| !secret.is_empty()))
            .fold(cause, |text, secret| text.replace(secret, "***"))
    }
}

/// What a ref may stand for, best first.
fn full_names(name: &str) -> Result<Vec<String>> {
    let branch = format!("refs/heads/{name}");
    if gix::validate::reference::name(branch.as_str().into()).is_err() {
        bail!("{name:?} is not a valid name for a branch or a tag");
    }
    let is_full =
        name == "HEAD" || name.starts_with("refs/") || ObjectId::from_hex(name.as_bytes()).is_ok();
    Ok(if is_full { vec![name.to_owned()] } else { vec![branch, format!("refs/tags/{name}")] })
}

fn missing_ref(name: &str) -> anyhow::Error {
    if name == "HEAD" {
        anyhow!("it is empty or has no default branch; push a commit, or set git.ref")
    } else if name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        anyhow!("it has no branch or tag {name:?}; a commit needs its full 40-digit id")
    } else {
        anyhow!("it has no branch or tag {name:?}; check git.ref")
    }
}

/// The commit of the first of `names` that the server has.
fn first_listed(names: &[String], listed: &[Ref]) -> Option<ObjectId> {
    names.iter().find_map(|wanted| {
        let (_, direct, peeled) =
            listed.iter().map(Ref::unpack).find(|(name, ..)| name == wanted)?;
        peeled.or(direct).map(ToOwned::to_owned)
    })
}
