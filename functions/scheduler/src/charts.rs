//! Turns a range of chart versions into one, so that a fingerprint names what will be deployed.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use cairn_model::definition::Stack;
use cairn_model::service::{Chart, HelmRepository};
use cairn_model::tool::Tool;
use cairn_model::{Digest, SecretData, StackName};
use cairn_store::Catalog;
use reqwest::header::{LINK, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::Deserialize;

use crate::Scheduler;

const PATIENCE: Duration = Duration::from_secs(30);
/// The largest public index has about a third of this.
const MAX_INDEX_BYTES: usize = 96 << 20;
const MAX_TAG_PAGES: usize = 100;

/// What each range came to, by a hash of its repository, its chart and itself.
#[derive(Default)]
pub struct Charts(BTreeMap<Digest, Result<String, String>>);

fn key(repository: &HelmRepository, chart: &str, range: &str) -> Digest {
    Digest::of_json(&(repository, chart, range))
}

fn is_range(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let parts: Vec<_> = numbers.split('.').map(str::parse::<u64>).collect();
    !matches!(parts[..], [Ok(_), Ok(_), Ok(_)])
}

impl Charts {
    /// Gives a completed service its chart's version.
    pub fn pin(&self, mut stack: Stack) -> Result<Stack, String> {
        if let Tool::Service(service) = &mut stack.settings.tool
            && let (Some(helm), Some(repository)) =
                (&mut service.helm, &service.resolved.chart_repository)
            && let Chart::Published { name, version, .. } = &mut helm.chart
            && let Some(found) = self.0.get(&key(repository, name, version))
        {
            *version = found.clone()?;
        }
        Ok(stack)
    }

    /// Keeps the `last` version where a repository is down, and returns all that are known.
    pub fn or_else(&mut self, last: &BTreeMap<Digest, String>) -> BTreeMap<Digest, String> {
        for (key, found) in &mut self.0 {
            if let (Err(error), Some(version)) = (&*found, last.get(key)) {
                tracing::warn!(error, version, "a chart stays at its last version");
                *found = Ok(version.clone());
            }
        }
        self.0.iter().filter_map(|(key, found)| Some((*key, found.clone().ok()?))).collect()
    }
}

impl Scheduler {
    /// Adds the ranges of these stacks that `charts` lacks. Each repository's index is read once.
    pub(crate) async fn look_up_charts(
        &self,
        catalog: &Catalog,
        stacks: &[StackName],
        charts: &mut Charts,
    ) -> anyhow::Result<()> {
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for stack in stacks.iter().filter_map(|name| catalog.stacks.get(name)) {
            if let Some(service) = stack.value.stack.settings.tool.service()
                && let Some(Chart::Published { name, version, .. }) =
                    service.helm.as_ref().map(|helm| &helm.chart)
                && let Ok(Some(repository)) = catalog.chart_repository(service)
                && is_range(version)
                && !charts.0.contains_key(&key(&repository, name, version))
            {
                wanted.entry(repository).or_default().push((name, version));
            }
        }
        for (repository, ranges) in wanted {
            let login = match &repository.credentials {
                Some(name) => self.vault.read(&self.store, name).await?,
                None => None,
            };
            let client = Client::builder().timeout(PATIENCE).user_agent("cairn").build()?;
            let mut reader = Reader { repository: &repository, login, client, index: None };
            for (chart, range) in ranges {
                let found = reader.newest(chart, range).await.map_err(|error| {
                    format!("the chart {chart} {range} in {}: {error:#}", repository.url)
                });
                charts.0.insert(key(&repository, chart, range), found);
            }
        }
        Ok(())
    }
}

struct Reader<'a> {
    repository: &'a HelmRepository,
    login: Option<SecretData>,
    client: Client,
    index: Option<Index>,
}

#[derive(Deserialize)]
struct Index {
    entries: BTreeMap<String, Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

impl Reader<'_> {
    async fn newest(&mut self, chart: &str, range: &str) -> anyhow::Result<String> {
        let versions = match self.repository.registry() {
            Some(registry) => self.tags(registry, chart).await?,
            None => self.indexed(chart).await?,
        };
        let newest = |range| cairn_template::newest_version(range, &versions);
        match newest(range).map_err(anyhow::Error::msg)? {
            Some(version) => Ok(version.clone()),
            None => Err(match newest("*") {
                Ok(Some(latest)) => anyhow!("no version is in that range; the newest is {latest}"),
                _ => anyhow!("no version is in that range"),
            }),
        }
    }

