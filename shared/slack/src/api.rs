//! The Web API. An error that is an [`Unavailable`] may pass.

use std::time::Duration;

use anyhow::Context;
use cairn_model::connection::ServiceUrl;
use cairn_model::notice::SlackMessage;
use cairn_ports::Unavailable;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::Message;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The failures under HTTP 200 that are Slack's own.
const PASSING: [&str; 5] =
    ["ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];

pub struct Slack {
    http: reqwest::Client,
    api: ServiceUrl,
    token: String,
}

impl Slack {
    pub fn new(api: ServiceUrl, token: String) -> anyhow::Result<Self> {
        Ok(Self { http: reqwest::Client::builder().timeout(TIMEOUT).build()?, api, token })
    }

    /// The name of the token's workspace.
    pub async fn workspace(&self) -> anyhow::Result<String> {
        field(&self.call("auth.test", json!({})).await?, "team")
    }

    pub async fn post(&self, channel: &str, message: &Message) -> anyhow::Result<SlackMessage> {
        let mut arguments = message.content();
        arguments["channel"] = channel.into();
        let answer = self
            .call("chat.postMessage", arguments)
            .await
            .with_context(|| format!("posting to {channel}"))?;
        Ok(SlackMessage { channel: field(&answer, "channel")?, ts: field(&answer, "ts")? })
    }

    pub async fn update(&self, posted: &SlackMessage, message: &Message) -> anyhow::Result<()> {
        let mut arguments = message.content();
        (arguments["channel"], arguments["ts"]) =
            (posted.channel.as_str().into(), posted.ts.as_str().into());
        self.call("chat.update", arguments).await.map(drop)
    }

    /// Only `member` sees it.
    pub async fn whisper(
        &self,
        channel: &str,
        member: &str,
        message: &Message,
    ) -> anyhow::Result<()> {
        let mut arguments = message.content();
        (arguments["channel"], arguments["user"]) = (channel.into(), member.into());
        self.call("chat.postEphemeral", arguments).await.map(drop)
    }

    async fn call(&self, method: &str, arguments: Value) -> anyhow::Result<Value> {
        let unavailable = |what: String, retry_after| Unavailable {
            reason: format!("Slack's {method} {what}"),
            retry_after,
        };
        let no_answer = |error: reqwest::Error| {
            unavailable(format!("got no answer: {:#}", anyhow::Error::from(error)), None)
        };
        let request = self.http.post(format!("{}/{method}", self.api)).bearer_auth(&self.token);
        let request = request.header("content-type", "application/json; charset=utf-8");
        let response = request.body(arguments.to_string()).send().await.map_err(no_answer)?;
        if !response.status().is_success() {
            let seconds = response
                .headers()
                .get("retry-after")
                .and_then(|it| it.to_str().ok()?.parse::<u16>().ok());
            let retry_after = seconds.map(|seconds| SignedDuration::from_secs(seconds.into()));
            return Err(unavailable(
                format!("was answered with {}", response.status()),
                retry_after,
            )
            .into());
        }
        let answer: Value = response.json().await.map_err(no_answer)?;
        match answer["error"].as_str().unwrap_or("no reason") {
            _ if answer["ok"] == true => Ok(answer),
            error if PASSING.contains(&error) => {
                Err(unavailable(format!("failed with {error}"), None).into())
            }
            error @ ("channel_not_found" | "not_in_channel") => {
                anyhow::bail!(
                    "Slack's {method} failed with {error}; check the channel's name, and invite the app to it"
                )
            }
            error => anyhow::bail!("Slack's {method} failed with {error}"),
        }
    }
}

fn field(answer: &Value, name: &str) -> anyhow::Result<String> {
    answer[name]
        .as_str()
        .map(str::to_owned)
        .with_context(|| format!("Slack's answer has no {name}"))
}
