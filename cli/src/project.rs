//! The folder that a command is run on: what it defines, and which Cairn it belongs to.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use cairn_model::api::{SyncMode, SyncRequest};
use cairn_model::definition::{Definitions, RepositoryChoice, Stack};
use cairn_model::snapshot::Checkout;
use cairn_model::{RepoPath, StackName};
use cairn_source::Tree;
use serde::{Deserialize, Serialize};

use crate::ui::Ui;

const SETTINGS_FILE: &str = "cairn.toml";

pub struct Project {
    /// As it was typed, for messages.
    pub dir: PathBuf,
    pub checkout: Checkout,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    url: String,
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Project {
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let mut checkout = cairn_source::checkout(dir)?;
        if let Some(home) = variable("CAIRN_HOME") {
            checkout.data_folder = std::path::absolute(home)?;
        }
        Ok(Self { dir: dir.to_owned(), checkout })
    }

    /// A path from the command line. As with `git -C`, it is meant from the folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        if self.dir == Path::new(".") { path.to_owned() } else { self.dir.join(path) }
    }

    /// The URL in the nearest `cairn.toml`, in the folder or above it.
    pub fn recorded_url(&self) -> anyhow::Result<Option<String>> {
        let path = self.checkout.path();
        let Some(file) =
            path.ancestors().map(|folder| folder.join(SETTINGS_FILE)).find(|file| file.exists())
        else {
            return Ok(None);
        };
        let read = || anyhow::Ok(toml::from_str::<Settings>(&fs::read_to_string(&file)?)?.url);
        read()
            .map(Some)
            .with_context(|| format!("{} should hold `url = \"https://…\"`", file.display()))
    }

    /// Once the file is committed, a forgotten `CAIRN_URL` can't rebuild everything from empty state.
    pub fn record_url(&self, url: &str, ui: &Ui) -> anyhow::Result<()> {
        if self.recorded_url()?.is_none() {
            let file = self.checkout.top.join(SETTINGS_FILE);
            let settings = toml::to_string(&Settings { url: url.to_owned() })?;
            let text = format!(
                "# Commands in this folder go to this Cairn, which has the state.\n{settings}"
            );
            fs::write(&file, text).with_context(|| format!("writing {}", file.display()))?;
            ui.progress(format_args!("Wrote {}; commit it.", file.display()));
        }
        Ok(())
    }

    /// The folder's definitions, or with none, a stack for each root in it.
    pub fn contents(&self, ui: &Ui) -> anyhow::Result<SyncRequest> {
        let loaded = cairn_definitions::scan(&self.dir)?;
        loaded.notes.iter().for_each(|note| ui.warn(note));
        let mut definitions = loaded.definitions;
        if definitions.stacks.is_empty() {
            self.discover(&mut definitions)?;
            return Ok(SyncRequest { definitions, mode: SyncMode::Discovered });
        }
        // In a subfolder, paths may be meant from there, and wouldn't be found in the repository.
        if let Some(url) =
            self.checkout.folder.is_top().then(|| cairn_source::origin(&self.dir)).flatten()
        {
            for stack in definitions.stacks.values_mut() {
                stack.source.repository.get_or_insert_with(|| RepositoryChoice::Url(url.clone()));
            }
        }
        Ok(SyncRequest { definitions, mode: SyncMode::Checkout })
    }

    /// Adds the folder's Secrets that only a Terraform Stack's `store` blocks refer to.
    pub fn add_store_secrets(&self, definitions: &mut Definitions) -> anyhow::Result<()> {
        let (tree, mut wanted) = (Tree::of_checkout(&self.checkout), Vec::new());
        for stack in definitions.stacks.values() {
            let stores = tree.store_secrets(&tree.locate(&self.checkout, &stack.source).workdir);
            wanted.extend(stores.iter().map(|name| stack.reference(name)));
        }
        if wanted.iter().any(|name| !definitions.secrets.contains_key(name)) {
            definitions.secrets =
                cairn_definitions::scan_with_secrets(&self.dir, &wanted)?.definitions.secrets;
        }
        Ok(())
    }

    fn discover(&self, definitions: &mut Definitions) -> anyhow::Result<()> {
        for folder in cairn_source::discover(&self.dir)? {
            let name = self.name_of(&folder)?;
            if definitions.stacks.insert(name.clone(), Stack::discovered(folder)).is_some() {
                bail!(
                    "this folder and its subfolder {name} would both be the stack {name}; write definitions to name them apart"
                );
            }
        }
        Ok(())
    }

    fn name_of(&self, folder: &RepoPath) -> anyhow::Result<StackName> {
        cairn_source::name_of(&self.checkout.path(), folder).parse().with_context(|| {
            format!(
                "the root in {folder} can't be named after its folder; write a definition for it"
            )
        })
    }
}
