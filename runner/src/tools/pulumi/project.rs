//! The project's and the stack's settings files, in the run's copy of the source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow};
use cairn_model::tool::Pulumi;
use serde_json::{Map, Value};

use crate::context::Context;
use crate::imports::Origin;

pub struct Project {
    pub name: String,
    /// The stack's name without its organization.
    pub stack: String,
    pub settings: Value,
    stack_file: PathBuf,
}

fn read(context: &Context, path: &Path) -> anyhow::Result<Option<Map<String, Value>>> {
    let shown = path.strip_prefix(context.workspace.source()).unwrap_or(path);
    Ok(context
        .workspace
        .read(path)?
        .map(|bytes| cairn_definitions::read_data(shown, bytes))
        .transpose()?)
}

/// JSON merge patch, as Garden combines its files.
fn merge(into: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else { return *into = patch };
    if !into.is_object() {
        *into = Map::new().into();
    }
    for (key, value) in fields {
        match (value, into.as_object_mut()) {
            (Value::Null, Some(into)) => _ = into.remove(&key),
            (value, _) => merge(&mut into[key], value),
        }
    }
}

impl Project {
    pub fn open(context: &Context, pulumi: &Pulumi) -> anyhow::Result<Self> {
        let workdir = context.workspace.workdir();
        let extension = if workdir.join("Pulumi.yaml").exists() { "yaml" } else { "yml" };
        let settings = Value::from(
            read(context, &workdir.join(format!("Pulumi.{extension}")))?.unwrap_or_default(),
        );
        let is_name = |name: &&str| !name.contains('/') && !name.starts_with('.');
        let name = settings["name"]
            .as_str()
            .filter(is_name)
            .context("Pulumi.yaml needs a `name` for the project")?
            .to_owned();
        let stack = pulumi.stack.rsplit('/').next().unwrap_or_default().to_owned();
        let folder = workdir.join(settings["stackConfigDir"].as_str().unwrap_or_default());
        Ok(Self {
            stack_file: folder.join(format!("Pulumi.{stack}.{extension}")),
            name,
            stack,
            settings,
        })
    }

    /// As a stack reference names it in a backend of files.
    pub fn reference(&self) -> String {
        format!("organization/{}/{}", self.name, self.stack)
    }

    pub fn stack_settings(&self, context: &Context) -> anyhow::Result<Value> {
        Ok(read(context, &self.stack_file)?.unwrap_or_default().into())
    }

    /// JSON is YAML, and has no text that could pass for anything else.
    pub fn write_stack_settings(&self, context: &Context, settings: &Value) -> anyhow::Result<()> {
        context.workspace.write(&self.stack_file, serde_json::to_vec_pretty(settings)?)
    }

    fn qualified(&self, key: &str) -> String {
        if key.contains(':') { key.to_owned() } else { format!("{}:{key}", self.name) }
    }

    /// Lays the varfiles, and then the variables, over the stack's config. Returns the entries that
    /// hold secrets, which are left for Pulumi to encrypt.
    pub fn configure(
        &self,
        context: &Context,
        pulumi: &Pulumi,
    ) -> anyhow::Result<BTreeMap<String, Value>> {
        let (mut settings, mut secret_keys) = (self.stack_settings(context)?, Vec::new());
        let own = settings["config"].take();
        let mut layers = Vec::from_iter((!pulumi.is_from_garden).then_some(own));
        for name in &pulumi.varfiles {
            let Some(data) = read(context, &context.workspace.workdir().join(name))? else {
                anyhow::ensure!(
                    pulumi.is_from_garden,
                    "there is no {name}; check configuration.pulumi.varfiles"
                );
                continue;
            };
            let mut data = Value::from(data);
            if pulumi.is_from_garden {
                cairn_template::from_garden(&mut data)
                    .map_err(|problem| anyhow!("{name} {problem}"))?;
            }
            let mut config = if pulumi.varfiles_are_whole {
                data["config"].take()
            } else {
                std::mem::replace(&mut data, Map::new().into())
            };
            merge(&mut settings, data);
            for (key, value) in config.as_object_mut().into_iter().flatten() {
                if context.imports.fill(&format!("{name}: {key}"), value)? == Origin::Sensitive {
                    secret_keys.push(self.qualified(key));
                }
            }
            layers.push(config);
        }
        layers.push(context.job.snapshot.stack.settings.variables.clone().into());
        secret_keys.extend(context.imports.secret.iter().map(|key| self.qualified(key)));

        let mut config = Value::from(Map::new());
        for layer in layers.iter().filter_map(Value::as_object) {
            merge(
                &mut config,
                layer.iter().map(|(key, value)| (self.qualified(key), value.clone())).collect(),
            );
        }
        let secrets = secret_keys
            .into_iter()
            .filter_map(|key| config.as_object_mut()?.remove_entry(&key))
            .collect();
        settings["config"] = config;
        self.write_stack_settings(context, &settings).map(|()| secrets)
    }

    /// Whether `pulumi install` has packages to fetch that the program can't run without.
    pub fn lacks_packages(&self, workdir: &Path) -> bool {
        let lacks_modules =
            workdir.join("package.json").exists() && !workdir.join("node_modules").exists();
        lacks_modules
            || self.settings["runtime"]["options"]["virtualenv"]
                .as_str()
                .is_some_and(|it| !workdir.join(it).exists())
    }
}
