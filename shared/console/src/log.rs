//! A run's log as HTML. Colours become classes, and every other escape sequence is dropped.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use cairn_model::job::STEP_MARK;
use maud::{Markup, PreEscaped, Render};

/// Rendering stops once it has made this much, since markup can be many times the size of its text.
const BUDGET_BYTES: usize = 700 << 10;
/// Longer lines are taken in pieces, so that one line can't overrun the budget by much.
const PIECE_BYTES: usize = 16 << 10;

/// The markup of a prefix of `text`, and the length of that prefix.
pub fn render(text: &str) -> (Markup, usize) {
    let (mut painter, mut used) = (Painter::default(), 0);
    while used < text.len() && painter.html.len() < BUDGET_BYTES {
        let rest = &text[used..];
        let rest = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
        let line = rest.find('\n').map_or(rest, |end| &rest[..=end]);
        painter.line_class = line_class(line);
        // A new parser, so that a sequence that never ends hides no more than its own line.
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        line.trim_end_matches('\n').bytes().for_each(|byte| parser.advance(&mut painter, byte));
        painter.flush();
        if line.ends_with('\n') {
            painter.html.push('\n');
        }
        used += line.len();
    }
    (PreEscaped(painter.html), used)
}

/// Most tools print no colours when they have no terminal.
fn line_class(line: &str) -> Option<&'static str> {
    if line.starts_with(STEP_MARK) {
        return Some("step");
    }
    match line.trim_start_matches([' ', '│']).split(' ').next()? {
        "+" => Some("fg2"),
        "-" | "-/+" | "+/-" => Some("fg1"),
        "~" | "Warning:" | "warning:" => Some("fg3"),
        "?" | "<=" => Some("fg6"),
        "Error:" | "error:" | "fatal:" => Some("fg1 bold"),
        "Plan:" => Some("bold"),
        _ => None,
    }
}

#[derive(Default)]
struct Painter {
    html: String,
    /// Text in the current look, not yet escaped.
    pending: String,
    /// One of the eight basic colours.
    colour: Option<u16>,
    is_bold: bool,
    line_class: Option<&'static str>,
}

impl Painter {
    fn flush(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let class = match (self.colour, self.is_bold) {
            (Some(colour), true) => Some(format!("fg{colour} bold")),
            (Some(colour), false) => Some(format!("fg{colour}")),
            (None, true) => Some("bold".to_owned()),
            (None, false) => self.line_class.map(String::from),
        };
        match class {
            Some(class) => self.html += &maud::html!(span class=(class) { (self.pending) }).0,
            None => self.pending.render_to(&mut self.html),
        }
        self.pending.clear();
    }
}

impl Perform for Painter {
    fn print(&mut self, character: char) {
        self.pending.push(character);
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\t' {
            self.pending.push('\t');
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: u8) {
        if action != b'm' {
            return;
        }
        self.flush();
        let mut codes = parameters.iter();
        while let Some(code) = codes.next() {
            match *code {
                [0] => (self.colour, self.is_bold) = (None, false),
                [1] => self.is_bold = true,
                [22] => self.is_bold = false,
                [code @ (30..=37 | 90..=97)] => self.colour = Some(code % 10),
                [39] => self.colour = None,
                // Its arguments are a palette's index or three channels, and no codes of their own.
                [layer @ (38 | 48)] => {
                    let is_indexed = codes.next() == Some(&[5]);
                    let last = codes.nth(if is_indexed { 0 } else { 2 }).and_then(<[_]>::first);
                    if layer == 38 {
                        self.colour = last.filter(|it| is_indexed && **it < 16).map(|it| it % 8);
                    }
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_become_classes_and_markup_stays_text() {
        let text = "\x1b[1;31m<b>é\x1b[0m\x1b]8;;javascript:x\x07 \x1b[38;2;1;31;1mplain\n  + a\n";
        let expected =
            "<span class=\"fg1 bold\">&lt;b&gt;é</span> plain\n<span class=\"fg2\">  + a</span>\n";
        assert_eq!(render(text).0.0, expected);
    }

    #[test]
    fn a_sequence_that_never_ends_hides_only_its_line() {
        assert_eq!(render("a\x1b]0;title\nb\n").0.0, "a\nb\n");
    }

    #[test]
    fn text_that_swells_is_cut_and_can_be_continued() {
        for unit in ["\"", "+ \n", "\x1b[1;31m\"\x1b[32m\""] {
            let text = unit.repeat((768 << 10) / unit.len());
            let (markup, used) = render(&text);
            assert!(markup.0.len() < 1 << 20 && 0 < used && used < text.len(), "{unit:?}");
        }
    }
}
