//! Who is behind an account, and where Cairn reaches them.

use std::collections::BTreeSet;

use cairn_model::access::Grant;
use cairn_model::connection::{ForgeConnection, SlackConnection};
use cairn_model::people::{Account, User};
use cairn_model::{RemoteKey, UserName};
use jiff::SignedDuration;

use crate::{AccountRecord, GroupRoles, SLACK, SSO, Store, Stored, UserRecord};

/// A provider tells of groups only at sign-on, so whoever has left must lose them by time.
const GROUPS_LAST: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Store {
    pub async fn user_of(&self, account: &Account) -> anyhow::Result<Option<User>> {
        let Some(AccountRecord(name)) = self.find(&account.as_str().to_owned()).await? else {
            return Ok(None);
        };
        Ok(self.acting_user(&name).await?.map(|record| record.user))
    }

    /// With the roles of their groups.
    pub async fn acting_user(&self, name: &UserName) -> anyhow::Result<Option<UserRecord>> {
        let Some(mut record) = self.find::<UserRecord>(name).await? else { return Ok(None) };
        let user = &mut record.user;
        user.since = Some(record.created_at);
        if record.signed_on_at.is_none_or(|at| at + GROUPS_LAST < self.now()) {
            user.groups.clear();
        } else {
            user.grants.extend(self.roles_of(&user.groups).await?);
        }
        Ok(Some(record))
    }

    /// With the roles that they have now, or `None` if they were removed.
    pub async fn as_of_now(&self, user: &User) -> anyhow::Result<Option<User>> {
        if user.since.is_none() {
            return Ok(Some(user.clone()));
        }
        let now = self.acting_user(&user.name).await?.map(|record| record.user);
        Ok(now
            .filter(|it| it.since == user.since)
            .map(|it| User { limit: user.limit.clone(), ..it }))
    }

    pub async fn roles_of(&self, groups: &BTreeSet<String>) -> anyhow::Result<Vec<Grant>> {
        let GroupRoles(roles) = self.find(&SSO.to_owned()).await?.unwrap_or_default();
        Ok(roles
            .into_iter()
            .filter(|(group, _)| groups.contains(group))
            .flat_map(|it| it.1)
            .collect())
    }

    pub async fn slack(&self) -> anyhow::Result<Option<Stored<SlackConnection>>> {
        self.get(&SLACK.to_owned()).await
    }

    /// The connection whose address the repository's starts with; the longest, if several do.
    pub async fn forge_of(
        &self,
        repository: &RemoteKey,
    ) -> anyhow::Result<Option<Stored<ForgeConnection>>> {
        let all = self.list::<ForgeConnection>("").await?.into_iter().map(|(_, stored)| stored);
        Ok(all.rev().find(|stored| repository.path_under(&stored.value.id()).is_some()))
    }
}
