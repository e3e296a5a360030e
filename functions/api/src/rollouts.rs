//! Starting rollouts, and watching them.

use axum::Json;
use axum::extract::Path;
use cairn_model::api::{
    ApprovalMode, GraphNode, GraphView, Retry, RolloutView, RunView, StartRollout, Started,
};
use cairn_model::rollout::{Graph, Member, Progress, Request, Rollout};
use cairn_model::run::{Consent, Purpose, Status};
use cairn_model::{Message, RolloutId, RunId, TargetName};
use cairn_store::{StackRecord, Transaction};
use cairn_workflow::{Move, Order, Standing, advance};
use jiff::Timestamp;

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State};

pub async fn start(api: State, caller: Caller, Json(start): Json<StartRollout>) -> Reply<Started> {
    Ok(Json(Started { rollout: request(&api, &caller, start).await? }))
}

/// The scheduler does the rest, because reading a repository can outlast an HTTP request.
pub async fn request(
    api: &Api,
    caller: &Caller,
    start: StartRollout,
) -> Result<RolloutId, ApiError> {
    match start.purpose {
        Purpose::Destroy => caller.require_admin("destroy")?,
        Purpose::Preview => {
            return Err(ApiError::invalid(
                "only a pull request starts previews; comment `cairn plan` there",
            ));
        }
        Purpose::Command if start.command.is_none() => {
            return Err(ApiError::invalid("name the CustomStackRun to run"));
        }
        // Its arguments reach the stack's secrets with no commit that anybody could review.
        Purpose::Command => require_approver(api, caller, &start.names).await?,
        Purpose::Plan
        | Purpose::Drift
        | Purpose::Render
        | Purpose::Apply
        | Purpose::Refresh
        | Purpose::Reimport => {}
    }
    let consent = match start.approval {
        ApprovalMode::AsDefined if start.purpose.is_upkeep() => Consent::Ask,
        ApprovalMode::AsDefined => Consent::AsDefined,
        ApprovalMode::Ask => Consent::Ask,
        ApprovalMode::Yes => {
            require_approver(api, caller, &start.names).await?;
            Consent::GivenBy(caller.user.clone())
        }
    };
    let ambient = match caller.ambient {
        Some(variables) => Some(api.vault.keyed_digest("ambient", variables.as_ref()).await?),
        None => None,
    };
    let request = Request {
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
    let id = api.store.new_rollout_id();
    let rollout = Rollout::new(id.clone(), Progress::Requested(Box::new(request)), api.store.now());
    let mut transaction = Transaction::default();
    transaction.put(&id, None, &rollout).send([Message::Resolve { rollout: id.clone() }]);
    api.store.commit(transaction).await?;
    Ok(id)
}

/// Each run checks again. This spares a request that could only end in waiting.
async fn require_approver(
    api: &Api,
    caller: &Caller,
    names: &[TargetName],
) -> Result<(), ApiError> {
    for (stack, record) in api.store.list::<StackRecord>("").await? {
        if names.is_empty() || names.iter().any(|name| name.stack == stack) {
            record
                .value
                .stack
                .approvers
                .include(&caller.user, &stack.into())
                .map_err(ApiError::forbidden)?;
        }
    }
    Ok(())
}

/// Plans the run's target afresh. A stored plan is never applied a second time.
pub async fn retry(
    api: State,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(retry): Json<Retry>,
) -> Reply<Started> {
    let run = api.store.run(&id).await?;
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

/// `None` until the scheduler has worked it out.
pub async fn graph(api: State, _: Caller, Path(id): Path<RolloutId>) -> Reply<Option<GraphView>> {
    let Graph { members } = match existing(&api, &id).await?.progress {
        Progress::Requested(_) => return Ok(Json(None)),
        Progress::Refused(error) => return Err(ApiError::invalid(error)),
        Progress::Resolved(digest) => api.store.document(&digest).await?,
    };
    let node = |member: &Member| GraphNode {
        name: member.target.clone(),
        depends_on: member.after.iter().map(|index| members[*index].target.clone()).collect(),
        error: member.work.as_ref().err().cloned(),
    };
    let order = Order::of(&Vec::from_iter(members.iter().map(|member| member.after.clone())));
    Ok(Json(Some(GraphView {
        targets: order.sequence.iter().map(|index| node(&members[*index])).collect(),
    })))
}

pub async fn show(api: State, _: Caller, Path(id): Path<RolloutId>) -> Reply<RolloutView> {
    let rollout = existing(&api, &id).await?;
    let graph: Graph = match rollout.progress {
        Progress::Requested(_) => {
            return Ok(Json(RolloutView { id, at_rest: false, error: None, runs: Vec::new() }));
        }
        Progress::Refused(error) => {
            return Ok(Json(RolloutView {
                id,
                at_rest: true,
                error: Some(error),
                runs: Vec::new(),
            }));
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
    let runs: Vec<RunView> = runs.into_iter().flatten().collect();
    Ok(Json(RolloutView {
        id,
        at_rest: !runs.iter().any(|run| run.status.is_in_progress()),
        error: None,
        runs,
    }))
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
        created_at,
        finished_at: None,
    }
}
