//! Runs `pulumi` on one stack.

use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::Context as _;
use serde_json::Value;
use tokio::process::Command;

use super::deployment::Deployment;
use crate::context::Context;
use crate::tools::script;

/// The most lines of an error that are repeated in the run's message.
const ERROR_LINES: usize = 30;

pub struct Cli<'a> {
    context: &'a Context,
    program: PathBuf,
    stack: String,
}

impl<'a> Cli<'a> {
    pub async fn find(context: &'a Context, stack: String) -> anyhow::Result<Self> {
        // Saved plans and the event log are behind the last two.
        for name in ["PULUMI_SKIP_UPDATE_CHECK", "PULUMI_EXPERIMENTAL", "PULUMI_DEBUG_COMMANDS"] {
            context.processes.set(name, "true");
        }
        context.processes.set("PULUMI_STACK", &stack);
        Ok(Self { context, program: script::program(context, "pulumi", "version").await?, stack })
    }

    pub fn without_stack(&self, arguments: &[&str]) -> Command {
        let mut command =
            self.context.processes.command(&self.program, self.context.workspace.workdir());
        command
            .args(["--non-interactive", "--color=never"])
            .args(arguments)
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.without_stack(arguments);
        command.arg(format!("--stack={}", self.stack));
        command
    }

    /// Runs a command into the log. Returns its status, and what it said of errors.
    pub async fn logged(&self, command: Command) -> anyhow::Result<(ExitStatus, String)> {
        let errors = RefCell::new(Vec::new());
        let on_line = |line: &str| {
            // Its spinner, when there is no terminal.
            if !line.starts_with("@ ") {
                self.context.log.line(line);
            }
            let mut errors = errors.borrow_mut();
            if !errors.is_empty() || line.trim_start().starts_with("error:") {
                errors.push(line.to_owned());
            }
        };
        let status = self.context.processes.run(command, on_line, on_line).await?;
        let errors = errors.take();
        Ok((status, errors[errors.len().saturating_sub(ERROR_LINES)..].concat()))
    }

    pub async fn run(&self, command: Command) -> anyhow::Result<()> {
        let (status, errors) = self.logged(command).await?;
        self.context.processes.check(status, || errors)
    }

    pub async fn export(&self) -> anyhow::Result<(Deployment, Value)> {
        let json = self
            .context
            .processes
            .output(self.command(&["stack", "export", "--show-secrets"]))
            .await?;
        let mut export: Value =
            serde_json::from_str(&json).context("the exported state can't be read")?;
        let deployment =
            serde_json::from_value::<Option<Deployment>>(export["deployment"].clone())?
                .unwrap_or_default();
        deployment.teach(&self.context.masks);
        Ok((deployment, export["deployment"]["resources"].take()))
    }

    /// From standard input, since other users of the machine can read a command's arguments.
    pub async fn set_secret(&self, key: &str, value: Value) -> anyhow::Result<()> {
        let file = self.context.workspace.scratch().join("secret");
        // Pulumi drops one final line break.
        self.context.workspace.write(&file, cairn_template::as_text(value) + "\n")?;
        let mut command = self.command(&["config", "set", "--secret"]);
        command.args(["--", key]).stdin(File::open(file)?);
        self.context.processes.output(command).await.map(drop)
    }
}
