use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use cairn_ports::{Access, Blobs};

use crate::blocking;
use crate::files::{self, IfPresent};

/// Starts every link. No such host exists: the in-process transport serves them from the folder.
const LINK_PREFIX: &str = "http://blobs.invalid/";

pub struct FolderBlobs(pub(crate) PathBuf);

impl FolderBlobs {
    /// The key that a link stands for.
    pub fn key_of(link: &str) -> Option<&str> {
        link.strip_prefix(LINK_PREFIX)
    }
}

#[async_trait]
impl Blobs for FolderBlobs {
    async fn get(&self, key: &str) -> anyhow::Result<Option<Bytes>> {
        let file = files::under(&self.0, key)?;
        Ok(blocking(move || files::read(&file)).await?.map(Bytes::from))
    }

    async fn contains(&self, key: &str) -> anyhow::Result<bool> {
        Ok(files::under(&self.0, key)?.try_exists()?)
    }

    async fn put(&self, key: &str, content: Bytes) -> anyhow::Result<()> {
        let file = files::under(&self.0, key)?;
        // Many keys are digests of their content, and reading costs far less than another sync to disk.
        blocking(move || match std::fs::read(&file) {
            Ok(present) if present == content => Ok(()),
            _ => files::write(&file, &content, IfPresent::Replace),
        })
        .await
    }

    async fn link(&self, key: &str, _: Access) -> anyhow::Result<String> {
        Ok(format!("{LINK_PREFIX}{key}"))
    }
}
