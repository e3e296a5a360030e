use std::collections::HashMap;

use anyhow::Context;
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem};
use cairn_ports::{Change, CommitError, Expect, Item, Key, Query, Table, Write};
use jiff::Timestamp;

use crate::account::{Account, Lazy};

pub(crate) const PARTITION: &str = "pk";
pub(crate) const SORT: &str = "sk";
/// The index holds only the items that have a `timer` and a `due`. All share this `timer`.
const DUE_INDEX: &str = "due";
const TIMER: &str = "all";

type Attributes = HashMap<String, AttributeValue>;

pub struct DynamoTable {
    client: Lazy<Client>,
    name: String,
}

impl DynamoTable {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        let name = account.settings.required("CAIRN_TABLE")?;
        Ok(Self { client: account.client(Client::new), name })
    }

    fn action(&self, write: Write) -> anyhow::Result<TransactWriteItem> {
        let (condition, values) = match write.expect {
            Expect::Anything => (None, None),
            Expect::Absent => (Some("attribute_not_exists(pk)".to_owned()), None),
            Expect::Version(version) => (
                Some("version = :version".to_owned()),
                Some(Attributes::from([(":version".to_owned(), N(version.to_string()))])),
            ),
        };
        // The three builders have these methods in common, but no trait.
        macro_rules! conditional {
            ($builder:expr) => {
                $builder
                    .table_name(&self.name)
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let key = Some(key_attributes(&write.key));
        let action = TransactWriteItem::builder();
        let action = match write.change {
            Change::Put { version, body, due } => {
                let mut put = Put::builder().set_item(key);
                put = put.item("version", N(version.to_string())).item("body", S(body));
                if let Some(due) = due {
                    put = put.item("timer", S(TIMER.to_owned())).item("due", milliseconds(due));
                }
                action.put(conditional!(put))
            }
            Change::Delete => action.delete(conditional!(Delete::builder().set_key(key))),
            Change::Keep => {
                action.condition_check(conditional!(ConditionCheck::builder().set_key(key)))
            }
        };
        Ok(action.build())
    }

    /// A page ends at 1 MB whatever its limit, so this reads on until it has `limit` items.
    async fn read(
        &self,
        query: QueryFluentBuilder,
        limit: usize,
    ) -> anyhow::Result<Vec<Attributes>> {
        let mut query = query.table_name(&self.name);
        let mut items = Vec::new();
        while items.len() < limit {
            let wanted = i32::try_from(limit - items.len()).unwrap_or(i32::MAX);
            let page = query.clone().limit(wanted).send().await?;
            items.extend(page.items.unwrap_or_default());
            if page.last_evaluated_key.is_none() {
                break;
            }
            query = query.set_exclusive_start_key(page.last_evaluated_key);
        }
        Ok(items)
    }
}

#[async_trait]
impl Table for DynamoTable {
    async fn get(&self, key: &Key) -> anyhow::Result<Option<Item>> {
        let request = self.client.get_item().table_name(&self.name).consistent_read(true);
        let found = request.set_key(Some(key_attributes(key))).send().await;
        found.with_context(|| format!("reading {key:?}"))?.item.map(item).transpose()
    }

    /// Even one write is a transaction, for its idempotency token: if the SDK repeated a plain
    /// write whose answer was lost, that write would conflict with itself.
    async fn commit(&self, writes: Vec<Write>) -> Result<(), CommitError> {
        if writes.is_empty() {
            return Ok(());
        }
        let actions = writes.into_iter().map(|write| self.action(write));
        let actions = actions.collect::<anyhow::Result<_>>()?;
        match self.client.transact_write_items().set_transact_items(Some(actions)).send().await {
            Ok(_) => Ok(()),
            Err(error) if error.as_service_error().is_some_and(is_conflict) => {
                Err(CommitError::Conflict)
            }
            Err(error) => Err(anyhow::Error::new(error).context("writing to the table").into()),
        }
    }

    async fn query(&self, query: &Query) -> anyhow::Result<Vec<Item>> {
        let after = query.after.as_ref().map(|sort| Key::new(&query.partition, sort));
        let mut request = self
            .client
            .query()
            .consistent_read(true)
            .scan_index_forward(!query.descending)
            .set_exclusive_start_key(after.as_ref().map(key_attributes))
            .key_condition_expression("pk = :partition")
            .expression_attribute_values(":partition", S(query.partition.clone()));
        // DynamoDB refuses an empty string in a key condition.
        if !query.prefix.is_empty() {
            request = request
                .key_condition_expression("pk = :partition AND begins_with(sk, :prefix)")
                .expression_attribute_values(":prefix", S(query.prefix.clone()));
        }
        let items = self.read(request, query.limit).await;
        items
            .with_context(|| format!("listing {}", query.partition))?
            .into_iter()
            .map(item)
            .collect()
    }

    async fn due(&self, now: Timestamp, limit: usize) -> anyhow::Result<Vec<Key>> {
        let request = self
            .client
            .query()
            .index_name(DUE_INDEX)
            .key_condition_expression("timer = :timer AND due <= :now")
            .expression_attribute_values(":timer", S(TIMER.to_owned()))
            .expression_attribute_values(":now", milliseconds(now));
        let items = self.read(request, limit).await.context("listing what is due")?;
        items.into_iter().map(|mut attributes| key(&mut attributes)).collect()
    }
}

fn is_conflict(error: &TransactWriteItemsError) -> bool {
    let TransactWriteItemsError::TransactionCanceledException(cancelled) = error else {
        return false;
    };
    let mut codes = cancelled.cancellation_reasons().iter().filter_map(|reason| reason.code());
    codes.any(|code| matches!(code, "ConditionalCheckFailed" | "TransactionConflict"))
}

fn milliseconds(time: Timestamp) -> AttributeValue {
    N(time.as_millisecond().to_string())
}

fn key_attributes(key: &Key) -> Attributes {
    [(PARTITION, &key.partition), (SORT, &key.sort)]
        .map(|(name, value)| (name.to_owned(), S(value.clone())))
        .into()
}

fn take(attributes: &mut Attributes, name: &str) -> anyhow::Result<String> {
    match attributes.remove(name) {
        Some(S(text) | N(text)) => Ok(text),
        _ => anyhow::bail!("the table holds an item without {name}, which Cairn didn't write"),
    }
}

fn key(attributes: &mut Attributes) -> anyhow::Result<Key> {
    Ok(Key { partition: take(attributes, PARTITION)?, sort: take(attributes, SORT)? })
}

fn item(mut attributes: Attributes) -> anyhow::Result<Item> {
    Ok(Item {
        key: key(&mut attributes)?,
        version: take(&mut attributes, "version")?.parse()?,
        body: take(&mut attributes, "body")?,
    })
}
