//! Connecting forges, Slack and the sign-on provider.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretValue;
use crate::connection::{ForgeKind, ServiceUrl};

/// What to enter in a forge's webhook settings.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WebhookSettings {
    pub github_url: String,
    pub gitlab_url: String,
    pub gitea_url: String,
    /// Where Slack sends clicks. It signs them with a secret of its own.
    pub slack_url: String,
    pub secret: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectForge {
    pub kind: ForgeKind,
    pub url: ServiceUrl,
    pub app_id: Option<u64>,
    /// The App's private key, or a token.
    pub secret: SecretValue,
    /// Those to add the webhook to, as `OWNER/NAME`. An App has one webhook for all.
    #[serde(default)]
    pub repositories: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectSlack {
    pub api: ServiceUrl,
    pub token: SecretValue,
    pub signing_secret: SecretValue,
    pub channel: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Connected {
    pub connection: ConnectionView,
    /// What is left to do by hand.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ConnectionView {
    /// `slack`, `sso`, or a forge's URL.
    pub name: String,
    pub kind: String,
    /// Cairn's login on the forge, or the workspace and the default channel.
    pub account: String,
    pub has_delivered: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectSso {
    pub issuer: ServiceUrl,
    pub client_id: String,
    pub client_secret: SecretValue,
    pub groups_claim: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disconnect {
    pub name: String,
}
