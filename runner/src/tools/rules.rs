//! Has the tool evaluate a target's rules.

use anyhow::Context as _;
use cairn_model::inventory::Forecast;
use cairn_model::plan::{Plan, Verdict};
use cairn_stacks::{Files, Message, Operation, Outcome, Rules, ToolDiagnostic};

use super::Planned;
use super::generated::{Retelling, Source, diagnostics};
use super::terraform::driver::Driver;
use super::terraform::engine::{self, Pin};
use super::terraform::home::Home;
use crate::context::{Context, Stopped};

/// What rules see of a plan that gave `diagnostics`.
pub fn situation<'a>(
    context: &'a Context,
    plan: Option<&'a Plan>,
    diagnostics: &[ToolDiagnostic],
) -> cairn_stacks::Context<'a> {
    let messages = |errors: bool| {
        let wanted = diagnostics.iter().filter(|it| it.is_error == errors && it.concerns_user());
        wanted
            .map(|it| Message { summary: it.summary.clone(), detail: it.detail.clone() })
            .collect()
    };
    let target = &context.job.snapshot.target;
    cairn_stacks::Context {
        deployment: target.deployment.as_deref().unwrap_or(target.stack.as_str()),
        operation: Operation::Plan,
        destroy: context.job.destroys(),
        plan,
        components: Vec::new(),
        replans: 0,
        errors: messages(true),
        warnings: messages(false),
    }
}

/// What the rules of a plain root's definition make of the plan that `driver` just made.
pub async fn verdict(
    context: &Context,
    driver: &Driver<'_>,
    plan: &Plan,
) -> anyhow::Result<Verdict> {
    let snapshot = &context.job.snapshot;
    if !context.job.consult_rules {
        return Ok(Verdict::default());
    }
    let rules = Rules::new(snapshot.workdir.as_str()).with_defined(&snapshot.stack.rules)?;
    let situation = situation(context, Some(plan), &diagnostics(driver));
    Ok(evaluate(context, driver, rules, &situation).await?.verdict)
}

/// The plan of a tool that speaks no HCL, with what its rules make of it.
pub async fn judged(
    context: &Context,
    plan: Plan,
    forecast: Forecast,
) -> anyhow::Result<Option<Planned>> {
    let mut planned = Planned { plan, verdict: Verdict::default(), forecast };
    if context.job.consult_rules && !context.job.snapshot.stack.rules.is_empty() {
        let program = engine::select(context, Pin { engine: None, version: None })
            .await
            .context("evaluating autoApprove")?;
        let home = Home::Backend { has_local_state: false };
        let driver = Driver::new(context, program, context.workspace.scratch(), &home).await?;
        planned.verdict = verdict(context, &driver, &planned.plan).await?;
    }
    Ok(Some(planned))
}

/// Costs one process, none without rules, and one more each time that some check turns out broken.
pub async fn evaluate(
    context: &Context,
    driver: &Driver<'_>,
    mut rules: Rules<'_>,
    situation: &cairn_stacks::Context<'_>,
) -> anyhow::Result<Outcome> {
    let (source, mut state) = (Source(&context.workspace), serde_json::Value::Null);
    let mut has_checks = !rules.is_empty();
    while has_checks {
        let root = rules.root(situation)?;
        let side = driver.beside(source.place(&root)?, Retelling::quiet(&root));
        has_checks = match side.invoke(&["apply", "-auto-approve", "-input=false", "-json"]).await {
            Ok(()) => {
                state = serde_json::from_slice(
                    &source.read(&format!("{}/terraform.tfstate", root.folder))?,
                )?;
                false
            }
            Err(error) if error.is::<Stopped>() => return Err(error),
            Err(_) => rules.set_aside(&root, &diagnostics(&side)),
        };
        source.remove(&root.folder)?;
    }
    Ok(rules.outcome(&state))
}
