//! Problems found in a Stack's files.

use std::fmt;

/// One problem: where it is, what is wrong and, if known, how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// A path as [`Files`](crate::Files) takes it.
    pub file: String,
    /// Counted from 1. Absent when the problem concerns a whole file or folder.
    pub line: Option<usize>,
    pub message: String,
    pub help: Option<String>,
    /// HashiCorp's runtime lets this pass, so a run does too, with a warning.
    pub tolerated: bool,
}

impl Diagnostic {
    pub fn in_file(file: &str, message: impl Into<String>) -> Self {
        let file = if file.is_empty() { "." } else { file };
        Self {
            file: file.to_owned(),
            line: None,
            message: message.into(),
            help: None,
            tolerated: false,
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the nearest of `known` to `name`, or lists them when none is near.
    pub fn suggest(self, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        const LISTED: usize = 12;
        let known: Vec<String> = known.into_iter().map(|known| known.as_ref().to_owned()).collect();
        match nearest(name, known.iter().map(String::as_str)) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None if known.is_empty() => self.help("none is declared: declare it, or remove this"),
            None if known.len() <= LISTED => {
                self.help(format!("expected one of: {}", known.join(", ")))
            }
            None => self.help(format!("expected one of: {}, …", known[..LISTED].join(", "))),
        }
    }
}

/// The one of `known` that `name` is probably a misspelling of.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (lowercase, limit) = (name.to_lowercase(), name.len().div_ceil(3).min(3));
    let similar = known.filter(|known| known.len().abs_diff(name.len()) <= limit);
    let (distance, nearest) = similar
        .map(|known| (strsim::osa_distance(&lowercase, &known.to_lowercase()), known))
        .min()?;
    (distance <= limit).then_some(nearest)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_str(), self.line) {
            (".", None) => f.write_str(&self.message)?,
            (file, None) => write!(f, "{file}: {}", self.message)?,
            (file, Some(line)) => write!(f, "{file}:{line}: {}", self.message)?,
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// Every problem of one pass, in the order of files and lines.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// The problems in order: `Ok` if all are tolerated.
    pub fn finish(mut self) -> Result<Self, Self> {
        self.0.sort();
        self.0.dedup();
        if self.0.iter().all(|problem| problem.tolerated) { Ok(self) } else { Err(self) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Diagnostic {}
impl std::error::Error for Diagnostics {}
