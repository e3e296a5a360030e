//! Writing a template's result, with each value in the form that keeps it a value where it lands.

use cairn_stacks::syntax::quote;
use serde_json::Value;

use super::position::is_escaping;
use super::{Kind, Lexer, Part, Piece, Position};
use crate::datum::Datum;
use crate::files::{MAX_BYTES, too_large};
use crate::hcl::Lines;
use crate::{Diagnostic, pattern};

/// What can start `${` or `%{`.
const SIGILS: [char; 2] = ['$', '%'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Hcl,
    /// `.tf.json`, whose strings are Terraform templates.
    JsonConfiguration,
    Json,
    /// A file that `templatefile` reads.
    Template {
        is_json: bool,
    },
    Plain,
}

pub(crate) struct Writer {
    syntax: Syntax,
    pub text: String,
    pub lines: Lines,
    lexer: Lexer,
    /// In JSON: how far the text was searched for quotes, and where the open string starts.
    searched: usize,
    open_string: Option<usize>,
}

type Refusal = &'static str;

impl Writer {
    pub fn new(syntax: Syntax) -> Self {
        let outermost = if syntax == Syntax::Hcl { Position::Code } else { Position::Template };
        Self {
            syntax,
            text: String::new(),
            lines: Lines::new(),
            lexer: Lexer::new(outermost),
            searched: 0,
            open_string: None,
        }
    }

    pub fn write(&mut self, part: &Part, piece: &Piece) -> Result<(), Diagnostic> {
        let (start, line) = (self.text.len(), part.span.line());
        self.lines.push((start, line));
        let written = match piece {
            Piece::Text(text) => {
                let starts = text.match_indices('\n').map(|(offset, _)| start + offset + 1);
                self.lines.extend(starts.zip(line + 1..));
                self.text.push_str(text);
                Ok(())
            }
            Piece::Encoded(datum, text) => self.value(datum, text),
            Piece::Value(datum)
                if *datum == Datum::NULL
                    && matches!(part.kind, Kind::Name { or_null: true, .. }) =>
            {
                self.value(datum, "null")
            }
            Piece::Value(datum) => self.value(datum, &datum.text()),
        };
        written.map_err(|refusal| part.span.error(format!("{} {refusal}", part.span.text())))?;
        if self.text.len() > MAX_BYTES { Err(too_large(part.span.file())) } else { Ok(()) }
    }

    /// Writes `datum` where code is expected, and `text` as part of other text.
    fn value(&mut self, datum: &Datum, text: &str) -> Result<(), Refusal> {
        let is_reference = matches!(datum, Datum::Reference(_));
        match self.syntax {
            Syntax::Json | Syntax::Template { .. } | Syntax::Plain if is_reference => {
                return Err(
                    "is only known to Terraform, so it can't go in this file; pass it from a .tf file with templatefile()",
                );
            }
            Syntax::Plain => self.text.push_str(text),
            Syntax::Json | Syntax::JsonConfiguration => self.in_json(datum, text)?,
            Syntax::Template { is_json: true } if matches!(datum, Datum::Json(Value::String(own)) if own == text) =>
            {
                let encoded = Value::from(text).to_string();
                self.in_hcl(datum, unquoted(&encoded))?;
            }
            Syntax::Hcl | Syntax::Template { .. } => self.in_hcl(datum, text)?,
        }
        Ok(())
    }

