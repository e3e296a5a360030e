//! Keeps a pull request's code away from the data and the keys on somebody's own machine, where it
//! runs as the same user as Cairn. Linux's Landlock does this without any privilege.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use cairn_model::tool::ToolKind;
use tempfile::TempDir;
use tokio::process::{Child, Command};

const SHARED_MEMORY: &str = "/dev/shm";

/// What a machine's owner says of its files.
pub struct Bounds {
    /// Besides what is hidden in the home folder, where clouds' and git's credentials are.
    pub private: Vec<PathBuf>,
    /// These may be read even where they lie inside those.
    pub shared: Vec<PathBuf>,
}

pub struct Confinement {
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// Not in the workspace, whose path is too long for a provider's socket.
    temporary: TempDir,
}

/// The entries of a folder whose names start a certain way.
type Hidden<'a> = (PathBuf, &'a OsStr);

/// Landlock only allows, so all but the hidden entries is allowed piece by piece.
fn add_readable(path: &Path, hidden: &[Hidden<'_>], readable: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|(folder, _)| folder.starts_with(path)) {
        return readable.push(path.to_owned());
    }
    for entry in path.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_hidden = |(folder, start): &Hidden<'_>| {
            folder == path && name.as_encoded_bytes().starts_with(start.as_encoded_bytes())
        };
        // A link is judged by where it leads.
        if !hidden.iter().any(is_hidden) && !entry.path().is_symlink() {
            add_readable(&entry.path(), hidden, readable);
        }
    }
}

impl Confinement {
    pub fn new(bounds: &Bounds, workspace: &Path, tool: ToolKind) -> anyhow::Result<Self> {
        let real = |path: &PathBuf| path.canonicalize().ok();
        let private: Vec<PathBuf> = bounds.private.iter().filter_map(real).collect();
        let mut hidden: Vec<Hidden<'_>> = private
            .iter()
            .filter_map(|it| Some((it.parent()?.to_owned(), it.file_name()?)))
            .collect();
        hidden
            .extend(std::env::home_dir().as_ref().and_then(real).map(|home| (home, ".".as_ref())));
        // Other repositories while they are being read, and other previews' files.
        hidden.extend(real(&std::env::temp_dir()).map(|folder| (folder, "cairn-".as_ref())));
        let mut readable = bounds.shared.clone();
        add_readable("/".as_ref(), &hidden, &mut readable);
        let temporary = tempfile::Builder::new().prefix("cairn-").tempdir()?;
        let mut writable =
            vec![workspace.to_owned(), temporary.path().to_owned(), "/dev/null".into()];
        // Ansible's workers share semaphores there.
        if tool == ToolKind::Ansible
            && !hidden.iter().any(|(folder, _)| folder.starts_with(SHARED_MEMORY))
        {
            writable.push(SHARED_MEMORY.into());
        }
        Ok(Self { readable, writable, temporary })
    }

    /// A thread's restrictions pass to the processes that it starts, and leave the runner's others free.
    pub fn spawn(&self, command: &mut Command) -> anyhow::Result<Child> {
        command.env("TMPDIR", self.temporary.path());
        let runtime = tokio::runtime::Handle::current();
        let confined = || {
            self.restrict_thread().context(
                "a pull request's code can't be confined on this machine, which needs Linux 5.13 with \
                 Landlock. To run it with all of your rights, start `cairn serve` with CAIRN_TRUST_PREVIEWS=true",
            )?;
            let _entered = runtime.enter();
            Ok(command.spawn()?)
        };
        std::thread::scope(|scope| scope.spawn(confined).join().expect("it doesn't panic"))
    }

    #[cfg(target_os = "linux")]
    fn restrict_thread(&self) -> anyhow::Result<()> {
        use landlock::{
            ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
            path_beneath_rules,
        };

        let (all, reading) = (AccessFs::from_all(ABI::V6), AccessFs::from_read(ABI::V6));
        let status = Ruleset::default()
            .handle_access(all)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(&self.readable, reading))?
            .add_rules(path_beneath_rules(&self.writable, all))?
            .restrict_self()?;
        anyhow::ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel has no Landlock");
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    fn restrict_thread(&self) -> anyhow::Result<()> {
        anyhow::bail!("this is not Linux")
    }
}
