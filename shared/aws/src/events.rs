//! Reads the events that AWS delivers. `events/` has a sample of each.

use anyhow::Context;
use aws_lambda_events::dynamodb;
pub use aws_lambda_events::sqs::SqsEvent;
use aws_lambda_events::sqs::SqsMessage;
use cairn_model::{Message, UserName};
use cairn_ports::Key;
use serde::Deserialize;
use serde_json::Value;

use crate::dynamodb::{PARTITION, SORT};

/// What the api function is called with.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum ApiCall {
    /// Only a direct call, which IAM authorises, can have this at its top level: API Gateway puts
    /// whatever a client sends inside fields of its own.
    Bootstrap { user: UserName },
    /// API Gateway's event, as JSON.
    Http(String),
}

impl TryFrom<Value> for ApiCall {
    type Error = serde_json::Error;

    fn try_from(event: Value) -> serde_json::Result<Self> {
        Ok(match event.get("bootstrap") {
            Some(bootstrap) => Self::Bootstrap { user: UserName::deserialize(&bootstrap["user"])? },
            None => Self::Http(event.to_string()),
        })
    }
}

/// What wakes the dispatcher.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Wake {
    /// The table's stream, which the template filters to new outbox items.
    Inserted(Vec<Key>),
    Timer,
}

impl TryFrom<Value> for Wake {
    type Error = anyhow::Error;

    fn try_from(event: Value) -> anyhow::Result<Self> {
        if event["detail-type"] == "Scheduled Event" {
            return Ok(Self::Timer);
        }
        let batch: dynamodb::Event = serde_json::from_value(event)?;
        let key = |record: dynamodb::EventRecord| {
            let keys = serde_json::to_value(record.change.keys)?;
            let part = |name| keys[name]["S"].as_str().context(format!("a record has no {name}"));
            Ok(Key::new(part(PARTITION)?, part(SORT)?))
        };
        batch.records.into_iter().map(key).collect::<anyhow::Result<_>>().map(Self::Inserted)
    }
}

/// The part of an "ECS Task State Change" event that matters here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskChange {
    started_by: Option<String>,
    last_status: Option<String>,
    stopped_reason: Option<String>,
    #[serde(default)]
    containers: Vec<Container>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Container {
    reason: Option<String>,
    exit_code: Option<i32>,
}

/// The message in a queue's record, which the dispatcher, the webhook or EventBridge sent.
/// `None` for a task event that says nothing about a run.
pub fn message(record: &SqsMessage) -> anyhow::Result<Option<Message>> {
    let mut body: Value = serde_json::from_str(record.body.as_deref().unwrap_or(""))
        .context("the message isn't JSON")?;
    if body["source"] != "aws.ecs" {
        return serde_json::from_value(body).context("the message isn't one of Cairn's");
    }
    let task: TaskChange = serde_json::from_value(body["detail"].take()).context("a task event")?;
    let container = task.containers.first();
    let reason = task_stop_reason(
        task.last_status.as_deref(),
        task.stopped_reason.as_deref(),
        container.and_then(|container| container.reason.as_deref()),
        container.and_then(|container| container.exit_code),
    );
    // Someone may start the runner's task definition by hand.
    let attempt = task.started_by.and_then(|text| text.parse().ok());
    Ok(attempt.zip(reason).map(|(attempt, reason)| Message::TaskStopped { attempt, reason }))
}

/// Why a task stopped, or `None` while any of it may run. Only the last status tells: a stop code
/// and a reason appear as soon as stopping begins.
pub(crate) fn task_stop_reason(
    last_status: Option<&str>,
    task_reason: Option<&str>,
    container_reason: Option<&str>,
    exit_code: Option<i32>,
) -> Option<String> {
    matches!(last_status, Some("STOPPED" | "DELETED")).then(|| {
        let exit = exit_code.map(|code| format!("exit status {code}"));
        let parts = [task_reason.or(Some("ECS gave no reason")), container_reason, exit.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    })
}
