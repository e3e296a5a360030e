//! The machine-readable output of `plan` and `apply`. Unlike the ordinary output it has no
//! attribute values, which can't be shown before the saved plan has told which are sensitive.

use std::fmt;

use serde::Deserialize;

pub enum Message {
    Progress(String),
    Diagnostic(Diagnostic),
    Nothing,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(rename = "@message")]
    message: String,
    diagnostic: Option<Diagnostic>,
}

pub fn read(line: &str) -> Message {
    let Ok(Line { kind, message, diagnostic }) = serde_json::from_str(line) else {
        return Message::Progress(line.to_owned());
    };
    if let Some(diagnostic) = diagnostic {
        return Message::Diagnostic(diagnostic);
    }
    match kind.as_str() {
        "planned_change" | "outputs" | "refresh_complete" => Message::Nothing,
        "change_summary" if message.starts_with("Plan:") => Message::Nothing,
        // An id can be made of sensitive values, and the tool prints it regardless.
        "refresh_start" | "apply_start" | "apply_progress" | "apply_complete" => Message::Progress(
            message.split_once(" [id=").map_or(message.as_str(), |(text, _)| text).to_owned(),
        ),
        _ => Message::Progress(message),
    }
}

/// How a root's progress and diagnostics are worded. `None` leaves one out.
pub trait Voice {
    fn progress(&self, line: &str) -> Option<String>;
    fn diagnostic(&self, diagnostic: &Diagnostic) -> Option<String>;
}

/// The tool's own words.
pub struct Verbatim;

impl Voice for Verbatim {
    fn progress(&self, line: &str) -> Option<String> {
        Some(line.to_owned())
    }

    fn diagnostic(&self, diagnostic: &Diagnostic) -> Option<String> {
        Some(diagnostic.to_string())
    }
}

/// The lines of `init` that say what it did, without its advice for people at a terminal.
pub fn init_progress(line: &str) -> Option<&str> {
    ["- ", "Initializing ", "Downloading ", "Warning: "]
        .iter()
        .any(|start| line.starts_with(start))
        .then_some(line)
}

#[derive(Debug, Clone, Deserialize)]
pub struct Diagnostic {
    pub severity: String,
    pub summary: String,
    #[serde(default)]
    pub detail: String,
    pub address: Option<String>,
    pub range: Option<Range>,
    pub snippet: Option<Snippet>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Range {
    pub filename: String,
    pub start: Position,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Position {
    pub line: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Snippet {
    /// The header of the block that the code is in.
    pub context: Option<String>,
    pub code: String,
    #[serde(default)]
    pub values: Vec<ExpressionValue>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct ExpressionValue {
    traversal: String,
    statement: String,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", if self.is_error() { "Error" } else { "Warning" }, self.summary)?;
        if let Some(address) = &self.address {
            writeln!(f, "  with {address}")?;
        }
        if let Some(range) = &self.range {
            writeln!(f, "  at {}:{}", range.filename, range.start.line)?;
        }
        // A line of a variables file is a value, perhaps a sensitive one.
        let is_code = self.range.as_ref().is_some_and(|range| !range.filename.contains(".tfvars"));
        if let Some(snippet) = self.snippet.as_ref().filter(|_| is_code) {
            snippet.code.lines().try_for_each(|line| writeln!(f, "  | {line}"))?;
            snippet.values.iter().try_for_each(|value| {
                writeln!(f, "  where {} {}", value.traversal, value.statement)
            })?;
        }
        self.detail.lines().try_for_each(|line| writeln!(f, "  {line}"))
    }
}
