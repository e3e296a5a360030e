use async_trait::async_trait;
use cairn_ports::Alarms;

/// With no topic to publish to, an alarm is a line of the server's log.
pub struct LoggedAlarms;

#[async_trait]
impl Alarms for LoggedAlarms {
    async fn raise(&self, subject: &str, text: &str) -> anyhow::Result<()> {
        tracing::warn!(alarm = subject, text);
        Ok(())
    }
}
