//! A chart's values, as files for Helm to merge in Plural's order.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use cairn_model::service::{Chart, Helm, VALUES_KEY};
use serde_json::json;

use crate::context::Context;
use crate::tools::service::object;
use crate::tools::service::render::{Files, is_template};

const FIRST: &str = "values.yaml.liquid";
const LAST: &str = "values.yaml.static";

/// Among the working files, because the release records them.
fn file(context: &Context, index: usize) -> PathBuf {
    context.workspace.tool_files().join(format!("values-{index}.yaml"))
}

pub fn arguments(context: &Context) -> Vec<String> {
    let files = (0..).map(|index| file(context, index)).take_while(|it| it.exists());
    // Helm splits the option at commas, except inside quotes.
    files.map(|it| format!("--values=\"{}\"", it.to_string_lossy().replace('"', "\"\""))).collect()
}

pub fn write(files: &mut Files<'_>, settings: &Helm, chart: &Path) -> anyhow::Result<()> {
    let (context, service) = (files.context, files.service);
    let is_own_chart = matches!(settings.chart, Chart::Folder(_));
    let read = |files: &mut Files<'_>, name: &str| {
        // A published chart's files get no secrets.
        let in_chart = (is_own_chart || !is_template(name.as_ref())).then_some(chart);
        for folder in [context.workspace.workdir()].into_iter().chain(in_chart) {
            if let Some(path) = files.locate(&folder.join(name))? {
                let text = files.text(&path)?;
                object::documents(&files.name(&path), &text)?;
                return anyhow::Ok(Some(text));
            }
        }
        Ok(None)
    };

    let mut layers = Vec::from_iter(read(files, FIRST)?);
    for name in &settings.values_files {
        match read(files, name)? {
            Some(text) => layers.push(text),
            None => {
                ensure!(
                    service.is_lenient,
                    "the values file {name} doesn't exist; check helm.valuesFiles"
                );
                files
                    .notes
                    .push(format!("The values file {name} doesn't exist, and is passed over."));
            }
        }
    }
    layers.extend(service.resolved.values.clone());
    if let Some(name) =
        settings.values_secret.as_ref().map(|it| context.job.snapshot.stack.reference(it))
    {
        let value = context.job.service_secrets.get(&name).and_then(|data| data.get(VALUES_KEY));
        let value =
            value.with_context(|| format!("the Secret {name} needs the key {VALUES_KEY}"))?;
        let text = String::from_utf8_lossy(value.expose()).into_owned();
        context.masks.add_sensitive(&json!(object::documents(&name.to_string(), &text)?));
        layers.push(text);
    }
    layers.push(json!(settings.values).to_string());
    layers.extend(read(files, LAST)?);
    for (index, text) in layers.iter().enumerate() {
        context.workspace.write(&file(context, index), text)?;
    }
    Ok(())
}