    fn logged_in(&self, request: RequestBuilder) -> RequestBuilder {
        let text = |key| {
            let value = self.login.as_ref()?.get(key)?;
            Some(String::from_utf8_lossy(value.expose()).trim().to_owned())
        };
        match text("username") {
            Some(username) => request.basic_auth(username, text("password")),
            None => request,
        }
    }

    async fn indexed(&mut self, chart: &str) -> anyhow::Result<Vec<String>> {
        if self.index.is_none() {
            let request = self.client.get(format!("{}/index.yaml", self.repository.url));
            let mut response = self.logged_in(request).send().await?.error_for_status()?;
            let mut yaml = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                yaml.extend_from_slice(&chunk);
                let limit = MAX_INDEX_BYTES >> 20;
                ensure!(
                    yaml.len() <= MAX_INDEX_BYTES,
                    "index.yaml is over {limit} MiB; pin a version"
                );
            }
            let options = serde_saphyr::options! { budget: None, with_snippet: false };
            let index = serde_saphyr::from_slice_with_options(&yaml, options);
            self.index = Some(index.context("index.yaml is no chart repository's index")?);
        }
        let releases = self.index.as_ref().and_then(|index| index.entries.get(chart));
        let releases = releases.context("the repository has no chart of that name")?;
        Ok(releases.iter().map(|it| it.version.clone()).collect())
    }

    async fn tags(&self, registry: &str, chart: &str) -> anyhow::Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Vec<String>,
        }
        let scheme = if self.repository.is_on_loopback() { "http" } else { "https" };
        let name = format!("{registry}/{chart}").replacen('/', "/v2/", 1);
        let mut url = Url::parse(&format!("{scheme}://{name}/tags/list"))?;
        let first = self.client.get(url.clone()).send().await?;
        let challenge = first.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let token = match challenge.and_then(|it| it.strip_prefix("Bearer ")) {
            Some(challenge) if first.status() == StatusCode::UNAUTHORIZED => {
                Some(self.token(challenge).await?)
            }
            _ => None,
        };
        let mut tags = Vec::new();
        for _ in 0..MAX_TAG_PAGES {
            let request = match &token {
                Some(token) => self.client.get(url.clone()).bearer_auth(token),
                None => self.logged_in(self.client.get(url.clone())),
            };
            let response = request.send().await?.error_for_status()?;
            let link = response.headers().get(LINK).and_then(|it| it.to_str().ok());
            let next = link.and_then(|it| url.join(it.split(['<', '>']).nth(1)?).ok());
            let page: Page = response.json().await?;
            // A tag can't hold the `+` of a version.
            tags.extend(page.tags.iter().map(|tag| tag.replace('_', "+")));
            match next.filter(|next| next.origin() == url.origin() && !page.tags.is_empty()) {
                Some(next) => url = next,
                None => return Ok(tags),
            }
        }
        Err(anyhow!("it has over {MAX_TAG_PAGES} pages of tags; pin a version"))
    }

    /// Answers `realm="URL",service="…",scope="…"`.
    async fn token(&self, challenge: &str) -> anyhow::Result<String> {
        let parts: Vec<&str> = challenge.split('"').collect();
        let mut fields: BTreeMap<_, _> =
            parts.chunks_exact(2).map(|it| (it[0].trim_matches([',', ' ', '=']), it[1])).collect();
        let realm = fields.remove("realm").context("the registry names no token service")?;
        let url = Url::parse_with_params(realm, fields)?;
        let is_private = url.scheme() == "https" || self.repository.is_on_loopback();
        ensure!(is_private, "the registry's token service doesn't use HTTPS");
        let response = self.logged_in(self.client.get(url)).send().await?.error_for_status()?;
        let answer: serde_json::Value = response.json().await?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        token.map(str::to_owned).context("the registry gave no token")
    }
}
