//! Runs the user's own commands, and finds the programs of tools other than Terraform.

use std::path::{Path, PathBuf};

use anyhow::bail;
use cairn_model::plan::{Action, ResourceChange};
use cairn_model::tool::Step;

use crate::context::Context;

/// `what` names it in an error.
pub async fn run(
    context: &Context,
    what: &str,
    program: &str,
    args: &[String],
    folder: &Path,
) -> anyhow::Result<()> {
    context.log.line(format!("$ {program} {}", args.join(" ")));
    let path = if program.contains('/') { folder.join(program) } else { program.into() };
    let mut command = context.processes.command(path, folder);
    command.args(args);
    let status = context.processes.run_script(command, |line| context.log.line(line)).await?;
    context.processes.check(status, || format!("{what} `{program}` ended with {status}"))
}

pub async fn run_steps(context: &Context, steps: &[Step]) -> anyhow::Result<()> {
    for Step { command, args, folder, .. } in steps {
        let folder = context.workspace.workdir().join(folder.as_deref().unwrap_or_default());
        run(context, "the command", command, args, &folder).await?;
    }
    Ok(())
}

/// All that can be said of steps before they run.
pub fn as_changes(steps: &[Step]) -> Vec<ResourceChange> {
    let shown =
        |word: &String| match word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@".contains(c))
            && !word.is_empty()
        {
            true => word.clone(),
            false => format!("{word:?}"),
        };
    let line = |step: &Step| {
        Vec::from_iter([&step.command].into_iter().chain(&step.args).map(shown)).join(" ")
    };
    steps.iter().map(|step| ResourceChange::new(line(step), Action::Invoke, Vec::new())).collect()
}

/// The first of that name on `PATH` whose answer to `asking` has the version that the stack pins.
pub async fn program(context: &Context, name: &str, asking: &str) -> anyhow::Result<PathBuf> {
    let wanted = &context.job.snapshot.stack.settings.version;
    for path in context.processes.find(name) {
        let Some(wanted) = wanted else { return Ok(path) };
        let mut command = context.processes.command(&path, context.workspace.workdir());
        command.arg(asking);
        let answer = context.processes.output(command).await?;
        let mut words = answer.lines().next().unwrap_or_default().split([' ', ']', 'v']);
        if words.any(|word| {
            word.strip_prefix(wanted.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        }) {
            return Ok(path);
        }
    }
    bail!(
        "this run needs {name}{}, which is not installed where it runs. Put it on PATH, on AWS through an image in configuration.image",
        wanted.as_ref().map(|version| format!(" {version}")).unwrap_or_default()
    )
}
