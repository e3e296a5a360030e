//! Puts a chart and its dependencies among the run's files.

use std::path::PathBuf;

use anyhow::{Context as _, anyhow};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_model::service::{Chart, HelmRepository};
use serde::Deserialize;
use serde_json::json;

use super::Program;
use crate::tools::service::render::Files;

pub const REPOSITORIES: &str = "helm-repositories.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub version: String,
    pub app_version: Option<String>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    #[serde(default)]
    repository: String,
}

pub async fn fetch(
    helm: &Program<'_>,
    files: &mut Files<'_>,
    chart: &Chart,
) -> anyhow::Result<(PathBuf, Metadata)> {
    let folder = match (chart, &files.service.resolved.chart_repository) {
        (Chart::Folder(path), _) => {
            let chart = files.locate(&files.context.workspace.workdir().join(path))?;
            chart.filter(|it| it.join("Chart.yaml").is_file()).with_context(|| {
                format!("there is no Chart.yaml in {path:?}; for a published chart, set helm.url or helm.repository")
            })?
        }
        (Chart::Published { name, version, .. }, repository) => {
            let repository = repository.as_ref().context("the chart has no repository")?;
            let pulled = pull(helm, repository, name, version).await;
            pulled.with_context(|| {
                format!("fetching the chart {name} {version} from {}", repository.url)
            })?
        }
    };
    let file = folder.join("Chart.yaml");
    let metadata: Metadata = serde_saphyr::from_str(&files.text(&file)?)
        .map_err(|error| anyhow!("{}: {error}", files.name(&file)))?;
    if !metadata.dependencies.is_empty() && !folder.join("charts").exists() {
        let urls = metadata.dependencies.iter().map(|it| &it.repository);
        if !folder.join("Chart.lock").exists() && urls.clone().any(|it| !it.starts_with("file:")) {
            files.note_unpinned()?;
        }
        let indexed = urls.filter(|it| it.starts_with("http")).enumerate();
        let known: Vec<_> =
            indexed.map(|(at, url)| json!({"name": format!("r{at}"), "url": url})).collect();
        set_repositories(helm, &known)?;
        let built = helm.output(&["dependency", "build", &folder.to_string_lossy()], &[]).await;
        built.context("fetching the chart's dependencies")?;
    }
    Ok((folder, metadata))
}

fn set_repositories(helm: &Program<'_>, repositories: &[serde_json::Value]) -> anyhow::Result<()> {
    let workspace = &helm.context.workspace;
    let settings = json!({ "repositories": repositories });
    workspace.write(&workspace.scratch().join(REPOSITORIES), settings.to_string())
}

/// Credentials go through files, since anybody can read a command line.
async fn pull(
    helm: &Program<'_>,
    repository: &HelmRepository,
    name: &str,
    version: &str,
) -> anyhow::Result<PathBuf> {
    let context = helm.context;
    let login = repository.credentials.as_ref().and_then(|it| context.job.service_secrets.get(it));
    let [username, password] = ["username", "password"].map(|key| {
        let value = login.and_then(|data| data.get(key)).map(|it| it.expose()).unwrap_or_default();
        String::from_utf8_lossy(value).trim().to_owned()
    });
    context.masks.add_secret(password.as_bytes());
    let place = context.workspace.tool_files().join("chart");
    let mut more = vec![format!("--version={version}"), format!("--untardir={}", place.display())];
    let reference = match repository.registry() {
        Some(registry) => {
            if login.is_some() {
                let host = registry.split('/').next().unwrap_or_default();
                let auth = BASE64_STANDARD.encode(format!("{username}:{password}"));
                let file = context.workspace.scratch().join("registries.json");
                context
                    .workspace
                    .write(&file, json!({"auths": {host: {"auth": auth}}}).to_string())?;
                more.push(format!("--registry-config={}", file.display()));
            }
            more.extend(repository.is_on_loopback().then(|| "--plain-http".to_owned()));
            format!("{}/{name}", repository.url)
        }
        None => {
            let url = &repository.url;
            let known =
                json!({"name": "source", "url": url, "username": username, "password": password});
            set_repositories(helm, &[known])?;
            helm.output(&["repo", "update", "source"], &[]).await?;
            format!("source/{name}")
        }
    };
    helm.output(&["pull", &reference, "--untar"], &more).await?;
    Ok(place.join(name.rsplit('/').next().unwrap_or(name)))
}
