//! Starting rollouts, and watching them.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query};
use cairn_model::access::{Action, authorise};
use cairn_model::api::{
    ApprovalMode, GraphNode, GraphView, Page, Paging, Retry, RolloutView, RunView, StartRollout,
    Started,
};
use cairn_model::people::names;
use cairn_model::rollout::{Graph, Member, Progress, Request, Rollout};
use cairn_model::run::{Consent, Purpose, Status};
use cairn_model::tool::CustomRun;
use cairn_model::{Message, RolloutId, RunId, StackName, TargetName};
use cairn_store::{StackRecord, Transaction};
use cairn_workflow::{Move, Order, Standing, advance};
use jiff::Timestamp;

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, paging, runs};

pub async fn start(api: State, caller: Caller, Json(start): Json<StartRollout>) -> Reply<Started> {
    Ok(Json(Started { rollout: request(&api, &caller, start).await? }))
}

/// The scheduler does the rest, because reading a repository can outlast an HTTP request.
pub async fn request(
    api: &Api,
    caller: &Caller,
    mut start: StartRollout,
) -> Result<RolloutId, ApiError> {
    if start.purpose == Purpose::Preview {
        return Err(ApiError::invalid(
            "only a pull request starts previews; comment `cairn plan` there",
        ));
    }
    if start.purpose == Purpose::Command {
        let command = start
            .command
            .as_ref()
            .ok_or_else(|| ApiError::invalid("name the CustomStackRun to run"))?;
        let defined = api.store.find::<CustomRun>(&command.name).await?.and_then(|it| it.stack);
        start.names.extend(defined.filter(|_| start.names.is_empty()).map(TargetName::from));
    }
    let is_confined = confine(api, caller, &mut start).await?;
    let consent = match start.approval {
        ApprovalMode::AsDefined if start.purpose.is_upkeep() => Consent::Ask,
        ApprovalMode::AsDefined => Consent::AsDefined,
        ApprovalMode::Ask => Consent::Ask,
        ApprovalMode::Yes => Consent::GivenBy(caller.user.clone()),
    };
    let id = api.store.new_rollout_id();
    let mut transaction = Transaction::default();
    if !start.purpose.only_plans() && !start.only_graph {
        let subject = if start.names.is_empty() {
            "everything".to_owned()
        } else {
            names(start.names.iter().take(100))
        };
        let detail = format!("rollout {id}");
        transaction.audit(&caller.entry(
            api,
            &format!("rollout.{}", start.purpose),
            subject,
            detail,
        ));
    }
    let ambient = match caller.ambient {
        Some(variables) => Some(api.vault.keyed_digest("ambient", variables.as_ref()).await?),
        None => None,
    };
    let request = Request {
        is_confined,
        force: start.force,
        only_graph: start.only_graph,
        command: start.command.filter(|_| start.purpose == Purpose::Command),
        ambient,
        by: caller.user.name.clone(),
        purpose: start.purpose,
        names: start.names,
        skip_dependencies: start.skip_dependencies,
        consent,
        host: caller.host.clone(),
        checkout: api.local.clone(),
    };
    let rollout = Rollout::new(id.clone(), Progress::Requested(Box::new(request)), api.store.now());
    transaction.put(&id, None, &rollout).send([Message::Resolve { rollout: id.clone() }]);
    api.store.commit(transaction).await?;
    Ok(id)
}

/// Keeps a request to the stacks that the caller may do that to. With no names, it means all of those.
/// Says whether there may be others.
async fn confine(api: &Api, caller: &Caller, start: &mut StartRollout) -> Result<bool, ApiError> {
    let action = match start.purpose {
        _ if start.only_graph => Action::View,
        Purpose::Destroy => Action::Destroy,
        _ => Action::Operate,
    };
    // A command's arguments reach the stack's secrets with no commit that anybody could review. For
    // `yes`, each run checks again; this spares a request that could only end in waiting.
    let decides = start.purpose == Purpose::Command || start.approval == ApprovalMode::Yes;
    let is_confined = !caller.may_everywhere(action);
    if !is_confined && !decides {
        return Ok(false);
    }
    let stacks: BTreeMap<_, _> = api.store.list::<StackRecord>("").await?.into_iter().collect();
    let check = |action, stack: &StackName| {
        let permissions = stacks.get(stack).map(|it| it.value.stack.permissions.clone());
        authorise(&caller.user, action, Some((stack, &permissions.unwrap_or_default())))
    };
    if is_confined {
        start.skip_dependencies = true;
        if start.names.is_empty() {
            let permitted = stacks.keys().filter(|stack| check(action, stack).is_ok());
            start.names = permitted.cloned().map(TargetName::from).collect();
        }
        if start.names.is_empty() {
            authorise(&caller.user, action, None).map_err(ApiError::forbidden)?;
        }
    }
    let all = stacks.keys().filter(|_| start.names.is_empty());
    for stack in start.names.iter().map(|name| &name.stack).chain(all) {
        for action in [action].into_iter().chain(decides.then_some(Action::Decide)) {
            check(action, stack).map_err(ApiError::forbidden)?;
        }
    }
    Ok(is_confined)
}

