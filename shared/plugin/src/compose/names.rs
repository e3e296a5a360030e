//! The names in a composed root. State and other stacks hold them, so they never change.
//!
//! An alias has no `__` and doesn't end in `_`, so no two names can collide.

/// The root output that repeats one of a plugin's outputs.
pub fn output(alias: &str, output: &str) -> String {
    format!("output__{alias}__{output}")
}

/// The root output of a generated connection, or the root variable of a required one that comes
/// from outside. Either is an object of the connection's fields.
pub fn connection(alias: &str, connection: &str) -> String {
    format!("connection__{alias}__{connection}")
}

/// The root variable of a secret input.
pub fn secret(alias: &str, input: &str) -> String {
    format!("secret__{alias}__{input}")
}

/// The folder of a plugin's files.
pub fn folder(alias: &str) -> String {
    format!("plugins/{alias}")
}

pub(super) fn is_alias(alias: &str) -> bool {
    alias.len() <= 60 && crate::pattern!(r"^[a-z][a-z0-9]*([_-][a-z0-9]+)*$").is_match(alias)
}
