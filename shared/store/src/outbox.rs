//! Messages that were committed with a change of state, and have yet to reach their queues.

use std::sync::Arc;

use cairn_model::Message;
use cairn_model::notice::Notice;
use cairn_model::pull::PullRequest;
use cairn_model::run::Run;
use cairn_ports::{Change, Expect, Key, OUTBOX_PARTITION, Query, Table, Write};
use jiff::{SignedDuration, Timestamp};

use crate::{DriftSchedule, Record, TrackedRef, Transaction, decode, random_hex};

/// By then the stream should long have delivered it.
const RESEND_AFTER: SignedDuration = SignedDuration::from_secs(30);

pub(crate) fn add(transaction: &mut Transaction, messages: &[Message], now: Timestamp) {
    let key =
        Key::new(OUTBOX_PARTITION, format!("{:020}-{}", now.as_microsecond(), random_hex::<6>()));
    transaction.put_item(key, Expect::Absent, &messages, Some(now + RESEND_AFTER));
}

/// The dispatcher's view of the table.
pub struct Outbox(pub Arc<dyn Table>);

impl Outbox {
    /// The oldest entries, whether they are due or not.
    pub async fn pending(&self, limit: usize) -> anyhow::Result<Vec<Key>> {
        Ok(self
            .0
            .query(&Query::new(OUTBOX_PARTITION, limit))
            .await?
            .into_iter()
            .map(|item| item.key)
            .collect())
    }

    /// Outbox entries that were left behind, and records whose time has come.
    pub async fn due(&self, now: Timestamp, limit: usize) -> anyhow::Result<Vec<Key>> {
        self.0.due(now, limit).await
    }

    /// What to send for an outbox entry or a due record.
    pub async fn messages(&self, key: &Key) -> anyhow::Result<Vec<Message>> {
        let Some(item) = self.0.get(key).await? else { return Ok(Vec::new()) };
        Ok(match key.partition.as_str() {
            OUTBOX_PARTITION => decode(&item)?.value,
            Run::PARTITION => vec![Message::Reconsider { run: key.sort.parse()? }],
            TrackedRef::PARTITION => decode::<TrackedRef>(&item)?
                .value
                .origin
                .map(|origin| Message::CheckRef { origin })
                .into_iter()
                .collect(),
            PullRequest::PARTITION => vec![Message::CheckPull { pull: key.sort.parse()? }],
            DriftSchedule::PARTITION => vec![Message::CheckDrift { stack: key.sort.parse()? }],
            Notice::PARTITION => {
                vec![Message::Notify { topic: decode::<Notice>(&item)?.value.topic }]
            }
            other => anyhow::bail!("a {other} item is due, and nothing handles those"),
        })
    }

    /// Removes an outbox entry. A record stays due until its handler moves its time on.
    pub async fn sent(&self, key: &Key) -> anyhow::Result<()> {
        if key.partition == OUTBOX_PARTITION {
            self.0
                .commit(vec![Write {
                    key: key.clone(),
                    expect: Expect::Anything,
                    change: Change::Delete,
                }])
                .await?;
        }
        Ok(())
    }
}
