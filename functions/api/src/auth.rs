//! Who is calling.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use cairn_model::people::User;
use cairn_model::{Digest, HostId};
use cairn_store::TokenRecord;

use crate::Api;
use crate::error::ApiError;

/// A person. The embedded CLI puts one in a request's extensions, which no network request can do:
/// whoever can open the data folder has no need of a token.
#[derive(Debug, Clone)]
pub struct Caller {
    pub user: User,
    /// The process that is to start the tasks of what this caller starts or approves.
    pub host: Option<HostId>,
    /// Of those of its variables that tools take as input.
    pub ambient: Option<Digest>,
}

impl Caller {
    pub(crate) fn require_admin(&self, to: &str) -> Result<(), ApiError> {
        if self.user.admin {
            return Ok(());
        }
        Err(ApiError::forbidden(format!(
            "only an administrator may {to}, and {} is not one",
            self.user.name
        )))
    }
}

pub fn unauthorized(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, message)
}

pub fn bearer_token(parts: &Parts) -> Result<&str, ApiError> {
    let header = parts
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    token.ok_or_else(|| {
        unauthorized("this needs a token: set CAIRN_TOKEN to the one that `cairn user add` printed")
    })
}

impl FromRequestParts<Arc<Api>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        if let Some(local) = parts.extensions.get::<Self>() {
            return Ok(local.clone());
        }
        // Tokens are 256 random bits, so a plain hash is as good as a slow one.
        match api.store.get::<TokenRecord>(&Digest::of(bearer_token(parts)?)).await? {
            Some(record) => Ok(Self { user: record.value.0, host: None, ambient: None }),
            None => Err(unauthorized(
                "the token is not valid; an administrator can make another with `cairn user token NAME`",
            )),
        }
    }
}
