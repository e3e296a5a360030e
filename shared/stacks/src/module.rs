//! What a component needs to know about the module it calls.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::{Origin, origin};
use crate::syntax::{Block, Body, Expr, Shape, Span, is_identifier};
use crate::{Diagnostics, Files, files};

/// The file that adapts a module to OpenTofu. It sorts after a module's own override files.
pub const OVERRIDE_FILE: &str = "zzz_cairn_override.tf";
/// The file that gives an output to a module that has none.
pub(crate) const OUTPUT_FILE: &str = "zzz_cairn_output.tf";

#[derive(Debug, Clone, Default)]
pub(crate) struct Module {
    pub files: usize,
    pub variables: BTreeMap<String, Input>,
    pub outputs: BTreeSet<String>,
    pub requirements: BTreeMap<String, Expr>,
    pub has_required_version: bool,
    /// The providers that its own resources use, as `name` or `name.alias`.
    pub used_providers: BTreeSet<String>,
    pub provider_blocks: Vec<Span>,
    pub children: Vec<Child>,
    /// A file didn't parse, so nothing can be concluded from what seems absent.
    pub partial: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Input {
    pub default: Option<Expr>,
    pub ephemeral: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Child {
    pub origin: Option<Origin>,
    /// Without a `providers` argument it inherits the default configurations.
    pub inherits: bool,
}

/// The files that OpenTofu would load, override files last. A `.tofu` file hides its `.tf` twin.
pub fn module_files(names: &[String]) -> Vec<&String> {
    let split = |name: &str| -> Option<(String, bool)> {
        let (base, json) = name.strip_suffix(".json").map_or((name, ""), |base| (base, ".json"));
        let (stem, extension) = base.rsplit_once('.')?;
        let hidden = extension == "tf" && names.contains(&format!("{stem}.tofu{json}"));
        (matches!(extension, "tf" | "tofu")
            && !hidden
            && ![OVERRIDE_FILE, OUTPUT_FILE].contains(&name))
        .then(|| (stem.to_owned(), stem == "override" || stem.ends_with("_override")))
    };
    let mut found: Vec<_> = names.iter().filter_map(|name| Some((split(name)?.1, name))).collect();
    found.sort();
    found.into_iter().map(|(_, name)| name).collect()
}

impl Module {
    pub fn load(files: &dyn Files, folder: &str, problems: &mut Diagnostics) -> Self {
        let mut module = Self::default();
        for name in module_files(&files::visible(files, folder).unwrap_or_default()) {
            module.files += 1;
            match Body::read(files, &files::child(folder, name)) {
                Ok(body) => body.blocks.iter().for_each(|block| module.add(folder, block)),
                Err(problem) => {
                    module.partial = true;
                    problems.push(problem);
                }
            }
        }
        module
    }

    fn add(&mut self, folder: &str, block: &Block) {
        let body = &block.body;
        match (block.kind.as_str(), &block.labels[..]) {
            ("variable", [name]) => {
                let input = self.variables.entry(name.clone()).or_default();
                input.default = body.get("default").cloned().or(input.default.take());
                input.ephemeral |= body
                    .get("ephemeral")
                    .is_some_and(|flag| !matches!(flag.shape, Shape::Bool(false)));
            }
            ("output", [name]) => drop(self.outputs.insert(name.clone())),
            ("terraform", _) => {
                self.has_required_version |= body.get("required_version").is_some();
                let entries =
                    body.blocks("required_providers").flat_map(|block| &block.body.attributes);
                self.requirements
                    .extend(entries.map(|entry| (entry.name.clone(), entry.value.clone())));
            }
            ("resource" | "data" | "ephemeral", [kind, _]) => {
                let implied = || kind.split('_').next().unwrap_or(kind).to_owned();
                self.used_providers
                    .insert(body.get("provider").and_then(provider_name).unwrap_or_else(implied));
            }
            ("check", _) => body.blocks("data").for_each(|data| self.add(folder, data)),
            ("provider", _) => self.provider_blocks.push(block.span.clone()),
            ("module", _) => {
                let passed = body.get("providers").and_then(Expr::items);
                self.used_providers.extend(
                    passed.into_iter().flatten().filter_map(|item| provider_name(&item.value)),
                );
                let origin = body
                    .get("source")
                    .and_then(Expr::string)
                    .and_then(|source| origin(folder, source, None));
                self.children.push(Child { origin, inherits: passed.is_none() });
            }
            _ => {}
        }
    }

    pub fn child_folders(&self) -> impl Iterator<Item = &String> {
        self.children.iter().filter_map(|child| match &child.origin {
            Some(Origin::Folder(folder)) => Some(folder),
            _ => None,
        })
    }

    pub fn aliases(&self) -> impl Iterator<Item = String> {
        let lists = self
            .requirements
            .values()
            .filter_map(|requirement| requirement.item("configuration_aliases"));
        let items = lists
            .flat_map(|list| if let Shape::List(items) = &list.shape { &items[..] } else { &[] });
        items.filter_map(provider_name)
    }
}

/// `name` or `name.alias`. It is read as text, because the `null` provider's name parses as a keyword.
fn provider_name(value: &Expr) -> Option<String> {
    let text = value.string().unwrap_or(value.span.text());
    let name = text.trim_start_matches('(').split(['[', ')']).next()?.trim();
    name.split('.').all(is_identifier).then(|| name.to_owned())
}

/// The provider configurations that a module and the modules below it use.
pub(crate) struct ProviderNeeds {
    pub names: BTreeSet<String>,
    /// Whether every module below was read, so that no other provider can be needed.
    pub complete: bool,
}

impl ProviderNeeds {
    pub fn of(modules: &BTreeMap<String, Module>, folder: &str) -> Self {
        let mut needs = Self { names: BTreeSet::new(), complete: true };
        let (mut pending, mut seen) = (vec![folder], BTreeSet::from([folder]));
        while let Some(module) = pending.pop().and_then(|folder| modules.get(folder)) {
            needs.complete &= !module.partial;
            needs
                .names
                .extend(module.used_providers.iter().filter(|name| !name.contains('.')).cloned());
            for child in module.children.iter().filter(|child| child.inherits) {
                match &child.origin {
                    Some(Origin::Folder(folder)) => {
                        pending.extend(seen.insert(folder).then_some(folder.as_str()))
                    }
                    _ => needs.complete = false,
                }
            }
        }
        needs.names.extend(modules.get(folder).into_iter().flat_map(Module::aliases));
        // The built-in provider has no settings, so it needn't be passed.
        needs.names.remove("terraform");
        needs
    }
}
