//! Writing values as HCL, so that text stays text.

use serde_json::Value;

pub fn is_identifier(name: &str) -> bool {
    hcl_edit::Ident::try_new(name).is_ok()
}

/// A string literal whose value is exactly `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            // Doubling is HCL's usual escape, but it misreads runs such as `$$${`.
            '$' | '%' if matches!(characters.peek(), Some('{' | '$' | '%')) => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ if character.is_control() => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// An expression, on one line, whose value is `value`.
pub fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(key, value)| format!("{} = {}", quote(key), literal(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// An expression that renders the template `text`. Nothing in `text` can end it early.
pub(crate) fn template(text: &str) -> String {
    if !text.contains("${") && !text.contains("%{") {
        return quote(text);
    }
    let longest_run = text.split(|character| character != '_').map(str::len).max().unwrap_or(0);
    let delimiter = format!("END{}", "_".repeat(longest_run + 1));
    format!("trimsuffix(<<{delimiter}\n{text}\n{delimiter}\n, \"\\n\")")
}
