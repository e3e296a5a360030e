//! The providers that plugins require, and whether one version can serve them all.

use std::collections::BTreeMap;

use cairn_stacks::provider_source;
use cairn_stacks::syntax::{Expr, Span};

use super::versions::can_be_met;
use crate::configuration::Configuration;
use crate::{Diagnostic, hcl};

#[derive(Clone)]
pub(crate) struct Requirement {
    /// The plugin or instance that states it.
    owner: String,
    /// The module's folder, and its own name for the provider.
    pub folder: String,
    pub name: String,
    pub source: String,
    pub version: Option<String>,
    span: Span,
}

pub(crate) fn requirements(owner: &str, configuration: &Configuration) -> Vec<Requirement> {
    let mut all = Vec::new();
    for (folder, module) in &configuration.modules {
        let requirement =
            |name: &str, source: &str, version: Option<&Expr>, span: &Span| Requirement {
                owner: owner.to_owned(),
                folder: folder.clone(),
                name: name.to_owned(),
                source: provider_source(source),
                version: version.and_then(Expr::string).map(str::to_owned),
                span: version.map_or(span, |version| &version.span).clone(),
            };
        // By name, so that an override file replaces an entry.
        let mut declared = BTreeMap::new();
        let lists = hcl::blocks(module, "terraform")
            .flat_map(|block| block.body.blocks("required_providers"));
        for entry in lists.flat_map(|list| &list.body.attributes) {
            let source = entry.value.item("source").and_then(Expr::string).unwrap_or(&entry.name);
            let version = entry.value.item("version").unwrap_or(&entry.value);
            declared
                .insert(&entry.name, requirement(&entry.name, source, Some(version), &entry.span));
        }
        all.extend(declared.values().cloned());
        for block in hcl::blocks(module, "provider") {
            let Some(name) = block.labels.first() else { continue };
            let source = declared.get(name).map_or(name, |entry| &entry.source);
            all.push(requirement(name, source, block.body.get("version"), &block.span));
        }
    }
    all
}

/// One problem for each provider of which no version meets every constraint.
pub(crate) fn conflicts(requirements: &[Requirement]) -> Vec<Diagnostic> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for requirement in requirements {
        by_source
            .entry(&requirement.source)
            .or_default()
            .extend(requirement.version.as_deref().map(|version| (version, requirement)));
    }
    let conflict = |(source, mut sides): (&String, Vec<(&str, &Requirement)>)| {
        let agree =
            |sides: &[(&str, &Requirement)]| can_be_met(sides.iter().map(|(version, _)| *version));
        if agree(&sides) {
            return None;
        }
        // Leaves only the sides without which the rest would agree.
        for index in (0..sides.len()).rev() {
            let side = sides.remove(index);
            if agree(&sides) {
                sides.insert(index, side);
            }
        }
        let describe = |(version, side): &(&str, &Requirement)| {
            format!(
                "{} needs \"{version}\" ({}:{})",
                side.owner,
                side.span.file(),
                side.span.line()
            )
        };
        let described: Vec<_> = sides.iter().map(describe).collect();
        let problem = sides
            .last()?
            .1
            .span
            .error(format!("no version of {source} will do: {}", described.join(", and ")));
        Some(problem.help("widen a constraint, or put the plugins in separate stacks"))
    };
    by_source.into_iter().filter_map(conflict).collect()
}
