//! Where the end of an unfinished HCL text lies: in code, a string, a heredoc or a comment.
//!
//! No parser can tell, as the text is incomplete. This looks only backwards, so it can follow a
//! text that grows, and it judges the same bytes that Terraform will read.

use crate::pattern;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Position {
    /// That includes the inside of `${ }` and `%{ }`.
    Code,
    Quoted,
    /// With its delimiter.
    Heredoc(String),
    /// The text of a file that `templatefile` reads.
    Template,
    LineComment,
    BlockComment,
}

pub(crate) struct Lexer {
    outermost: Position,
    open: Vec<Position>,
    read: usize,
    /// Where the position last changed. No token reaches back beyond that.
    entered: usize,
    line_start: usize,
}

enum Change {
    Enter(Position),
    Leave,
}

impl Lexer {
    pub fn new(outermost: Position) -> Self {
        Self { outermost, open: Vec::new(), read: 0, entered: 0, line_start: 0 }
    }

    /// The position at the end of `text`, which continues the text of the last call.
    pub fn advance(&mut self, text: &str) -> Position {
        for (at, byte) in text.bytes().enumerate().skip(self.read) {
            if let Some(change) = self.change(text, at, byte) {
                match change {
                    Change::Enter(position) => self.open.push(position),
                    Change::Leave => drop(self.open.pop()),
                }
                self.entered = at + 1;
            }
            if byte == b'\n' {
                self.line_start = at + 1;
            }
        }
        self.read = text.len();
        self.position().clone()
    }

    /// The last line of the text that was read.
    pub fn line<'a>(&self, text: &'a str) -> &'a str {
        &text[self.line_start..]
    }

    fn position(&self) -> &Position {
        self.open.last().unwrap_or(&self.outermost)
    }

    fn change(&self, text: &str, at: usize, byte: u8) -> Option<Change> {
        use Change::{Enter, Leave};
        use Position::{BlockComment, Code, Heredoc, LineComment, Quoted, Template};
        let before = &text.as_bytes()[self.entered..at];
        Some(match (self.position(), byte) {
            (Code, b'"') => Enter(Quoted),
            (Code, b'{') => Enter(Code),
            (Code, b'}') | (LineComment, b'\n') => Leave,
            (Code, b'#') => Enter(LineComment),
            (Code, b'/') if before.ends_with(b"/") => Enter(LineComment),
            (Code, b'*') if before.ends_with(b"/") => Enter(BlockComment),
            (Code, b'\n') => {
                let opening = pattern!(r"<<-?([\w-]+)\r?$")
                    .captures(&text[self.entered.max(self.line_start)..at])?;
                Enter(Heredoc(opening[1].to_owned()))
            }
            (Quoted, b'"') if !is_escaping(before) => Leave,
            (Quoted | Heredoc(_) | Template, b'{') => match before {
                [.., b'$', b'$'] | [.., b'%', b'%'] => return None,
                [.., b'$' | b'%'] => Enter(Code),
                _ => return None,
            },
            (Heredoc(delimiter), b'\n') if text[self.line_start..at].trim() == delimiter => Leave,
            (BlockComment, b'/') if before.ends_with(b"*") => Leave,
            _ => return None,
        })
    }
}

/// Whether the text ends in a backslash that applies to whatever comes next.
pub(super) fn is_escaping(text: &[u8]) -> bool {
    text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}
