//! Which outputs a template reads, found without rendering it. A change to any other then runs nothing.

use crate::filters::{self, OnMissing};
use crate::syntax::{Piece, Word, scan, words};

/// One mention of `imports`. A part that is computed, or not there, is `None` and stands for all.
#[derive(Debug, PartialEq, Eq)]
pub struct Read {
    pub stack: Option<String>,
    pub output: Option<String>,
    /// The template copes with its absence, in a condition or with `default`.
    pub is_optional: bool,
}

/// Text with none is no template, so that a Helm or Jinja value passes as it is.
pub fn reads(template: &str) -> Vec<Read> {
    if template.contains("imports") { file_reads(template) } else { Vec::new() }
}

/// A file may also read through what it includes.
pub fn file_reads(template: &str) -> Vec<Read> {
    let in_piece = |(_, piece)| match piece {
        Piece::Text(_) => Vec::new(),
        Piece::Tag("include", _) => vec![Read { stack: None, output: None, is_optional: true }],
        Piece::Output(markup) | Piece::Unclosed(_, markup) => in_markup(markup, false),
        Piece::Tag(name, markup) => in_markup(markup, name != "echo"),
    };
    scan(template).flat_map(in_piece).collect()
}

fn in_markup(markup: &str, is_tag: bool) -> Vec<Read> {
    let words = words(markup);
    let copes = |pair: &[Word]| match pair {
        [Word::Symbol("|"), Word::Name(name)] if *name != "required" => {
            filters::find(name).is_some_and(|it| it.on_missing != OnMissing::Spreads)
        }
        _ => false,
    };
    let is_optional = is_tag || words.windows(2).any(copes);
    let mentions = (0..words.len()).filter(|at| words[*at] == Word::Name("imports"));
    let read = |at: usize| {
        let mut path = &words[at + 1..];
        let stack = step(&mut path);
        let output = stack.as_ref().and_then(|_| step(&mut path));
        Read { stack, output, is_optional }
    };
    mentions.map(read).collect()
}

/// Takes `.name` or `["name"]` off the front.
fn step(path: &mut &[Word]) -> Option<String> {
    let (name, rest) = match *path {
        [Word::Key(name), rest @ ..] => (*name, rest),
        [Word::Symbol("["), Word::Quoted(name), Word::Symbol("]"), rest @ ..] => {
            (&name[1..name.len() - 1], rest)
        }
        _ => return None,
    };
    *path = rest;
    // A map with no such key answers `size` by counting all its keys.
    (name != "size").then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_an_output_is_found() {
        let template = r#"imports.text {{ imports.a.x[0] }} {{- imports["b/c"]['y'] | default: 1 }}
            {% for it in imports.d %}{{ imports[it].z }}{% endfor %} {{ my.imports.e }}
            {% raw %}{{ imports.f.g }} {{ {% endraw %}{{imports.h.i}}"#;
        let shown = |Read { stack, output, is_optional }| {
            format!("{} {} {is_optional}", stack.unwrap_or_default(), output.unwrap_or_default())
        };
        let found: Vec<_> = reads(template).into_iter().map(shown).collect();
        assert_eq!(found, ["a x false", "b/c y true", "d  true", "  false", "h i false"]);
    }

    #[test]
    fn a_doubt_stands_for_all() {
        let outputs =
            |template| file_reads(template).into_iter().map(|it| it.output).collect::<Vec<_>>();
        for template in ["{% include 'a' %}", "{{ imports.a.size }}", "{% liquid include 'a' %}"] {
            assert_eq!(outputs(template), [None], "{template}");
        }
        assert!(reads("{% include 'of-jinja' %}").is_empty());
        for template in ["{{ (1..imports.a.n) }}", "{{ '}}' | append: imports.a.n }}"] {
            assert_eq!(outputs(template), [Some("n".into())], "{template}");
        }
    }
}
