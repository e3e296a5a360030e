//! What the forges' REST APIs have in common: JSON, bearer tokens, paging and rate limits.

use std::time::Duration;

use anyhow::{Context, ensure};
use cairn_model::connection::{ForgeKind, ServiceUrl};
use cairn_ports::Unavailable;
use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

/// Short, since a handler may make several calls within its own limit.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 100;
const MAX_QUOTED_CHARS: usize = 300;

/// The forge said no, and will say so again.
#[derive(Debug, thiserror::Error)]
#[error("{call} was answered with {status}: {answer}")]
pub(crate) struct Refused {
    call: String,
    pub status: StatusCode,
    pub answer: String,
}

pub fn is_not_found(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refused>().is_some_and(|it| it.status == StatusCode::NOT_FOUND)
}

/// It follows no redirect: that would turn a POST into a GET, which seems to succeed.
pub(crate) fn client() -> anyhow::Result<reqwest::Client> {
    let builder =
        reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
    Ok(builder.user_agent(concat!("cairn/", env!("CARGO_PKG_VERSION"))).build()?)
}

#[derive(Clone)]
pub(crate) struct Rest {
    http: reqwest::Client,
    base: Url,
    token: Option<String>,
}

fn api_url(kind: ForgeKind, url: &ServiceUrl) -> String {
    let host = url.as_str().strip_prefix("https://").unwrap_or_default();
    match kind {
        ForgeKind::Github if host == "github.com" || host.ends_with(".ghe.com") => {
            format!("https://api.{host}")
        }
        ForgeKind::Github => format!("{url}/api/v3"),
        ForgeKind::Gitlab => format!("{url}/api/v4"),
        ForgeKind::Gitea => format!("{url}/api/v1"),
    }
}

impl Rest {
    pub fn new(http: reqwest::Client, kind: ForgeKind, url: &ServiceUrl) -> anyhow::Result<Self> {
        Ok(Self { http, base: api_url(kind, url).parse()?, token: None })
    }

    pub fn with_token(self, token: String) -> Self {
        Self { token: Some(token), ..self }
    }

    /// Each part is escaped, so none can reach into another.
    pub fn url<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(parts);
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> anyhow::Result<T> {
        self.call(Method::GET, url, None).await.map(|(answer, _)| answer)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: &Value,
    ) -> anyhow::Result<T> {
        self.call(method, url, Some(body)).await.map(|(answer, _)| answer)
    }

    /// Every page of a list.
    pub async fn all<T: DeserializeOwned>(&self, mut url: Url) -> anyhow::Result<Vec<T>> {
        url.query_pairs_mut().append_pair("per_page", "100");
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let (page, headers): (Vec<T>, _) = self.call(Method::GET, url.clone(), None).await?;
            items.extend(page);
            let Some(next) = next_page(&headers) else { return Ok(items) };
            // Only the query, so that the token goes to no address that an answer chose.
            url.set_query(next.query());
        }
        anyhow::bail!("{} has more than {MAX_PAGES} pages", url.path())
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> anyhow::Result<(T, HeaderMap)> {
        let call = format!("{method} {}{}", url.origin().ascii_serialization(), url.path());
        let mut request = self.http.request(method, url).header("accept", "application/json");
        if let Some(token) = &self.token {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "the token has a space or a character that no token has"
            );
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.headers().clone(), response.text().await?))
        };
        let (status, headers, text) =
            exchange.await.map_err(|error: reqwest::Error| Unavailable {
                reason: format!(
                    "{call} got no answer: {:#}",
                    anyhow::Error::from(error.without_url())
                ),
                retry_after: None,
            })?;
        if status.is_success() {
            let answer = serde_json::from_str(if text.is_empty() { "null" } else { &text });
            return Ok((
                answer.with_context(|| {
                    format!("the answer to {call} is not what that forge gives")
                })?,
                headers,
            ));
        }
        let answer = text.chars().filter(|c| !c.is_control()).take(MAX_QUOTED_CHARS).collect();
        let (refused, retry_after) = (Refused { call, status, answer }, asked_rest(&headers));
        // GitHub throttles with 403 too, and GitLab answers 409 while another status is being set.
        let is_throttled = status == StatusCode::FORBIDDEN
            && (retry_after.is_some() || refused.answer.contains("rate limit"));
        if is_throttled || status.is_server_error() || matches!(status.as_u16(), 409 | 429) {
            return Err(Unavailable { reason: refused.to_string(), retry_after }.into());
        }
        Err(refused.into())
    }
}

fn asked_rest(headers: &HeaderMap) -> Option<SignedDuration> {
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        Some(reset.saturating_sub(Timestamp::now().as_second()))
    };
    number("retry-after")
        .or_else(until_reset)
        .map(|seconds| SignedDuration::from_secs(seconds.clamp(1, 3600)))
}

fn next_page(headers: &HeaderMap) -> Option<Url> {
    let links = headers.get("link")?.to_str().ok()?;
    let next = links.split(',').find(|link| link.contains("rel=\"next\""))?;
    next.split(['<', '>']).nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_api_in_another_place() {
        for (web, api) in [
            ("https://github.com/", "https://api.github.com/user"),
            ("https://team.ghe.com", "https://api.team.ghe.com/user"),
            ("https://git.example.com", "https://git.example.com/api/v3/user"),
        ] {
            let rest =
                Rest::new(client().unwrap(), ForgeKind::Github, &web.parse().unwrap()).unwrap();
            assert_eq!(rest.url(["user"]).as_str(), api);
        }
    }
}
