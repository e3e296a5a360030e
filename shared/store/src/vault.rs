//! Users' Secrets, and the installation's key.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use cairn_model::{Attempt, Digest, Hasher, ObjectRef, SecretData};
use cairn_ports::{INSTALLATION_KEY, Secrets, USER_SECRET_PREFIX};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::sync::OnceCell;

use crate::{SecretRecord, Store};

pub fn random_hex<const BYTES: usize>() -> String {
    hex::encode(random::<BYTES>())
}

pub(crate) fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

#[derive(Clone)]
pub struct Vault {
    secrets: Arc<dyn Secrets>,
    /// Fetched on first use, so that a function starts without a network call.
    key: Arc<OnceCell<String>>,
}

impl Vault {
    pub fn new(secrets: Arc<dyn Secrets>) -> Self {
        Self { secrets, key: Arc::default() }
    }

    /// One of the secrets that were made at installation, or stored with a connection.
    pub async fn installation_secret(&self, name: &str) -> anyhow::Result<String> {
        self.secrets
            .get(name)
            .await?
            .with_context(|| format!("the installation's secret {name} is missing"))
    }

    /// Stores a connection's secret, and returns its slot.
    pub async fn keep(&self, prefix: &str, secret: &str) -> anyhow::Result<String> {
        let slot = format!("{prefix}{}", random_hex::<12>());
        self.secrets.create(&slot, secret).await.map(|()| slot)
    }

    /// A digest that only this installation can compute. `purpose` keeps its uses apart.
    pub async fn keyed_digest(&self, purpose: &str, content: &[u8]) -> anyhow::Result<Digest> {
        let key = self.key.get_or_try_init(|| self.installation_secret(INSTALLATION_KEY)).await?;
        let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes())?;
        mac.update(Hasher::default().field(purpose).field(content).finish().as_ref());
        Ok(<[u8; 32]>::from(mac.finalize().into_bytes()).into())
    }

    /// Derived rather than stored, so the table holds nothing that could claim a job.
    pub async fn launch_token(&self, attempt: &Attempt) -> anyhow::Result<String> {
        Ok(format!(
            "{attempt}.{}",
            self.keyed_digest("launch", attempt.to_string().as_bytes()).await?
        ))
    }

    pub async fn job_token(&self, attempt: &Attempt, claimant: &Digest) -> anyhow::Result<String> {
        Ok(format!(
            "{attempt}.{}",
            self.keyed_digest("job", format!("{attempt} {claimant}").as_bytes()).await?
        ))
    }

    pub async fn read(
        &self,
        store: &Store,
        name: &ObjectRef,
    ) -> anyhow::Result<Option<SecretData>> {
        // An update deletes the old slot, possibly between these two reads.
        for _ in 0..3 {
            let Some(record) = store.get::<SecretRecord>(name).await? else { return Ok(None) };
            if let Some(json) = self.secrets.get(&record.value.slot).await? {
                return Ok(Some(
                    serde_json::from_str(&json)
                        .with_context(|| format!("the Secret {name} can't be read"))?,
                ));
            }
        }
        anyhow::bail!("the values of the Secret {name} are missing from the secret store")
    }

    /// The record for a new version of a Secret. Nothing is stored yet.
    pub async fn describe(
        &self,
        data: &SecretData,
        synced: BTreeSet<String>,
    ) -> anyhow::Result<SecretRecord> {
        let mut record = SecretRecord {
            slot: format!("{USER_SECRET_PREFIX}{}", random_hex::<12>()),
            keys: [].into(),
            synced,
        };
        for (key, value) in data {
            record
                .keys
                .insert(key.clone(), self.keyed_digest("secret value", value.expose()).await?);
        }
        Ok(record)
    }

    /// Stores the values. Commit the record after this, so that it never points at nothing.
    pub async fn fill(&self, record: &SecretRecord, data: &SecretData) -> anyhow::Result<()> {
        self.secrets.create(&record.slot, &serde_json::to_string(data)?).await
    }

    /// Deletes what is in a slot that no record points at any more.
    pub async fn discard(&self, slot: &str) -> anyhow::Result<()> {
        self.secrets.delete(slot).await
    }
}
