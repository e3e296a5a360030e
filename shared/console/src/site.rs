//! Addresses within the console.

use cairn_model::{RolloutId, RunId, TargetName};
use serde::Serialize;

use crate::assets::{Asset, VERSION};
use crate::pages::target::TargetQuery;

#[derive(Debug, Clone, Default)]
pub struct Site {
    /// The path under which browsers reach the console: empty, or with a leading slash only.
    base: String,
}

impl Site {
    /// `url` is where the installation is reached.
    pub fn at(url: &str) -> Self {
        let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        let path = after_scheme.find('/').map_or("", |slash| &after_scheme[slash..]);
        Self { base: path.trim_end_matches('/').to_owned() }
    }

    pub fn path(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn link(&self, path: &str, query: &impl Serialize) -> String {
        let query = serde_urlencoded::to_string(query).expect("queries are flat");
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{path}{mark}{query}", self.base)
    }

    pub fn run(&self, id: &RunId) -> String {
        self.path(&format!("/runs/{id}"))
    }

    pub fn rollout(&self, id: &RolloutId) -> String {
        self.path(&format!("/rollouts/{id}"))
    }

    /// The name goes in the query, because gateways rewrite what looks like a path.
    pub fn target(&self, name: &TargetName) -> String {
        self.link("/target", &TargetQuery::of(name))
    }

    pub(crate) fn asset(&self, asset: &Asset) -> String {
        self.link(&format!("/assets/{}", asset.name), &[("v", &*VERSION)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_keep_the_base_path_and_any_name() {
        let name = "a/b c&d#e:é?".parse().unwrap();
        let link = Site::at("https://example.com/stage/$default").target(&name);
        assert_eq!(link, "/stage/$default/target?name=a%2Fb+c%26d%23e%3A%C3%A9%3F");
        assert_eq!(Site::at("http://127.0.0.1:8080").path("/"), "/");
    }
}
