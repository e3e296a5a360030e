use async_trait::async_trait;
use bytes::Bytes;

/// Whole objects under `/`-separated keys. A reader sees all of an object or none of it.
///
/// | Prefix | Holds | Written by | Read by |
/// |---|---|---|---|
/// | `sources/` | archives of source files | scheduler | scheduler, api |
/// | `documents/` | snapshots, surveys and graphs, by digest | scheduler | scheduler, api, notifier |
/// | `inputs/` | the upstream outputs that runs read | scheduler | api |
/// | `runs/` | logs, plans and working files | api | api; plans also by the notifier |
/// | `reports/` | runners' reports, with inventories | api | api, harvester, scheduler |
/// | `state/` | every version of every state | api | api, harvester |
#[async_trait]
pub trait Blobs: Send + Sync {
    async fn get(&self, key: &str) -> anyhow::Result<Option<Bytes>>;

    async fn contains(&self, key: &str) -> anyhow::Result<bool>;

    /// The object is durable once this returns.
    async fn put(&self, key: &str, content: Bytes) -> anyhow::Result<()>;

    /// A URL that allows a plain `GET` or `PUT` of this one object for a few minutes.
    async fn link(&self, key: &str, access: Access) -> anyhow::Result<String>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}
