//! Carries out a saved plan, and waits for what it started.

use std::time::{Duration, Instant};

use anyhow::Context as _;
use cairn_model::service::Health;
use serde_json::Value;

use super::helm::{self, Release};
use super::kubectl::Kubectl;
use super::object::{DEFINITION, KEEP, OWNER, Object, Role, annotation};
use super::{Applied, SavedPlan};
use crate::context::Context;

const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

/// The names under which objects are applied.
pub struct Managers {
    /// The same for all services, so that one that takes over an object takes all of its fields.
    of_owned: &'static str,
    of_shared: String,
}

impl Managers {
    pub fn of(context: &Context, release: Option<&Release>) -> Self {
        Self {
            of_owned: if release.is_some() { helm::MANAGER } else { "cairn" },
            of_shared: format!("cairn-{}", context.job.snapshot.target.slug()),
        }
    }

    pub fn split<'a>(&self, objects: &[&'a Object]) -> [(&str, Vec<&'a Value>); 2] {
        let (shared, owned): (Vec<_>, Vec<_>) =
            objects.iter().partition(|it| it.role == Role::Shared);
        [(&self.of_shared, manifests(&shared)), (self.of_owned, manifests(&owned))]
    }
}

pub fn manifests<'a>(objects: &[&'a Object]) -> Vec<&'a Value> {
    objects.iter().map(|it| &it.manifest).collect()
}

pub async fn deliver(
    context: &Context,
    kubectl: &Kubectl<'_>,
    applied: &Applied,
    SavedPlan { next, changed, pruned, spared }: &SavedPlan,
    health: &Health,
) -> anyhow::Result<()> {
    let managers = Managers::of(context, next.release.as_ref());
    let changed =
        next.objects.iter().filter(|it| it.role != Role::Hook && changed.contains(&it.id));
    let (first, rest): (Vec<_>, Vec<_>) =
        changed.partition(|it| it.id.is_foundation() || it.role == Role::Shared);
    for (manager, manifests) in managers.split(&first) {
        kubectl.apply(&manifests, manager).await?;
    }
    let definitions = Vec::from_iter(first.into_iter().filter(|it| it.id.is(DEFINITION)));
    kubectl.on(&manifests(&definitions), &["wait", "--for=condition=Established"]).await?;

    let live = kubectl.get_by_id(spared).await?;
    kubectl
        .on(&Vec::from_iter(live.values()), &["annotate", "--overwrite", &format!("{KEEP}=keep")])
        .await?;
    match (&next.release, &applied.release) {
        (Some(release), _) => {
            let timeout = format!(
                "--timeout={}s",
                health.timeout_seconds.max(Health::default().timeout_seconds)
            );
            helm::Program::find(context)
                .await?
                .deploy(release, &Vec::from_iter(&next.objects), &[timeout])
                .await?
        }
        (None, Some(release)) if context.job.destroys() => {
            let helm = helm::Program::find(context).await?;
            // Only an upgrade heeds the annotation on a live object.
            if !spared.is_empty() {
                let doomed = applied
                    .objects
                    .iter()
                    .filter(|it| it.role == Role::Hook || pruned.contains(&it.id));
                helm.deploy(release, &Vec::from_iter(doomed), &["--no-hooks".to_owned()]).await?;
            }
            helm.uninstall(release).await?
        }
        (None, _) => kubectl.apply(&manifests(&rest), managers.of_owned).await?,
    }

    // Between Helm and plain manifests, the former manager must let go, or its fields could never be removed.
    if applied.release.is_some() != next.release.is_some() {
        let still_owned = kubectl.get_by_id(applied.owned().intersection(&next.owned())).await?;
        let bare = still_owned.keys().filter_map(|id| kubectl.reference(id).transpose());
        let bare = bare.collect::<anyhow::Result<Vec<_>>>()?;
        kubectl
            .apply(&Vec::from_iter(&bare), Managers::of(context, applied.release.as_ref()).of_owned)
            .await?;
    }

    // Another service may have taken one over while the plan waited.
    let target = context.job.snapshot.target.to_string();
    let mut left = Vec::from_iter(kubectl.get_by_id(pruned).await?);
    left.retain(|(_, live)| annotation(live, OWNER) == Some(&target));
    left.sort_by_key(|(id, _)| std::cmp::Reverse(id.rank()));
    let left = Vec::from_iter(left.iter().map(|(_, live)| live));
    let report = kubectl.on(&left, &["delete", "--ignore-not-found", "--wait=false"]).await?;
    report.lines().for_each(|line| context.log.line(line));
    Ok(())
}

pub async fn await_health(
    context: &Context,
    kubectl: &Kubectl<'_>,
    objects: &[Object],
    health: &Health,
) -> anyhow::Result<()> {
    let (seconds, start) = (health.timeout_seconds, Instant::now());
    let rolls_out = |it: &&Object| {
        it.role == Role::Owned
            && WORKLOADS.iter().any(|kind| it.id.is(kind))
            && it.manifest["spec"]["updateStrategy"]["type"] != "OnDelete"
    };
    for Object { id, manifest, .. } in objects.iter().filter(rolls_out) {
        context.log.line(format!("Waiting for {id} to be ready."));
        let left = Duration::from_secs(seconds.into()).saturating_sub(start.elapsed());
        let timeout = format!("--timeout={}s", left.as_secs().max(1));
        kubectl.on(&[manifest], &["rollout", "status", &timeout]).await.with_context(|| {
            format!("{id} is applied, but not ready after {seconds}s; mend it and retry, or set health.timeout")
        })?;
    }
    Ok(())
}
