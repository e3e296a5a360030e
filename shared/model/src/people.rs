//! Users, and the accounts by which other services know them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Grant;
use crate::{RemoteKey, UserName};

const EMAIL: &str = "email:";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub name: UserName,
    /// Their own, and when they act, those of their groups too.
    pub grants: BTreeSet<Grant>,
    /// As the sign-on provider last named them.
    pub groups: BTreeSet<String>,
    /// The most that the token which they act with allows.
    pub limit: Option<Grant>,
    /// Each with the words that it was linked by, such as `github:LOGIN`.
    pub accounts: BTreeMap<Account, String>,
    /// When they act, the time at which they were added. Whoever can open the data folder has none.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
}

impl User {
    pub fn new(name: UserName, grants: impl IntoIterator<Item = Grant>) -> Self {
        let (groups, limit, accounts, since) = Default::default();
        Self { name, grants: grants.into_iter().collect(), groups, limit, accounts, since }
    }

    /// The first that is linked to them.
    pub fn email(&self) -> Option<&str> {
        self.accounts.keys().find_map(|account| account.0.strip_prefix(EMAIL))
    }
}

/// Somebody as a forge, Slack or a commit names them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Account(String);

impl Account {
    pub fn email(address: &str) -> Self {
        Self(format!("{EMAIL}{}", address.to_lowercase()))
    }

    pub fn slack(member_id: &str) -> Self {
        Self(format!("slack:{}", member_id.to_uppercase()))
    }

    /// By number, because a login can be given up and taken by someone else.
    pub fn on_forge(forge: &RemoteKey, id: i64) -> Self {
        Self(format!("forge:{forge}:{id}"))
    }

    pub fn signed_on(issuer: &str, subject: &str) -> Self {
        Self(format!("sso:{issuer} {subject}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Separated by commas.
pub fn names(all: impl IntoIterator<Item = impl ToString>) -> String {
    all.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}
