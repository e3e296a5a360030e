use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, anyhow};

/// The variables that `infra/template.yaml` gives a function. An empty one counts as absent.
pub struct Settings(HashMap<String, String>);

impl Settings {
    pub fn from_environment() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(text).collect()
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        self.0.get(name).filter(|value| !value.is_empty()).cloned()
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> anyhow::Result<T> {
        let value = self.optional(name).with_context(|| {
            format!(
                "{name} is not set; deploy this function with its version's infra/template.yaml"
            )
        })?;
        value.parse().map_err(|error| anyhow!("{name} can't be {value:?}: {error}"))
    }

    pub(crate) fn list(&self, name: &str) -> anyhow::Result<Vec<String>> {
        let list: String = self.required(name)?;
        Ok(list.split(',').map(|entry| entry.trim().to_owned()).collect())
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_empty_or_malformed_setting_is_named() {
        let settings = Settings::from_iter([("EMPTY", ""), ("WORD", "four")]);
        let error = |name| settings.required::<u32>(name).unwrap_err().to_string();
        assert!(error("ABSENT").starts_with("ABSENT is not set"));
        assert!(error("EMPTY").starts_with("EMPTY is not set"));
        assert!(error("WORD").starts_with("WORD can't be \"four\""));
    }
}
