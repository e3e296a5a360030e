//! A CustomStackRun: its commands run where the stack's own tool is ready, in place of that.

use anyhow::{anyhow, ensure};
use async_trait::async_trait;
use cairn_model::inventory::{Forecast, Inventory};
use cairn_model::plan::{Plan, Verdict};
use cairn_model::tool::{Commands, Step, split_at_approval};
use serde_json::json;

use super::{AfterApply, Planned, Tool, script};
use crate::context::Context;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ash", "zsh"];

pub struct OneOff<'a> {
    context: &'a Context,
    steps: Vec<Step>,
    tool: Box<dyn Tool + 'a>,
}

/// The argument that a shell would take for its script.
fn script_at(step: &Step) -> Option<usize> {
    let is_shell =
        |word: &String| word.rsplit('/').next().is_some_and(|name| SHELLS.contains(&name));
    [&step.command].into_iter().chain(&step.args).find(|word| is_shell(word))?;
    let option = step
        .args
        .iter()
        .position(|it| it.starts_with('-') && !it.starts_with("--") && it.contains('c'))?;
    (option + 1..step.args.len())
        .find(|at| !step.args[*at].starts_with('-') && !step.args[at - 1].ends_with('o'))
}

impl<'a> OneOff<'a> {
    pub fn new(
        context: &'a Context,
        commands: &Commands,
        tool: Box<dyn Tool + 'a>,
    ) -> anyhow::Result<Self> {
        let mut steps = commands.steps.clone();
        for step in &mut steps {
            let script = script_at(step);
            for (index, argument) in
                step.args.iter_mut().enumerate().filter(|(_, it)| cairn_template::reads_context(it))
            {
                for (field, value) in commands
                    .context
                    .iter()
                    .filter(|(field, _)| script == Some(index) && argument.contains(*field))
                {
                    ensure!(
                        value.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+".contains(c)),
                        "the value of {field} would become shell code; pass {{{{ context.{field} }}}} as an argument after the script, and read \"$0\" there"
                    );
                }
                let rendered =
                    cairn_template::render(argument, &json!({ "context": commands.context }));
                *argument = cairn_template::as_text(
                    rendered.map_err(|error| anyhow!("{argument:?} can't be rendered: {error}"))?,
                );
            }
        }
        Ok(Self { context, steps, tool })
    }
}

#[async_trait(?Send)]
impl Tool for OneOff<'_> {
    async fn plan(&mut self) -> anyhow::Result<Option<Planned>> {
        let (now, later) = split_at_approval(&self.steps);
        self.context.log.step("command");
        script::run_steps(self.context, now).await?;
        self.context.log.step("plan");
        let plan = Plan { resources: script::as_changes(later), ..Plan::default() };
        Ok((!later.is_empty()).then(|| Planned {
            plan,
            verdict: Verdict::default(),
            forecast: Forecast::default(),
        }))
    }

    async fn apply(&mut self) -> anyhow::Result<AfterApply> {
        self.tool.lend_state();
        let result = script::run_steps(self.context, split_at_approval(&self.steps).1).await;
        self.tool.take_state_back().await?;
        result.map(|()| AfterApply::Done)
    }

    async fn conclude(&mut self) -> anyhow::Result<Inventory> {
        self.tool.conclude().await
    }
}
