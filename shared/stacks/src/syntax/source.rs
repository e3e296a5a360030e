//! Source text and positions in it.

use std::ops::Range;
use std::sync::Arc;

use crate::{Diagnostic, Files};

const MAX_FILE_BYTES: usize = 8 << 20;

/// Reads a file as its clean equivalent: no byte-order mark, and LF line ends.
pub(super) fn read_text(files: &dyn Files, path: &str) -> Result<String, Diagnostic> {
    let problem = |message: String| Diagnostic::in_file(path, message);
    let bytes =
        files.read(path).map_err(|error| problem(format!("can't read the file: {error}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(problem(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20))
            .help("split it"));
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => {
            Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
        }
        _ => Err(problem("the file is not UTF-8 text".into())
            .help("save it as UTF-8, not UTF-16 or Latin-1")),
    }
}

#[derive(Debug, Clone)]
pub struct Source(Arc<Text>);

#[derive(Debug)]
struct Text {
    path: String,
    text: String,
    /// Offsets in `text`, ascending, with the line of the user's file that starts at each.
    lines: Vec<(usize, usize)>,
}

impl Source {
    pub fn new(path: &str, text: String) -> Self {
        let starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(offset, _)| offset + 1));
        let lines = starts.zip(1..).collect();
        Self::converted(path, text, lines)
    }

    /// Text that stands for the file at `path`, whose lines differ from the file's.
    pub fn converted(path: &str, text: String, lines: Vec<(usize, usize)>) -> Self {
        Self(Arc::new(Text { path: path.to_owned(), text, lines }))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { source: self.clone(), range }
    }

    /// Puts the object key at `offset` in parentheses. Terraform lets a key repeat; the parser doesn't,
    /// but it compares spellings.
    pub(super) fn respell_key(&self, offset: usize) -> Option<Self> {
        let (before, rest) = self.text().split_at_checked(offset)?;
        let closing_quote = rest.strip_prefix('"').and_then(|quoted| quoted.find('"')).unwrap_or(0);
        let (key, after) = rest.split_at(closing_quote + rest[closing_quote..].find(['=', ':'])?);
        let key = if super::is_identifier(key.trim()) {
            format!("(\"{}\")", key.trim())
        } else {
            format!("({key})")
        };
        let text = [before, &key, after].concat();
        let moved = |start: usize| {
            if start > offset { start + text.len() - self.text().len() } else { start }
        };
        let lines = self.0.lines.iter().map(|(start, line)| (moved(*start), *line)).collect();
        Some(Self::converted(&self.0.path, text, lines))
    }

    pub(super) fn syntax_error(&self, error: &hcl_edit::parser::Error) -> Diagnostic {
        let offset = error.location().offset();
        let (what, expected) =
            error.message().split_once("; ").unwrap_or((error.message(), "check this line"));
        self.span(offset..offset).error(format!("syntax error: {what}")).help(expected)
    }
}

/// A slice of a source.
#[derive(Debug, Clone)]
pub struct Span {
    pub source: Source,
    pub range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    pub fn file(&self) -> &str {
        &self.source.0.path
    }

    pub fn line(&self) -> usize {
        self.line_at(self.range.start)
    }

    pub fn last_line(&self) -> usize {
        self.line_at(self.range.end).max(self.line())
    }

    fn line_at(&self, offset: usize) -> usize {
        let lines = &self.source.0.lines;
        lines[..lines.partition_point(|(start, _)| *start <= offset)]
            .last()
            .map_or(1, |(_, line)| *line)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { line: Some(self.line()), ..Diagnostic::in_file(self.file(), message) }
    }
}
