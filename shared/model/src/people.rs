//! Users, the accounts by which other services know them, and who may approve.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{RemoteKey, TargetName, UserName};

const EMAIL: &str = "email:";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: UserName,
    pub admin: bool,
    /// Each with the words that it was linked by, such as `github:LOGIN`.
    pub accounts: BTreeMap<Account, String>,
}

impl User {
    pub fn new(name: UserName, admin: bool) -> Self {
        Self { name, admin, accounts: BTreeMap::new() }
    }
}

/// Somebody as a forge, Slack or a commit names them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Who approves a stack's plans, wherever they do it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approvers {
    /// With nobody named, the administrators.
    pub users: BTreeSet<UserName>,
    pub required: usize,
    pub allow_author: bool,
}

impl Default for Approvers {
    fn default() -> Self {
        Self { users: BTreeSet::new(), required: 1, allow_author: true }
    }
}

impl Approvers {
    /// The error says why `user` has no say.
    pub fn include(&self, user: &User, target: &TargetName) -> Result<(), String> {
        let name = &user.name;
        match self.users.is_empty() {
            true if user.admin => Ok(()),
            true => {
                Err(format!("only an administrator may decide on {target}, and {name} is not one"))
            }
            false if self.users.contains(name) => Ok(()),
            false => Err(format!(
                "{name} is not among the approvers of {target}: {}",
                names(&self.users)
            )),
        }
    }

    /// The error says why `user` may not approve code by these `authors`.
    pub fn admit(
        &self,
        user: &User,
        target: &TargetName,
        authors: &BTreeSet<Account>,
    ) -> Result<(), String> {
        self.include(user, target)?;
        let (name, rule) =
            (&user.name, format!("a change to {target} can't be approved by its author"));
        if self.allow_author || authors.is_empty() {
            Ok(())
        } else if user.accounts.keys().any(|account| authors.contains(account)) {
            Err(format!("{rule}, {name}"))
        } else if !user.accounts.keys().any(|account| account.0.starts_with(EMAIL)) {
            Err(format!(
                "{rule}, and Cairn can't tell whether that is {name}; \
                 link their address with `cairn user link {name} email:ADDRESS`"
            ))
        } else {
            Ok(())
        }
    }
}

/// Separated by commas.
pub fn names<'a>(users: impl IntoIterator<Item = &'a UserName>) -> String {
    users.into_iter().map(UserName::as_str).collect::<Vec<_>>().join(", ")
}
