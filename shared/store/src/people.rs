//! Who is behind an account, and where Cairn reaches them.

use cairn_model::RemoteKey;
use cairn_model::connection::{ForgeConnection, SlackConnection};
use cairn_model::people::{Account, User};

use crate::{AccountRecord, SLACK, Store, Stored, UserRecord};

impl Store {
    pub async fn user_of(&self, account: &Account) -> anyhow::Result<Option<User>> {
        let Some(AccountRecord(name)) = self.find(&account.as_str().to_owned()).await? else {
            return Ok(None);
        };
        Ok(self.find::<UserRecord>(&name).await?.map(|record| record.user))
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
