//! Signing in, by a one-use link or through the provider, and signing out.

use axum::extract::{Path, Query};
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cairn_console::pages::access::{self, SignIn};
use cairn_model::api::Credentials;
use cairn_store::random_hex;
use serde::Deserialize;

use super::cookies::Cookie;
use super::guard::Visit;
use super::{Answer, bare_frame, page};
use crate::auth::unauthorized;
use crate::error::ApiError;
use crate::{Api, State, sso, tokens};

const SIGN_ON_SECONDS: i64 = 15 * 60;
/// It has to fit in a cookie.
const LONGEST_NEXT: usize = 2000;

#[derive(Deserialize)]
pub struct Arrival {
    code: Option<String>,
    next: Option<String>,
    /// These come from the provider.
    state: Option<String>,
    error: Option<String>,
}

/// Browsers take `//host` and `/\host` for another site, and drop tabs and line breaks first.
fn on_this_site(next: Option<&str>) -> &str {
    let is_local = |next: &&str| {
        next.starts_with('/')
            && !next.starts_with("//")
            && next.len() <= LONGEST_NEXT
            && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    next.filter(is_local).unwrap_or("/")
}

async fn form(api: &Api, next: Option<&str>, problem: Option<ApiError>) -> Answer {
    let has_sso = sso::connection(api).await?.is_some();
    let message = problem.as_ref().map(ToString::to_string);
    let html =
        access::sign_in(&bare_frame(api), &SignIn { has_sso, next, problem: message.as_deref() });
    Ok((problem.map(|it| it.status).unwrap_or_default(), page(html)).into_response())
}

async fn enter(api: &Api, session: Result<Credentials, ApiError>, next: Option<&str>) -> Answer {
    let session = match session {
        Ok(session) => session,
        Err(problem) => return form(api, next, Some(problem)).await,
    };
    let seconds = session.expires_at.duration_since(api.store.now()).as_secs();
    let cookie = Cookie::session(&api.installation.url).set(&session.token, seconds);
    Ok((cookie, to(api, on_this_site(next))).into_response())
}

fn to(api: &Api, path: &str) -> Response {
    Redirect::to(&bare_frame(api).site.path(path)).into_response()
}

pub async fn show(api: State, method: Method, Query(arrival): Query<Arrival>) -> Answer {
    let next = arrival.next.as_deref();
    // A link checker's HEAD must not use the link up.
    match arrival.code.filter(|_| method == Method::GET) {
        Some(code) => enter(&api, tokens::redeem(&api, &code).await, next).await,
        None => form(&api, next, None).await,
    }
}

pub async fn begin(api: State, Query(arrival): Query<Arrival>) -> Answer {
    let (secret, next) = (random_hex::<32>(), on_this_site(arrival.next.as_deref()));
    let cookie = Cookie::sign_on(&api.installation.url)
        .set(&format!("{secret}.{}", BASE64.encode(next)), SIGN_ON_SECONDS);
    match sso::begin(&api, &secret).await {
        Ok(provider) => Ok((cookie, Redirect::to(&provider)).into_response()),
        Err(problem) => form(&api, Some(next), Some(problem)).await,
    }
}

pub async fn finish(api: State, headers: HeaderMap, Query(arrival): Query<Arrival>) -> Answer {
    let cookie = Cookie::sign_on(&api.installation.url).read(&headers).unwrap_or_default();
    let (secret, next) = cookie.split_once('.').unwrap_or_default();
    let next = BASE64.decode(next).ok().and_then(|it| String::from_utf8(it).ok());
    let session = match arrival {
        Arrival { code: Some(code), state: Some(state), .. } => {
            sso::finish(&api, secret, &state, &code).await
        }
        // Anybody can make this address, so only what looks like an error code is repeated.
        Arrival { error, .. } => {
            let is_code = |it: &String| {
                it.len() < 40 && it.chars().all(|c| c.is_ascii_lowercase() || c == '_')
            };
            let code = error.filter(is_code).unwrap_or_else(|| "no code".to_owned());
            Err(unauthorized(&format!("the provider didn't sign you on ({code}); try again")))
        }
    };
    enter(&api, session, next.as_deref()).await
}

pub async fn sign_out(visit: Visit) -> Answer {
    let api = visit.api();
    _ = tokens::revoke(visit.api(), visit.caller(), Path(visit.token_id())).await?;
    Ok((Cookie::session(&api.installation.url).clear(), to(&api, "/sign-in")).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_address_stays_on_this_site() {
        for next in [
            "https://example.com",
            "//example.com",
            "/\\example.com",
            "/\t/example.com",
            "runs",
            "",
        ] {
            assert_eq!(on_this_site(Some(next)), "/", "{next:?}");
        }
        assert_eq!(on_this_site(Some("/target?name=a%2Fb")), "/target?name=a%2Fb");
    }
}
