//! Variables become inputs, with their placeholders in `terraform.tfvars`.

use std::collections::BTreeMap;

use cairn_stacks::syntax::{Attribute, Expr};

use super::{Extract, Extraction, Gathered, kind_of};
use crate::datum::{Datum, NUMBER};
use crate::hcl::{self, Declaration, Document, constant, tfvars};
use crate::manifest::Pattern;
use crate::template::protect;
use crate::{Diagnostic, Diagnostics, Input, InputKind};

pub(super) fn extract(gathered: &Gathered, extraction: &mut Extraction) -> Result<(), Diagnostics> {
    for (document, default) in secret_defaults(&gathered.root) {
        extraction.edit(document).remove(&default.span);
    }
    let (given, mut placeholders) = (tfvars::values(&gathered.tfvars), Vec::new());
    for variable in hcl::declarations(&gathered.root, "variable") {
        let (name, span) = (variable.name, variable.span());
        let value = given.get(name).copied().or(variable.get("default"));
        match input(&variable, value, extraction) {
            Ok(input) => {
                if input.is_secret
                    && input.is_required
                    && input.default.is_none()
                    && value.is_some()
                {
                    extraction.note(span.error(format!(
                        "var.{name} is sensitive, so its value is left out and must be given"
                    )));
                } else if input.default == Some(Datum::Json("null".into())) {
                    extraction.note(
                        span.error(format!("var.{name} is the text \"null\", which stays text"))
                            .help("write null without quotes to mean no value"),
                    );
                } else if extraction.extract == Extract::Composites
                    && declared_kind(&variable).is_none()
                    && input.default.is_none()
                {
                    extraction.note(
                        span.error(format!(
                            "var.{name} has neither a type nor a value, so its input is text"
                        ))
                        .help("declare its type, if it is a list, map or object"),
                    );
                }
                placeholders.push((name, extraction.add(input, variable.document(), "var", span)));
            }
            Err(reason) if value.is_some() => extraction.skip(span, &format!("var.{name}"), reason),
            Err(reason) => extraction.skip(
                span,
                &format!("var.{name}"),
                &format!("{reason}; it has no value either"),
            ),
        }
    }
    write_tfvars(gathered, &placeholders, extraction)
}

/// The defaults of sensitive variables, unless there is nothing in them.
pub(super) fn secret_defaults(module: &[Document]) -> Vec<(&Document, &Attribute)> {
    let variables = hcl::declarations(module, "variable");
    let defaults = variables
        .iter()
        .filter(|variable| variable.is_secret())
        .flat_map(|variable| variable.settings("default"));
    defaults
        .filter(|(_, default)| !constant(&default.value).is_ok_and(|value| value.is_blank()))
        .collect()
}

fn input(
    variable: &Declaration,
    value: Option<&Expr>,
    extraction: &Extraction,
) -> Result<Input, &'static str> {
    let is_secret = variable.is_secret();
    let value = if is_secret {
        value.and_then(|value| constant(value).ok())
    } else {
        value.map(constant).transpose()?
    };
    let kind = declared_kind(variable).or(value.as_ref().map(kind_of)).unwrap_or_default();
    if !is_secret {
        extraction.check_kind(kind)?;
    }
    let text_of = |argument| constant(variable.get(argument)?).ok();
    let label = text_of("description").map(|description| description.text().trim().to_owned());
    let is_null = value == Some(Datum::NULL);
    let default_is_null = text_of("default")
        .is_some_and(|default| default == Datum::NULL || default.text() == "null");
    let mut input = Input {
        name: variable.name.to_owned(),
        label: label.filter(|label| !label.is_empty()).unwrap_or_else(|| variable.name.to_owned()),
        kind,
        is_required: !(is_null || default_is_null && !is_secret),
        is_secret,
        ..Input::default()
    };
    if let Some(value) = value.filter(|value| !is_null && (!is_secret || value.is_blank())) {
        // To a variable of type string, Terraform gives the number 1.10 as "1.1".
        let json = if kind == InputKind::Text { value.exact_json() } else { Some(typed(&value)) };
        let default = json.and_then(|json| input.accept(&json).ok());
        if default.is_none() && !is_secret {
            return Err("has a value that doesn't plainly fit its type");
        }
        input.default = default;
    }
    // The format makes text of these, so a pattern stands in for Terraform's type.
    if kind.is_scalar() && (is_null || is_secret) {
        input.kind = if is_secret { InputKind::Password } else { InputKind::Text };
        input.pattern = match kind {
            InputKind::Number => Pattern::new(NUMBER).ok(),
            InputKind::Bool => Pattern::new("^(true|false)$").ok(),
            _ => None,
        };
    }
    Ok(input)
}

/// As someone would have typed it for the input.
fn typed(value: &Datum) -> serde_json::Value {
    if let Datum::Json(json) = value { json.clone() } else { value.text().into() }
}

/// `None` for `any`, and for no type at all.
fn declared_kind(variable: &Declaration) -> Option<InputKind> {
    let written = variable.get("type")?.span.text().trim_start_matches('"');
    match written.split(|character: char| !character.is_alphabetic()).next()? {
        "string" => Some(InputKind::Text),
        "number" => Some(InputKind::Number),
        "bool" => Some(InputKind::Bool),
        "list" | "set" | "tuple" => Some(InputKind::List),
        "map" | "object" => Some(InputKind::Object),
        _ => None,
    }
}

/// Every file that sets an extracted variable gives way, or it would override the input.
fn write_tfvars(
    gathered: &Gathered,
    placeholders: &[(&str, String)],
    extraction: &mut Extraction,
) -> Result<(), Diagnostics> {
    let by_name: BTreeMap<&str, &String> =
        placeholders.iter().map(|(name, text)| (*name, text)).collect();
    for document in &gathered.tfvars {
        let mut entries = document
            .body
            .attributes
            .iter()
            .filter_map(|entry| Some((entry, *by_name.get(entry.name.as_str())?)));
        if !document.is_json() {
            entries.for_each(|(entry, placeholder)| {
                extraction.edit(document).replace(entry.value.span.range.clone(), placeholder)
            });
        } else if entries.next().is_some() {
            let text = gathered.files.0[&document.path].text().unwrap_or_default();
            let rest = tfvars::json_without(text, |name| by_name.contains_key(name));
            let rest =
                rest.map_err(|error| Diagnostic::in_file(&document.path, error.to_string()))?;
            extraction.texts.insert(document.path.clone(), protect(&rest));
        }
    }
    let main = gathered.tfvars.iter().find(|document| document.path == tfvars::MAIN);
    let like = main.or(gathered.root.first()).map_or("", Document::text);
    let line_end = if like.contains("\r\n") { "\r\n" } else { "\n" };
    let missing = placeholders
        .iter()
        .filter(|(name, _)| main.is_none_or(|main| main.body.get(name).is_none()));
    let lines: String =
        missing.map(|(name, placeholder)| format!("{name} = {placeholder}{line_end}")).collect();
    match main {
        _ if lines.is_empty() => {}
        Some(main) => {
            let (end, is_ended) = (like.len(), like.is_empty() || like.ends_with('\n'));
            extraction
                .edit(main)
                .replace(end..end, format!("{}{lines}", if is_ended { "" } else { line_end }));
        }
        None => drop(extraction.texts.insert(tfvars::MAIN.to_owned(), lines)),
    }
    Ok(())
}
