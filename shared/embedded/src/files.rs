//! Files that are whole or absent, whenever the power fails.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use cairn_model::RepoPath;
use tempfile::NamedTempFile;

/// The file for a `/`-separated key, which can't lead out of `folder`.
pub fn under(folder: &Path, key: &str) -> anyhow::Result<PathBuf> {
    Ok(folder.join(key.parse::<RepoPath>()?.as_str()))
}

pub fn read(file: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        content => content.map(Some).with_context(|| format!("reading {}", file.display())),
    }
}

pub enum IfPresent {
    Replace,
    Keep,
}

/// Only the owner can read the file.
pub fn write(file: &Path, content: &[u8], if_present: IfPresent) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let new_folders = folder.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        let persisted = match if_present {
            IfPresent::Replace => draft.persist(file),
            IfPresent::Keep => draft.persist_noclobber(file),
        };
        match persisted {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                Err(failure.error)
            }
            _ => folder
                .ancestors()
                .take(new_folders + 1)
                .try_for_each(|folder| File::open(folder)?.sync_all()),
        }
    };
    write().with_context(|| format!("writing {}", file.display()))
}
