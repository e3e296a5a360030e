//! The value of an expression that needs no evaluation.

use cairn_stacks::syntax::{Expr, Shape};
use serde_json::Value;

use crate::datum::Datum;

/// The value, or why there is none, in words that follow "it".
pub(crate) fn constant(expression: &Expr) -> Result<Datum, &'static str> {
    let text = expression.span.text();
    let nested = |item: &Expr| {
        constant(item)?
            .exact_json()
            .ok_or("holds a number that a list or an object would not keep exactly")
    };
    let value = match &expression.shape {
        Shape::Null => Value::Null,
        Shape::Bool(value) => (*value).into(),
        // Parsers disagree about where such a run stops being an escape.
        Shape::String(_) if text.contains("$$${") || text.contains("%%%{") => {
            return Err("has an ambiguous escape");
        }
        Shape::String(text) if text.contains('\0') => return Err("holds a NUL character"),
        Shape::String(text) => text.as_str().into(),
        Shape::List(items) => items.iter().map(nested).collect::<Result<_, _>>()?,
        Shape::Object(items) => items
            .iter()
            .map(|item| Ok((item.key.clone(), nested(&item.value)?)))
            .collect::<Result<Value, &str>>()?,
        _ if !expression.references.is_empty() => return Err("refers to other values"),
        _ if text.starts_with("<<") => heredoc(text).ok_or("is a template")?.into(),
        _ => return Datum::number(text).ok_or("is computed"),
    };
    Ok(Datum::Json(value))
}

/// Read from the source, because the parser can lose text when it strips indentation.
fn heredoc(source: &str) -> Option<String> {
    if source.contains("${") || source.contains("%{") {
        return None;
    }
    let lines: Vec<&str> = source.trim_end().split_inclusive('\n').collect();
    let [opening, lines @ .., _closing] = &lines[..] else { return None };
    // Blank lines neither count towards the indentation nor lose theirs.
    let indentation = |line: &str| line.chars().position(|character| !character.is_whitespace());
    let least = lines.iter().filter_map(|line| indentation(line)).min();
    let stripped = least.filter(|_| opening.starts_with("<<-")).unwrap_or(0);
    let kept =
        lines.iter().flat_map(|line| line.chars().skip(indentation(line).map_or(0, |_| stripped)));
    Some(kept.collect())
}
