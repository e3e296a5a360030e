//! The variable files that Terraform loads by itself.

use std::collections::BTreeMap;

use cairn_stacks::syntax::{Expr, Source, is_identifier, literal, quote};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{BYTE_ORDER_MARK, Document};
use crate::Diagnostic;

pub(crate) const MAIN: &str = "terraform.tfvars";

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Those of `names` that are loaded, each overriding the ones before it.
pub(crate) fn loaded(mut names: Vec<String>) -> Vec<String> {
    let is_automatic =
        |name: &str| name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json");
    names.retain(|name| is_automatic(name) || name.strip_suffix(".json").unwrap_or(name) == MAIN);
    names.sort_by_key(|name| (is_automatic(name), name.clone()));
    names
}

/// The value that wins for each name, among documents in the order of [`loaded`].
pub(crate) fn values(documents: &[Document]) -> BTreeMap<&str, &Expr> {
    let attributes = documents.iter().flat_map(|document| &document.body.attributes);
    attributes.map(|attribute| (attribute.name.as_str(), &attribute.value)).collect()
}

/// Unlike those of `.tf.json`, these strings are no templates.
pub(super) fn json_to_native(shown: &str, text: &str) -> Result<Source, Diagnostic> {
    let invalid = |error: serde_json::Error| Diagnostic {
        line: Some(error.line().max(1)),
        ..Diagnostic::in_file(shown, "syntax error: expected a JSON object of variables")
    };
    // This bounds the nesting, which raw values don't.
    serde_json::from_str::<Value>(text).map_err(invalid)?;
    let (original, mut native, mut lines) =
        (Source::new(shown, text.to_owned()), String::new(), Vec::new());
    let members: Members = serde_json::from_str(text).map_err(invalid)?;
    for (name, value) in members.iter().filter(|(name, _)| is_identifier(name)) {
        let offset = value.get().as_ptr().addr() - text.as_ptr().addr();
        lines.push((native.len(), original.span(offset..offset).line()));
        native += &format!("{name} = {}\n", code(value));
    }
    Ok(Source::converted(shown, native, lines))
}

/// Numbers keep their digits.
fn code(value: &RawValue) -> String {
    let json = value.get();
    if let Ok(members) = serde_json::from_str::<Members>(json) {
        let members =
            members.iter().map(|(key, value)| format!("{} = {}", quote(key), code(value)));
        format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        format!("[{}]", items.into_iter().map(code).collect::<Vec<_>>().join(", "))
    } else {
        serde_json::from_str::<String>(json).map_or(json.to_owned(), |text| literal(&text.into()))
    }
}

/// A JSON variable file, less some of its variables.
pub(crate) fn json_without(
    text: &str,
    is_dropped: impl Fn(&str) -> bool,
) -> serde_json::Result<String> {
    let mut members: Members = serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK))?;
    members.retain(|name, _| !is_dropped(name));
    Ok(serde_json::to_string_pretty(&members)? + "\n")
}
