//! How each forge shows that a delivery is its own.

use std::borrow::Cow;

use axum::http::HeaderMap;
use cairn_model::Digest;
use cairn_model::connection::ForgeKind;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the delivery has no signature in {0}; give the webhook the secret that `cairn webhook` prints"
    )]
    Unsigned(&'static str),
    #[error("the signature is wrong; give the webhook the secret that `cairn webhook` prints")]
    WrongSignature,
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).and_then(|value| value.to_str().ok()).filter(|value| !value.is_empty())
}

/// The JSON of a genuine delivery.
pub fn verify<'a>(
    forge: ForgeKind,
    secret: &str,
    headers: &HeaderMap,
    body: &'a [u8],
) -> Result<Cow<'a, [u8]>, Rejection> {
    let json = payload(header(headers, "content-type"), body);
    let required = |name| header(headers, name).ok_or(Rejection::Unsigned(name));
    let signs = |signature: &str, signed| {
        let signature = hex::decode(signature.trim_start_matches("sha256="));
        signature.is_ok_and(|signature| mac(secret, signed).verify_slice(&signature).is_ok())
    };
    // With a form-encoded body, GitHub signs the form and Gitea the JSON inside it.
    let is_genuine = match forge {
        ForgeKind::Github => signs(required("X-Hub-Signature-256")?, body),
        ForgeKind::Gitea => signs(required("X-Gitea-Signature")?, &json),
        // GitLab sends the secret itself. Comparing hashes tells a timing attacker nothing about it.
        ForgeKind::Gitlab => Digest::of(required("X-Gitlab-Token")?) == Digest::of(secret),
    };
    if is_genuine { Ok(json) } else { Err(Rejection::WrongSignature) }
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
    use ForgeKind::{Gitea, Github, Gitlab};

    use super::*;

    const JSON: &str = r#"{"ref": "refs/heads/main"}"#;

    fn sign(content: &str) -> String {
        hex::encode(mac("secret", content.as_bytes()).finalize().into_bytes())
    }

    fn read(
        forge: ForgeKind,
        headers: &[(&'static str, &str)],
        body: &str,
    ) -> Result<Vec<u8>, Rejection> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        verify(forge, "secret", &headers, body.as_bytes()).map(Cow::into_owned)
    }

    #[test]
    fn each_forge_signs_its_own_part_of_a_form() {
        let form =
            form_urlencoded::Serializer::new(String::new()).append_pair("payload", JSON).finish();
        let content_type = ("content-type", "application/x-www-form-urlencoded");
        let github = [content_type, ("x-hub-signature-256", &format!("sha256={}", sign(&form)))];
        let gitea = [content_type, ("x-gitea-signature", &sign(JSON))];
        assert_eq!(read(Github, &github, &form).unwrap(), JSON.as_bytes());
        assert_eq!(read(Gitea, &gitea, &form).unwrap(), JSON.as_bytes());
    }

    #[test]
    fn a_missing_cut_or_foreign_signature_is_refused() {
        for (forge, name, right) in
            [(Gitea, "x-gitea-signature", sign(JSON)), (Gitlab, "x-gitlab-token", "secret".into())]
        {
            let with = |signature| read(forge, &[(name, signature)], JSON);
            let foreign = sign("another body");
            assert!(with(&right).is_ok());
            assert!(matches!(with(""), Err(Rejection::Unsigned(_))));
            for wrong in [&right[..2], &foreign, "sha256=", "not hex"] {
                assert_eq!(with(wrong), Err(Rejection::WrongSignature), "{wrong}");
            }
        }
    }
}
