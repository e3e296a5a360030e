//! The files that pages refer to, compiled in.

use std::sync::LazyLock;

use cairn_model::Digest;

pub struct Asset {
    pub name: &'static str,
    pub content_type: &'static str,
    pub content: &'static str,
}

pub(crate) const STYLE: Asset = Asset {
    name: "console.css",
    content_type: "text/css; charset=utf-8",
    content: concat!(
        include_str!("../assets/base.css"),
        include_str!("../assets/widgets.css"),
        include_str!("../assets/changes.css"),
        include_str!("../assets/graph.css"),
    ),
};

pub(crate) const SCRIPT: Asset = Asset {
    name: "console.js",
    content_type: "text/javascript; charset=utf-8",
    content: include_str!("../assets/console.js"),
};

pub(crate) const ICON: Asset = Asset {
    name: "cairn.svg",
    content_type: "image/svg+xml",
    content: include_str!("../assets/cairn.svg"),
};

pub static ALL: [Asset; 3] = [STYLE, SCRIPT, ICON];

/// Goes into each asset's address, so that browsers may keep them for good.
pub static VERSION: LazyLock<String> =
    LazyLock::new(|| Digest::of_json(&ALL.each_ref().map(|asset| asset.content)).short());
