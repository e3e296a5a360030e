use anyhow::Context;
use async_trait::async_trait;
use aws_sdk_kms::Client;
use aws_sdk_kms::primitives::Blob;
use aws_sdk_kms::types::{MessageType, SigningAlgorithmSpec};
use cairn_ports::TokenSigner;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::account::{Account, Lazy};

pub struct KmsSigner {
    client: Lazy<Client>,
    key: String,
    previous_key: Option<String>,
    /// An asymmetric KMS key never changes, and anyone may ask for the issuer's key set.
    public_keys: OnceCell<Vec<Vec<u8>>>,
}

impl KmsSigner {
    pub fn new(account: &Account) -> anyhow::Result<Self> {
        Ok(Self {
            client: account.client(Client::new),
            key: account.settings.required("CAIRN_SIGNING_KEY")?,
            previous_key: account.settings.optional("CAIRN_PREVIOUS_SIGNING_KEY"),
            public_keys: OnceCell::new(),
        })
    }

    async fn fetch_public_keys(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        let mut public_keys = Vec::new();
        for key in std::iter::once(&self.key).chain(&self.previous_key) {
            let answer = self.client.get_public_key().key_id(key).send().await;
            let answer = answer.with_context(|| format!("reading the public half of {key}"))?;
            public_keys.push(answer.public_key.context("KMS sent no public key")?.into_inner());
        }
        Ok(public_keys)
    }
}

#[async_trait]
impl TokenSigner for KmsSigner {
    async fn public_keys(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        self.public_keys.get_or_try_init(|| self.fetch_public_keys()).await.cloned()
    }

    /// Sends a digest, because KMS takes no message over 4,096 bytes.
    async fn sign(&self, message: &[u8]) -> anyhow::Result<Vec<u8>> {
        let request = self
            .client
            .sign()
            .key_id(&self.key)
            .signing_algorithm(SigningAlgorithmSpec::RsassaPkcs1V15Sha256)
            .message_type(MessageType::Digest)
            .message(Blob::new(Sha256::digest(message).to_vec()));
        let answer = request.send().await.with_context(|| format!("signing with {}", self.key))?;
        Ok(answer.signature.context("KMS sent no signature")?.into_inner())
    }
}
