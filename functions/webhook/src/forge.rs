//! How each forge signs and shapes a delivery.

use std::borrow::Cow;
use std::collections::BTreeSet;

use axum::http::HeaderMap;
use cairn_model::{Message, RemoteKey};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Forge {
    Github,
    /// Forgejo sends the same headers.
    Gitea,
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the delivery has no signature in {0}; give the webhook the secret that `cairn webhook` prints"
    )]
    Unsigned(&'static str),
    #[error("the signature is wrong; give the webhook the secret that `cairn webhook` prints")]
    WrongSignature,
    #[error("the push event can't be read: {0}")]
    Malformed(#[from] serde_json::Error),
}

#[derive(Deserialize)]
struct Push {
    #[serde(rename = "ref")]
    git_ref: String,
    repository: Addresses,
}

#[derive(Deserialize)]
struct Addresses {
    clone_url: String,
    ssh_url: Option<String>,
}

impl Forge {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "github" => Some(Self::Github),
            "gitea" => Some(Self::Gitea),
            _ => None,
        }
    }

    /// `None` for a genuine delivery of an event that Cairn has no use for.
    pub fn read(
        self,
        secret: &str,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Option<Message>, Rejection> {
        let header = |name| {
            headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .filter(|value| !value.is_empty())
        };
        let json = payload(header("content-type"), body);
        // With a form-encoded body, GitHub signs the form and Gitea the JSON inside it.
        let (signature_header, event_header, signed) = match self {
            Self::Github => ("X-Hub-Signature-256", "X-GitHub-Event", body),
            Self::Gitea => ("X-Gitea-Signature", "X-Gitea-Event", &*json),
        };
        let signature = header(signature_header).ok_or(Rejection::Unsigned(signature_header))?;
        let signature = hex::decode(signature.trim_start_matches("sha256="))
            .map_err(|_| Rejection::WrongSignature)?;
        mac(secret, signed).verify_slice(&signature).map_err(|_| Rejection::WrongSignature)?;

        if header(event_header) != Some("push") {
            return Ok(None);
        }
        let Push { git_ref, repository } = serde_json::from_slice(&json)?;
        let urls = [Some(repository.clone_url), repository.ssh_url].into_iter().flatten();
        let remotes: BTreeSet<_> = urls.map(|url| RemoteKey::of(&url)).collect();
        Ok(Some(Message::Pushed { remotes: remotes.into_iter().collect(), git_ref }))
    }
}

fn payload<'a>(content_type: Option<&str>, body: &'a [u8]) -> Cow<'a, [u8]> {
    let is_form =
        content_type.is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"));
    let field =
        is_form.then(|| form_urlencoded::parse(body).find(|(name, _)| name == "payload")).flatten();
    field.map_or(Cow::Borrowed(body), |(_, json)| Cow::Owned(json.into_owned().into_bytes()))
}

fn mac(secret: &str, content: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(secret.as_bytes())
        .expect("HMAC takes a key of any length")
        .chain_update(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUSH: &str = r#"{"ref": "refs/heads/main", "repository":
        {"clone_url": "https://git.example.com/team/infra.git", "ssh_url": "git@git.example.com:team/infra.git"}}"#;

    fn sign(content: &str) -> String {
        hex::encode(mac("secret", content.as_bytes()).finalize().into_bytes())
    }

    fn read(
        forge: Forge,
        headers: &[(&'static str, &str)],
        body: &str,
    ) -> Result<Option<Message>, Rejection> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        forge.read("secret", &headers, body.as_bytes())
    }

    #[test]
    fn each_forge_signs_its_own_part_of_a_form() {
        let form =
            form_urlencoded::Serializer::new(String::new()).append_pair("payload", PUSH).finish();
        let content_type = ("content-type", "application/x-www-form-urlencoded");
        let github_signature = format!("sha256={}", sign(&form));
        let github =
            [content_type, ("x-github-event", "push"), ("x-hub-signature-256", &github_signature)];
        let gitea = [content_type, ("x-gitea-event", "push"), ("x-gitea-signature", &sign(PUSH))];
        let remotes = vec![RemoteKey::of("https://git.example.com/team/infra")];
        let expected = Some(Message::Pushed { remotes, git_ref: "refs/heads/main".into() });
        assert_eq!(read(Forge::Github, &github, &form).unwrap(), expected);
        assert_eq!(read(Forge::Gitea, &gitea, &form).unwrap(), expected);
    }

    #[test]
    fn a_missing_cut_or_foreign_signature_is_refused() {
        let with = |signature| {
            read(Forge::Gitea, &[("x-gitea-event", "push"), ("x-gitea-signature", signature)], PUSH)
        };
        let (right, foreign) = (sign(PUSH), sign("another body"));
        assert!(with(&right).is_ok());
        assert!(matches!(with(""), Err(Rejection::Unsigned(_))));
        for wrong in [&right[..2], &foreign, "sha256=", "not hex"] {
            assert!(matches!(with(wrong), Err(Rejection::WrongSignature)), "{wrong}");
        }
    }

    #[test]
    fn other_events_are_ignored_and_a_broken_push_is_named() {
        let with = |event| {
            read(
                Forge::Gitea,
                &[("x-gitea-event", event), ("x-gitea-signature", &sign("{}"))],
                "{}",
            )
        };
        assert_eq!(with("ping").unwrap(), None);
        assert!(with("push").unwrap_err().to_string().contains("missing field `ref`"));
    }
}
