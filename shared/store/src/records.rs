//! Everything that has a table item of its own, and the partition that it lives in.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::str::FromStr;

use cairn_model::access::Grant;
use cairn_model::api::TokenView;
use cairn_model::audit::Entry;
use cairn_model::connection::{ForgeConnection, SlackConnection, SsoConnection};
use cairn_model::definition::{Cluster, ConfigMap, Origin, Repository, Stack};
use cairn_model::drift::Cron;
use cairn_model::notice::{Click, Notice};
use cairn_model::people::User;
use cairn_model::pull::{PullId, PullRequest};
use cairn_model::rollout::Rollout;
use cairn_model::run::{Latest, Run};
use cairn_model::service::{HelmRepository, ServiceContext};
use cairn_model::snapshot::Checkout;
use cairn_model::target::Target;
use cairn_model::tool::{CustomRun, StackDefinition};
use cairn_model::{
    Digest, Name, ObjectRef, RemoteKey, RolloutId, RunId, StackName, TargetName, UserName,
};
use cairn_ports::Key;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Record: Serialize + DeserializeOwned {
    const PARTITION: &'static str;
    type Id: Display + FromStr;

    fn key(id: &Self::Id) -> Key {
        Key::new(Self::PARTITION, id)
    }

    /// When the timer should attend to it.
    fn due(&self) -> Option<Timestamp> {
        None
    }
}

macro_rules! records {
    ($($type:ty: $partition:literal by $id:ty $(, due $due:expr)?;)*) => {
        $(impl Record for $type {
            const PARTITION: &'static str = $partition;
            type Id = $id;

            $(fn due(&self) -> Option<Timestamp> {
                $due(self)
            })?
        })*
    };
}

records! {
    Run: "run" by RunId, due Run::due;
    Target: "target" by TargetName;
    Rollout: "rollout" by RolloutId;
    TrackedRef: "ref" by String, due |tracked: &TrackedRef| tracked.poll_at;
    StackRecord: "stack" by StackName;
    Repository: "repository" by ObjectRef;
    Cluster: "cluster" by ObjectRef;
    ConfigMap: "config-map" by ObjectRef;
    StackDefinition: "stack-definition" by ObjectRef;
    CustomRun: "custom-run" by ObjectRef;
    HelmRepository: "helm-repository" by ObjectRef;
    ServiceContext: "context" by Name;
    SecretRecord: "secret" by ObjectRef;
    UserRecord: "user" by UserName;
    TokenRecord: "token" by String;
    GroupRoles: "group-roles" by String;
    SsoConnection: "sso" by String;
    Entry: "audit" by String;
    Latest: "latest" by TargetName;
    AccountRecord: "account" by String;
    ForgeConnection: "forge" by String;
    SlackConnection: "slack" by String;
    PullRequest: "pull" by PullId, due |pull: &PullRequest| pull.retry_at;
    OpenPull: "open-pull" by PullId;
    PullLink: "pull-link" by String;
    DriftSchedule: "schedule" by StackName, due |schedule: &DriftSchedule| Some(schedule.next);
    Notice: "notice" by Digest, due |notice: &Notice| notice.due;
    Click: "click" by Digest;
}

/// The id of the one [`SlackConnection`].
pub const SLACK: &str = "slack";
/// The id of the one [`SsoConnection`], and of the one [`GroupRoles`].
pub const SSO: &str = "sso";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackRecord {
    pub stack: Stack,
    pub revision: u64,
    /// The revision that created it, or brought it back after its deletion.
    pub since: u64,
    /// Deleted, and kept until its resources are destroyed.
    pub removed: bool,
    /// A pull request is to add its folder and its definition. Until then it has no target.
    pub is_proposed: bool,
    /// The embedded mode's folder that it was read from. `None` when a person synced it.
    pub checkout: Option<Checkout>,
}

/// Says where a Secret's values are, and holds none of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretRecord {
    pub slot: String,
    /// A keyed digest of each value, which tells a change and nothing else.
    pub keys: BTreeMap<String, Digest>,
    /// The keys that a document set. `sync` leaves the others alone.
    pub synced: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRecord {
    pub user: User,
    /// Tells them from an earlier user of the same name, whose tokens are void.
    pub created_at: Timestamp,
    /// When their groups were read.
    pub signed_on_at: Option<Timestamp>,
}

/// Its id starts with a hash of its user's name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenRecord {
    pub view: TokenView,
    pub digest: Digest,
    /// That of the [`UserRecord`]. `None` for whoever can open the data folder, who has no record.
    pub user_created_at: Option<Timestamp>,
    /// The id of the token with which it ends.
    pub parent: Option<String>,
}

/// In one item, so that a request reads them all at once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupRoles(pub BTreeMap<String, BTreeSet<Grant>>);

/// Stored under an account, to say whose it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountRecord(pub UserName);

/// Stands for a pull request until it is closed, so that it can be found by its commit, and by a
/// push that may have merged it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenPull {
    pub head: String,
    pub stacks: BTreeSet<StackName>,
}

/// Stored under a pull request's `link`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullLink(pub PullId);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriftSchedule {
    /// What `next` was worked out from.
    pub cron: Cron,
    pub next: Timestamp,
}

/// Every reading of a source commits against this record, which puts the readings in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrackedRef {
    /// `None` for the embedded mode's folder.
    pub origin: Option<Origin>,
    pub generation: u64,
    /// The commit and the definitions that `survey` was made from.
    pub seen: Option<(String, Digest)>,
    pub survey: Option<Digest>,
    /// The definitions with which fetching last failed, and how often in a row.
    pub failures: Option<(Digest, u32)>,
    pub poll_at: Option<Timestamp>,
    /// What its services' ranges of chart versions last came to, for when a repository is down.
    pub charts: BTreeMap<Digest, String>,
}

impl TrackedRef {
    pub fn id(origin: Option<&Origin>) -> String {
        match origin {
            Some(origin) => {
                Self::prefix(&origin.repository.url.key()) + &Digest::of_json(origin).short()
            }
            None => "checkout".to_owned(),
        }
    }

    /// Starts the ids of all of a repository's refs.
    pub fn prefix(remote: &RemoteKey) -> String {
        format!("{remote} ")
    }
}
