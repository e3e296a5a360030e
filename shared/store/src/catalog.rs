//! All of an installation's definitions, and what their references mean.

use std::collections::BTreeMap;

use cairn_model::definition::{
    Cluster, ClusterChoice, ConfigMap, KeyRef, Origin, Repository, RepositoryChoice, Stack,
    ValueSource,
};
use cairn_model::service::{HelmRepository, SecretKey, ServiceContext};
use cairn_model::tool::{CustomRun, StackDefinition, Tool};
use cairn_model::{Digest, Hasher, Name, ObjectRef, StackName};

use crate::{Record, SecretRecord, StackRecord, Store, Stored};

#[derive(Clone, Default)]
pub struct Catalog {
    pub stacks: BTreeMap<StackName, Stored<StackRecord>>,
    pub repositories: BTreeMap<ObjectRef, Stored<Repository>>,
    pub clusters: BTreeMap<ObjectRef, Stored<Cluster>>,
    pub config_maps: BTreeMap<ObjectRef, Stored<ConfigMap>>,
    pub stack_definitions: BTreeMap<ObjectRef, Stored<StackDefinition>>,
    pub custom_runs: BTreeMap<ObjectRef, Stored<CustomRun>>,
    pub helm_repositories: BTreeMap<ObjectRef, Stored<HelmRepository>>,
    pub contexts: BTreeMap<Name, Stored<ServiceContext>>,
    pub secrets: BTreeMap<ObjectRef, Stored<SecretRecord>>,
}

pub struct Placement {
    pub cluster: ObjectRef,
    /// The cluster whose task budget is drawn on.
    pub pool: ObjectRef,
}

impl Store {
    pub async fn catalog(&self) -> anyhow::Result<Catalog> {
        async fn all<R: Record<Id: Ord>>(
            store: &Store,
        ) -> anyhow::Result<BTreeMap<R::Id, Stored<R>>> {
            Ok(store.list("").await?.into_iter().collect())
        }
        // Stacks first: `sync` writes them last, so whatever they refer to is there by then.
        let stacks = all(self).await?;
        let (
            (repositories, clusters, config_maps, secrets),
            (stack_definitions, custom_runs, helm_repositories, contexts),
        ) = tokio::try_join!(
            async { tokio::try_join!(all(self), all(self), all(self), all(self)) },
            async { tokio::try_join!(all(self), all(self), all(self), all(self)) }
        )?;
        Ok(Catalog {
            stacks,
            repositories,
            clusters,
            config_maps,
            stack_definitions,
            custom_runs,
            helm_repositories,
            contexts,
            secrets,
        })
    }

    /// As [`Catalog::why_plan_only`], without reading every definition.
    pub async fn why_plan_only(&self, stack: &StackName) -> anyhow::Result<Option<String>> {
        let (record, repositories) =
            tokio::try_join!(self.find::<StackRecord>(stack), self.list(""))?;
        let catalog =
            Catalog { repositories: repositories.into_iter().collect(), ..Catalog::default() };
        Ok(record.and_then(|record| catalog.why_plan_only(&record.stack)))
    }
}

/// The errors here are for users: each says what is missing and how to supply it.
impl Catalog {
    pub fn live_stacks(&self) -> impl Iterator<Item = (&StackName, &StackRecord)> {
        self.stacks
            .iter()
            .map(|(name, record)| (name, &record.value))
            .filter(|(_, record)| !record.removed)
    }

    /// `None` for a stack that names no repository.
    pub fn origin(&self, stack: &Stack) -> Result<Option<Origin>, String> {
        let repository = match &stack.source.repository {
            None => return Ok(None),
            Some(RepositoryChoice::Named(name)) => match self.repositories.get(name) {
                Some(repository) => repository.value.clone(),
                None => {
                    return Err(format!(
                        "the GitRepository {name} is not defined; sync a definition of it"
                    ));
                }
            },
            Some(RepositoryChoice::Url(url)) => {
                let defined = self.repositories.values().find(|it| it.value.url.key() == url.key());
                defined.map_or_else(
                    || Repository { url: url.clone(), credentials: None, is_plan_only: false },
                    |it| it.value.clone(),
                )
            }
        };
        // As part of the origin, so that lifting it reads the ref afresh and runs what was only planned.
        let repository =
            Repository { is_plan_only: self.why_plan_only(stack).is_some(), ..repository };
        Ok(Some(Origin { repository, git_ref: stack.source.git_ref.clone() }))
    }

