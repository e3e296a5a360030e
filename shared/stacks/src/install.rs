//! Remote sources, and adapting modules that were written for Terraform.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use cairn_model::Digest;
use serde::Deserialize;

use crate::code::{Code, Root};
use crate::config::{Origin, Remote};
use crate::lock::{TERRAFORM_REGISTRY, provider_source};
use crate::module::{Module, OUTPUT_FILE, OVERRIDE_FILE};
use crate::syntax::{Expr, Shape, quote};
use crate::translate::Requirements;
use crate::{Diagnostics, Draft, Files, LOCK_FILE, Stack, Translation, files};

/// OpenTofu's record of the modules that it installed for a root.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    dir: String,
}

/// The folder of each module call of `root`, by the names of the calls that lead to it.
fn installed(files: &dyn Files, root: &Root) -> BTreeMap<String, String> {
    let bytes = files
        .read(&files::child(&root.folder, ".terraform/modules/modules.json"))
        .unwrap_or_default();
    let manifest: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
    manifest
        .modules
        .into_iter()
        .filter_map(|module| Some((module.key, files::resolve(&root.folder, &module.dir)?)))
        .collect()
}

impl Remote {
    pub(crate) fn arguments(&self) -> String {
        let version =
            self.version.as_ref().map(|version| format!("  version = {}\n", quote(version)));
        format!("  source = {}\n{}", quote(&self.source), version.unwrap_or_default())
    }

    fn module_name(&self) -> String {
        format!("stack-{}", Digest::of(self.arguments()).short())
    }
}

impl Stack {
    fn remote_stacks(&self) -> BTreeMap<String, Remote> {
        let calls = self.configs.values().flat_map(|config| config.calls().1);
        let remotes = calls.filter_map(|call| {
            if let Origin::Remote(remote) = call.origin.as_ref()? { Some(remote) } else { None }
        });
        remotes.map(|remote| (remote.module_name(), remote.clone())).collect()
    }

    /// A root whose `tofu get` downloads the remote nested stacks, if some are still missing.
    pub fn download_root(&self) -> Option<Root> {
        let remotes = self.remote_stacks();
        remotes.values().find(|remote| !self.downloads.contains_key(remote))?;
        let calls = remotes
            .iter()
            .map(|(name, remote)| format!("module \"{name}\" {{\n{}}}\n", remote.arguments()));
        Some(
            Code::new(files::child(&self.folder, ".cairn-stacks"))
                .finish([("main.tf".into(), calls.collect())].into()),
        )
    }

    /// Reads the nested stacks that [`Stack::download_root`] brought. Returns whether there were any.
    pub fn read_downloads(&mut self, files: &dyn Files, root: &Root) -> Result<bool, Diagnostics> {
        self.read_remotes(files, root, &self.remote_stacks())
    }

    fn read_remotes(
        &mut self,
        files: &dyn Files,
        root: &Root,
        remotes: &BTreeMap<String, Remote>,
    ) -> Result<bool, Diagnostics> {
        let (installed, mut downloads) = (installed(files, root), self.downloads.clone());
        for (name, remote) in remotes {
            if let Some(folder) = installed.get(name) {
                downloads.entry(remote.clone()).or_insert_with(|| folder.clone());
            }
        }
        let is_news = downloads != self.downloads;
        if is_news {
            *self = Self::load_downloaded(files, &self.folder, downloads)?;
        }
        Ok(is_news)
    }

    /// A root whose `tofu init` selects the Stack's providers. Unless `upgrade`, it keeps locked versions.
    pub fn lock_root(&self, upgrade: bool) -> Root {
        let code = Code::new(files::child(&self.folder, ".cairn-lock"));
        let locked = if upgrade { String::new() } else { self.locked.for_opentofu() };
        code.finish(
            [("main.tf".into(), Requirements::of(self).block(&code)), (LOCK_FILE.into(), locked)]
                .into(),
        )
    }

