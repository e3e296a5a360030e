//! A GitHub App: registering one, its own webhook, and the short-lived tokens that it acts with.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Context;
use cairn_model::connection::{ForgeKind, ServiceUrl};
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::rest::{self, Rest};

/// A token that is handed out has at least this long left.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);

pub struct App(Rest);

#[derive(Deserialize)]
struct Numbered {
    id: u64,
}

#[derive(Deserialize)]
pub(crate) struct Token {
    token: String,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
pub struct Registered {
    pub id: u64,
    pub pem: String,
    pub html_url: String,
}

/// Finishes the registration of an App from a manifest, with the code that the browser came back with.
pub async fn register_app(url: &ServiceUrl, code: &str) -> anyhow::Result<Registered> {
    let rest = Rest::new(rest::client()?, ForgeKind::Github, url)?;
    rest.send(Method::POST, rest.url(["app-manifests", code, "conversions"]), &json!({})).await
}

impl App {
    pub(crate) fn new(
        rest: Rest,
        id: u64,
        private_key: &str,
        now: Timestamp,
    ) -> anyhow::Result<Self> {
        // GitHub allows ten minutes, by a clock that may differ from this one.
        let claims = json!({ "iss": id.to_string(), "iat": now.as_second() - 60, "exp": now.as_second() + 480 });
        let jwt = EncodingKey::from_rsa_pem(private_key.as_bytes())
            .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
            .ok()
            .context(
                "the App's private key can't be read; use the .pem file that GitHub gave you",
            )?;
        Ok(Self(rest.with_token(jwt)))
    }

    /// Under which it comments.
    pub async fn login(&self) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct Own {
            slug: String,
        }
        Ok(format!("{}[bot]", self.0.get::<Own>(self.0.url(["app"])).await?.slug))
    }

    /// Points its webhook at `url`. An App can't be pinged, so an earlier delivery is sent again.
    pub async fn hook(&self, url: &str, secret: &str) -> anyhow::Result<()> {
        let config = json!({ "url": url, "content_type": "json", "secret": secret });
        self.0
            .send::<IgnoredAny>(Method::PATCH, self.0.url(["app", "hook", "config"]), &config)
            .await?;
        #[derive(Deserialize)]
        struct Delivery {
            id: u64,
            event: String,
        }
        let mut listing = self.0.url(["app", "hook", "deliveries"]);
        listing.set_query(Some("per_page=100"));
        let deliveries: Vec<Delivery> = self.0.get(listing).await?;
        let latest = deliveries.iter().find(|it| matches!(it.event.as_str(), "ping" | "push"));
        let latest =
            latest.context("the App has no recent ping or push to send again; push a commit")?;
        let attempts =
            self.0.url(["app", "hook", "deliveries", &latest.id.to_string(), "attempts"]);
        self.0.send(Method::POST, attempts, &json!({})).await.map(|IgnoredAny| ())
    }

    /// One that reaches only `repository`. With none, it can look up users and no more.
    pub(crate) async fn token(
        &self,
        repository: Option<&str>,
        only_reads: bool,
    ) -> anyhow::Result<Token> {
        let (installation, mut scope) = match repository {
            Some(path) => {
                let url = self
                    .0
                    .url(["repos"].into_iter().chain(path.split('/')).chain(["installation"]));
                let found = self
                    .0
                    .get::<Numbered>(url)
                    .await
                    .with_context(|| format!("finding its installation on {path}"))?;
                (found, json!({ "repositories": [path.rsplit('/').next()] }))
            }
            None => {
                let any =
                    self.0.get::<Vec<Numbered>>(self.0.url(["app", "installations"])).await?.pop();
                (
                    any.context("it isn't installed anywhere yet")?,
                    json!({ "permissions": { "metadata": "read" } }),
                )
            }
        };
        if only_reads {
            scope["permissions"] = json!({ "contents": "read" });
        }
        let url =
            self.0.url(["app", "installations", &installation.id.to_string(), "access_tokens"]);
        self.0.send(Method::POST, url, &scope).await
    }
}

/// Tokens in this process's memory, by what they are for.
#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<String, Token>>);

impl Tokens {
    pub fn get(&self, purpose: &str, now: Timestamp) -> Option<String> {
        let tokens = self.0.lock().expect("no holder panics");
        tokens.get(purpose).filter(|it| it.expires_at > now + MARGIN).map(|it| it.token.clone())
    }

    pub fn keep(&self, purpose: String, token: Token) -> String {
        let text = token.token.clone();
        self.0.lock().expect("no holder panics").insert(purpose, token);
        text
    }
}
