//! Files in memory, within the limits of a plugin.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Diagnostic;

/// StackSpot's limit for a package. It holds for a plugin and for what one renders to.
pub(crate) const MAX_BYTES: usize = 14 << 20;
const MAX_FILES: usize = 5000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
    /// It holds a secret, so only its owner may read it.
    pub is_private: bool,
}

/// Files by their relative paths, which use `/` and hold no `.` or `..`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileSet(pub BTreeMap<String, File>);

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let read = || {
            let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            let is_executable = file.metadata()?.permissions().mode() & 0o100 != 0;
            file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            std::io::Result::Ok(Self { bytes, is_executable, is_private: false })
        };
        let file = read().map_err(|error| unreadable(path, error))?;
        if file.bytes.len() > MAX_BYTES { Err(too_large(&shown(path))) } else { Ok(file) }
    }

    /// `None` for a binary file.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'))
    }
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self { bytes: text.into_bytes(), ..Self::default() }
    }
}

impl FileSet {
    /// Adds or replaces a file, which messages call `origin`.
    pub(crate) fn add(&mut self, path: String, file: File, origin: &str) -> Result<(), Diagnostic> {
        self.0.insert(path, file);
        let bytes: usize = self.0.values().map(|file| file.bytes.len()).sum();
        if self.0.len() > MAX_FILES || bytes > MAX_BYTES { Err(too_large(origin)) } else { Ok(()) }
    }

    /// Replaces a file's content, and keeps its permissions.
    pub(crate) fn set_text(&mut self, path: &str, text: String) {
        self.0.entry(path.to_owned()).or_default().bytes = text.into_bytes();
    }

    /// The names of the files directly in `folder`.
    pub(crate) fn names_in(&self, folder: &str) -> Vec<String> {
        let paths = self.0.keys().map(|path| split(path));
        paths.filter(|(parent, _)| *parent == folder).map(|(_, name)| name.to_owned()).collect()
    }

    /// Whether `path` is a file or a folder here.
    pub(crate) fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        self.0.contains_key(path)
            || self
                .0
                .range(folder.clone()..)
                .next()
                .is_some_and(|(first, _)| first.starts_with(&folder))
    }
}

/// A path's folder and name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A path as messages give it.
pub(crate) fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}

pub(crate) fn problem_in(path: &Path, message: impl Into<String>) -> Diagnostic {
    Diagnostic::in_file(&shown(path), message)
}

pub(crate) fn unreadable(path: &Path, error: impl Display) -> Diagnostic {
    problem_in(path, format!("can't be read: {error}"))
}

pub(crate) fn too_large(file: &str) -> Diagnostic {
    let limit = format!("{} MiB or {MAX_FILES} files", MAX_BYTES >> 20);
    Diagnostic::in_file(file, format!("with this, the plugin is larger than {limit}"))
        .help("keep large files and build results outside it")
}
