//! Native syntax as JSON, for the settings that must be known without evaluating anything.

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};
use hcl_edit::template::Element;
use serde_json::Value;

use super::json;

/// A body as the JSON syntax would write it.
pub(crate) fn settings_of(body: &Body) -> json::Body {
    let setting = |structure: &Structure| match structure {
        Structure::Attribute(attribute) => {
            (attribute.key.as_str().to_owned(), value_of(&attribute.value))
        }
        Structure::Block(block) => {
            (block.ident.as_str().to_owned(), Value::Object(settings_of(&block.body)))
        }
    };
    body.iter().map(setting).collect()
}

fn value_of(expression: &Expression) -> Value {
    match expression {
        Expression::Null(_) => Value::Null,
        Expression::Bool(value) => Value::Bool(*value.value()),
        Expression::String(text) => text.as_str().into(),
        Expression::Array(items) => items.iter().map(value_of).collect(),
        Expression::Object(fields) => {
            let name = |key: &ObjectKey| match key {
                ObjectKey::Ident(name) => name.as_str().to_owned(),
                ObjectKey::Expression(key) => key.as_str().map_or_else(|| text_of(key), Into::into),
            };
            fields.iter().map(|(key, value)| (name(key), value_of(value.expr()))).collect()
        }
        Expression::StringTemplate(template) => {
            let part = |element: &Element| match element {
                Element::Literal(text) => text.as_str().to_owned(),
                Element::Interpolation(inner) => text_of(&inner.expr),
                Element::Directive(_) => "${…}".to_owned(),
            };
            template.iter().map(part).collect::<String>().into()
        }
        _ => text_of(expression).into(),
    }
}

fn text_of(expression: &Expression) -> String {
    format!("${{{}}}", expression.to_string().trim())
}
