use std::sync::{Arc, LazyLock};
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use cairn_ports::SystemClock;
use cairn_store::{Store, Vault};

use crate::{DynamoTable, S3Blobs, SecretsManager, Settings};

/// Leaves time for a retry within the HTTP API's 30 seconds.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(12);

/// A client that is built when first used, because building one loads the root certificates.
pub(crate) type Lazy<C> = LazyLock<C, Box<dyn FnOnce() -> C + Send>>;

/// The way into the installation's AWS account. Each adapter is made from it.
pub struct Account {
    pub settings: Settings,
    config: SdkConfig,
}

impl Account {
    pub fn new(settings: Settings, config: SdkConfig) -> Self {
        Self { settings, config }
    }

    /// Makes no network call. Lambda puts the region and the role's keys in the environment, so
    /// the SDK's search of metadata services is left out.
    pub(crate) async fn from_environment() -> anyhow::Result<Self> {
        let settings = Settings::from_environment();
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(settings.required::<String>("AWS_REGION")?))
            .credentials_provider(EnvironmentVariableCredentialsProvider::new())
            .timeout_config(timeouts);
        Ok(Self::new(settings, loader.load().await))
    }

    /// The installation's table and bucket.
    pub fn store(&self) -> anyhow::Result<Store> {
        let (table, blobs) = (DynamoTable::new(self)?, S3Blobs::new(self)?);
        Ok(Store::new(Arc::new(table), Arc::new(blobs), Arc::new(SystemClock)))
    }

    pub fn vault(&self) -> anyhow::Result<Vault> {
        Ok(Vault::new(Arc::new(SecretsManager::new(self)?)))
    }

    pub(crate) fn client<C: 'static>(&self, build: fn(&SdkConfig) -> C) -> Lazy<C> {
        let config = self.config.clone();
        LazyLock::new(Box::new(move || build(&config)))
    }
}
