//! Checking a value against its input. No message quotes the value, which may be a secret.

use std::path::Path;

use serde_json::Value;

use super::{Input, InputKind};
use crate::Values;
use crate::datum::Datum;

impl Input {
    /// Reads and checks what someone typed. A list or an object is YAML or JSON, and the choices
    /// of a multiselect may just have commas between them. The error follows the input's name.
    pub fn parse(&self, typed: &str) -> Result<Value, String> {
        let value = match self.kind {
            kind if kind.is_scalar() => typed.into(),
            InputKind::Multiselect if !typed.trim_start().starts_with('[') => {
                typed.split(',').map(str::trim).filter(|choice| !choice.is_empty()).collect()
            }
            _ => {
                cairn_definitions::read_document(Path::new(""), typed.into(), |field| field.data())
                    .map_err(|_| "must be YAML or JSON, such as [a, b] or {key: value}")?
                    .unwrap_or_default()
            }
        };
        self.accept(&value).map(|_| value)
    }

    pub(crate) fn accept(&self, value: &Value) -> Result<Datum, String> {
        let datum = match (self.kind, value) {
            (_, Value::Null) if self.is_required => return Err("needs a value".into()),
            (_, Value::Null) => Datum::NULL,
            (InputKind::Multiselect | InputKind::List, Value::Array(items)) => {
                let accepted = items.iter().enumerate().map(|(index, item)| {
                    self.accept_item(item).map_err(|problem| {
                        format!("has an item, number {}, that {problem}", index + 1)
                    })
                });
                Datum::Json(accepted.collect::<Result<_, _>>()?)
            }
            (InputKind::Multiselect | InputKind::List, _) => return Err("must be a list".into()),
            (InputKind::Object, Value::Object(fields)) => {
                Datum::Json(self.accept_fields(fields)?.into())
            }
            (InputKind::Object, _) => return Err("must be an object of names and values".into()),
            (InputKind::Text | InputKind::Password, _) => {
                Datum::Json(self.accept_text(value)?.into())
            }
            (InputKind::Number, _) => Datum::number(self.accept_text(value)?.trim())
                .ok_or("must be a number, such as 3 or 2.5")?,
            (InputKind::Bool, _) => match self.accept_text(value)?.trim().to_lowercase().as_str() {
                "true" | "yes" | "on" => Datum::Json(true.into()),
                "false" | "no" | "off" => Datum::Json(false.into()),
                _ => return Err("must be true or false".into()),
            },
        };
        Ok(datum)
    }

    fn accept_text(&self, value: &Value) -> Result<String, String> {
        if value.is_array() || value.is_object() {
            return Err("must be a single value, not a list or an object".into());
        }
        let text = Datum::Json(value.clone()).text();
        if text.contains('\0') {
            return Err("can't hold a NUL character".into());
        }
        if !self.items.is_empty() && !self.items.contains(&text) {
            return Err(format!("must be one of {}", self.items.join(", ")));
        }
        match &self.pattern {
            // A match that gives up, after too much backtracking, is none.
            Some(pattern) if !pattern.regex.is_match(&text).unwrap_or(false) => {
                Err(format!("must match the pattern {}", pattern.written))
            }
            _ => Ok(text),
        }
    }

    fn accept_item(&self, item: &Value) -> Result<Value, String> {
        match self.children.first() {
            Some(child) => Ok(child.accept(item)?.json()),
            None if self.items.is_empty() && self.pattern.is_none() => Ok(item.clone()),
            None => Ok(self.accept_text(item)?.into()),
        }
    }

    fn accept_fields(&self, fields: &Values) -> Result<Values, String> {
        if self.children.is_empty() {
            return Ok(fields.clone());
        }
        let names: Vec<&str> = self.children.iter().map(|child| child.name.as_str()).collect();
        if let Some(unknown) = fields.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(format!("has no field {unknown}; its fields are {}", names.join(", ")));
        }
        let field = |child: &Input| {
            let datum = child.given_or_default(fields.get(&child.name));
            let datum =
                datum.map_err(|problem| format!("has a field, {}, that {problem}", child.name))?;
            Ok((child.name.clone(), datum.json()))
        };
        self.children.iter().map(field).collect()
    }

    pub(crate) fn given_or_default(&self, given: Option<&Value>) -> Result<Datum, String> {
        match (given, &self.default) {
            (None, Some(default)) => Ok(default.clone()),
            (given, _) => self.accept(given.unwrap_or(&Value::Null)),
        }
    }

    /// A value of the right kind, for checks that have no inputs. It may not match the pattern.
    pub(crate) fn stand_in(&self) -> Datum {
        let sample = || match (self.kind, self.items.first()) {
            (InputKind::Multiselect | InputKind::List, _) => Datum::Json(Value::Array(Vec::new())),
            (InputKind::Object, _) => Datum::Json(
                self.children
                    .iter()
                    .map(|child| (child.name.clone(), child.stand_in().json()))
                    .collect(),
            ),
            (InputKind::Number, _) => Datum::Number("1".into()),
            (InputKind::Bool, _) => Datum::Json(true.into()),
            (_, choice) => Datum::Json(choice.map_or("sample", String::as_str).into()),
        };
        self.given_or_default(None).unwrap_or_else(|_| sample())
    }
}
