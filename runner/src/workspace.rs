//! The folder that an attempt works in.
//!
//! ```text
//! WORK_DIR/TARGET/files/source/   the snapshot      } the working files: an approval covers
//!                 files/tool/     the saved plan    } them, and a later task restores them
//!                 scratch/        mounts and tokens, which are never stored
//! ```
//!
//! A target always gets the same path, because plans and state can hold absolute paths.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use cairn_model::job::Job;
use cairn_model::run::Purpose;
use cairn_model::{Digest, Hasher};
use walkdir::{DirEntry, WalkDir};

use crate::{Host, Machine};

pub struct Workspace {
    root: PathBuf,
    workdir: PathBuf,
    owner: Option<u32>,
    tool_is_restricted: bool,
    machine: Machine,
    /// Only for the holder of the lock, since tools don't all share a cache safely.
    cache: Option<PathBuf>,
    is_kept: AtomicBool,
    _lock: File,
}

impl Workspace {
    pub async fn create(host: &Host, job: &Job) -> anyhow::Result<Self> {
        let slug = job.snapshot.target.slug();
        fs::create_dir_all(&host.work_dir)
            .with_context(|| format!("creating {}", host.work_dir.display()))?;
        let lock = File::create(host.work_dir.join(format!("{slug}.lock")))?;
        let name = loop {
            // Unreviewed code must neither hold up an apply nor come near its cache.
            if job.purpose == Purpose::Preview && host.machine == Machine::Lasting {
                break job.attempt.to_string();
            }
            match lock.try_lock() {
                Ok(()) => break slug.clone(),
                // A plan shouldn't wait for an apply. In a drift check, another path could pass for drift.
                Err(TryLockError::WouldBlock)
                    if matches!(job.purpose, Purpose::Plan | Purpose::Render) =>
                {
                    break job.attempt.to_string();
                }
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        };
        let root = host.work_dir.canonicalize()?.join(&name);
        let cache = (host.machine == Machine::Lasting && name == slug)
            .then(|| root.with_extension("cache"));
        if root.exists() {
            fs::remove_dir_all(&root).with_context(|| format!("clearing {}", root.display()))?;
        }
        fs::DirBuilder::new().mode(0o700).create(&root)?;
        let workdir = root.join("files/source").join(job.snapshot.workdir.as_str());
        let workspace = Self {
            root,
            workdir,
            owner: host.tool_uid,
            tool_is_restricted: host.tool_uid.is_some() || job.purpose == Purpose::Preview,
            machine: host.machine,
            cache,
            is_kept: AtomicBool::new(false),
            _lock: lock,
        };
        [workspace.source(), workspace.tool_files(), workspace.scratch()]
            .iter()
            .try_for_each(fs::create_dir_all)?;
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn files(&self) -> PathBuf {
        self.root.join("files")
    }

    /// The top of the repository.
    pub fn source(&self) -> PathBuf {
        self.files().join("source")
    }

    /// Where the tool and the hooks run.
    pub fn workdir(&self) -> &Path {
        &self.workdir
    }

    /// For what a tool keeps between planning and applying.
    pub fn tool_files(&self) -> PathBuf {
        self.files().join("tool")
    }

    pub fn scratch(&self) -> PathBuf {
        self.root.join("scratch")
    }

    /// Where what is mounted at `path` goes.
    pub fn mount(&self, path: &str) -> PathBuf {
        match self.machine {
            Machine::Disposable => PathBuf::from(path),
            Machine::Lasting => self.scratch().join("mounts").join(path.trim_start_matches('/')),
        }
    }

    /// A folder that the target's next run will find as this one leaves it, if there can be one.
    pub fn cache(&self) -> Option<&Path> {
        self.cache.as_deref()
    }

    pub fn outlives_the_task(&self) -> bool {
        self.machine == Machine::Lasting
    }

    pub fn unpack(&self, archive: &[u8], is_working_files: bool) -> anyhow::Result<()> {
        tar::Archive::new(zstd::Decoder::new(archive)?).unpack(if is_working_files {
            self.files()
        } else {
            self.source()
        })?;
        if self.owner.is_some() {
            WalkDir::new(&self.root)
                .into_iter()
                .try_for_each(|entry| lchown(entry?.path(), self.owner, self.owner))?;
        }
        Ok(())
    }

    /// Replaces a file in one step, for the tool alone to read. A link in its place isn't followed.
    pub fn write(&self, path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
        self.write_with_mode(path, content, 0o600)
    }

    pub fn write_with_mode(
        &self,
        path: &Path,
        content: impl AsRef<[u8]>,
        mode: u32,
    ) -> anyhow::Result<()> {
        let write = || -> io::Result<()> {
            let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
            let missing: Vec<&Path> = folder.ancestors().take_while(|it| !it.exists()).collect();
            // Nor may the tool lead the runner, by a link, to write where it can't itself.
            let existing = folder.ancestors().nth(missing.len()).unwrap_or(folder);
            if self.tool_is_restricted
                && path.starts_with(&self.root)
                && !existing.canonicalize()?.starts_with(&self.root)
            {
                return Err(io::Error::other("it lies outside the run's folder"));
            }
            fs::create_dir_all(folder)?;
            let mut file = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(mode & 0o777))
                .tempfile_in(folder)?;
            file.write_all(content.as_ref())?;
            if self.owner.is_some() {
                missing
                    .into_iter()
                    .chain([file.path()])
                    .try_for_each(|it| lchown(it, self.owner, self.owner))?;
            }
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("writing {}", path.display()))
    }

    /// Reads a file that the tool or the repository may have left. The runner can read more than
    /// the tool can, so it must not be led by a link to a file that isn't the tool's.
    pub fn read(&self, path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
        let read = || -> io::Result<Vec<u8>> {
            if self.tool_is_restricted && !path.canonicalize()?.starts_with(&self.root) {
                return Err(io::Error::other("it lies outside the run's folder"));
            }
            fs::read(path)
        };
        match read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            content => content.map(Some).with_context(|| format!("reading {}", path.display())),
        }
    }

