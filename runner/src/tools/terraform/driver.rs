//! Runs the `tofu` or `terraform` commands for one root module.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::rc::Rc;

use anyhow::{Context as _, ensure};
use cairn_model::run::Purpose;
use cairn_stacks::LOCK_FILE;
use tokio::process::Command;

use super::backend::Backend;
use super::engine::Program;
use super::home::{Home, initialised_backend};
use super::local_files;
use super::plan::SavedPlan;
use super::state::StateFile;
use super::ui::{self, Diagnostic, Message, Verbatim, Voice};
use crate::context::{Context, OutcomeUnknown};
use crate::tools::home::save_last_state;

/// Override files merge in the order of their names, and the last backend wins.
const OVERRIDE_FILE: &str = "zzzz_cairn_override.tf";
const OVERRIDE: &str = "terraform {\n  backend \"http\" {}\n}\n";
/// Where the tool leaves a state that it couldn't save.
const ERRORED_STATE: &str = "errored.tfstate";

/// Variables that are meant for the user's root, and would break any other.
const ROOT_SETTINGS: [&str; 5] =
    ["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply", "TF_WORKSPACE", "TF_ENCRYPTION"];

pub fn remove_override(root: &Path) -> std::io::Result<()> {
    let file = root.join(OVERRIDE_FILE);
    if file.exists() { std::fs::remove_file(file) } else { Ok(()) }
}

pub struct Driver<'a> {
    context: &'a Context,
    program: Program,
    root: PathBuf,
    /// `None` when the root has its own.
    backend: Option<Backend>,
    /// The state as last read, until an apply outdates it.
    state: RefCell<Option<Rc<StateFile>>>,
    is_aside: bool,
    voice: Box<dyn Voice>,
    /// Those of the last command.
    diagnostics: RefCell<Vec<Diagnostic>>,
}

/// How a command with machine-readable output went.
struct Finished {
    status: ExitStatus,
    errors: Vec<String>,
    stderr: String,
}

impl Finished {
    fn error(&self) -> String {
        self.errors.iter().map(|error| format!("{error}\n")).collect::<String>() + &self.stderr
    }
}

impl<'a> Driver<'a> {
    pub async fn new(
        context: &'a Context,
        program: Program,
        root: PathBuf,
        home: &Home,
    ) -> anyhow::Result<Self> {
        let mut backend = None;
        if let Home::Managed { seed, .. } = home {
            context.workspace.write(&root.join(OVERRIDE_FILE), OVERRIDE)?;
            backend = Some(Backend::start(context, seed.clone()).await?);
        }
        // One that came with the source must not be taken for this run's.
        let _ = std::fs::remove_file(root.join(ERRORED_STATE));
        context.processes.set("TF_IN_AUTOMATION", "1");
        context.processes.set("CHECKPOINT_DISABLE", "1");
        let (state, diagnostics) = Default::default();
        Ok(Self {
            context,
            program,
            root,
            backend,
            state,
            voice: Box::new(Verbatim),
            diagnostics,
            is_aside: false,
        })
    }

    /// The same program on a root that only evaluates something, and keeps its state to itself.
    pub fn beside(&self, root: PathBuf, voice: impl Voice + 'static) -> Self {
        let (context, program) = (self.context, self.program.clone());
        let (backend, state, diagnostics) = Default::default();
        Self {
            context,
            program,
            root,
            backend,
            state,
            voice: Box::new(voice),
            diagnostics,
            is_aside: true,
        }
    }

    pub fn speak(&mut self, voice: impl Voice + 'static) {
        self.voice = Box::new(voice);
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.borrow().clone()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.context.processes.command(&self.program.path, &self.root);
        command.args(arguments);
        for name in ROOT_SETTINGS.iter().filter(|_| self.is_aside) {
            command.env_remove(name);
        }
        command
    }

