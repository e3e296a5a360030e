//! JSON that is too large for a table item.

use anyhow::Context;
use cairn_model::inventory::Inventory;
use cairn_model::job::Report;
use cairn_model::plan::Plan;
use cairn_model::rollout::{Graph, Progress, Rollout};
use cairn_model::run::Run;
use cairn_model::target::Target;
use cairn_model::{Digest, RolloutId, RunId};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Store, keys};

impl Store {
    pub async fn json<T: DeserializeOwned>(&self, key: &str) -> anyhow::Result<Option<T>> {
        let parse = |bytes: bytes::Bytes| {
            serde_json::from_slice(&bytes).with_context(|| format!("{key} can't be read"))
        };
        self.blobs.get(key).await?.map(parse).transpose()
    }

    pub async fn required_json<T: DeserializeOwned>(&self, key: &str) -> anyhow::Result<T> {
        self.json(key).await?.with_context(|| format!("{key} is missing from storage"))
    }

    /// Stores a value under its own digest.
    pub async fn put_document(&self, value: &impl Serialize) -> anyhow::Result<Digest> {
        let json = serde_json::to_vec(value)?;
        let digest = Digest::of(&json);
        self.blobs.put(&keys::document(&digest), json.into()).await?;
        Ok(digest)
    }

    pub async fn document<T: DeserializeOwned>(&self, digest: &Digest) -> anyhow::Result<T> {
        self.required_json(&keys::document(digest)).await
    }

    /// `None` until the rollout is resolved.
    pub async fn graph(&self, id: &RolloutId) -> anyhow::Result<Option<Graph>> {
        match self
            .get::<Rollout>(id)
            .await?
            .with_context(|| format!("there is no rollout {id}"))?
            .value
            .progress
        {
            Progress::Resolved(digest) => self.document(&digest).await.map(Some),
            Progress::Requested(_) | Progress::Refused(_) => Ok(None),
        }
    }

    pub async fn plan(&self, run: &RunId, round: usize) -> anyhow::Result<Plan> {
        self.required_json(&keys::plan(run, round)).await
    }

    /// The last plan of each run, all of which must have one.
    pub async fn last_plans(&self, runs: &[&Run]) -> anyhow::Result<Vec<Plan>> {
        let reads: Vec<_> = runs.iter().map(|run| self.plan(&run.id, run.rounds.len())).collect();
        futures::stream::iter(reads).buffered(32).try_collect().await
    }

    /// How a round's plan differs from the one that was approved before the merge, if it does.
    pub async fn departure(&self, run: &Run, round: usize) -> anyhow::Result<Option<String>> {
        let Some(preview) = &run.rounds[round - 1].departs_from else { return Ok(None) };
        let (plan, approved) = tokio::try_join!(self.plan(&run.id, round), self.plan(preview, 1))?;
        Ok(Some(plan.departure_from(&approved)).filter(|text| !text.is_empty()))
    }

    /// What the target held after its last successful run.
    pub async fn inventory(&self, target: &Target) -> anyhow::Result<Option<Inventory>> {
        let Some(applied) = &target.applied else { return Ok(None) };
        match self.required_json(&keys::report(&applied.attempt)).await? {
            Report::Converged { inventory, .. } => Ok(Some(inventory)),
            _ => anyhow::bail!("the report of run {} holds no inventory", applied.attempt.run),
        }
    }
}
