use std::time::Duration;

use cairn_model::Message;
use cairn_ports::{Change, CommitError, Expect, Key, Write};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Record, Store, Stored, outbox};

/// Writes, and the messages that follow from them, to be committed together.
#[derive(Default)]
pub struct Transaction {
    writes: Vec<Write>,
    messages: Vec<Message>,
}

fn unchanged<R>(read: Option<&Stored<R>>) -> Expect {
    read.map_or(Expect::Absent, |read| Expect::Version(read.version))
}

impl Transaction {
    /// Writes `value` if the record is still as it was `read`.
    pub fn put<R: Record>(&mut self, id: &R::Id, read: Option<&Stored<R>>, value: &R) -> &mut Self {
        self.put_item(R::key(id), unchanged(read), value, value.due())
    }

    pub fn delete<R: Record>(&mut self, id: &R::Id, read: &Stored<R>) -> &mut Self {
        self.write(R::key(id), unchanged(Some(read)), Change::Delete)
    }

    /// Fails the transaction unless the record is still as it was `read`.
    pub fn check<R: Record>(&mut self, id: &R::Id, read: Option<&Stored<R>>) -> &mut Self {
        self.write(R::key(id), unchanged(read), Change::Keep)
    }

    pub fn send(&mut self, messages: impl IntoIterator<Item = Message>) -> &mut Self {
        self.messages.extend(messages);
        self
    }

    pub(crate) fn put_item(
        &mut self,
        key: Key,
        expect: Expect,
        value: &impl Serialize,
        due: Option<Timestamp>,
    ) -> &mut Self {
        let version = if let Expect::Version(read) = expect { read + 1 } else { 1 };
        let body = serde_json::to_string(value).expect("records have string keys and serialise");
        self.write(key, expect, Change::Put { version, body, due })
    }

    pub(crate) fn write(&mut self, key: Key, expect: Expect, change: Change) -> &mut Self {
        self.writes.push(Write { key, expect, change });
        self
    }

    /// How many writes it has, and about how many bytes they come to.
    pub fn size(&self) -> (usize, usize) {
        let bytes = |write: &Write| {
            if let Change::Put { body, .. } = &write.change { body.len() } else { 0 }
        };
        (self.writes.len(), self.writes.iter().map(bytes).sum())
    }
}

impl Store {
    /// On a conflict, the error satisfies [`is_conflict`].
    pub async fn commit(&self, mut transaction: Transaction) -> anyhow::Result<()> {
        let messages = std::mem::take(&mut transaction.messages);
        if !messages.is_empty() {
            outbox::add(&mut transaction, &messages, self.now());
        }
        if !transaction.writes.is_empty() {
            self.table.commit(transaction.writes).await?;
        }
        Ok(())
    }

    /// Sends messages from a function that may not use the queues itself.
    pub async fn publish(&self, messages: impl IntoIterator<Item = Message>) -> anyhow::Result<()> {
        let mut transaction = Transaction::default();
        transaction.send(messages);
        self.commit(transaction).await
    }
}

pub fn is_conflict(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(CommitError::Conflict))
}

/// Repeats a read, decide and commit until no other writer gets in between.
pub async fn retrying<T, F>(mut attempt: impl FnMut() -> F) -> anyhow::Result<T>
where
    F: Future<Output = anyhow::Result<T>>,
{
    const TRIES: u32 = 50;
    for tried in 1..TRIES {
        match attempt().await {
            Err(error) if is_conflict(&error) => {
                tokio::time::sleep(Duration::from_millis((getrandom::u32()? % (4 * tried)).into()))
                    .await;
            }
            result => return result,
        }
    }
    attempt().await
}
