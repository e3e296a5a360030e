use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::tools::{binary, hermetic, workspace_root};
use crate::{Background, Outcome};

/// A user's folder, with an empty home folder beside it. Both are deleted when this is dropped.
pub struct Project {
    scratch: TempDir,
    root: PathBuf,
}

impl Project {
    /// An empty folder called `name`, which is also the name of a root at its top.
    pub fn named(name: &str) -> Self {
        let scratch = TempDir::new().expect("a temporary folder");
        let root = scratch.path().canonicalize().expect("it exists").join("work").join(name);
        fs::create_dir_all(&root).expect("the project's folder");
        fs::create_dir(scratch.path().join("home")).expect("the home folder");
        Self { scratch, root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// A path outside the project, for files that a test shares with the tool that it runs.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("its folder");
        fs::write(path, content).expect("the file is written");
        self
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        match fs::read_to_string(self.path(relative)) {
            Ok(text) => text,
            Err(error) => panic!("can't read {relative}: {error}"),
        }
    }

    /// Copies in what a folder of `examples/` holds.
    pub fn add_example(&self, name: &str) -> &Self {
        let source = workspace_root().join("examples").join(name).join(".");
        Outcome::of(self.command("cp", &["-R"]).arg(source).arg(".")).succeeds();
        self
    }

    /// Replaces text that the file must have.
    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} has no {old:?}");
        self.write(relative, text.replace(old, new))
    }

    /// Removes a file or a whole folder.
    pub fn remove(&self, relative: &str) -> &Self {
        let path = self.path(relative);
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.expect("the path is removed");
        self
    }

    /// A hermetic command in the project's folder. The test tools are on its `PATH`.
    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = hermetic(program, &self.outside("home"));
        command.args(args).current_dir(&self.root);
        command
    }

    /// `cairn` before it is started, for a test that adds variables or input.
    pub fn cairn_command(&self, args: &[&str]) -> Command {
        self.command(binary("cairn"), args)
    }

    #[track_caller]
    pub fn cairn(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.cairn_command(args))
    }

    #[track_caller]
    pub fn cairn_in_background(&self, args: &[&str]) -> Background {
        Background::start(&mut self.cairn_command(args))
    }

    /// Runs git, which must succeed, and returns what it printed, trimmed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Outcome::of(&mut self.command("git", args)).succeeds().stdout.trim().to_owned()
    }
}
