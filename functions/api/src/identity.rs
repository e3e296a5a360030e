//! Cairn as an OpenID Connect issuer, so that runs reach clouds without stored keys.

use anyhow::Context;
use aws_lc_rs::rsa::PublicKey;
use axum::Json;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cairn_model::Digest;
use cairn_model::job::IdentityRequest;
use cairn_model::run::{Purpose, Run, Step};
use cairn_store::random_hex;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::error::Reply;
use crate::{Api, Installation, State};

/// What a plain root's subject has in place of a deployment's name.
const PLAIN_DEPLOYMENT: &str = "default";

pub async fn discovery(api: State) -> Json<Value> {
    let issuer = &api.installation.url;
    Json(json!({
        "issuer": issuer,
        "jwks_uri": format!("{issuer}/.well-known/jwks.json"),
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "scopes_supported": ["openid"],
        "claims_supported": [
            "aud", "exp", "iat", "iss", "jti", "nbf", "sub", "terraform_operation", "terraform_organization_id",
            "terraform_organization_name", "terraform_plan_id", "terraform_project_id", "terraform_project_name",
            "terraform_stack_deployment_name", "terraform_stack_id", "terraform_stack_name",
        ],
    }))
}

pub async fn key_set(api: State) -> Reply<Value> {
    let jwk = |der: &Vec<u8>| {
        let key = PublicKey::from_der(der).context("an issuer key is not an RSA key")?;
        anyhow::Ok(json!({
            "kty": "RSA",
            "use": "sig",
            "alg": "RS256",
            "kid": key_id(der),
            "n": BASE64.encode(key.modulus().big_endian_without_leading_zero()),
            "e": BASE64.encode(key.exponent().big_endian_without_leading_zero()),
        }))
    };
    let keys: anyhow::Result<Vec<Value>> =
        api.signer.public_keys().await?.iter().map(jwk).collect();
    Ok(Json(json!({ "keys": keys? })))
}

fn key_id(public_key: &[u8]) -> String {
    BASE64.encode(Digest::of(public_key))
}

/// A token for the phase that the workflow has granted, whatever the runner thinks it is in.
pub async fn issue(api: &Api, run: &Run, request: &IdentityRequest) -> anyhow::Result<String> {
    let keys = api.signer.public_keys().await?;
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": key_id(keys.first().context("the issuer has no key")?) });
    let claims = claims(&api.installation, run, request, api.store.now());
    let signed =
        format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    Ok(format!("{signed}.{}", BASE64.encode(api.signer.sign(signed.as_bytes()).await?)))
}

fn claims(
    installation: &Installation,
    run: &Run,
    request: &IdentityRequest,
    now: Timestamp,
) -> Value {
    let Installation { url, organization, project } = installation;
    let is_applying = run.task().is_some_and(|task| task.step == Step::Applying);
    // A token in a variable can't be renewed, so it has to last as long as its phase may.
    let (operation, hours) = match run.purpose {
        Purpose::Preview => ("preview", 2),
        _ if is_applying => ("apply", 12),
        _ => ("plan", 2),
    };
    let lifetime = SignedDuration::from_hours(if request.renewed { 1 } else { hours });
    let (stack, deployment) =
        (&run.target.stack, run.target.deployment.as_deref().unwrap_or(PLAIN_DEPLOYMENT));
    let id = |prefix, path: &[&str]| format!("{prefix}-{}", Digest::of_json(&path).short());
    let random = random_hex::<16>();
    let subject = format!(
        "organization:{organization}:project:{project}:stack:{stack}:deployment:{deployment}:operation:{operation}"
    );
    let mut claims = json!({
        "iss": url,
        "aud": if let [only] = request.audiences.as_slice() { json!(only) } else { json!(request.audiences) },
        "jti": format!("{}-{}-4{}-a{}-{}", &random[..8], &random[8..12], &random[13..16], &random[17..20], &random[20..]),
        "iat": now.as_second(),
        "nbf": now.as_second(),
        "exp": (now + lifetime).as_second(),
        "terraform_operation": operation,
        "terraform_plan_id": run.id,
    });
    // Trust policies often end in a wildcard, or test only the stack's name. None that was written
    // for applies may admit a pull request's code.
    if run.purpose == Purpose::Preview {
        claims["sub"] = format!("preview:{subject}").into();
        return claims;
    }
    for (name, value) in [
        ("sub", subject),
        ("terraform_organization_id", id("org", &[organization])),
        ("terraform_organization_name", organization.clone()),
        ("terraform_project_id", id("prj", &[organization, project])),
        ("terraform_project_name", project.clone()),
        ("terraform_stack_id", id("st", &[organization, project, stack.as_str()])),
        ("terraform_stack_name", stack.to_string()),
        ("terraform_stack_deployment_name", deployment.to_owned()),
    ] {
        claims[name] = value.into();
    }
    claims
}