    fn in_hcl(&mut self, datum: &Datum, text: &str) -> Result<(), Refusal> {
        // A `$` just before the value could join it, so it is written again as part of the value.
        let kept = self.text.trim_end_matches(SIGILS).len();
        let position = self.lexer.advance(&self.text[..kept]);
        let is_text =
            matches!(position, Position::Quoted | Position::Heredoc(_) | Position::Template);
        let sigils = if is_text { self.text.split_off(kept) } else { String::new() };
        let joined = sigils.clone() + text;
        let written = match (&position, datum) {
            (Position::Code, _) => self.in_code(datum, text)?,
            (Position::LineComment | Position::BlockComment, _) => {
                let line = text
                    .replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
                // Neither half of `*/` may come from the value.
                if position == Position::BlockComment {
                    pattern!(r"^/|\*").replace_all(&line, " $0 ").into_owned()
                } else {
                    line
                }
            }
            (Position::Quoted, _) if is_escaping(self.text.as_bytes()) => {
                return Err(
                    "follows a backslash, which would change its value; write \\\\ for a backslash",
                );
            }
            (_, Datum::Reference(code)) if sigils.is_empty() => format!("${{{code}}}"),
            (_, Datum::Reference(code)) => format!("${{{}}}${{{code}}}", quote(&sigils)),
            (Position::Quoted, _) => {
                let quoted = quote(&joined);
                let inner = unquoted(&quoted);
                // What follows could be a brace.
                match inner.strip_suffix(SIGILS) {
                    Some(rest) => format!("{rest}\\u{:04x}", inner.as_bytes()[rest.len()]),
                    None => inner.to_owned(),
                }
            }
            _ if self.is_inert(&position, &joined) => joined,
            _ => format!("${{{}}}", quote(&joined)),
        };
        self.text.push_str(&written);
        Ok(())
    }

    /// A value that continues a name, as in `local.{{ key }}`, must be a piece of a name.
    fn in_code(&self, datum: &Datum, text: &str) -> Result<String, Refusal> {
        if !self.text.ends_with(|last: char| last.is_alphanumeric() || matches!(last, '_' | '.')) {
            Ok(datum.code())
        } else if pattern!(r"^\w[\w-]*$").is_match(text) {
            Ok(text.to_owned())
        } else {
            Err("continues a name, so its value may have only letters, digits, '_' and '-'")
        }
    }

    /// Whether `text` can stand in a heredoc or a template as it is. It must not start an
    /// interpolation, change the indentation, lose spaces to a `~`, or help to spell the delimiter.
    fn is_inert(&self, position: &Position, text: &str) -> bool {
        let line = self.lexer.line(&self.text).trim_start();
        let may_close = |delimiter: &str| {
            delimiter
                .strip_prefix(line.trim_end())
                .is_some_and(|rest| rest.starts_with(text) || text.starts_with(rest))
        };
        !text.contains(|c: char| SIGILS.contains(&c) || c.is_control())
            && text.trim() == text
            && !matches!(position, Position::Heredoc(delimiter) if may_close(delimiter))
    }

    fn in_json(&mut self, datum: &Datum, text: &str) -> Result<(), Refusal> {
        for (offset, _) in self.text[self.searched..].match_indices('"') {
            let at = self.searched + offset;
            if !is_escaping(&self.text.as_bytes()[..at]) {
                self.open_string = self.open_string.xor(Some(at));
            }
        }
        self.searched = self.text.len();
        let is_configuration = self.syntax == Syntax::JsonConfiguration;
        let Some(start) = self.open_string else {
            let is_evaluated =
                is_configuration && (matches!(datum, Datum::Reference(_)) || text.contains(SIGILS));
            self.text += &match datum {
                _ if is_evaluated => Value::from(format!("${{{}}}", datum.code())).to_string(),
                Datum::Json(value) => value.to_string(),
                _ => datum.code(),
            };
            return Ok(());
        };
        // The string so far is a text of its own, inside JSON's escapes.
        let mut inner = Self::new(Syntax::Plain);
        inner.text = serde_json::from_str(&(self.text.split_off(start) + "\""))
            .map_err(|_| "stands in a string that is not valid JSON")?;
        if is_configuration {
            inner.in_hcl(datum, text)?
        } else {
            inner.text.push_str(text)
        }
        self.text += &Value::from(inner.text).to_string();
        self.text.pop();
        self.searched = self.text.len();
        Ok(())
    }
}

fn unquoted(quoted: &str) -> &str {
    &quoted[1..quoted.len() - 1]
}