    /// Providers are left out: they are large, and the lock file pins them.
    fn working_files(&self) -> impl Iterator<Item = anyhow::Result<(PathBuf, DirEntry)>> {
        let files = self.files();
        let entries = WalkDir::new(&files)
            .follow_root_links(false)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        let is_storable = |entry: &DirEntry| {
            entry.file_type().is_file() || entry.file_type().is_dir() || entry.path_is_symlink()
        };
        let stored = entries.filter_entry(move |entry| {
            is_storable(entry) && !entry.path().ends_with(".terraform/providers")
        });
        stored.map(move |entry| {
            let entry = entry?;
            Ok((entry.path().strip_prefix(&files)?.to_owned(), entry))
        })
    }

    pub fn digest(&self) -> anyhow::Result<Digest> {
        let mut hasher = Hasher::default();
        for file in self.working_files() {
            let (name, entry) = file?;
            hasher.field(name.as_os_str().as_encoded_bytes());
            if entry.path_is_symlink() {
                hasher
                    .field("link")
                    .field(fs::read_link(entry.path())?.as_os_str().as_encoded_bytes());
            } else if entry.file_type().is_file() {
                let is_executable = entry.metadata()?.permissions().mode() & 0o100 != 0;
                hasher
                    .field(if is_executable { "program" } else { "file" })
                    .field(fs::read(entry.path())?);
            } else {
                hasher.field("folder");
            }
        }
        Ok(hasher.finish())
    }

    pub fn pack(&self) -> anyhow::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(zstd::Encoder::new(Vec::new(), 1)?);
        archive.follow_symlinks(false);
        for file in self.working_files() {
            let (name, entry) = file?;
            archive.append_path_with_name(entry.path(), name)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }

    /// Moves the files to where no later run clears them, because they hold the only copy of a state.
    pub fn rescue(&self, job: &Job) -> anyhow::Result<PathBuf> {
        self.is_kept.store(true, Ordering::Relaxed);
        let place = self.root.with_file_name(format!("rescued-{}", job.attempt.run));
        fs::rename(self.files(), &place)?;
        Ok(place)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut()
            && let Err(error) = fs::remove_dir_all(&self.root)
        {
            tracing::warn!(%error, folder = %self.root.display(), "the workspace could not be removed");
        }
    }
}
