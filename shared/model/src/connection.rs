//! The forges, the Slack workspace and the sign-on provider that an installation talks to.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RemoteKey, serde_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    Github,
    Gitlab,
    /// Forgejo too.
    Gitea,
}

impl ForgeKind {
    pub const ALL: [Self; 3] = [Self::Github, Self::Gitlab, Self::Gitea];

    /// As in commands and in the webhook's path.
    pub fn name(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Gitea => "gitea",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForgeConnection {
    pub kind: ForgeKind,
    /// Its repositories' addresses start with this.
    pub url: ServiceUrl,
    /// Of a GitHub App. The secret is then its private key, and otherwise a token.
    pub app_id: Option<u64>,
    /// The login under which Cairn comments.
    pub login: String,
    /// Where the secret is.
    pub slot: String,
    /// A signed delivery has come from it since it was connected.
    pub has_delivered: bool,
}

impl ForgeConnection {
    pub fn id(&self) -> RemoteKey {
        RemoteKey::of(self.url.as_str())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlackConnection {
    pub api: ServiceUrl,
    pub workspace: String,
    /// For stacks that name none.
    pub channel: String,
    /// Apart, because the function that takes clicks has no need to post.
    pub token_slot: String,
    pub signing_slot: String,
    /// Somebody has pressed the button of the first message.
    pub has_delivered: bool,
}

/// An OpenID Connect provider, with the addresses that it published.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SsoConnection {
    pub provider: Provider,
    pub client_id: String,
    pub groups_claim: String,
    /// Where the client's secret is.
    pub slot: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provider {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub jwks_uri: String,
    pub userinfo_endpoint: Option<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
}

/// An address that credentials may be sent to, with no trailing slash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServiceUrl(String);

impl ServiceUrl {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ServiceUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = url::Url::parse(text.trim())
            .map_err(|_| format!("{text:?} is not a URL; write it with its https://"))?;
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().or(url.fragment()).is_some()
        {
            return Err("the URL must have no user, password, query or fragment".to_owned());
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if url.scheme() == "https" || (url.scheme() == "http" && is_loopback) {
            Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
        } else {
            Err(format!(
                "{text} must start with https://, or tokens and secrets would travel in clear"
            ))
        }
    }
}

impl fmt::Display for ServiceUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(ServiceUrl);
