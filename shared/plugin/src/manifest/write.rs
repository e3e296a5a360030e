//! Writing the `plugin.yaml` of a new plugin.

use serde_json::Value;

use super::{Input, InputKind, KINDS};
use crate::datum::Datum;
use crate::pattern;

pub(crate) fn write_manifest(name: &str, inputs: &[Input]) -> String {
    let name = flow(&name.into());
    let inputs = if inputs.is_empty() {
        " []\n".to_owned()
    } else {
        inputs.iter().fold("\n".to_owned(), |all, input| all + &entry(input))
    };
    format!(
        "schema-version: v3
kind: plugin
metadata:
  name: {name}
  display-name: {name}
  description: Created from Terraform
  version: 0.1.0
spec:
  type: infra
  runtime:
    environment: [terraform-1-4]
  inputs:{inputs}"
    )
}

fn entry(input: &Input) -> String {
    let default = |default: &Datum| match default {
        Datum::Json(value) => flow(value),
        number => number.code(),
    };
    let fields = [
        ("label", Some(flow(&input.label.as_str().into()))),
        (
            "type",
            KINDS.iter().find(|(_, kind)| *kind == input.kind).map(|(name, _)| name.to_string()),
        ),
        (
            "sensitive",
            (input.is_secret && input.kind != InputKind::Password).then(|| "true".into()),
        ),
        ("required", Some(input.is_required.to_string())),
        ("default", input.default.as_ref().map(default)),
        ("pattern", input.pattern.as_ref().map(|pattern| flow(&pattern.written.as_str().into()))),
    ];
    let lines =
        fields.into_iter().filter_map(|(key, value)| Some(format!("      {key}: {}\n", value?)));
    format!("    - name: {}\n{}", input.name, lines.collect::<String>())
}

/// JSON is YAML, once the characters that YAML forbids or takes for line ends are escaped.
fn flow(value: &Value) -> String {
    let escape = |found: &regex::Captures| {
        found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>()
    };
    let special = pattern!(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]");
    special.replace_all(&value.to_string(), escape).into_owned()
}
