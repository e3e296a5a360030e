use std::collections::HashMap;

use anyhow::Context;
use async_trait::async_trait;
use aws_sdk_sqs::Client;
use cairn_model::{Message, QueueName};
use cairn_ports::Queue;

use crate::account::{Account, Lazy};

const FIRST_RETRY_SECONDS: i32 = 4;
const LONGEST_RETRY_SECONDS: i32 = 900;

/// The installation's queues. A function's role decides which of them it can use.
pub struct SqsQueues {
    client: Lazy<Client>,
    urls: HashMap<QueueName, String>,
}

impl SqsQueues {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        let url = |queue: QueueName| {
            Ok((
                queue,
                account
                    .settings
                    .required(&format!("CAIRN_{}_QUEUE", queue.name().to_uppercase()))?,
            ))
        };
        let urls = QueueName::ALL.into_iter().map(url).collect::<anyhow::Result<_>>()?;
        Ok(Self { client: account.client(Client::new), urls })
    }

    /// Has a failed message delivered again soon. Otherwise it would stay hidden for the queue's
    /// visibility timeout, which is sized for a consumer that hangs.
    pub(crate) async fn retry_soon(
        &self,
        queue: QueueName,
        receipt: &str,
        deliveries: u32,
    ) -> anyhow::Result<()> {
        let request = self.client.change_message_visibility().queue_url(&self.urls[&queue]);
        request
            .receipt_handle(receipt)
            .visibility_timeout(retry_seconds(deliveries))
            .send()
            .await?;
        Ok(())
    }
}

#[async_trait]
impl Queue for SqsQueues {
    async fn send(&self, message: &Message) -> anyhow::Result<()> {
        let url = &self.urls[&message.queue()];
        let body = serde_json::to_string(message)?;
        let sent = self.client.send_message().queue_url(url).message_body(body).send().await;
        sent.with_context(|| format!("sending to {url}"))?;
        Ok(())
    }
}

fn retry_seconds(deliveries: u32) -> i32 {
    let doubled = 2_i32.saturating_pow(deliveries.saturating_sub(1));
    FIRST_RETRY_SECONDS.saturating_mul(doubled).min(LONGEST_RETRY_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_limit() {
        assert_eq!([1, 2, 3, 9, 1000].map(retry_seconds), [4, 8, 16, 900, 900]);
    }
}
