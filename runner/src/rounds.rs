//! Plan, decision and apply, for any tool, until the target is as its code says.

use anyhow::Context as _;
use cairn_model::definition::Stage;
use cairn_model::job::{MAX_ROUNDS, Proposal, Report, Ruling, Transfer};
use cairn_model::plan::{Counts, Plan, Verdict};
use cairn_model::target::Setup;
use cairn_model::{Digest, Hasher};

use crate::context::Context;
use crate::identity::{Phase, assuming};
use crate::imports;
use crate::tools::{self, AfterApply, Planned, Tool};

pub async fn run(context: &Context) -> anyhow::Result<Report> {
    // Taken before anything can touch the restored files.
    let mut approved = if context.job.approved { Some(digest(context).await?) } else { None };
    let (mut tool, setup) = assuming(context, Phase::Plan, prepare(context)).await?;
    for round in context.job.round..=MAX_ROUNDS {
        let (is_stored, mut forecast) = (approved.is_some(), None);
        let proposal = match approved.take() {
            // The run already has the rest of this round on record.
            Some(digest) => Proposal {
                round,
                digest,
                shown: digest,
                changes: Counts::default(),
                changes_outputs: false,
                verdict: Verdict::default(),
                setup: setup.clone(),
            },
            None => match assuming(context, Phase::Plan, plan(context, &mut *tool)).await? {
                Some(Planned { plan, verdict, forecast: foreseen }) => {
                    forecast = is_foreseen(context).then_some(foreseen);
                    record(context, round, plan, verdict, setup.clone()).await?
                }
                None => {
                    return assuming(context, Phase::Plan, converged(context, &mut *tool, setup))
                        .await;
                }
            },
        };
        match context.api.propose(&proposal).await? {
            Ruling::Apply => {}
            Ruling::Wait if !is_stored => {
                context
                    .api
                    .upload(Transfer::WriteWorkingFiles { round }, context.workspace.pack()?)
                    .await?;
                return Ok(Report::Planned { forecast });
            }
            Ruling::Wait | Ruling::Stop => return Ok(Report::Planned { forecast }),
        }
        if let Some(report) =
            assuming(context, Phase::Apply, apply(context, &mut *tool, &setup)).await?
        {
            return Ok(report);
        }
        context.processes.end_all().await?;
        context.api.round_applied(round).await?;
    }
    anyhow::bail!(
        "the run still had changes to make after {MAX_ROUNDS} rounds; its plans show what keeps changing"
    )
}

/// Whether other targets are to be planned with what this one's outputs would be.
fn is_foreseen(context: &Context) -> bool {
    context.job.purpose.only_plans() && context.job.has_followers
}

async fn prepare(context: &Context) -> anyhow::Result<(Box<dyn Tool + '_>, Setup)> {
    context.log.step("init");
    let prepared = tools::prepare(context).await?;
    if !context.job.approved {
        hooks(context, Stage::Init).await?;
    }
    Ok(prepared)
}

async fn plan(context: &Context, tool: &mut dyn Tool) -> anyhow::Result<Option<Planned>> {
    context.log.step("plan");
    let mut planned = tool.plan().await?;
    if let Some(check) = &context.job.drift_check {
        planned.take_if(|planned| !check.sift(&mut planned.plan));
    }
    match &mut planned {
        Some(Planned { plan, verdict, forecast }) => {
            context.masks.mark(&mut forecast.known);
            context.masks.hide_in_plan(plan);
            verdict.reasons.iter_mut().for_each(|reason| *reason = context.masks.hide(reason));
            context.log.line(plan.to_string());
        }
        None => context.log.line("No changes."),
    }
    hooks(context, Stage::Plan).await?;
    hooks(context, Stage::Verify).await?;
    Ok(planned)
}

async fn record(
    context: &Context,
    round: usize,
    mut plan: Plan,
    verdict: Verdict,
    setup: Setup,
) -> anyhow::Result<Proposal> {
    // Nothing from the planning phase may touch the files once they are hashed, or see the apply's identity.
    context.processes.end_all().await?;
    let shown = Digest::of_json(&plan);
    plan.inputs = imports::shown_inputs(context);
    context.api.upload(Transfer::WritePlan { round }, serde_json::to_vec(&plan)?).await?;
    let changes_outputs = !plan.outputs.is_empty() || !plan.deferred.is_empty();
    Ok(Proposal {
        round,
        digest: digest(context).await?,
        shown,
        changes: plan.counts(),
        changes_outputs,
        verdict,
        setup,
    })
}

/// What an approval names: the saved plan, the files around it, and the state that it starts from.
async fn digest(context: &Context) -> anyhow::Result<Digest> {
    let files = context.workspace.digest().context("hashing the working files")?;
    Ok(Hasher::default().field(files).field(context.state.version().await.to_le_bytes()).finish())
}

/// `None` when another round follows.
async fn apply(
    context: &Context,
    tool: &mut dyn Tool,
    setup: &Setup,
) -> anyhow::Result<Option<Report>> {
    context.log.step("apply");
    if tool.apply().await? == AfterApply::PlanAgain {
        return Ok(None);
    }
    if context.job.purpose.brings_code() {
        hooks(context, if context.job.destroys() { Stage::Destroy } else { Stage::Apply }).await?;
    }
    converged(context, tool, setup.clone()).await.map(Some)
}

async fn converged(context: &Context, tool: &mut dyn Tool, setup: Setup) -> anyhow::Result<Report> {
    let is_needed = !context.job.purpose.only_plans() || is_foreseen(context);
    let mut inventory = if is_needed { tool.conclude().await? } else { Default::default() };
    context.masks.mark(&mut inventory.outputs);
    for resource in &mut inventory.resources {
        resource.address = context.masks.hide_secrets(&resource.address);
    }
    Ok(Report::Converged { setup, inventory, is_volatile: tool.is_volatile() })
}

async fn hooks(context: &Context, stage: Stage) -> anyhow::Result<()> {
    for hook in context.job.snapshot.stack.settings.hooks.iter().filter(|hook| hook.after == stage)
    {
        let what = format!("the {} hook", format!("{stage:?}").to_uppercase());
        tools::script::run(context, &what, &hook.command, &hook.args, context.workspace.workdir())
            .await?;
    }
    Ok(())
}
