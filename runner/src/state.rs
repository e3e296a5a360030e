//! The state that Cairn keeps for a target, whatever the tool.

use std::sync::Arc;

use bytes::Bytes;
use cairn_model::job::Transfer;
use cairn_model::target::StateVersion;
use tokio::sync::Mutex;

use crate::api::JobApi;

#[derive(Clone)]
pub struct ManagedState {
    api: JobApi,
    inner: Arc<Mutex<Inner>>,
}

struct Inner {
    content: Option<Bytes>,
    /// The newest version that is uploaded, though perhaps not announced.
    uploaded: u64,
}

impl ManagedState {
    pub async fn fetch(api: JobApi, version: Option<StateVersion>) -> anyhow::Result<Self> {
        let uploaded = version.as_ref().map_or(0, |version| version.number);
        let content = match version {
            Some(version) => Some(api.download(Transfer::ReadState { version }).await?),
            None => None,
        };
        Ok(Self { api, inner: Arc::new(Mutex::new(Inner { content, uploaded })) })
    }

    pub async fn content(&self) -> Option<Bytes> {
        self.inner.lock().await.content.clone()
    }

    /// 0 when there is none.
    pub async fn version(&self) -> u64 {
        self.inner.lock().await.uploaded
    }

    /// Returns once `content` is the target's current state.
    pub async fn save(&self, content: Bytes) -> anyhow::Result<()> {
        let mut inner = self.inner.lock().await;
        if inner.content.as_ref() == Some(&content) {
            return Ok(());
        }
        let number = inner.uploaded + 1;
        self.api.upload(Transfer::WriteState { number }, content.clone()).await?;
        inner.uploaded = number;
        self.api.state_written(number).await?;
        inner.content = Some(content);
        Ok(())
    }
}