    /// It goes by the address, so a second name for a repository is no way around it. A stack that
    /// names no repository could be in any.
    pub fn why_plan_only(&self, stack: &Stack) -> Option<String> {
        let own = match &stack.source.repository {
            Some(RepositoryChoice::Named(name)) => Some(&self.repositories.get(name)?.value.url),
            Some(RepositoryChoice::Url(url)) => Some(url),
            None => None,
        };
        let (name, _) = self.repositories.iter().find(|(_, Stored { value, .. })| {
            value.is_plan_only && own.is_none_or(|own| own.key() == value.url.key())
        })?;
        Some(format!(
            "the GitRepository {name} has planOnly: true, so nothing is changed; use `cairn plan`, or remove that line"
        ))
    }

    /// With its StackDefinition's steps, hooks and image, or all that a service refers to.
    pub fn completed(&self, stack: &Stack) -> Result<Stack, String> {
        let mut stack = stack.clone();
        let settings = &mut stack.settings;
        if let Tool::Custom { definition: name, steps } = &mut settings.tool {
            let missing =
                || format!("the StackDefinition {name} is not defined; sync a definition of it");
            let definition = self.stack_definitions.get(name).ok_or_else(missing)?.value.clone();
            *steps = definition.steps;
            settings.hooks.splice(..0, definition.hooks);
            settings.image = settings.image.take().or(definition.image);
        }
        self.complete_service(&mut stack)?;
        Ok(stack)
    }

    pub fn placement(&self, stack: &Stack) -> Result<Placement, String> {
        let default = Cluster::default_ref();
        let cluster = match &stack.cluster {
            None => &default,
            Some(ClusterChoice::Named(name))
                if self.clusters.contains_key(name) || *name == default =>
            {
                name
            }
            Some(ClusterChoice::Named(name)) => {
                return Err(format!(
                    "the Cluster {name} is not defined; sync a definition of it, or drop clusterRef"
                ));
            }
            Some(ClusterChoice::Handle(handle)) => {
                let has_handle = |name: &ObjectRef, it: &Cluster| {
                    it.handle.as_deref().unwrap_or(name.name.as_str()) == handle
                };
                let found =
                    self.clusters.iter().find(|(name, cluster)| has_handle(name, &cluster.value));
                found
                    .ok_or_else(|| {
                        format!("no Cluster has the handle {handle:?}; sync a definition of one")
                    })?
                    .0
            }
        };
        let has_budget = self.clusters.get(cluster).is_some_and(|it| it.value.max_tasks.is_some());
        Ok(Placement {
            cluster: cluster.clone(),
            pool: if has_budget { cluster } else { &default }.clone(),
        })
    }

    /// Changes when a value does that the stack takes from a Secret or ConfigMap.
    pub fn supplied_values(&self, stack: &Stack) -> Result<Digest, String> {
        let mut hasher = Hasher::default();
        for variable in &stack.settings.environment {
            match &variable.value {
                ValueSource::Literal(_) => {}
                ValueSource::Secret(key) => {
                    hasher.field(self.secret_key(&stack.reference(&key.name), &key.key)?);
                }
                ValueSource::ConfigMap(key) => {
                    hasher.field(self.config_map_value(stack, key)?);
                }
            }
        }
        for mount in &stack.settings.files {
            hasher
                .field(Digest::of_json(&self.secret(&stack.reference(&mount.secret), "KEY")?.keys));
        }
        if let Some(service) = stack.settings.tool.service() {
            for name in service.secrets(&stack.namespace) {
                hasher.field(Digest::of_json(&self.secret(&name, "KEY")?.keys));
            }
            if let Some(SecretKey { secret, key }) = &service.resolved.cluster.kubeconfig {
                hasher.field(self.secret_key(secret, key)?);
            }
        }
        Ok(hasher.finish())
    }

    pub(crate) fn config_map_value(&self, stack: &Stack, key: &KeyRef) -> Result<&String, String> {
        let name = stack.reference(&key.name);
        let value = self.config_maps.get(&name).and_then(|map| map.value.data.get(&key.key));
        value.ok_or_else(|| format!("there is no ConfigMap {name} with the key {}", key.key))
    }

    pub fn secret_key(&self, name: &ObjectRef, key: &str) -> Result<Digest, String> {
        self.secret(name, key)?.keys.get(key).copied().ok_or_else(|| {
            format!(
                "the Secret {name} has no key {key}; add it with `cairn secret set {name} {key}`"
            )
        })
    }

    fn secret(&self, name: &ObjectRef, wanted_key: &str) -> Result<&SecretRecord, String> {
        let found = self.secrets.get(name).map(|secret| &secret.value);
        found.ok_or_else(|| format!("the Secret {name} does not exist; create it with `cairn secret set {name} {wanted_key}`"))
    }
}
