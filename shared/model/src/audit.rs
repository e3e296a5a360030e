//! The record of who did what. No entry holds a secret's value.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// A user's name, or what acted in a person's place, such as `the rule additive`.
    pub actor: String,
    /// Such as `run.approve`.
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl Entry {
    pub fn new(
        at: Timestamp,
        actor: impl ToString,
        action: &str,
        subject: impl ToString,
        detail: impl ToString,
    ) -> Self {
        let (actor, action) = (actor.to_string(), action.to_owned());
        Self { at, actor, action, subject: subject.to_string(), detail: detail.to_string() }
    }
}
