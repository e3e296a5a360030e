use async_trait::async_trait;
use cairn_ports::{Change, CommitError, Expect, Item, Key, MAX_WRITES, Query, Table, Write};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use crate::database::Database;

pub struct SqliteTable(pub(crate) Database);

fn key(row: &Row<'_>) -> rusqlite::Result<Key> {
    Ok(Key { partition: row.get(0)?, sort: row.get(1)? })
}

fn item(row: &Row<'_>) -> rusqlite::Result<Item> {
    Ok(Item { key: key(row)?, version: row.get::<_, i64>(2)?.cast_unsigned(), body: row.get(3)? })
}

fn get(connection: &Connection, key: &Key) -> rusqlite::Result<Option<Item>> {
    let mut select = connection.prepare_cached(
        "SELECT partition, sort, version, body FROM items WHERE partition = ? AND sort = ?",
    )?;
    select.query_row([&key.partition, &key.sort], item).optional()
}

/// Says whether every expectation held.
fn commit(connection: &mut Connection, writes: Vec<Write>) -> anyhow::Result<bool> {
    anyhow::ensure!(
        writes.len() <= MAX_WRITES,
        "a commit has {} writes, which DynamoDB would refuse",
        writes.len()
    );
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for Write { key, expect, change } in writes {
        let found =
            get(&transaction, &key)?.map_or(Expect::Absent, |item| Expect::Version(item.version));
        if expect != Expect::Anything && expect != found {
            return Ok(false);
        }
        match change {
            Change::Keep => 0,
            Change::Delete => transaction
                .prepare_cached("DELETE FROM items WHERE partition = ? AND sort = ?")?
                .execute([key.partition, key.sort])?,
            Change::Put { version, body, due } => transaction
                .prepare_cached("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?)")?
                .execute(params![
                    key.partition,
                    key.sort,
                    version.cast_signed(),
                    body,
                    due.map(Timestamp::as_millisecond)
                ])?,
        };
    }
    transaction.commit()?;
    Ok(true)
}

#[async_trait]
impl Table for SqliteTable {
    async fn get(&self, key: &Key) -> anyhow::Result<Option<Item>> {
        let key = key.clone();
        self.0.with(move |connection| Ok(get(connection, &key)?)).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<(), CommitError> {
        self.0
            .with(|connection| commit(connection, writes))
            .await?
            .then_some(())
            .ok_or(CommitError::Conflict)
    }

    async fn query(&self, query: &Query) -> anyhow::Result<Vec<Item>> {
        let Query { partition, prefix, after, descending, limit } = query.clone();
        let end = format!("{prefix}{}", char::MAX);
        // Both bounds are plain ranges, so that SQLite seeks to the page and doesn't scan up to it.
        let (from, to, order) = match (after, descending) {
            (None, _) => (prefix, end, if descending { "DESC" } else { "ASC" }),
            (Some(after), false) => (prefix.max(after + "\u{1}"), end, "ASC"),
            (Some(after), true) => (prefix, end.min(after), "DESC"),
        };
        let sql = format!(
            "SELECT partition, sort, version, body FROM items WHERE partition = ? AND sort >= ? AND sort < ? ORDER BY sort {order} LIMIT ?"
        );
        let select = move |connection: &mut Connection| {
            let mut select = connection.prepare_cached(&sql)?;
            Ok(select
                .query_map(params![partition, from, to, i64::try_from(limit)?], item)?
                .collect::<Result<_, _>>()?)
        };
        self.0.with(select).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> anyhow::Result<Vec<Key>> {
        let select = move |connection: &mut Connection| {
            let mut select = connection.prepare_cached(
                "SELECT partition, sort FROM items WHERE due <= ? ORDER BY due LIMIT ?",
            )?;
            Ok(select
                .query_map([now.as_millisecond(), i64::try_from(limit)?], key)?
                .collect::<Result<_, _>>()?)
        };
        self.0.with(select).await
    }
}
