//! Joins a stack's plugins into the root that is planned.

use std::path::PathBuf;

use anyhow::{Context as _, anyhow, bail, ensure};
use cairn_model::plugin::{ConnectionSource, PluginUse, names};
use cairn_plugin::{Instance, Providers, Source, Variable};
use cairn_stacks::LOCK_FILE;
use serde_json::{Map, Value};

use crate::context::Context;
use crate::imports::Origin;

const ROOT: &str = ".plugins";
const PROVIDERS: &str = "providers.json";
/// They are kept in the target's table item.
const MAX_PROVIDERS_BYTES: usize = 64 * 1024;

/// Returns the root's folder, and the providers that a later run must know of.
pub async fn compose(context: &Context, plugins: &[PluginUse]) -> anyhow::Result<(PathBuf, Value)> {
    let Context { job, workspace, masks, .. } = context;
    let (folder, kept) = (workspace.workdir().join(ROOT), workspace.tool_files().join(PROVIDERS));
    if job.approved {
        return Ok((folder, serde_json::from_slice(&workspace.read(&kept)?.unwrap_or_default())?));
    }
    let (mut values, mut providers) = (Map::new(), previous_providers(context).await?);
    let instances = plugins.iter().map(|it| instance(context, it, &mut values));
    let instances = instances.collect::<anyhow::Result<Vec<_>>>()?;
    let in_repository =
        |text: String| text.replace(&format!("{}/", workspace.source().display()), "");
    let root = cairn_plugin::compose(&instances, &providers);
    let root = root.map_err(|problems| anyhow!(in_repository(problems.to_string())))?;
    root.warnings.0.iter().for_each(|it| context.log.line(in_repository(format!("Warning: {it}"))));

    for (name, variable) in &root.variables {
        if let Some(value) = &variable.value {
            masks.add_sensitive(value);
            values.insert(name.clone(), value.clone());
        }
        check(context, name, variable, values.get(name))?;
    }
    values.retain(|name, _| root.variables.contains_key(name));
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    for (path, file) in &root.files.0 {
        workspace.write_with_mode(
            &folder.join(path),
            &file.bytes,
            if file.is_executable { 0o700 } else { 0o600 },
        )?;
    }
    workspace.write(&folder.join("terraform.tfvars.json"), serde_json::to_vec(&values)?)?;
    if let Some(lock) = workspace.read(&workspace.workdir().join(LOCK_FILE))? {
        workspace.write(&folder.join(LOCK_FILE), lock)?;
    }

    providers.merge(root.providers);
    let providers = serde_json::to_value(providers)?;
    let json = providers.to_string();
    ensure!(
        json.len() <= MAX_PROVIDERS_BYTES,
        "the plugins' provider settings are over 64 KiB; split the stack"
    );
    workspace.write(&kept, json).map(|()| (folder, providers))
}

/// Those of earlier runs that resources in state were made with.
async fn previous_providers(context: &Context) -> anyhow::Result<Providers> {
    let stored = context.job.footprint.as_ref().and_then(|it| it.setup.providers.clone());
    let mut providers: Providers =
        stored.map(serde_json::from_value).transpose()?.unwrap_or_default();
    let state =
        context.state.content().await.and_then(|it| serde_json::from_slice::<Value>(&it).ok());
    if let Some(resources) = state.as_ref().and_then(|it| it["resources"].as_array()) {
        providers.retain_used(&Vec::from_iter(
            resources.iter().filter_map(|it| it["provider"].as_str()),
        ));
    }
    Ok(providers)
}

/// Adds to `values` those of the root variables that other stacks give it.
fn instance(
    context: &Context,
    defined: &PluginUse,
    values: &mut Map<String, Value>,
) -> anyhow::Result<Instance> {
    let (mut instance, alias) =
        (Instance::of(defined, context.workspace.workdir()), &defined.alias);
    for (name, mut value) in std::mem::take(&mut instance.inputs) {
        // Rendered into the code, it would be a secret no longer.
        if context.imports.fill(&name, &mut value)? == Origin::Sensitive {
            values.insert(names::secret(alias, &name), value);
            instance.secrets.insert(name);
        } else {
            instance.inputs.insert(name, value);
        }
    }
    for (required, source) in &defined.connections {
        let ConnectionSource::Output { target, name } = source else { continue };
        let mut upstreams = context.job.upstream.iter().filter(|(it, _)| it.is_selected_by(target));
        let output = upstreams.find_map(|(_, it)| it.outputs.get(name));
        let output = output.with_context(|| format!("{target} has no output {name}"))?;
        instance
            .connections
            .insert(required.clone(), Source::Outside { is_sensitive: output.sensitive });
        values.insert(names::connection(alias, required), output.value.clone());
    }
    Ok(instance)
}

fn check(
    context: &Context,
    name: &str,
    variable: &Variable,
    value: Option<&Value>,
) -> anyhow::Result<()> {
    let Some(value) = value else {
        ensure!(
            context.processes.variable(&format!("TF_VAR_{name}")).is_some(),
            "a removed plugin's provider needs {name} to destroy its resources; until that is applied, \
             set TF_VAR_{name} in the stack's environment"
        );
        return Ok(());
    };
    if let (Some(wanted), Some(given)) = (&variable.kind, value[names::TYPE_FIELD].as_str()) {
        ensure!(
            wanted == given,
            "{name} must be a connection of type {wanted}, and is given one of type {given}"
        );
    }
    match variable.fields.iter().find(|field| value.get(field).is_none()) {
        Some(field) => bail!(
            "the plugin reads {field} of {name}, and the output that it is given has no such field"
        ),
        None => Ok(()),
    }
}
