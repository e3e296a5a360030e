//! A value on its way into a file.

use cairn_stacks::syntax::literal;
use serde_json::{Number, Value};

use crate::pattern;

pub(crate) const NUMBER: &str = r"^-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Datum {
    Json(Value),
    /// As it was typed, since Terraform keeps more digits than a float does.
    Number(String),
    /// A Terraform expression, for a value that is secret or not known yet.
    Reference(String),
}

impl Datum {
    pub const NULL: Self = Self::Json(Value::Null);

    pub fn number(text: &str) -> Option<Self> {
        pattern!(NUMBER).is_match(text).then(|| Self::Number(text.to_owned()))
    }

    /// An HCL expression, on one line.
    pub fn code(&self) -> String {
        match self {
            Self::Json(value) => literal(value),
            Self::Number(code) | Self::Reference(code) => code.clone(),
        }
    }

    /// As part of a longer text.
    pub fn text(&self) -> String {
        match self {
            Self::Json(Value::Null) => String::new(),
            Self::Json(Value::String(text)) | Self::Number(text) | Self::Reference(text) => {
                text.clone()
            }
            Self::Json(value) => value.to_string(),
        }
    }

    /// `None` if JSON can't hold it without loss.
    pub fn exact_json(&self) -> Option<Value> {
        match self {
            Self::Json(value) => Some(value.clone()),
            Self::Number(text) => {
                let is_decimal = text.contains('.') && !text.contains(['e', 'E']);
                let shortest = if is_decimal {
                    text.trim_end_matches('0').trim_end_matches('.')
                } else {
                    text
                };
                let number: Number = shortest.parse().ok()?;
                (number.to_string() == shortest).then_some(number.into())
            }
            Self::Reference(_) => None,
        }
    }

    /// A number that JSON can't hold becomes text, which Terraform converts back.
    pub fn json(&self) -> Value {
        self.exact_json().unwrap_or_else(|| self.text().into())
    }

    /// Whether there is nothing in it that could be a secret.
    pub fn is_blank(&self) -> bool {
        matches!(self.code().as_str(), "null" | "\"\"" | "[]" | "{}")
    }
}