    /// Runs any command that has machine-readable output.
    pub async fn invoke(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let finished = self.run(self.command(arguments), |line| Some(line)).await?;
        self.context.processes.check(finished.status, || finished.error())
    }

    fn plan_file(&self) -> PathBuf {
        self.context.workspace.tool_files().join("saved.tfplan")
    }

    pub async fn init(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let Context { job, processes, workspace, .. } = self.context;
        let mut command = self.command(&["init", "-input=false", "-no-color"]);
        command.args(arguments).args(job.approved.then_some("-lockfile=readonly"));
        if let Some(cache) =
            workspace.cache().filter(|_| processes.variable("TF_PLUGIN_CACHE_DIR").is_none())
        {
            std::fs::create_dir_all(cache)?;
            command.env("TF_PLUGIN_CACHE_DIR", cache);
            // With no lock file to check a provider against, the tool would download it each time.
            if !self.root.join(LOCK_FILE).exists() {
                command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "true");
            }
        }
        let finished = self.run(command, ui::init_progress).await?;
        processes.check(finished.status, || finished.error())?;

        if self.backend.is_some() {
            ensure!(
                initialised_backend(self.context, &self.root)?["type"] == "http",
                "an override file that sorts after {OVERRIDE_FILE} replaces Cairn's backend; rename that file"
            );
        }
        Ok(())
    }

    /// Saves a plan, and says whether it has anything to apply.
    pub async fn plan(&self, arguments: &[String]) -> anyhow::Result<bool> {
        if local_files::provider_is_installed(&self.root) {
            local_files::restore(self.context, &self.root, &*self.state().await?)?;
        }
        let mut command = self.operation("plan");
        command
            .arg("-detailed-exitcode")
            .arg(format!("-out={}", self.plan_file().display()))
            .args(arguments);
        command.args((self.context.job.refresh == Some(false)).then_some("-refresh=false"));
        let finished = self.run(command, |line| Some(line)).await?;
        if finished.status.code() == Some(2)
            && finished.errors.is_empty()
            && self.plan_file().exists()
        {
            return Ok(true);
        }
        self.context.processes.check(finished.status, || finished.error()).map(|()| false)
    }

    pub async fn saved_plan(&self) -> anyhow::Result<SavedPlan> {
        let mut command = self.command(&["show", "-json"]);
        command.arg(self.plan_file());
        let json = self.context.processes.output(command).await?;
        let mut saved: SavedPlan =
            serde_json::from_str(&json).context("the saved plan can't be read")?;
        if self.context.job.drift_check.as_ref().is_some_and(|check| check.only_refreshed) {
            saved.show_only_refreshed();
        }
        Ok(saved)
    }

    pub fn set_writable(&self, is_writable: bool) {
        self.state.take();
        self.backend.iter().for_each(|backend| backend.set_writable(is_writable));
    }

    /// The plan that is shown and applied, unlike one that only finds out values.
    pub async fn final_plan(&self, arguments: &[String]) -> anyhow::Result<Option<SavedPlan>> {
        let only_refreshes = self.context.job.purpose == Purpose::Refresh;
        let arguments =
            [arguments, &Vec::from_iter(only_refreshes.then(|| "-refresh-only".to_owned()))]
                .concat();
        if !self.plan(&arguments).await? {
            return Ok(None);
        }
        let mut saved = self.saved_plan().await?;
        if only_refreshes {
            saved.show_as_refresh();
        }
        Ok(Some(saved))
    }

    pub async fn apply(&self) -> anyhow::Result<()> {
        let mut command = self.operation("apply");
        command.arg(self.plan_file());
        self.set_writable(true);
        let finished = self.run(command, |line| Some(line)).await;
        self.set_writable(false);
        let finished = finished?;
        if !finished.status.success() {
            self.keep_errored_state().await?;
            // What it did save may have new sensitive values, which its errors may quote.
            if let Ok(state) = self.state().await {
                state.teach_attributes(&self.context.masks);
            }
        }
        if finished.status.success() && local_files::provider_is_installed(&self.root) {
            local_files::say_where(self.context, &self.root, &*self.state().await?);
        }
        // It exits with 1 after an error that it handled. Anything else is a crash or a kill.
        if !matches!(finished.status.code(), Some(0 | 1)) {
            let (engine, status) = (self.program.engine, finished.status);
            return Err(OutcomeUnknown(format!(
                "{engine} ended with {status} in the middle of the apply\n{}",
                finished.error()
            ))
            .into());
        }
        self.context.processes.check(finished.status, || finished.error())
    }

    async fn keep_errored_state(&self) -> anyhow::Result<()> {
        let Context { workspace, state, job, .. } = self.context;
        let unknown = |error: anyhow::Error| {
            OutcomeUnknown(format!("the tool could not save its state: {error:#}"))
        };
        let Some(content) = workspace.read(&self.root.join(ERRORED_STATE)).map_err(unknown)? else {
            return Ok(());
        };
        save_last_state(self.context, content.into(), ERRORED_STATE).await?;
        if self.backend.is_some() {
            return Ok(());
        }
        let message = format!(
            "the root's backend did not take the state; it is kept as version {} under state/{}/ in Cairn's storage, for `state push`",
            state.version().await,
            job.snapshot.target.slug()
        );
        Err(OutcomeUnknown(message).into())
    }

    /// Stores a root's local state that no apply has had reason to write.
    pub async fn keep_adopted_state(&self) -> anyhow::Result<()> {
        match self.backend.as_ref().and_then(|backend| Some((backend, backend.seed()?))) {
            Some((backend, seed)) => backend.save(seed).await,
            None => Ok(()),
        }
    }

    /// Costs a process only when the state is in the root's own backend, or encrypted.
    pub async fn state(&self) -> anyhow::Result<Rc<StateFile>> {
        if let Some(state) = self.state.borrow().clone() {
            return Ok(state);
        }
        let at_hand = match &self.backend {
            Some(backend) => Some(StateFile::parse(&backend.content().await.unwrap_or_default())?),
            None => None,
        };
        let state = match at_hand.filter(|state| !state.is_encrypted()) {
            Some(state) => state,
            None => StateFile::parse(
                self.context.processes.output(self.command(&["state", "pull"])).await?.as_bytes(),
            )?,
        };
        Ok(self.state.borrow_mut().insert(Rc::new(state)).clone())
    }

    fn operation(&self, name: &str) -> Command {
        let job = &self.context.job;
        let mut command = self.command(&[name, "-input=false", "-json"]);
        command.arg(if job.purpose.only_plans() { "-lock=false" } else { "-lock-timeout=1m" });
        command.args(
            job.snapshot.stack.settings.parallelism.map(|count| format!("-parallelism={count}")),
        );
        command
    }

    async fn run(
        &self,
        command: Command,
        shown: fn(&str) -> Option<&str>,
    ) -> anyhow::Result<Finished> {
        let (log, mut errors, mut stderr) = (&self.context.log, Vec::new(), String::new());
        self.diagnostics.take();
        let on_line = |line: &str| match ui::read(line) {
            Message::Progress(text) => shown(&text)
                .and_then(|text| self.voice.progress(text))
                .into_iter()
                .for_each(|text| log.line(text)),
            Message::Diagnostic(diagnostic) => {
                match self.voice.diagnostic(&diagnostic) {
                    Some(text) if diagnostic.is_error() => errors.push(text),
                    text => text.into_iter().for_each(|text| log.line(text)),
                }
                self.diagnostics.borrow_mut().push(diagnostic);
            }
            Message::Nothing => {}
        };
        let status =
            self.context.processes.run(command, on_line, |line| stderr.push_str(line)).await?;
        if status.success() && !stderr.is_empty() {
            log.line(&stderr);
        }
        Ok(Finished { status, errors, stderr })
    }
}
