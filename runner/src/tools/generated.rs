//! Roots that Cairn writes into the run's copy of the source.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::Context as _;
use cairn_stacks::{Disk, Files, Names, Root, ToolDiagnostic};

use super::terraform::driver::Driver;
use super::terraform::ui::{Diagnostic, Voice};
use crate::workspace::Workspace;

/// The run's source, read with the workspace's care for links.
pub struct Source<'a>(pub &'a Workspace);

impl Files for Source<'_> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Disk(self.0.source()).list(folder)
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let content = self.0.read(&self.0.source().join(path)).map_err(io::Error::other)?;
        content.ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Source<'_> {
    /// Returns whether the file had other content, or none.
    pub fn write(&self, path: &str, text: &str) -> anyhow::Result<bool> {
        let differs = !self.read(path).is_ok_and(|content| content == text.as_bytes());
        if differs {
            let place = self.0.source().join(path);
            let folder = place.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
            let is_inside = folder.is_some_and(|folder| folder.starts_with(self.0.source()));
            anyhow::ensure!(is_inside, "{path} lies behind a link that leaves the repository");
            self.0.write(&place, text)?;
        }
        Ok(differs)
    }

    /// Removes a file, a folder or a link, if there is one.
    pub fn remove(&self, path: &str) -> anyhow::Result<()> {
        let place = self.0.source().join(path);
        let removed = match place.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(place),
            Ok(_) => fs::remove_file(place),
            Err(_) => Ok(()),
        };
        removed.with_context(|| format!("removing {path}"))
    }

    /// Writes `root` into an empty folder, so that no file of the repository becomes part of it.
    pub fn place(&self, root: &Root) -> anyhow::Result<PathBuf> {
        self.remove(&root.folder)?;
        for (name, text) in &root.files {
            self.write(&format!("{}/{name}", root.folder), text)?;
        }
        Ok(self.0.source().join(&root.folder))
    }
}

fn converted(diagnostic: &Diagnostic) -> ToolDiagnostic {
    ToolDiagnostic {
        is_error: diagnostic.is_error(),
        summary: diagnostic.summary.clone(),
        detail: diagnostic.detail.clone(),
        address: diagnostic.address.clone(),
        place: diagnostic.range.as_ref().map(|range| (range.filename.clone(), range.start.line)),
        block: diagnostic.snippet.as_ref().and_then(|snippet| snippet.context.clone()),
    }
}

/// The errors and warnings of the driver's last command.
pub fn diagnostics(driver: &Driver) -> Vec<ToolDiagnostic> {
    driver.diagnostics().iter().map(converted).collect()
}

/// Tells of a generated root in terms of the user's files.
pub struct Retelling {
    pub root: Root,
    pub names: Names,
    /// A root that only evaluates something has no progress worth telling.
    pub is_quiet: bool,
}

impl Retelling {
    pub fn quiet(root: &Root) -> Self {
        Self { root: root.clone(), names: Names::default(), is_quiet: true }
    }
}

impl Voice for Retelling {
    fn progress(&self, line: &str) -> Option<String> {
        // The list of local modules would be one of generated names.
        let is_noise = line.starts_with("- ") && line.contains(" in ");
        (!self.is_quiet && !is_noise).then(|| self.names.shown(line))
    }

    fn diagnostic(&self, diagnostic: &Diagnostic) -> Option<String> {
        let diagnostic = Some(converted(diagnostic)).filter(ToolDiagnostic::concerns_user)?;
        let severity = if diagnostic.is_error { "Error" } else { "Warning" };
        Some(format!("{severity}: {}\n", diagnostic.mapped(&self.root, &self.names)))
    }
}
