//! Pulumi's property values, in which secrets and unknowns are marked in place.

use serde_json::{Map, Value, json};

use crate::tools::diff::Side;

const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// A value with its marks taken out into masks.
#[derive(Default)]
pub struct Unmarked {
    pub value: Value,
    pub sensitive: Value,
    pub unknown: Value,
}

impl Unmarked {
    /// A secret whose text isn't at hand keeps its cipher text.
    pub fn of(marked: &Value) -> Self {
        match marked {
            Value::String(text) if text == UNKNOWN => {
                Self { unknown: true.into(), ..Self::default() }
            }
            Value::Object(_) if marked[SIGNATURE] == SECRET => {
                let plain =
                    marked["plaintext"].as_str().and_then(|json| serde_json::from_str(json).ok());
                Self {
                    sensitive: true.into(),
                    ..Self::of(plain.as_ref().unwrap_or(&marked["ciphertext"]))
                }
            }
            Value::Object(fields) => {
                let parts: Vec<_> =
                    fields.iter().map(|(key, value)| (key, Self::of(value))).collect();
                Self::from_parts(|pick| {
                    parts.iter().map(|(key, part)| ((*key).clone(), pick(part).clone())).collect()
                })
            }
            Value::Array(items) => {
                let parts: Vec<_> = items.iter().map(Self::of).collect();
                Self::from_parts(|pick| parts.iter().map(|part| pick(part).clone()).collect())
            }
            plain => Self { value: plain.clone(), ..Self::default() },
        }
    }

    /// Without the members that Pulumi keeps for itself, such as a dynamic provider's code.
    pub fn of_properties(properties: &Map<String, Value>) -> Self {
        let own = properties.iter().filter(|(key, _)| !key.starts_with("__"));
        Self::of(&own.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn from_parts(gather: impl Fn(fn(&Self) -> &Value) -> Value) -> Self {
        Self {
            value: gather(|it| &it.value),
            sensitive: gather(|it| &it.sensitive),
            unknown: gather(|it| &it.unknown),
        }
    }

    pub fn side(&self) -> Side<'_> {
        Side { value: &self.value, sensitive: &self.sensitive, unknown: &self.unknown }
    }
}

pub fn secret(value: &Value) -> Value {
    json!({ SIGNATURE: SECRET, "plaintext": value.to_string() })
}

/// A URN without its stack and project.
pub fn address(urn: &str) -> String {
    urn.splitn(3, "::").last().unwrap_or(urn).to_owned()
}
