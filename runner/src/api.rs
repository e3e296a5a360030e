//! The runner's calls to the API. Each is safe to repeat.

use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use cairn_client::Client;
use cairn_model::job::{
    Claim, Heartbeat, IdentityRequest, IdentityToken, Instruction, Job, Link, LogChunk, Proposal,
    Report, RoundApplied, Ruling, StateWritten, Transfer,
};
use cairn_model::{Digest, SecretValue, TargetName};
use http::Method;

/// Giving up loses work, and perhaps state, so an outage is sat out for a good while.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct JobApi(Client);

pub fn random_secret() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

impl JobApi {
    pub async fn claim(client: Client, launch_token: String) -> anyhow::Result<(Self, Job)> {
        let client = client.with_patience(PATIENCE).with_token(Some(launch_token));
        let claim = Claim { secret: SecretValue::new(random_secret()?) };
        let job: Job =
            client.post_idempotent("/job/claim", &claim).await.context("claiming the job")?;
        let token = String::from_utf8(job.token.expose().to_vec())?;
        Ok((Self(client.with_token(Some(token))), job))
    }

    pub fn pace(&self) -> Duration {
        self.0.transport().pace()
    }

    pub async fn download(&self, transfer: Transfer) -> anyhow::Result<Bytes> {
        self.transfer(Method::GET, transfer, Bytes::new()).await
    }

    pub async fn upload(
        &self,
        transfer: Transfer,
        content: impl Into<Bytes>,
    ) -> anyhow::Result<()> {
        self.transfer(Method::PUT, transfer, content.into()).await.map(drop)
    }

    /// Each transfer gets a fresh link, so none expires during a long apply.
    async fn transfer(
        &self,
        method: Method,
        transfer: Transfer,
        content: Bytes,
    ) -> anyhow::Result<Bytes> {
        let link: Link = self.0.post_idempotent("/job/link", &transfer).await?;
        self.0
            .transfer(method, &link.url, content)
            .await
            .with_context(|| format!("{transfer:?} failed"))
    }

    /// Not repeated here: the next heartbeat is the retry.
    pub async fn heartbeat(&self, log: Option<LogChunk>) -> anyhow::Result<Instruction> {
        self.0.post("/job/heartbeat", &Heartbeat { log }).await
    }

    pub async fn propose(&self, proposal: &Proposal) -> anyhow::Result<Ruling> {
        self.0.post_idempotent("/job/propose", proposal).await
    }

    pub async fn state_written(&self, number: u64) -> anyhow::Result<()> {
        self.0.post_idempotent("/job/state-written", &StateWritten { number }).await
    }

    pub async fn round_applied(&self, round: usize) -> anyhow::Result<()> {
        self.0.post_idempotent("/job/round-applied", &RoundApplied { round }).await
    }

    /// The target that has outgrown this local state file, if one has.
    pub async fn successor_of_state(&self, file: Digest) -> anyhow::Result<Option<TargetName>> {
        self.0.post_idempotent("/job/successor-of-state", &file).await
    }

    pub async fn identity_token(&self, request: &IdentityRequest) -> anyhow::Result<String> {
        let token: IdentityToken = self
            .0
            .post_idempotent("/job/identity", request)
            .await
            .context("getting an identity token")?;
        Ok(token.jwt)
    }

    pub async fn report(&self, report: &Report) -> anyhow::Result<()> {
        self.upload(Transfer::WriteReport, serde_json::to_vec(report)?).await?;
        // Only a hint: the end of this task has the report read all the same.
        if let Err(error) = self.0.post::<()>("/job/reported", &()).await {
            tracing::warn!(error = format!("{error:#}"), "the report could not be announced");
        }
        Ok(())
    }
}
