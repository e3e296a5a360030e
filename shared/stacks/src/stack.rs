//! Loading a Stack with the nested stacks and modules that it calls.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::config::{Call, Config, Origin, Remote};
use crate::deploy::Deployments;
use crate::module::Module;
use crate::{Diagnostic, Diagnostics, Files, check, lock};

const MAX_NESTING: usize = 16;

/// Whether `name` is a component file of either dialect. A folder that holds one is a Stack, or a nested one.
pub fn is_component_file(name: &str) -> bool {
    [".tfcomponent.hcl", ".tfcomponent.json", ".tfstack.hcl", ".tfstack.json"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// Whether `name` is a deployment file. Only the folder of a top-level Stack holds one.
pub fn is_deployment_file(name: &str) -> bool {
    name.ends_with(".tfdeploy.hcl")
}

/// The folders into which remote sources were downloaded.
pub(crate) type Downloads = BTreeMap<Remote, String>;

/// A Stack whose files passed validation.
#[derive(Debug, Clone)]
pub struct Stack {
    pub(crate) folder: String,
    /// The Stack's own component files and those of nested stacks, by folder.
    pub(crate) configs: BTreeMap<String, Config>,
    /// By folder, with the local modules that they call.
    pub(crate) modules: BTreeMap<String, Module>,
    pub(crate) deployments: Deployments,
    pub(crate) downloads: Downloads,
    pub(crate) locked: lock::Locked,
    warnings: Diagnostics,
}

impl Stack {
    /// Loads and validates the Stack in `folder`. What remote sources hold is taken on trust.
    pub fn load(files: &dyn Files, folder: &str) -> Result<Self, Diagnostics> {
        Self::load_downloaded(files, folder, Downloads::new())
    }

    /// Like [`Stack::load`], and also reads the remote sources in `downloads`.
    pub(crate) fn load_downloaded(
        files: &dyn Files,
        folder: &str,
        downloads: Downloads,
    ) -> Result<Self, Diagnostics> {
        let mut problems = Diagnostics::default();
        let mut stack = Self {
            folder: folder.to_owned(),
            configs: BTreeMap::new(),
            modules: BTreeMap::new(),
            deployments: Deployments::load(files, folder, &mut problems),
            downloads,
            warnings: Diagnostics::default(),
            locked: lock::Locked::load(files, folder, &mut problems),
        };
        stack.load_config(files, &mut vec![folder.to_owned()], &mut problems);
        if stack.config().files.is_empty() {
            let problem = Diagnostic::in_file(folder, "the folder holds no component file");
            return Err(problem
                .help("a Stack needs a *.tfcomponent.hcl or *.tfstack.hcl file")
                .into());
        }
        check::all(&stack, &mut problems);
        stack.warnings = problems.finish()?;
        Ok(stack)
    }

    /// Every problem of the Stack in `folder`, including those that a run tolerates.
    pub fn validate(files: &dyn Files, folder: &str) -> Diagnostics {
        Self::load(files, folder).map_or_else(|problems| problems, |stack| stack.warnings)
    }

    /// The problems that don't stop a run.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Loads the last folder of `chain`, which lists the stacks that lead to it.
    fn load_config(
        &mut self,
        files: &dyn Files,
        chain: &mut Vec<String>,
        problems: &mut Diagnostics,
    ) {
        let Some(folder) =
            chain.last().cloned().filter(|folder| !self.configs.contains_key(folder))
        else {
            return;
        };
        let config = Config::load(files, &folder, problems);
        let (modules, stacks) = config.calls();
        for call in modules {
            let Some(folder) = self.folder_of(call).map(str::to_owned) else { continue };
            self.load_modules(files, &folder, problems);
            if self.modules[&folder].files == 0 {
                let problem = call.span.error(format!("`{folder}` holds no module"));
                problems.push(
                    problem.help("point `source` at a folder of .tf files, relative to this file"),
                );
            }
        }
        for call in stacks {
            let Some(folder) = self.folder_of(call).map(str::to_owned) else { continue };
            if chain.contains(&folder) || chain.len() >= MAX_NESTING {
                let message = format!("stacks nest in a cycle, or more than {MAX_NESTING} deep");
                problems.push(call.span.error(message).help("a stack can't contain itself"));
                continue;
            }
            chain.push(folder.clone());
            self.load_config(files, chain, problems);
            chain.pop();
            if self.configs[&folder].files.is_empty() {
                let problem = call.span.error(format!("`{folder}` holds no component file"));
                problems.push(problem.help(
                    "`stack` calls a folder of *.tfcomponent.hcl files; `component` a module",
                ));
            }
        }
        self.configs.insert(folder, config);
    }

    fn load_modules(&mut self, files: &dyn Files, folder: &str, problems: &mut Diagnostics) {
        let mut pending = vec![folder.to_owned()];
        while let Some(folder) = pending.pop() {
            if let Entry::Vacant(entry) = self.modules.entry(folder) {
                let module = Module::load(files, entry.key(), problems);
                pending.extend(entry.insert(module).child_folders().cloned());
            }
        }
    }

    pub(crate) fn config(&self) -> &Config {
        &self.configs[&self.folder]
    }

    /// The folder that holds what `call` calls, unless that has yet to be downloaded.
    pub(crate) fn folder_of<'a>(&'a self, call: &'a Call) -> Option<&'a str> {
        match call.origin.as_ref()? {
            Origin::Folder(folder) => Some(folder),
            Origin::Remote(remote) => self.downloads.get(remote).map(String::as_str),
        }
    }

    /// The module that `call` calls, if all of it could be read.
    pub(crate) fn module_of(&self, call: &Call) -> Option<&Module> {
        self.modules.get(self.folder_of(call)?).filter(|module| !module.partial && module.files > 0)
    }

    /// The nested stack that `call` calls, if all of it could be read.
    pub(crate) fn config_of(&self, call: &Call) -> Option<&Config> {
        self.configs
            .get(self.folder_of(call)?)
            .filter(|config| !config.partial && !config.files.is_empty())
    }
}
