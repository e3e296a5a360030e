//! The only way this crate reads anything.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

/// A tree of files. Paths are relative to its top, use `/`, and hold no `.` or `..`; the top is `""`.
pub trait Files {
    /// The names of the files directly in `folder`. A missing folder is empty or an error.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;

    fn read(&self, path: &str) -> io::Result<Vec<u8>>;
}

/// The tree under a folder on disk.
#[derive(Debug, Clone)]
pub struct Disk(pub PathBuf);

impl Files for Disk {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.0.join(folder))? {
            let entry = entry?;
            if entry.path().is_file() {
                names.extend(entry.file_name().into_string());
            }
        }
        Ok(names)
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(path))
    }
}

/// A tree in memory, by path.
impl Files for BTreeMap<String, String> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let paths = self.keys().map(|path| path.rsplit_once('/').unwrap_or(("", path)));
        Ok(paths.filter(|(parent, _)| *parent == folder).map(|(_, name)| name.to_owned()).collect())
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.get(path).map(|text| text.clone().into_bytes()).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// The visible files of `folder`, sorted.
pub(crate) fn visible(files: &dyn Files, folder: &str) -> io::Result<Vec<String>> {
    let mut names = files.list(folder)?;
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

pub(crate) fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// `relative` as seen from `folder`, unless it leaves the tree.
pub(crate) fn resolve(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
