//! The request that Slack sends when a button is pressed.

use cairn_model::{Digest, RunId};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::Sha256;

const MAX_AGE_SECONDS: u64 = 5 * 60;

/// What a button does. Each decision names the plan that its message showed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Approve {
        run: RunId,
        digest: Digest,
    },
    Reject {
        run: RunId,
        digest: Digest,
    },
    /// Shows that clicks arrive.
    Confirm,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Clicked {
    /// The same only for the very same request.
    pub id: Digest,
    pub member: String,
    pub channel: Option<String>,
    pub action: Action,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the signature is missing or wrong; give `cairn connect slack` the app's signing secret"
    )]
    WrongSignature,
    #[error("the request's timestamp is more than five minutes from now")]
    Stale,
}

impl Clicked {
    /// `None` for a genuine request that is not a press of one of Cairn's buttons.
    pub fn read(
        secret: &str,
        timestamp: &str,
        signature: &str,
        body: &[u8],
        now: Timestamp,
    ) -> Result<Option<Self>, Rejection> {
        let signature = signature.strip_prefix("v0=").and_then(|hex| hex::decode(hex).ok());
        let signature = signature.ok_or(Rejection::WrongSignature)?;
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
            .expect("HMAC takes a key of any length");
        let mac = mac.chain_update(format!("v0:{timestamp}:")).chain_update(body);
        mac.verify_slice(&signature).map_err(|_| Rejection::WrongSignature)?;
        if !timestamp
            .parse()
            .is_ok_and(|sent: i64| sent.abs_diff(now.as_second()) <= MAX_AGE_SECONDS)
        {
            return Err(Rejection::Stale);
        }
        Ok(Self::of_form(Digest::of(signature), body))
    }

    fn of_form(id: Digest, form: &[u8]) -> Option<Self> {
        let (_, json) = form_urlencoded::parse(form).find(|(name, _)| name == "payload")?;
        let payload =
            serde_json::from_str::<Value>(&json).ok().filter(|it| it["type"] == "block_actions")?;
        Some(Self {
            id,
            member: payload["user"]["id"].as_str()?.to_owned(),
            channel: payload["channel"]["id"].as_str().map(str::to_owned),
            action: serde_json::from_str(payload["actions"][0]["value"].as_str()?).ok()?,
        })
    }
}
