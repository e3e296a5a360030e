//! Where every target stands, in three queries however many there are.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Query;
use cairn_model::access::{Action, Permissions, authorise};
use cairn_model::api::{Page, Paging, Standing};
use cairn_model::run::{Latest, Status};
use cairn_model::target::Target;
use cairn_model::{RunId, StackName, TargetName};
use cairn_store::StackRecord;

use crate::error::Reply;
use crate::{Api, Caller, State, paging, targets};

pub async fn list(
    api: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Page<Standing>> {
    let all =
        standings(&api, &caller).await?.into_iter().map(|it| (it.target.name.to_string(), it));
    Ok(Json(paging::of(paging, BTreeMap::from_iter(all).into_iter().collect()).await?))
}

/// Of all that the caller may see, by name. A stack that has never run stands for its targets.
pub async fn standings(api: &Api, caller: &Caller) -> anyhow::Result<Vec<Standing>> {
    let store = &api.store;
    let (stacks, targets, latest) = tokio::try_join!(
        store.list::<StackRecord>(""),
        store.targets(None),
        store.list::<Latest>("")
    )?;
    let stacks: BTreeMap<StackName, _> = stacks.into_iter().collect();
    let mut latest: BTreeMap<TargetName, _> =
        latest.into_iter().map(|(name, it)| (name, it.value)).collect();

    // A refresh or a command takes the lock without being the latest run.
    let is_news = |it: &&Target| {
        it.lock.is_some() && it.lock.as_ref() != latest.get(&it.name).map(|it| &it.run)
    };
    let holders: Vec<RunId> =
        targets.iter().filter(is_news).flat_map(|it| it.lock.clone()).collect();
    for run in store.runs(&holders).await?.iter().filter(|run| run.purpose.is_upkeep()) {
        latest.insert(run.target.clone(), run.into());
    }

    let mut all: BTreeMap<TargetName, Target> =
        targets.into_iter().map(|it| (it.name.clone(), it)).collect();
    for name in latest.keys().cloned().chain(stacks.keys().cloned().map(TargetName::from)) {
        all.entry(name).or_insert_with_key(|name| Target::new(name.clone()));
    }
    // What is noted under a Terraform Stack's own name gives way to newer runs of its deployments.
    let mut deployed = BTreeMap::<StackName, Option<RunId>>::new();
    for name in all.keys().filter(|name| name.deployment.is_some()) {
        let newest = deployed.entry(name.stack.clone()).or_default();
        *newest = newest.take().max(latest.get(name).map(|it| it.run.clone()));
    }
    let (mut standings, none) = (Vec::new(), Permissions::default());
    for (name, target) in all {
        let (record, latest) = (stacks.get(&name.stack), latest.remove(&name));
        let permissions = record.map_or(&none, |it| &it.value.stack.permissions);
        let may =
            |action| authorise(&caller.user, action, Some((&name.stack, permissions))).is_ok();
        let is_outdated = name.deployment.is_none()
            && deployed
                .get(&name.stack)
                .is_some_and(|it| it.as_ref() >= latest.as_ref().map(|it| &it.run));
        if is_outdated || (record.is_none() && !target.is_occupied()) || !may(Action::View) {
            continue;
        }
        let waits = |it: &Latest| {
            it.status == Status::AwaitingApproval && !it.votes.contains(&caller.user.name)
        };
        standings.push(Standing {
            labels: permissions.labels.clone(),
            waits_for_me: latest.as_ref().is_some_and(waits) && may(Action::Decide),
            unapplied: target.merges.iter().map(|merge| merge.pull.clone()).collect(),
            target: targets::view(target),
            latest,
        });
    }
    Ok(standings)
}
