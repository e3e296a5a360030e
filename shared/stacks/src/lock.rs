//! Provider addresses and the Stack's lock file.

use std::collections::BTreeMap;

use crate::syntax::{Body, Expr, Span, quote};
use crate::{Diagnostics, Files, files};

/// The lock file's name, in the Stack's folder and in a generated root.
pub const LOCK_FILE: &str = ".terraform.lock.hcl";

pub(crate) const BUILT_IN: &str = "terraform.io/builtin/terraform";
pub(crate) const TERRAFORM_REGISTRY: &str = "registry.terraform.io/";
const OPENTOFU_REGISTRY: &str = "registry.opentofu.org/";

/// One spelling for a provider: both public registries mean OpenTofu's, which is written without a host.
pub fn provider_source(source: &str) -> String {
    let source = source.to_lowercase();
    let hostless = source
        .strip_prefix(TERRAFORM_REGISTRY)
        .or(source.strip_prefix(OPENTOFU_REGISTRY))
        .unwrap_or(&source);
    if hostless.contains('/') { hostless.to_owned() } else { format!("hashicorp/{hostless}") }
}

/// The entries of a lock file, by provider source.
#[derive(Debug, Clone, Default)]
pub(crate) struct Locked {
    native: BTreeMap<String, Entry>,
    /// Those of Terraform's registry. Their hashes are of other builds than OpenTofu's registry serves.
    foreign: BTreeMap<String, Entry>,
}

#[derive(Debug, Clone)]
struct Entry {
    block: Span,
    version: String,
}

impl Locked {
    pub fn load(files: &dyn Files, folder: &str, problems: &mut Diagnostics) -> Self {
        if !files.list(folder).is_ok_and(|names| names.iter().any(|name| name == LOCK_FILE)) {
            return Self::default();
        }
        let path = files::child(folder, LOCK_FILE);
        let body =
            Body::read(files, &path).map_err(|problem| problems.push(problem)).unwrap_or_default();
        let mut locked = Self::default();
        for block in body.blocks("provider") {
            let ([address], Some(version)) =
                (&block.labels[..], block.body.get("version").and_then(Expr::string))
            else {
                let problem = block.span.error("a locked provider needs an address and a version");
                problems.push(problem.help("delete the file and run `cairn providers lock`"));
                continue;
            };
            let foreign = address.to_lowercase().starts_with(TERRAFORM_REGISTRY);
            let entries = if foreign { &mut locked.foreign } else { &mut locked.native };
            entries.insert(
                provider_source(address),
                Entry { block: block.span.clone(), version: version.to_owned() },
            );
        }
        locked
    }

    /// The same selections as OpenTofu reads them. Left alone, it would ignore most foreign entries.
    pub fn for_opentofu(&self) -> String {
        let foreign = self.foreign.iter().filter(|(source, _)| !self.native.contains_key(*source));
        let rewritten = foreign.map(|(source, entry)| {
            let address = quote(&format!("{OPENTOFU_REGISTRY}{source}"));
            format!("provider {address} {{\n  version = {}\n}}\n", quote(&entry.version))
        });
        self.native
            .values()
            .map(|entry| format!("{}\n", entry.block.text()))
            .chain(rewritten)
            .collect()
    }

    /// The lock file for `selected`. Foreign entries stay while they agree, for those who also use Terraform.
    pub fn updated_to(&self, selected: &Self) -> String {
        let agrees = |(source, entry): &(&String, &Entry)| {
            selected.native.get(*source).is_some_and(|it| it.version == entry.version)
        };
        let entries = selected.native.iter().chain(self.foreign.iter().filter(agrees));
        let blocks: String =
            entries.map(|(_, entry)| format!("\n{}\n", entry.block.text())).collect();
        format!("# Written by `cairn providers lock`.\n{blocks}")
    }
}
