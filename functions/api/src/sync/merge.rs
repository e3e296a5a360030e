//! What the catalog becomes after a sync, and whether that makes sense.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use cairn_model::StackName;
use cairn_model::api::{SyncMode, SyncRequest};
use cairn_model::definition::{MAX_DEFINITION_BYTES, Stack};
use cairn_model::snapshot::Checkout;
use cairn_model::target::Target;
use cairn_store::{Catalog, StackRecord, Stored};
use serde::Serialize;

use crate::error::ApiError;
use crate::{Api, secrets};

/// For so long, a prune spares a proposed stack, whose definition is still in its pull request.
const PROPOSAL_MILLISECONDS: u64 = 30 * 24 * 3_600_000;

/// In the result, versions mean nothing, and `secrets` only lacks those to be pruned.
pub fn merge(api: &Api, before: &Catalog, request: &SyncRequest) -> Result<Catalog, ApiError> {
    let (defined, from_checkout) = (&request.definitions, request.mode.reads_checkout());
    if from_checkout && api.local.is_none() {
        return Err(ApiError::invalid(
            "this Cairn has no folder to run on; sync in the keep or prune mode",
        ));
    }
    defined.secrets.iter().try_for_each(|(name, data)| secrets::check(name, data))?;
    let checkout = api.local.clone().filter(|_| from_checkout);
    let mut after = before.clone();
    overlay(&mut after.repositories, &defined.repositories)?;
    overlay(&mut after.clusters, &defined.clusters)?;
    overlay(&mut after.config_maps, &defined.config_maps)?;
    overlay(&mut after.stack_definitions, &defined.stack_definitions)?;
    overlay(&mut after.custom_runs, &defined.custom_runs)?;
    overlay(&mut after.helm_repositories, &defined.helm_repositories)?;
    overlay(&mut after.contexts, &defined.contexts)?;

    for (name, record) in &mut after.stacks {
        let is_from_here = record
            .value
            .checkout
            .as_ref()
            .zip(checkout.as_ref())
            .map(|(old, new)| is_same_project(old, new));
        if is_from_here == Some(true) {
            record.value.checkout = checkout.clone();
        }
        if let Some(other) = record
            .value
            .checkout
            .as_ref()
            .filter(|_| is_from_here == Some(false) && defined.stacks.contains_key(name))
        {
            return Err(ApiError::conflict(format!(
                "{} has a stack named {name} in this data folder; give each folder its own CAIRN_HOME, or the stacks different names",
                other.path().display()
            )));
        }
        let is_awaited = record.value.is_proposed
            && api.store.next_count(0) < record.value.since + PROPOSAL_MILLISECONDS;
        let is_managed =
            (request.mode == SyncMode::Prune && !is_awaited) || is_from_here == Some(true);
        if is_managed && !record.value.removed && !defined.stacks.contains_key(name) {
            record.value.removed = true;
            record.value.revision = api.store.next_count(record.value.revision);
        }
    }
    if request.mode == SyncMode::Prune {
        prune(&mut after, request);
    }

    let mut problems = Vec::new();
    for (name, stack) in &defined.stacks {
        let mut stack = stack.clone();
        check_size(name, &stack)?;
        if !from_checkout {
            problems
                .extend(problem(api, &after, &stack).map(|problem| format!("{name}: {problem}")));
        } else if after.placement(&stack).is_err() && stack.settings.tool.service().is_none() {
            // Clusters that only the deployed installation defines mean nothing on this machine,
            // except to a service, which must not go to another.
            stack.cluster = None;
        }
        let old = before.stacks.get(name).map(|old| &old.value);
        let next = api.store.next_count(old.map_or(0, |old| old.revision));
        let (revision, since) = match old.filter(|old| !old.removed) {
            Some(old) => (if old.stack == stack { old.revision } else { next }, old.since),
            None => (next, next),
        };
        let value = StackRecord {
            stack,
            revision,
            since,
            removed: false,
            is_proposed: false,
            checkout: checkout.clone(),
        };
        after.stacks.insert(name.clone(), Stored { version: 0, value });
    }
    if problems.is_empty() { Ok(after) } else { Err(ApiError::invalid(problems.join("\n"))) }
}

/// One folder, perhaps since moved, copied with its data, or cloned again.
fn is_same_project(old: &Checkout, new: &Checkout) -> bool {
    let is_clone =
        old.folder == new.folder && old.remotes.iter().any(|remote| new.remotes.contains(remote));
    let data_came_along =
        || old.data_folder.canonicalize().ok() != new.data_folder.canonicalize().ok();
    old.path() == new.path() || is_clone || data_came_along() || !old.path().exists()
}

