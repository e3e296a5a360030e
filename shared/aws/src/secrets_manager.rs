use anyhow::Context;
use async_trait::async_trait;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use cairn_ports::Secrets;

use crate::account::{Account, Lazy};

/// The shortest that Secrets Manager offers. A deleted secret costs nothing meanwhile.
const RECOVERY_DAYS: i64 = 7;

pub struct SecretsManager {
    client: Lazy<Client>,
    prefix: String,
}

impl SecretsManager {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        let prefix = account.settings.required("CAIRN_SECRET_PREFIX")?;
        Ok(Self { client: account.client(Client::new), prefix })
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

#[async_trait]
impl Secrets for SecretsManager {
    async fn get(&self, name: &str) -> anyhow::Result<Option<String>> {
        let name = self.full_name(name);
        match self.client.get_secret_value().secret_id(&name).send().await {
            Ok(secret) => secret.secret_string.context(format!("{name} isn't text")).map(Some),
            Err(error) if is_gone(&error) => Ok(None),
            Err(error) => Err(error).context(format!("reading the secret {name}")),
        }
    }

    async fn create(&self, name: &str, value: &str) -> anyhow::Result<()> {
        let name = self.full_name(name);
        let request = self.client.create_secret().name(&name).secret_string(value);
        request.send().await.with_context(|| format!("storing the secret {name}"))?;
        Ok(())
    }

    async fn delete(&self, name: &str) -> anyhow::Result<()> {
        let name = self.full_name(name);
        let request = self.client.delete_secret().secret_id(&name);
        match request.recovery_window_in_days(RECOVERY_DAYS).send().await {
            Err(error) if !is_gone(&error) => {
                Err(error).context(format!("deleting the secret {name}"))
            }
            _ => Ok(()),
        }
    }
}

/// A secret in its recovery window has no error code of its own.
fn is_gone(error: &impl ProvideErrorMetadata) -> bool {
    match error.code() {
        Some("ResourceNotFoundException") => true,
        Some("InvalidRequestException") => {
            error.message().is_some_and(|text| text.contains("delet"))
        }
        _ => false,
    }
}
