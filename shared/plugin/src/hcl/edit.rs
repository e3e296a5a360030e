//! Replacing spans of a document, so that every other byte stays.

use std::ops::Range;

use cairn_stacks::syntax::Span;

use super::Document;
use crate::Diagnostic;

#[derive(Default)]
pub(crate) struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    /// Leaves the span's line ends, so that the tool's messages keep their line numbers.
    pub fn blank(&mut self, span: &Span) {
        self.replace(span.range.clone(), "\n".repeat(span.text().matches('\n').count()));
    }

    /// Takes the whole line, if the span has it to itself.
    pub fn remove(&mut self, span: &Span) {
        let (text, range) = (span.source.text(), span.range.clone());
        let before = text[..range.start].trim_end_matches([' ', '\t']);
        let after = text[range.end..].trim_start_matches([' ', '\t', '\r']).strip_prefix('\n');
        let line = after
            .filter(|_| before.ends_with('\n'))
            .map(|after| before.len()..text.len() - after.len());
        self.replace(line.unwrap_or(range), "");
    }

    /// The span with the edits that lie in it. What stays goes through `keep`, and an edit inside
    /// another is dropped.
    pub fn splice(&self, span: &Span, keep: impl Fn(&str) -> String) -> String {
        let mut edits: Vec<_> = self.0.iter().collect();
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (source, mut position, mut text) =
            (span.source.text(), span.range.start, String::new());
        for (range, replacement) in edits {
            if range.start >= position && range.end <= span.range.end {
                text.extend([keep(&source[position..range.start]).as_str(), replacement]);
                position = range.end;
            }
        }
        text + &keep(&source[position..span.range.end])
    }

    /// The whole file, edited.
    pub fn apply(
        &self,
        document: &Document,
        keep: impl Fn(&str) -> String,
    ) -> Result<String, Diagnostic> {
        if let Some((range, _)) = self.0.first().filter(|_| document.is_json()) {
            let problem = "this must be rewritten for a plugin, which can't be done in JSON";
            return Err(document.error_at(range.clone(), problem).help("move it to a .tf file"));
        }
        let whole = document.source.span(0..document.text().len());
        Ok(document.byte_order_mark.to_owned() + &self.splice(&whole, keep))
    }
}
