use anyhow::Context;
use async_trait::async_trait;
use aws_sdk_sns::Client;
use cairn_ports::Alarms;

use crate::account::{Account, Lazy};

/// SNS refuses a subject of 100 characters, or one with a line break.
const MAX_SUBJECT_CHARS: usize = 99;

/// The topic that CloudWatch's alarms go to as well.
pub struct SnsAlarms {
    client: Lazy<Client>,
    topic: String,
}

impl SnsAlarms {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        let topic = account.settings.required("CAIRN_ALARM_TOPIC")?;
        Ok(Self { client: account.client(Client::new), topic })
    }
}

#[async_trait]
impl Alarms for SnsAlarms {
    async fn raise(&self, subject: &str, text: &str) -> anyhow::Result<()> {
        let plain = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
        let subject: String =
            format!("Cairn: {subject}").chars().map(plain).take(MAX_SUBJECT_CHARS).collect();
        let request = self.client.publish().topic_arn(&self.topic).subject(subject).message(text);
        request.send().await.with_context(|| format!("publishing to {}", self.topic))?;
        Ok(())
    }
}
