//! Errors and notes, with their places.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: PathBuf,
    /// Counts from 1.
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub location: Location,
    /// What is wrong, and how to fix it.
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}

/// Every error of one pass, in the order of files and lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Errors(pub Vec<Diagnostic>);

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Errors {}

/// Collects diagnostics, so that reading goes on after an error.
#[derive(Default)]
pub(crate) struct Report {
    errors: RefCell<Vec<Diagnostic>>,
    notes: RefCell<Vec<Diagnostic>>,
}

impl Report {
    pub fn error(&self, location: Location, message: String) {
        self.errors.borrow_mut().push(Diagnostic { location, message });
    }

    /// Only the first note with a given text is kept.
    pub fn note(&self, location: Location, message: String) {
        let mut notes = self.notes.borrow_mut();
        if notes.iter().all(|note| note.message != message) {
            notes.push(Diagnostic { location, message });
        }
    }

    /// The notes, unless there were errors.
    pub fn finish(self) -> Result<Vec<Diagnostic>, Errors> {
        let mut errors = self.errors.into_inner();
        errors.sort();
        errors.dedup();
        if errors.is_empty() { Ok(self.notes.into_inner()) } else { Err(Errors(errors)) }
    }
}

/// The one of `known` that is most like `name`, and how many edits away it is, ignoring case.
pub(crate) fn nearest<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(usize, &'a str)> {
    let name = excerpt(name).to_lowercase();
    known.into_iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known)).min()
}

/// Enough of a user's text for a message.
pub(crate) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}
