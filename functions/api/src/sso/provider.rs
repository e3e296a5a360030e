//! OpenID Connect's authorization code flow, with PKCE.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cairn_model::Digest;
use cairn_model::connection::{Provider, ServiceUrl, SsoConnection};
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk};
use jsonwebtoken::{DecodingKey, Validation};
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Up to three requests must fit in API Gateway's 30 seconds.
const PATIENCE: Duration = Duration::from_secs(8);

pub type Claims = Map<String, Value>;

/// What ties the provider's answer to the browser that asked.
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
    pub redirect_uri: String,
}

fn client() -> anyhow::Result<Client> {
    let builder = Client::builder().timeout(PATIENCE).user_agent("cairn");
    Ok(builder.redirect(reqwest::redirect::Policy::none()).build()?)
}

async fn json<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    Ok(request
        .header("accept", "application/json")
        .send()
        .await?
        .error_for_status()?
        .json()
        .await?)
}

pub async fn discover(issuer: &ServiceUrl) -> anyhow::Result<Provider> {
    let provider: Provider =
        json(client()?.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
    let named = &provider.issuer;
    ensure!(
        named.trim_end_matches('/') == issuer.as_str(),
        "it calls itself {named}; use that address"
    );
    let endpoints =
        [&provider.authorization_endpoint, &provider.token_endpoint, &provider.jwks_uri];
    for endpoint in endpoints.into_iter().chain(&provider.userinfo_endpoint) {
        let address = endpoint.split('?').next().unwrap_or_default();
        address.parse::<ServiceUrl>().map_err(anyhow::Error::msg)?;
    }
    Ok(provider)
}

pub fn authorization_url(connection: &SsoConnection, attempt: &Attempt) -> anyhow::Result<String> {
    // Some providers refuse a scope that they don't know.
    let has_groups = connection.provider.scopes_supported.iter().any(|it| it == "groups");
    let parameters = [
        ("response_type", "code"),
        ("client_id", &connection.client_id),
        ("redirect_uri", &attempt.redirect_uri),
        ("scope", if has_groups { "openid profile email groups" } else { "openid profile email" }),
        ("state", &attempt.state),
        ("nonce", &attempt.nonce),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Digest::of(&attempt.verifier))),
        ("code_challenge_method", "S256"),
    ];
    Ok(Url::parse_with_params(&connection.provider.authorization_endpoint, parameters)?.into())
}

pub async fn claims(
    connection: &SsoConnection,
    secret: &str,
    attempt: &Attempt,
    code: &str,
) -> anyhow::Result<Claims> {
    #[derive(Deserialize)]
    struct Tokens {
        id_token: String,
        access_token: String,
    }
    #[derive(Deserialize)]
    struct Keys {
        keys: Vec<Value>,
    }
    let (client, provider) = (client()?, &connection.provider);
    let form = serde_urlencoded::to_string([
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", &attempt.redirect_uri),
        ("code_verifier", &attempt.verifier),
    ])?;
    let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let exchange = (client.post(&provider.token_endpoint).body(form))
        .basic_auth(encoded(&connection.client_id), Some(encoded(secret)))
        .header("content-type", "application/x-www-form-urlencoded");
    let (tokens, Keys { keys }): (Tokens, _) =
        tokio::try_join!(json(exchange), json(client.get(&provider.jwks_uri)))?;
    let mut claims = verify(connection, &tokens.id_token, keys)?;
    ensure!(
        claims.get("nonce").is_some_and(|it| *it == attempt.nonce),
        "the ID token is of another sign-on"
    );

    // Many providers keep the ID token small.
    let is_whole =
        [&connection.groups_claim, "email_verified"].iter().all(|it| claims.contains_key(*it));
    if let Some(endpoint) = provider.userinfo_endpoint.as_ref().filter(|_| !is_whole) {
        let more: Claims = json(client.get(endpoint).bearer_auth(&tokens.access_token)).await?;
        ensure!(more.get("sub") == claims.get("sub"), "the provider describes another user");
        claims.extend(more);
    }
    Ok(claims)
}

fn verify(connection: &SsoConnection, id_token: &str, keys: Vec<Value>) -> anyhow::Result<Claims> {
    let header = jsonwebtoken::decode_header(id_token)?;
    let mut keys = keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
    let key = keys.find(|key| {
        (header.kid.is_none() || key.common.key_id == header.kid)
            && !matches!(key.algorithm, AlgorithmParameters::OctetKey(_))
    });
    let key =
        DecodingKey::from_jwk(&key.context("the provider doesn't publish the ID token's key")?)?;
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[&connection.provider.issuer]);
    validation.set_audience(&[&connection.client_id]);
    validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
    Ok(jsonwebtoken::decode(id_token, &key, &validation).context("checking the ID token")?.claims)
}
