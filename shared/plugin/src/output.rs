//! Writing a set of files to disk, whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::files::problem_in;
use crate::{Diagnostic, Diagnostics, File, FileSet};

/// What to do about a file that exists with other content. Files of other names always stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
}

impl FileSet {
    /// Checks every path and writes every file aside, before it moves the first one into `folder`.
    pub fn write(&self, folder: &Path, existing: Existing) -> Result<(), Diagnostics> {
        let obstacles =
            self.0.iter().filter_map(|(path, file)| obstacle(folder, path, file, existing));
        Diagnostics(obstacles.collect()).finish()?;
        let unwritable = |error| problem_in(folder, format!("can't be written: {error}")).into();
        self.stage_and_move(folder).map_err(unwritable)
    }

    fn stage_and_move(&self, folder: &Path) -> io::Result<()> {
        let folder = std::path::absolute(folder)?;
        // Renaming needs both ends on one file system.
        let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
        let scratch = tempfile::Builder::new().prefix(".cairn-").tempdir_in(nearest)?;
        let staged = scratch.path().join("files");
        fs::create_dir(&staged)?;
        self.0.iter().try_for_each(|(path, file)| write_new(&staged.join(path), file))?;
        if nearest != folder {
            return rename(&staged, &folder);
        }
        self.0.keys().try_for_each(|path| rename(&staged.join(path), &folder.join(path)))
    }
}

fn obstacle(folder: &Path, path: &str, file: &File, existing: Existing) -> Option<Diagnostic> {
    let target = folder.join(path);
    target.ancestors().take(path.split('/').count()).find_map(|place| {
        let found = place.symlink_metadata().ok()?;
        let is_target = place == target;
        if !(if is_target { found.is_file() } else { found.is_dir() }) {
            let wanted = if is_target { "file" } else { "folder" };
            let problem = problem_in(place, format!("is in the way of a plain {wanted}"));
            return Some(problem.help("move it, or write to another folder"));
        }
        let differs = || fs::read(place).map_or(true, |bytes| bytes != file.bytes);
        (is_target && existing == Existing::Refuse && differs()).then(|| {
            problem_in(place, "exists, with other content").help("pass --force to replace it")
        })
    })
}

fn write_new(path: &Path, file: &File) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = if file.is_executable { 0o777 } else { 0o666 };
    let mode = if file.is_private { mode & 0o700 } else { mode };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(&file.bytes)
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}