    /// The Stack's new lock file, from the one that OpenTofu wrote in the `root` of [`Stack::lock_root`].
    pub fn lock_file(&self, files: &dyn Files, root: &Root) -> Result<String, Diagnostics> {
        let mut problems = Diagnostics::default();
        let selected = crate::lock::Locked::load(files, &root.folder, &mut problems);
        problems.finish().map(|_| self.locked.updated_to(&selected))
    }
}

impl Translation {
    /// Reads the remote modules that `tofu init` installed for `draft`, whose variables and providers
    /// weren't known before. Returns whether there were any, in which case the draft is outdated.
    pub fn read_installed(
        &mut self,
        files: &dyn Files,
        draft: &Draft,
    ) -> Result<bool, Diagnostics> {
        self.stack.read_remotes(files, &draft.root, &draft.remotes)
    }

    /// The added files, by path, that the local modules and those installed so far need.
    pub fn overrides(&self, files: &dyn Files, draft: &Draft) -> BTreeMap<String, String> {
        let stack = &self.stack;
        let installed = installed(files, &draft.root);
        let generated = |key: &str, folder: &str| {
            !key.contains('.') && !draft.remotes.contains_key(key) || folder.is_empty()
        };
        let installed = || installed.iter().filter(|(key, folder)| !generated(key, folder));
        let mut children: BTreeSet<_> =
            stack.modules.values().flat_map(Module::child_folders).collect();
        children.extend(installed().filter(|(key, _)| key.contains('.')).map(|(_, folder)| folder));

        let folders: BTreeSet<_> =
            stack.modules.keys().chain(installed().map(|(_, folder)| folder)).collect();
        let calls = stack.configs.values().flat_map(|config| config.calls().0);
        let called: BTreeSet<_> = calls.filter_map(|call| stack.folder_of(call)).collect();
        let (required, mut written) = (Requirements::of(stack), BTreeMap::new());
        for folder in folders {
            let load = || Cow::Owned(Module::load(files, folder, &mut Diagnostics::default()));
            let module = stack.modules.get(folder).map_or_else(load, Cow::Borrowed);
            written.insert(
                files::child(folder, OVERRIDE_FILE),
                module.overrides(!children.contains(folder), &required),
            );
            // OpenTofu finds a call's instances by their outputs, so without any `keys(component.NAME)` is empty.
            let is_component = !children.contains(folder) || called.contains(folder.as_str());
            if is_component && module.outputs.is_empty() && module.files > 0 && !module.partial {
                written.insert(
                    files::child(folder, OUTPUT_FILE),
                    "output \"cairn\" {\n  value = true\n}\n".into(),
                );
            }
        }
        written.retain(|_, text| !text.is_empty());
        written
    }
}

impl Module {
    fn overrides(&self, only_a_component: bool, required: &Requirements) -> String {
        let mut text = String::new();
        if self.has_required_version {
            // It names versions of Terraform, which say nothing about OpenTofu's.
            text += "terraform {\n  required_version = \">= 0\"\n}\n";
        }
        for (name, requirement) in &self.requirements {
            let written = requirement.item("source").and_then(Expr::string).unwrap_or(name);
            let source = provider_source(written);
            // The Stack alone selects its providers' versions, even against a module's own pin.
            let drops_version = required.has(&source)
                && (requirement.item("version").is_some() || requirement.string().is_some());
            if drops_version || written.to_lowercase().starts_with(TERRAFORM_REGISTRY) {
                let rest: String = (requirement.items().unwrap_or_default().iter())
                    .filter(|item| {
                        item.key != "source" && !(drops_version && item.key == "version")
                    })
                    .map(|item| format!(", {} = {}", item.key, item.value.span.text()))
                    .collect();
                let entry = format!("{name} = {{ source = {}{rest} }}", quote(&source));
                text += &format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n");
            }
        }
        // A component's null input selects the default. A module call's doesn't.
        for (name, input) in self.variables.iter().filter(|_| only_a_component) {
            if input.default.as_ref().is_some_and(|default| !matches!(default.shape, Shape::Null)) {
                text += &format!("variable {} {{\n  nullable = false\n}}\n", quote(name));
            }
        }
        text
    }
}
