//! A durable queue. A process handles what it sent itself, and adopts what dead processes left.
//!
//! Only a server follows refs and schedules and sends notices, so messages about those wait for one.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_model::{Message, QueueName};
use cairn_ports::Queue;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::database::Database;
use crate::{DataFolder, Presence};

const FIRST_RETRY_MILLISECONDS: i64 = 100;
const LONGEST_RETRY_MILLISECONDS: i64 = 60_000;

#[derive(Clone)]
pub struct SqliteQueue {
    database: Database,
    presence: Arc<Presence>,
}

pub struct Delivery {
    id: i64,
    pub message: Message,
    pub failures: u32,
    /// This process sent it.
    pub is_own: bool,
}

impl SqliteQueue {
    pub fn new(data: &DataFolder, presence: Arc<Presence>) -> Self {
        Self { database: data.database.clone(), presence }
    }

    /// Takes over the messages that no living process owns.
    pub async fn adopt(&self) -> anyhow::Result<()> {
        let presence = self.presence.clone();
        let adopt = move |connection: &mut Connection| {
            let (me, is_server) = (presence.id().as_str(), presence.is_server());
            let mut select = connection.prepare_cached("SELECT DISTINCT owner FROM messages WHERE owner IS NOT ? AND (? OR NOT needs_server)")?;
            let owners: Vec<Option<String>> = select
                .query_map(params![me, is_server], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            for owner in owners
                .iter()
                .filter(|owner| owner.is_none() || !presence.is_alive(owner.as_deref()))
            {
                let sql = "UPDATE messages SET owner = ?, taken = 0 WHERE owner IS ? AND (? OR NOT needs_server)";
                connection.execute(sql, params![me, owner, is_server])?;
            }
            Ok(())
        };
        self.database.with(adopt).await
    }

    /// The messages that are ready, none of them equal to one that is being handled. No queue has
    /// more than `limit` out at a time.
    pub async fn take(&self, limit: u32) -> anyhow::Result<Vec<Delivery>> {
        let me = self.presence.id().to_string();
        let take = move |connection: &mut Connection| {
            let mut select = connection.prepare_cached(
                "SELECT id, body, failures, sender = owner FROM messages AS ready
                 WHERE owner = ?1 AND queue = ?4 AND taken = 0 AND not_before <= ?2
                   AND NOT EXISTS (SELECT 1 FROM messages INDEXED BY messages_by_body WHERE body = ready.body AND owner = ?1 AND taken)
                 ORDER BY id
                 LIMIT max(0, ?3 - (SELECT count(*) FROM messages WHERE owner = ?1 AND queue = ?4 AND taken = 1))",
            )?;
            let delivery = |row: &rusqlite::Row<'_>| {
                let message = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
                anyhow::Ok(Delivery {
                    id: row.get(0)?,
                    message,
                    failures: row.get(2)?,
                    is_own: row.get(3)?,
                })
            };
            let (now, mut deliveries) = (Timestamp::now().as_millisecond(), Vec::new());
            for queue in QueueName::ALL {
                for ready in
                    select.query_and_then(params![me, now, limit, queue.name()], delivery)?
                {
                    deliveries.push(ready?);
                }
            }
            for delivery in &deliveries {
                connection
                    .prepare_cached("UPDATE messages SET taken = 1 WHERE id = ?")?
                    .execute([delivery.id])?;
            }
            Ok(deliveries)
        };
        self.database.with(take).await
    }

    pub async fn acknowledge(&self, delivery: &Delivery) -> anyhow::Result<()> {
        let id = delivery.id;
        self.database
            .with(move |connection| {
                Ok(connection.execute("DELETE FROM messages WHERE id = ?", [id]).map(drop)?)
            })
            .await
    }

    /// The message is never given up on, since nobody here watches a dead-letter queue.
    pub async fn retry_later(&self, delivery: &Delivery) -> anyhow::Result<()> {
        let delay =
            (FIRST_RETRY_MILLISECONDS << delivery.failures.min(16)).min(LONGEST_RETRY_MILLISECONDS);
        let values = [Timestamp::now().as_millisecond() + delay, delivery.id];
        let sql =
            "UPDATE messages SET taken = 0, failures = failures + 1, not_before = ? WHERE id = ?";
        self.database.with(move |connection| Ok(connection.execute(sql, values).map(drop)?)).await
    }
}

#[async_trait]
impl Queue for SqliteQueue {
    async fn send(&self, message: &Message) -> anyhow::Result<()> {
        let (body, me) = (serde_json::to_string(message)?, self.presence.id().to_string());
        let (queue, needs_server) = (message.queue().name(), message.queue().needs_server());
        let owner = (self.presence.is_server() || !needs_server).then(|| me.clone());
        // Messages carry no state, so one that is still waiting does for a second.
        let sql = "INSERT INTO messages (body, needs_server, sender, owner, queue) SELECT ?1, ?2, ?3, ?4, ?5
                   WHERE NOT EXISTS (SELECT 1 FROM messages INDEXED BY messages_by_body WHERE body = ?1 AND owner IS ?4 AND NOT taken)";
        self.database
            .with(move |connection| {
                Ok(connection
                    .prepare_cached(sql)?
                    .execute(params![body, needs_server, me, owner, queue])
                    .map(drop)?)
            })
            .await
    }
}