fn overlay<Id: Clone + Ord + Display, R: Clone + Serialize>(
    stored: &mut BTreeMap<Id, Stored<R>>,
    defined: &BTreeMap<Id, R>,
) -> Result<(), ApiError> {
    for (name, value) in defined {
        check_size(name, value)?;
        stored.insert(name.clone(), Stored { version: 0, value: value.clone() });
    }
    Ok(())
}

fn check_size(name: &impl Display, definition: &impl Serialize) -> Result<(), ApiError> {
    if serde_json::to_vec(definition).map_or(0, |json| json.len()) > MAX_DEFINITION_BYTES {
        return Err(ApiError::invalid(format!(
            "the definition of {name} is over {MAX_DEFINITION_BYTES} bytes"
        )));
    }
    Ok(())
}

/// Keeps what a deleted stack may need for its destroy. A later prune takes that too.
fn prune(catalog: &mut Catalog, request: &SyncRequest) {
    let defined = &request.definitions;
    let leaving: Vec<&Stack> =
        catalog.stacks.values().filter(|it| it.value.removed).map(|it| &it.value.stack).collect();
    let mut namespaces: BTreeSet<_> = leaving.iter().map(|stack| stack.namespace.clone()).collect();
    let clusters: BTreeSet<_> =
        leaving.iter().filter_map(|stack| Some(catalog.placement(stack).ok()?.cluster)).collect();
    // A service's kubeconfig is beside its Cluster.
    let kubeconfigs = clusters.iter().filter_map(|name| {
        Some(&catalog.clusters.get(name)?.value.kubernetes.kubeconfig.as_ref()?.secret)
    });
    namespaces.extend(kubeconfigs.map(|secret| secret.namespace.clone()));
    catalog.helm_repositories.retain(|name, _| defined.helm_repositories.contains_key(name));
    catalog.contexts.retain(|name, _| defined.contexts.contains_key(name));
    catalog.stack_definitions.retain(|name, _| defined.stack_definitions.contains_key(name));
    catalog.custom_runs.retain(|name, _| defined.custom_runs.contains_key(name));
    catalog.repositories.retain(|name, _| defined.repositories.contains_key(name));
    catalog
        .clusters
        .retain(|name, _| defined.clusters.contains_key(name) || clusters.contains(name));
    catalog.config_maps.retain(|name, _| {
        defined.config_maps.contains_key(name) || namespaces.contains(&name.namespace)
    });
    catalog.secrets.retain(|name, _| {
        defined.secrets.contains_key(name) || namespaces.contains(&name.namespace)
    });
}

fn problem(api: &Api, catalog: &Catalog, stack: &Stack) -> Option<String> {
    match catalog.placement(stack).and(catalog.completed(stack)).and(catalog.origin(stack)) {
        Err(problem) => Some(problem),
        Ok(None) if api.local.is_none() => {
            Some("it names no repository, and its file is in no git checkout with a remote; give it a repositoryRef".to_owned())
        }
        Ok(_) => None,
    }
}

/// Without `--prune`, renaming a stack would leave the old name with the state, and have the new
/// one create everything again.
pub async fn refuse_renames(
    api: &Api,
    before: &Catalog,
    request: &SyncRequest,
) -> anyhow::Result<()> {
    let defined = &request.definitions.stacks;
    let is_new =
        |name: &StackName| request.mode == SyncMode::Keep && !before.stacks.contains_key(name);
    for (new_name, new) in defined.iter().filter(|(name, _)| is_new(name)) {
        let is_twin = |old: &Stack| {
            (&old.source, &old.settings, &old.cluster, &old.namespace)
                == (&new.source, &new.settings, &new.cluster, &new.namespace)
        };
        for (old_name, _) in before
            .live_stacks()
            .filter(|(name, old)| !defined.contains_key(name) && is_twin(&old.stack))
        {
            if api
                .store
                .targets(Some(&old_name.clone().into()))
                .await?
                .iter()
                .any(Target::is_occupied)
            {
                return Err(ApiError::conflict(format!(
                    "{new_name} is defined exactly as {old_name}, which has state, and would create its resources again. \
                     If it is the same stack, keep its name with `spec.name: {old_name}`; if it is a second copy, sync both together"
                ))
                .into());
            }
        }
    }
    Ok(())
}
