use async_trait::async_trait;
use jiff::Timestamp;

/// The most writes in one commit.
pub const MAX_WRITES: usize = 100;
/// Items inserted here reach the dispatcher.
pub const OUTBOX_PARTITION: &str = "outbox";

/// Small versioned items. There is no scan: every read names its partition.
#[async_trait]
pub trait Table: Send + Sync {
    /// Sees every commit that has returned.
    async fn get(&self, key: &Key) -> anyhow::Result<Option<Item>>;

    /// Makes all of the writes or none. No two may have the same key.
    async fn commit(&self, writes: Vec<Write>) -> Result<(), CommitError>;

    /// As consistent as `get`. Returns fewer than `limit` items only when there are no more.
    async fn query(&self, query: &Query) -> anyhow::Result<Vec<Item>>;

    /// Up to `limit` items whose `due` is at or before `now`, earliest first. This reads an index
    /// that may lag, so safety must not rest on it.
    async fn due(&self, now: Timestamp, limit: usize) -> anyhow::Result<Vec<Key>>;
}

/// Neither part is empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl ToString, sort: impl ToString) -> Self {
        Self { partition: partition.to_string(), sort: sort.to_string() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: u64,
    /// JSON.
    pub body: String,
}

#[derive(Debug, Clone)]
pub struct Write {
    pub key: Key,
    pub expect: Expect,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Version(u64),
}

#[derive(Debug, Clone)]
pub enum Change {
    /// Replaces the whole item. `due` is kept to the millisecond.
    Put {
        version: u64,
        body: String,
        due: Option<Timestamp>,
    },
    Delete,
    /// Only checks `expect`, which must not be `Anything`.
    Keep,
}

#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    /// An expectation failed, or another commit was in the way. Nothing was written.
    #[error("another writer changed the same items")]
    Conflict,
    /// The commit may or may not have happened.
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// A page of one partition, ordered by the bytes of the sort key.
#[derive(Debug, Clone)]
pub struct Query {
    pub partition: String,
    /// Only sort keys that start with this.
    pub prefix: String,
    /// Continues after this sort key, in the query's direction.
    pub after: Option<String>,
    pub descending: bool,
    pub limit: usize,
}

impl Query {
    pub fn new(partition: impl ToString, limit: usize) -> Self {
        Self {
            partition: partition.to_string(),
            prefix: String::new(),
            after: None,
            descending: false,
            limit,
        }
    }
}
