//! Hands a job, with its secrets, to the first runner that presents the launch token.

use std::collections::BTreeMap;

use anyhow::Context;
use axum::Json;
use axum::http::request::Parts;
use cairn_model::definition::{ConfigMap, EnvironmentVariable, Stack, ValueSource};
use cairn_model::imports::UpstreamOutputs;
use cairn_model::job::{Claim, Job, Variable};
use cairn_model::run::{Purpose, Trigger};
use cairn_model::snapshot::Snapshot;
use cairn_model::{Digest, Name, ObjectRef, SecretData, SecretValue};
use cairn_store::keys;
use cairn_workflow::{Event, Outcome, consults_rules};

use super::{check_token, named_attempt};
use crate::auth::bearer_token;
use crate::error::{ApiError, Reply};
use crate::{Api, State};

pub async fn claim(api: State, parts: Parts, Json(claim): Json<Claim>) -> Reply<Job> {
    let token = bearer_token(&parts)?;
    let attempt = named_attempt(token)?;
    check_token(token, &api.vault.launch_token(&attempt).await?)?;
    let claimant = Digest::of(claim.secret.expose());
    let run =
        api.store.send(&attempt.run, Event::Claimed { attempt: attempt.number, claimant }).await?;

    let work = run.work.as_ref().context("a run without work has a task")?;
    let (mut snapshot, target) = tokio::try_join!(
        api.store.document::<Snapshot>(&work.snapshot),
        api.store.target(&run.target)
    )?;
    // A command may be the first to leave a footprint, whose snapshot later runs take up.
    snapshot.commands.take_if(|_| run.purpose != Purpose::Command);
    let heir = if work.removal.is_some() { api.store.heir_of(&target).await? } else { None };
    let supplies = match heir {
        Some(heir) => Err(format!(
            "{heir} now has the backend of {}, so its resources are not destroyed",
            target.name
        )),
        None => {
            let renders = run.purpose != Purpose::Destroy && work.removal.is_none();
            Supplies::gather(&api, &snapshot, renders).await?
        }
    };
    let supplies = match supplies {
        Ok(supplies) => supplies,
        Err(error) => {
            let outcome = Outcome::Failed { error: error.clone() };
            api.store.send(&run.id, Event::Ended { attempt: attempt.number, outcome }).await?;
            return Err(ApiError::conflict(error));
        }
    };
    let upstream = match &snapshot.upstream {
        Some(digest) => api.store.required_json(&keys::upstream_outputs(digest)).await?,
        None => UpstreamOutputs::new(),
    };
    let approved = run.open_round().is_some_and(|round| round.approval.is_some());
    // Without a refresh, drift could be neither seen nor undone.
    let is_about_drift = matches!(run.purpose, Purpose::Drift | Purpose::Refresh)
        || matches!(run.trigger, Trigger::Repair(_));
    Ok(Json(Job {
        refresh: is_about_drift.then_some(true).or(snapshot.stack.settings.refresh),
        has_followers: run.has_followers,
        state_key: SecretValue::new(
            api.vault
                .keyed_digest("state key", run.target.to_string().as_bytes())
                .await?
                .to_string(),
        ),
        drift_check: work.drift_check.clone(),
        token: SecretValue::new(api.vault.job_token(&attempt, &claimant).await?),
        attempt,
        purpose: run.purpose,
        is_removal: work.removal.is_some(),
        snapshot,
        environment: supplies.environment,
        mounts: supplies.mounts,
        stores: supplies.stores,
        service_secrets: supplies.service_secrets,
        upstream,
        state: target.state,
        footprint: target.footprint,
        lookalike: work.lookalike.clone(),
        consult_rules: consults_rules(&run),
        round: run.rounds.len() + usize::from(!approved),
        approved,
    }))
}

/// What a snapshot takes from Secrets and ConfigMaps.
struct Supplies {
    environment: Vec<Variable>,
    mounts: Vec<(String, SecretData)>,
    stores: BTreeMap<Name, SecretData>,
    service_secrets: BTreeMap<ObjectRef, SecretData>,
}

impl Supplies {
    /// The inner error names something that was deleted after the run was started.
    async fn gather(
        api: &Api,
        snapshot: &Snapshot,
        renders: bool,
    ) -> anyhow::Result<Result<Self, String>> {
        let stack = &snapshot.stack;
        // A service can be destroyed after the Secrets that it was rendered with are gone.
        let dispensable = (stack.settings.tool.service().filter(|_| !renders))
            .map(|service| service.secrets(&stack.namespace))
            .unwrap_or_default();
        let mut secrets = BTreeMap::new();
        for name in stack
            .secrets()
            .into_iter()
            .chain(snapshot.stores.iter().map(|name| stack.reference(name)))
        {
            match api.vault.read(&api.store, &name).await? {
                Some(data) => secrets.insert(name, data),
                None if dispensable.contains(&name) => secrets.insert(name, SecretData::new()),
                None => return Ok(Err(format!("the Secret {name} no longer exists"))),
            };
        }
        let mut config_maps = BTreeMap::new();
        for name in stack.config_maps() {
            config_maps
                .extend(api.store.get::<ConfigMap>(&name).await?.map(|map| (name.name, map.value)));
        }
        let environment =
            stack.settings.environment.iter().map(|it| variable(stack, it, &secrets, &config_maps));
        Ok(environment.collect::<Result<_, _>>().map(|environment| Self {
            environment,
            mounts: stack
                .settings
                .files
                .iter()
                .map(|it| (it.mount_path.clone(), secrets[&stack.reference(&it.secret)].clone()))
                .collect(),
            stores: snapshot
                .stores
                .iter()
                .map(|name| (name.clone(), secrets[&stack.reference(name)].clone()))
                .collect(),
            service_secrets: (stack.service_secrets().into_iter())
                .map(|name| (name.clone(), secrets[&name].clone()))
                .collect(),
        }))
    }
}

fn variable(
    stack: &Stack,
    defined: &EnvironmentVariable,
    secrets: &BTreeMap<ObjectRef, SecretData>,
    config_maps: &BTreeMap<Name, ConfigMap>,
) -> Result<Variable, String> {
    let (value, key) = match &defined.value {
        ValueSource::Literal(text) => {
            return Ok(Variable {
                name: defined.name.clone(),
                value: SecretValue::new(text.as_str()),
                masked: false,
            });
        }
        ValueSource::Secret(key) => {
            (secrets[&stack.reference(&key.name)].get(&key.key).cloned(), key)
        }
        ValueSource::ConfigMap(key) => (
            config_maps
                .get(&key.name)
                .and_then(|map| map.data.get(&key.key))
                .map(|text| SecretValue::new(text.as_str())),
            key,
        ),
    };
    let value = value.ok_or_else(|| {
        format!("{} no longer has the key {}", stack.reference(&key.name), key.key)
    })?;
    Ok(Variable {
        name: defined.name.clone(),
        value,
        masked: matches!(defined.value, ValueSource::Secret(_)),
    })
}