/// Plans the run's target afresh. A stored plan is never applied a second time.
pub async fn retry(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(retry): Json<Retry>,
) -> Reply<Started> {
    let run = runs::permitted(&api, &caller, Action::Operate, &id).await?;
    if !run.is_settled() || run.status().is_success() {
        return Err(ApiError::conflict(format!(
            "run {id} is {}; only a run that ended without success can be retried",
            run.status()
        )));
    }
    let wanted = api.store.target(&run.target).await?.wanted;
    if let Some(newer) = wanted.filter(|wanted| run.purpose.brings_code() && wanted.run > id) {
        return Err(ApiError::conflict(format!(
            "run {} of {} is newer; only the newest run can be retried",
            newer.run, run.target
        )));
    }
    let start = StartRollout {
        force: true,
        ..StartRollout::new(run.purpose, vec![run.target], retry.approval)
    };
    Ok(Json(Started { rollout: request(&api, &caller, start).await? }))
}

async fn existing(api: &Api, id: &RolloutId) -> Result<Rollout, ApiError> {
    api.store
        .find(id)
        .await?
        .ok_or_else(|| ApiError::not_found(format!("there is no rollout {id}")))
}

/// A rollout is open to whoever may see one of its members.
async fn sight(
    api: &Api,
    caller: &Caller,
    members: &[Member],
) -> Result<BTreeMap<StackName, bool>, ApiError> {
    let sight =
        caller.sight(api, members.iter().map(|it| it.target.stack.clone()).collect()).await?;
    if !sight.is_empty() && !sight.values().any(|may| *may) {
        return Err(ApiError::forbidden(format!(
            "{} may see none of this rollout's stacks",
            caller.user.name
        )));
    }
    Ok(sight)
}

/// The reason may name the nearest stack, so it is not for everybody.
fn refusal(caller: &Caller, reason: String) -> String {
    match caller.may_everywhere(Action::View) {
        true => reason,
        false => reason.split(';').next().unwrap_or_default().to_owned(),
    }
}

/// `None` until the scheduler has worked it out.
pub async fn graph(
    api: State,
    caller: Caller,
    Path(id): Path<RolloutId>,
    Query(paging): Query<Paging>,
) -> Reply<Option<Page<GraphNode>>> {
    Ok(Json(match whole_graph(&api, &caller, &id).await? {
        Some(graph) => Some(paging::by_position(paging, graph.targets).await?),
        None => None,
    }))
}

pub async fn whole_graph(
    api: &Api,
    caller: &Caller,
    id: &RolloutId,
) -> Result<Option<GraphView>, ApiError> {
    let Graph { members } = match existing(api, id).await?.progress {
        Progress::Requested(_) => return Ok(None),
        Progress::Refused(error) => return Err(ApiError::invalid(refusal(caller, error))),
        Progress::Resolved(digest) => api.store.document(&digest).await?,
    };
    let sight = sight(api, caller, &members).await?;
    let visible = |indexes: &[usize]| {
        Vec::from_iter(
            indexes.iter().map(|index| &members[*index]).filter(|it| sight[&it.target.stack]),
        )
    };
    let node = |member: &Member| GraphNode {
        name: member.target.clone(),
        depends_on: visible(&member.after).into_iter().map(|it| it.target.clone()).collect(),
        error: member.work.as_ref().err().cloned(),
    };
    let order = Order::of(&Vec::from_iter(members.iter().map(|member| member.after.clone())));
    Ok(Some(GraphView { targets: visible(&order.sequence).into_iter().map(node).collect() }))
}

pub async fn show(
    api: State,
    caller: Caller,
    Path(id): Path<RolloutId>,
    Query(paging): Query<Paging>,
) -> Reply<RolloutView> {
    let view = whole(&api, &caller, id).await?;
    let Page { items: runs, next } = paging::by_position(paging, view.runs).await?;
    Ok(Json(RolloutView { runs, next, ..view }))
}

pub async fn whole(api: &Api, caller: &Caller, id: RolloutId) -> Result<RolloutView, ApiError> {
    let rollout = existing(api, &id).await?;
    let empty =
        RolloutView { id: id.clone(), at_rest: false, error: None, runs: Vec::new(), next: None };
    let graph: Graph = match rollout.progress {
        Progress::Requested(_) => return Ok(empty),
        Progress::Refused(error) => {
            return Ok(RolloutView { at_rest: true, error: Some(refusal(caller, error)), ..empty });
        }
        Progress::Resolved(digest) => api.store.document(&digest).await?,
    };
    let opened = api.store.runs_of(&id, graph.members.len()).await?;
    let standings: Vec<Standing> = opened.iter().map(|run| Standing::of(run.as_ref())).collect();
    let mut runs: Vec<Option<RunView>> =
        opened.into_iter().map(|run| run.map(RunView::from)).collect();
    for (index, next) in advance(&graph, &standings) {
        runs[index] =
            Some(unopened(id.run(index), &graph.members[index], next, rollout.created_at));
    }
    let sight = sight(api, caller, &graph.members).await?;
    let runs: Vec<RunView> =
        runs.into_iter().flatten().filter(|it| sight[&it.target.stack]).collect();
    Ok(RolloutView { at_rest: !runs.iter().any(|run| run.status.is_in_progress()), runs, ..empty })
}

fn unopened(id: RunId, member: &Member, next: Move, created_at: Timestamp) -> RunView {
    let (status, message) = match next {
        Move::Wait(reason) => (Status::Deferred, Some(reason)),
        Move::Start | Move::End(..) => (Status::Queued, None),
    };
    RunView {
        id,
        target: member.target.clone(),
        status,
        changes: Default::default(),
        purpose: member.purpose,
        is_removal: member.work.as_ref().is_ok_and(|work| work.removal.is_some()),
        started_by: None,
        commit: None,
        pull_requests: Vec::new(),
        rounds: Vec::new(),
        message,
        superseded_by: None,
        timeline: Vec::new(),
        created_at,
        finished_at: None,
    }
}
