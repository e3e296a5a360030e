//! Answers with a stored JSON object, which may be too large for a Lambda's response.

use std::marker::PhantomData;

use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_ports::Access;

use crate::Api;

/// Lambda answers with at most 6 MB, after escaping the body once more.
const LARGEST_INLINE: usize = 2 << 20;

/// A `T` as it was stored, or a redirect to it.
pub struct StoredJson<T>(Response, PhantomData<T>);

impl<T> StoredJson<T> {
    pub async fn read(api: &Api, key: &str) -> anyhow::Result<Option<Self>> {
        let blobs = api.store.blobs();
        let Some(json) = blobs.get(key).await? else { return Ok(None) };
        let response = if json.len() > LARGEST_INLINE && api.local.is_none() {
            Redirect::to(&blobs.link(key, Access::Read).await?).into_response()
        } else {
            ([(header::CONTENT_TYPE, "application/json")], json).into_response()
        };
        Ok(Some(Self(response, PhantomData)))
    }
}

impl<T> IntoResponse for StoredJson<T> {
    fn into_response(self) -> Response {
        self.0
    }
}
