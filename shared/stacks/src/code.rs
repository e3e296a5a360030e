//! Generated HCL that remembers which of the user's lines each of its lines came from.
//!
//! While text is assembled it carries marks: an index between two NULs, which no source can hold.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cairn_model::inventory::Output;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::syntax::{Expr, Reference, Span, literal, quote};

/// What replaces a reference's root and its first so many steps.
pub(crate) type Rewrite = Option<(usize, String)>;

/// Lines of one of the user's files.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Mark {
    file: String,
    first: usize,
    last: usize,
}

/// Writes the files of the root in `folder`.
pub(crate) struct Code {
    pub folder: String,
    marks: RefCell<Vec<Mark>>,
}

/// An ordinary OpenTofu root, to be written into the tree that the Stack was read from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Root {
    pub folder: String,
    /// By path inside `folder`.
    pub files: BTreeMap<String, String>,
    /// For each file, the marks with the generated line of each.
    origins: BTreeMap<String, Vec<(usize, Mark)>>,
}

impl Code {
    pub fn new(folder: String) -> Self {
        Self { folder, marks: RefCell::default() }
    }

    fn mark(&self, span: &Span, last: usize) -> String {
        let mut marks = self.marks.borrow_mut();
        marks.push(Mark { file: span.file().to_owned(), first: span.line(), last });
        format!("\0{}\0", marks.len() - 1)
    }

    /// Attributes the lines that follow to the first line of `span`.
    pub fn at(&self, span: &Span) -> String {
        self.mark(span, span.line())
    }

    /// The user's text, untouched, for places where parentheses aren't allowed.
    pub fn verbatim(&self, expression: &Expr) -> String {
        self.mark(&expression.span, expression.span.last_line()) + expression.span.text()
    }

    /// The user's expression, written in `folder`, with its references and file paths rewritten.
    pub fn splice(
        &self,
        expression: &Expr,
        folder: &str,
        rewrite: &dyn Fn(&Reference) -> Rewrite,
    ) -> String {
        let mut edits = Vec::new();
        let base = quote(&format!("{}/", self.path_to(folder)));
        for path in &expression.paths {
            // Both ends are insertions, so that references inside the argument are still rewritten.
            let after = format!(
                "\n] : length(regexall(\"^[/~]\", p)) > 0 ? p : join(\"\", [{base}, p])][0]"
            );
            let after = if expression.span.text().contains("<<") {
                after
            } else {
                after.replacen('\n', "", 1)
            };
            edits.push((path.start..path.start, "[for p in [".to_owned()));
            edits.push((path.end..path.end, after));
        }
        for reference in &expression.references {
            edits.extend(rewrite(reference).map(|(steps, text)| (reference.prefix(steps), text)));
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));

        let span = &expression.span;
        let (source, mut position) = (span.source.text(), span.range.start);
        let mut text = format!("{}(", self.mark(span, span.last_line()));
        for (range, replacement) in edits {
            if range.start >= position {
                text.extend([&source[position..range.start], &replacement]);
                position = range.end;
            }
        }
        // A heredoc's last line must hold nothing but its delimiter.
        text + &source[position..span.range.end]
            + if span.text().contains("<<") { "\n)" } else { ")" }
    }

    /// The way from the root to `folder`.
    pub fn path_to(&self, folder: &str) -> String {
        let parts = |path: &'_ str| {
            path.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        };
        let (from, to) = (parts(&self.folder), parts(folder));
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let up = std::iter::repeat_n("..", from.len() - shared);
        up.chain(to[shared..].iter().map(String::as_str)).collect::<Vec<_>>().join("/")
    }

    /// Turns marked texts into a root.
    pub fn finish(&self, marked: BTreeMap<String, String>) -> Root {
        let marks = self.marks.borrow();
        let mut root = Root { folder: self.folder.clone(), ..Root::default() };
        for (name, marked) in marked {
            let (mut line, mut origins) = (1, Vec::new());
            for (position, part) in marked.split('\0').enumerate() {
                match part.parse::<usize>() {
                    Ok(mark) if position % 2 == 1 => origins.push((line, marks[mark].clone())),
                    _ => line += part.matches('\n').count(),
                }
            }
            root.files.insert(name.clone(), unmarked(&marked));
            root.origins.insert(name, origins);
        }
        root
    }
}

pub(crate) fn unmarked(marked: &str) -> String {
    marked.split('\0').step_by(2).collect()
}

/// A stored value as an expression that is as sensitive as the value was.
pub(crate) fn stored(output: &Output) -> String {
    let value = literal(&output.value);
    if output.sensitive { format!("sensitive({value})") } else { value }
}

/// Whether any part of `expression` is sensitive. `issensitive` alone misses nested values.
pub(crate) fn is_sensitive(expression: &str) -> String {
    format!("issensitive(jsonencode({expression}))")
}

pub(crate) fn object<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, String)>) -> String {
    let entries: Vec<_> = entries
        .into_iter()
        .map(|(key, value)| format!("{} = {value}", quote(key.as_ref())))
        .collect();
    format!("{{{}}}", entries.join(", "))
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(crate) fn local(name: &str, value: &str) -> String {
    format!("locals {{\n  {name} = {value}\n}}\n")
}

impl Root {
    /// Its module calls. While these stay the same, it needs no new `init`.
    pub fn calls(&self) -> Vec<String> {
        let lines = self.files.values().flat_map(|text| text.lines());
        lines.filter(|line| line.starts_with("module \"")).map(str::to_owned).collect()
    }

    /// The user's file and line for a position that OpenTofu reports, if there is one.
    pub(crate) fn origin(&self, file: &str, line: usize) -> Option<(String, usize)> {
        let Some(origins) = self.origins.get(file) else {
            return files::resolve(&self.folder, file).map(|path| (path, line));
        };
        let (start, mark) = origins.iter().rfind(|(start, _)| *start <= line)?;
        Some((mark.file.clone(), (mark.first + line - start).min(mark.last)))
    }
}
