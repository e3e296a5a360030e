//! What the templates must not do, whatever the inputs are.

use crate::template::{Kind, Lexer, Part, Position, Template};
use crate::{Diagnostic, Diagnostics, Plugin, hcl, pattern, warning};

/// Which problems are errors. The rest are warnings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    Everything,
    WhatCannotRender,
}

/// Stand for tags, in a template's outline.
const PLACEHOLDER: char = '\u{1}';
const STATEMENT: char = '\u{2}';

pub(crate) fn practices(plugin: &Plugin, strictness: Strictness) -> Diagnostics {
    let mut problems = plugin.manifest.warnings.clone();
    let advice =
        |problem| if strictness == Strictness::Everything { problem } else { warning(problem) };
    for (path, template) in &plugin.templates {
        for part in template.parts.iter().filter(|part| part.mentions("connections")) {
            if let Some(problem) = misused_connection(plugin, path, part) {
                problems.push(problem);
            } else if part.is_conditional {
                let problem =
                    part.span.error("a connection is read inside a Jinja condition, loop or macro");
                problems.push(advice(
                    problem.help("read it unconditionally, and decide with count or for_each"),
                ));
            }
        }
        if hcl::is_configuration(path) && !path.ends_with(".json") {
            let outline = Outline::of(template);
            problems.extend(outline.computed_names().map(advice));
            problems.extend(outline.interpolated_connections().map(warning));
        }
    }
    for computed in &plugin.manifest.computed {
        match computed.parse() {
            Ok(template) => {
                let parts = template.parts.iter().filter(|part| part.mentions("connections"));
                problems.extend(parts.filter_map(|part| misused_connection(plugin, "", part)));
            }
            Err(problem) => problems.push(problem),
        }
    }
    Diagnostics(problems)
}

fn misused_connection(plugin: &Plugin, path: &str, part: &Part) -> Option<Diagnostic> {
    let problem = |message: &str, help: &str| Some(part.span.error(message).help(help));
    let required = || plugin.manifest.requires.iter().map(|connection| &connection.name);
    match &part.kind {
        _ if path.ends_with(".tfvars") || path.ends_with(".tfvars.json") => problem(
            "a connection is read in a tfvars file",
            "read it in a .tf file, where its value is not stored",
        ),
        _ if !hcl::is_configuration(path) => problem(
            "a connection is read outside a .tf file",
            "read it in a .tf file, and pass it on with templatefile()",
        ),
        Kind::Connection { name, .. } if !part.is_captured => {
            required().all(|known| known != name).then(|| {
                part.span
                    .error(format!("plugin.yaml requires no connection {name}"))
                    .suggest(name, required())
            })
        }
        _ => problem(
            "a connection is used in a Jinja condition, loop or expression, before its value is known",
            "write {{ connections.NAME.FIELD }} alone, and compute with Terraform",
        ),
    }
}

/// A template's text, with one character for each tag.
struct Outline<'a> {
    text: String,
    tags: Vec<(usize, &'a Part)>,
}

impl<'a> Outline<'a> {
    fn of(template: &'a Template) -> Self {
        let mut outline = Self { text: String::new(), tags: Vec::new() };
        for part in &template.parts {
            if let Kind::Text(text) = &part.kind {
                outline.text.push_str(text);
            } else {
                outline.tags.push((outline.text.len(), part));
                outline.text.push(if part.kind == Kind::Statement {
                    STATEMENT
                } else {
                    PLACEHOLDER
                });
            }
        }
        outline
    }

    fn computed_names(&self) -> impl Iterator<Item = Diagnostic> {
        let header = pattern!(
            r#"(?m)^[ \t\x02\ufeff]*(resource|module)[ \t"][^{=\n\x01\x02]*([\x01\x02])[^{=\n]*\{"#
        );
        let mut lexer = Lexer::new(Position::Code);
        header.captures_iter(&self.text).filter_map(move |header| {
            let (keyword, tag) = (header.get(1)?, header.get(2)?);
            let (_, part) = self.tags.iter().find(|(offset, _)| *offset == tag.start())?;
            (lexer.advance(&self.text[..keyword.start()]) == Position::Code).then(|| {
                part.span.error(format!("the name of a {} holds Jinja, so a changed input would destroy what it made", keyword.as_str()))
                    .help("give it a fixed name, and use inputs in its arguments")
            })
        })
    }

    /// These do work here, as Terraform interpolations.
    fn interpolated_connections(&self) -> impl Iterator<Item = Diagnostic> {
        let mut lexer = Lexer::new(Position::Code);
        let connections =
            self.tags.iter().filter(|(_, part)| matches!(part.kind, Kind::Connection { .. }));
        connections.filter_map(move |(offset, part)| {
            let (before, after) = (&self.text[..*offset], &self.text[offset + 1..]);
            let is_interpolated = match lexer.advance(before) {
                Position::Quoted => !(before.ends_with('"') && after.starts_with('"')),
                position => matches!(position, Position::Heredoc(_)),
            };
            is_interpolated.then(|| {
                part.span
                    .error("a connection is interpolated into longer text")
                    .help("put it in a local, and interpolate that with Terraform")
            })
        })
    }
}
