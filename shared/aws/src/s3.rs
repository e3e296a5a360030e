use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::presigning::PresigningConfig;
use bytes::Bytes;
use cairn_ports::{Access, Blobs};

use crate::account::{Account, Lazy};

/// S3 checks this when a transfer starts, so a slow transfer may outlast it.
const LINK_LIFETIME: Duration = Duration::from_secs(300);
/// A source archive takes longer than a call to any other service.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(90);

pub struct S3Blobs {
    client: Lazy<Client>,
    bucket: String,
}

impl S3Blobs {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        let bucket = account.settings.required("CAIRN_BUCKET")?;
        Ok(Self { client: account.client(patient_client), bucket })
    }

    fn describe(&self, activity: &str, key: &str) -> String {
        format!("{activity} s3://{}/{key}", self.bucket)
    }
}

fn patient_client(config: &SdkConfig) -> Client {
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
    Client::from_conf(aws_sdk_s3::config::Builder::from(config).timeout_config(timeouts).build())
}

#[async_trait]
impl Blobs for S3Blobs {
    async fn get(&self, key: &str) -> anyhow::Result<Option<Bytes>> {
        let reading = || self.describe("reading", key);
        match self.client.get_object().bucket(&self.bucket).key(key).send().await {
            Ok(object) => Ok(Some(object.body.collect().await.with_context(reading)?.into_bytes())),
            Err(error) if error.as_service_error().is_some_and(|e| e.is_no_such_key()) => Ok(None),
            Err(error) => Err(error).with_context(reading),
        }
    }

    async fn contains(&self, key: &str) -> anyhow::Result<bool> {
        match self.client.head_object().bucket(&self.bucket).key(key).send().await {
            Ok(_) => Ok(true),
            Err(error) if error.as_service_error().is_some_and(|e| e.is_not_found()) => Ok(false),
            Err(error) => Err(error).context(self.describe("looking for", key)),
        }
    }

    async fn put(&self, key: &str, content: Bytes) -> anyhow::Result<()> {
        let request = self.client.put_object().bucket(&self.bucket).key(key).body(content.into());
        request.send().await.with_context(|| self.describe("writing", key))?;
        Ok(())
    }

    async fn link(&self, key: &str, access: Access) -> anyhow::Result<String> {
        let (client, bucket) = (&self.client, &self.bucket);
        let lifetime = PresigningConfig::expires_in(LINK_LIFETIME)?;
        let request = match access {
            Access::Read => client.get_object().bucket(bucket).key(key).presigned(lifetime).await?,
            Access::Write => {
                client.put_object().bucket(bucket).key(key).presigned(lifetime).await?
            }
        };
        Ok(request.uri().to_owned())
    }
}
