//! Reads the events that AWS delivers. `events/` has a sample of each.

use anyhow::Context;
use aws_lambda_events::sqs::SqsMessage;
use cairn_model::Message;
use serde::Deserialize;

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
    let mut body: serde_json::Value = serde_json::from_str(record.body.as_deref().unwrap_or(""))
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
