//! What every function's `main` does.

use std::process::ExitCode;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use cairn_model::Message;
use cairn_ports::Handler;
use lambda_runtime::{LambdaEvent, service_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::{Instrument, Level};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{Account, SqsQueues, events};

pub use lambda_runtime::Error;

/// Sets up logging and runs `function`, which returns only if it can't start or go on.
pub async fn start(function: impl AsyncFnOnce(Account) -> Result<(), Error>) -> ExitCode {
    // The runtime's span adds the request's id. The SDK says too much at this level.
    let levels = Targets::new()
        .with_default(Level::WARN)
        .with_target("cairn", Level::INFO)
        .with_target("lambda_runtime", Level::INFO);
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_current_span(false);
    tracing_subscriber::registry().with(json).with(levels).init();

    match async { function(Account::from_environment().await?).await }.await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(error = format!("{error:#}"), "the function can't run");
            ExitCode::FAILURE
        }
    }
}

/// Answers each of the function's events with `answer`.
pub async fn serve<E: DeserializeOwned, A: Serialize>(
    answer: impl AsyncFn(E) -> anyhow::Result<A>,
) -> Result<(), Error> {
    let answer = &answer;
    lambda_runtime::run(service_fn(|event: LambdaEvent<E>| async move {
        answer(event.payload).await.map_err(|error| format!("{error:#}"))
    }))
    .await
}

/// Hands each message from the function's queues to `handler`, and reports those that failed.
pub async fn consume(account: &Account, handler: &dyn Handler) -> Result<(), Error> {
    let queues = SqsQueues::new(account)?;
    serve(async |SqsEvent { records, .. }| {
        let deliveries = records.iter().map(|record| deliver(record, handler, &queues));
        let mut response = SqsBatchResponse::default();
        for (record, handled) in records.iter().zip(futures::future::join_all(deliveries).await) {
            if !handled {
                response.add_failure(record.message_id.clone().unwrap_or_default());
            }
        }
        Ok(response)
    })
    .await
}

/// Whether the record is done with.
async fn deliver(record: &SqsMessage, handler: &dyn Handler, queues: &SqsQueues) -> bool {
    let message = match events::message(record) {
        Ok(Some(message)) => message,
        Ok(None) => return true,
        Err(error) => {
            tracing::error!(id = record.message_id, error = format!("{error:#}"), "unreadable");
            return false;
        }
    };
    let run = message.run().map(ToString::to_string);
    let span = tracing::info_span!("message", run, body = serde_json::to_string(&message).ok());
    handle(record, message, handler, queues).instrument(span).await
}

async fn handle(
    record: &SqsMessage,
    message: Message,
    handler: &dyn Handler,
    queues: &SqsQueues,
) -> bool {
    let queue = message.queue();
    let Err(error) = handler.handle(message).await else {
        tracing::info!("handled");
        return true;
    };
    tracing::error!(error = format!("{error:#}"), "failed");

    let deliveries = record.attributes.get("ApproximateReceiveCount").and_then(|n| n.parse().ok());
    let receipt = record.receipt_handle.as_deref().unwrap_or_default();
    if let Err(error) = queues.retry_soon(queue, receipt, deliveries.unwrap_or(1)).await {
        tracing::warn!(error = format!("{error:#}"), "the retry will be late");
    }
    false
}
