use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use cairn_api::Caller;
use cairn_client::{Client, Transport};
use cairn_embedded::{DataFolder, FolderBlobs};
use cairn_ports::Blobs;
use http::{Method, Request, Response, StatusCode};
use tokio::sync::{Mutex, watch};
use tower::ServiceExt;

/// Hands requests straight to the API's router, and follows links straight to the folder.
pub struct InProcess {
    router: Router,
    blobs: FolderBlobs,
    caller: Option<Caller>,
    changes: Mutex<watch::Receiver<()>>,
}

impl InProcess {
    pub fn client(data: &DataFolder, router: Router, caller: Option<Caller>) -> Client {
        Client::new(
            Arc::new(Self {
                router,
                blobs: data.blobs(),
                caller,
                changes: Mutex::new(data.changes()),
            }),
            "",
        )
    }
}

#[async_trait]
impl Transport for InProcess {
    async fn send(&self, mut request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
        if let Some(key) = FolderBlobs::key_of(&request.uri().to_string()) {
            let content = match *request.method() {
                Method::PUT => {
                    self.blobs.put(key, request.into_body()).await.map(|()| Some(Bytes::new()))?
                }
                _ => self.blobs.get(key).await?,
            };
            let status = if content.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
            return Ok(Response::builder().status(status).body(content.unwrap_or_default())?);
        }
        if let Some(caller) = &self.caller {
            request.extensions_mut().insert(caller.clone());
        }
        let (head, body) = self.router.clone().oneshot(request.map(Body::from)).await?.into_parts();
        Ok(Response::from_parts(head, axum::body::to_bytes(body, usize::MAX).await?))
    }

    fn pace(&self) -> Duration {
        Duration::from_millis(100)
    }

    async fn pause(&self) {
        let _ = tokio::time::timeout(self.pace(), self.changes.lock().await.changed()).await;
    }
}
