//! From generated names back to the user's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::names::{self, SEPARATOR, shown_path};

/// Rewrites the addresses in what OpenTofu prints about one root.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Names {
    /// The module calls that are components.
    components: BTreeSet<String>,
}

fn is_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| !is_name(character)).unwrap_or(text.len()))
}

impl Names {
    pub(super) fn of<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        Self { components: nodes.filter(|node| node.is_module()).map(Node::generated).collect() }
    }

    /// Each component, as `component.NAME`.
    pub fn components(&self) -> impl Iterator<Item = String> {
        self.components.iter().map(|name| self.shown(&format!("module.{name}")))
    }

    /// `text` with `component.NAME` for `module.NAME`, and so on.
    pub fn shown(&self, text: &str) -> String {
        let (mut shown, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(is_name) {
            let (word, after) = split_name(&rest[start..]);
            shown += &rest[..start];
            // After a dot it is a step of a longer address, and in `["` it is part of a key.
            let starts_address = !shown.ends_with('.') && !shown.ends_with("[\"");
            let replaced = after
                .strip_prefix('.')
                .filter(|_| starts_address)
                .and_then(|after| self.replace(word, after));
            let (word, after) = replaced.unwrap_or((word.to_owned(), after));
            shown += &word;
            rest = after;
        }
        shown + rest
    }

    fn replace<'t>(&self, root: &str, text: &'t str) -> Option<(String, &'t str)> {
        let (name, rest) = split_name(text);
        let name = &if root == "var" { name.replace("__", SEPARATOR) } else { name.to_owned() };
        let is_ours = match root {
            "module" => self.components.contains(name) || name.contains(SEPARATOR),
            "local" | "var" => name.contains(SEPARATOR),
            _ => false,
        };
        if root == "var" && is_ours && name.ends_with(SEPARATOR) {
            return Some((format!("var.{}", name.trim_end_matches(SEPARATOR)), rest));
        }
        let (path, tag, named) = names::parse(name, "component").filter(|_| is_ours)?;
        let (name, key) = (&named.name, named.key.as_deref().unwrap_or_default());
        let shown = match tag.as_str() {
            "component" | "forgotten" => format!("component.{named}"),
            "local" | "shared" => format!("local.{name}"),
            "token" => format!("identity_token.{name}.jwt"),
            "tokenfile" => format!("identity_token.{name}.jwt_filename"),
            "store" | "stable" => format!("key {key} of secret {name}"),
            "upstream" => format!("upstream_input.{name}.{key}"),
            "each-provider" | "each-stack" | "each-removed" => "the `for_each`".into(),
            "typed" => {
                let rest = rest.strip_prefix('.')?;
                let (slot, rest) = split_name(rest.strip_prefix("var.").unwrap_or(rest));
                let kind = if name == "variables" { "var" } else { "output" };
                return Some((
                    format!("{}{kind}.{}", shown_path(&path), slot.trim_end_matches(SEPARATOR)),
                    rest,
                ));
            }
            _ => return None,
        };
        Some((shown_path(&path) + &shown, rest))
    }
}
