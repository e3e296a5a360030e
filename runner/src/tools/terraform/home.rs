//! Decides where a root's state lives, and refuses to plan from empty state while it is known to
//! live somewhere else.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use bytes::Bytes;
use cairn_model::Digest;
use cairn_model::definition::Engine;
use cairn_model::target::StateHome;
use serde_json::Value;

use super::driver::Driver;
use super::state::StateFile;
use crate::context::Context;
use crate::tools::home::known_elsewhere;

pub const LOCAL_STATE: &str = "terraform.tfstate";
/// Among the tool's files, so that it reaches the task that applies.
const LOCAL_STATE_COPY: &str = "local.tfstate";

pub enum Home {
    Managed {
        /// The local state file that Cairn's state continues.
        adopted: Option<Digest>,
        /// That file, when it is what the plan starts from.
        seed: Option<Bytes>,
    },
    /// The root's own backend, whose address only `init` can tell.
    Backend { has_local_state: bool },
}

fn backend_record(root: &Path) -> PathBuf {
    root.join(".terraform").join(LOCAL_STATE)
}

/// The `type` and `config` of the backend that the last `init` set up, or null.
pub fn initialised_backend(context: &Context, root: &Path) -> anyhow::Result<Value> {
    let Some(record) = context.workspace.read(&backend_record(root))? else {
        return Ok(Value::Null);
    };
    let mut record: Value = serde_json::from_slice(&record)
        .context("the root's .terraform/terraform.tfstate can't be read; run `init` there again")?;
    Ok(record.get_mut("backend").map(Value::take).unwrap_or_default())
}

fn selected_workspace(context: &Context) -> anyhow::Result<String> {
    let file =
        context.workspace.read(&context.workspace.workdir().join(".terraform/environment"))?;
    let variable = context.processes.variable("TF_WORKSPACE").filter(|name| !name.is_empty());
    let name = variable.map(|name| name.into_encoded_bytes()).or(file).unwrap_or_default();
    let name = String::from_utf8_lossy(name.trim_ascii());
    Ok(if name.is_empty() { "default".to_owned() } else { name.into_owned() })
}

impl Home {
    pub async fn of_root(context: &Context, engine: Engine) -> anyhow::Result<Self> {
        let Context { job, workspace, .. } = context;
        let workdir = workspace.workdir();
        // The restored files of an approved plan have Cairn's own backend among them.
        let initialised = if job.approved {
            super::driver::remove_override(workdir)?;
            Value::Null
        } else {
            initialised_backend(context, workdir)?
        };
        let config = &job.snapshot.stack.settings.backend_config;
        let backend = cairn_source::backend(workdir, engine, config)?;
        // `init -backend-config` may have given a local backend its path.
        let local_path = (initialised["config"]["path"].as_str())
            .filter(|_| initialised["type"] == "local" && config.is_empty())
            .map(str::to_owned)
            .or_else(|| backend.as_ref()?.local_path());
        let local = take_local_state(context, local_path.as_deref())?;
        match (
            backend.filter(|backend| backend.kind != "local"),
            job.snapshot.stack.settings.manage_state,
        ) {
            (Some(backend), Some(true)) => bail!(
                "manageState is true, but the root has its own {:?} backend, whose state would be ignored; \
                 remove manageState to keep using that backend",
                backend.kind
            ),
            (Some(_), _) => Ok(Self::Backend { has_local_state: local.is_some() }),
            (None, Some(false)) => bail!(
                "manageState is false, but the root has no remote backend, so its state would be lost when the run ends; \
                 remove manageState, or give the root a backend"
            ),
            (None, _) => {
                if let Some(kind) = initialised["type"].as_str().filter(|kind| *kind != "local") {
                    bail!(
                        "refusing to plan from empty state: the root has no backend block, but was initialised with a {kind:?} backend; \
                         put the block back, or bring the state home with `init -migrate-state`"
                    );
                }
                if !initialised.is_null() {
                    std::fs::remove_file(backend_record(workdir))?;
                }
                let name = selected_workspace(context)?;
                ensure!(
                    name == "default",
                    "the workspace {name:?} is selected, and the state that Cairn keeps has no workspaces; \
                     select `default`, or give the root a remote backend"
                );
                Self::managed(context, local).await
            }
        }
    }

    /// The definition's settings replace those of whatever `init` last ran in the user's folder.
    pub fn init_arguments(&self, config: &[String]) -> Vec<String> {
        if config.is_empty() || matches!(self, Self::Managed { .. }) {
            return Vec::new();
        }
        let settings = config.iter().map(|entry| format!("-backend-config={entry}"));
        settings.chain(["-reconfigure".to_owned()]).collect()
    }

    /// For state that Cairn keeps, given the root's local state file if it has one.
    pub async fn managed(context: &Context, local: Option<Bytes>) -> anyhow::Result<Self> {
        let previous = context.job.footprint.as_ref().map(|footprint| &footprint.setup.home);
        let adopted =
            if let Some(StateHome::Managed { adopted }) = previous { *adopted } else { None };
        let stored = context.state.content().await.map(Digest::of);
        let Some(local) = local else {
            let was_in_backend = matches!(previous, Some(StateHome::Backend { .. }));
            let occupied =
                context.job.footprint.as_ref().is_some_and(|footprint| footprint.occupied);
            if stored.is_none() && adopted.is_some() && occupied {
                bail!(
                    "the root's {LOCAL_STATE} is gone, and Cairn has no copy of it yet; put it back"
                );
            }
            if let Some(reason) = known_elsewhere(context, &StateHome::Managed { adopted })
                .filter(|_| was_in_backend || !occupied)
            {
                bail!("refusing to plan from empty state: {reason}");
            }
            return Ok(Self::Managed { adopted, seed: None });
        };
        let file = Some(Digest::of(&local));
        if stored.is_some() && (file == adopted || file == stored) {
            return Ok(Self::Managed { adopted: file, seed: None });
        }
        // Until Cairn has applied something of its own, the file is the truth.
        ensure!(
            stored.is_none() || stored == adopted,
            "the root has a {LOCAL_STATE} that was written apart from the state that Cairn keeps, and only one can be right; \
             if Cairn's is, remove the file"
        );
        context.log.line(format!("Starting from the root's {LOCAL_STATE}. Cairn keeps a copy, and leaves the file as it is."));
        Ok(Self::Managed { adopted: file, seed: Some(local) })
    }

    /// What to record of it. A root with its own backend must have been initialised.
    pub async fn confirm(
        self,
        context: &Context,
        driver: &Driver<'_>,
    ) -> anyhow::Result<StateHome> {
        let has_local_state = match self {
            Self::Managed { adopted, .. } => return Ok(StateHome::Managed { adopted }),
            Self::Backend { has_local_state } => has_local_state,
        };
        let mut backend = initialised_backend(context, context.workspace.workdir())?;
        backend.sort_all_objects();
        let home = StateHome::Backend {
            kind: backend["type"].as_str().unwrap_or("remote").to_owned(),
            address: Digest::of_json(&(
                settings_that_place(&backend["config"]),
                selected_workspace(context)?,
            )),
        };
        let unmigrated = has_local_state.then(|| {
            format!("the root has a {LOCAL_STATE}; move it there with `init -migrate-state`")
        });
        if let Some(reason) =
            unmigrated.or_else(|| known_elsewhere(context, &home)).filter(|_| !context.job.approved)
        {
            ensure!(
                driver.state().await?.has_resources(),
                "refusing to plan, because the root's backend has no state: {reason}"
            );
        }
        Ok(home)
    }
}

/// A newer tool adds settings that are null, and those move no state.
fn settings_that_place(config: &Value) -> Vec<(&String, &Value)> {
    config.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).collect()
}

/// Takes the local state out of this copy of the root, where `init` would try to migrate it.
fn take_local_state(
    context: &Context,
    configured_path: Option<&str>,
) -> anyhow::Result<Option<Bytes>> {
    let (workspace, workdir) = (&context.workspace, context.workspace.workdir());
    let copy = workspace.tool_files().join(LOCAL_STATE_COPY);
    if context.job.approved {
        return Ok(workspace.read(&copy)?.map(Bytes::from));
    }
    let workspaces = workdir.join("terraform.tfstate.d");
    ensure!(
        !workspaces
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .any(|it| it.path().join(LOCAL_STATE).exists()),
        "the root has local workspaces in terraform.tfstate.d, and a target has one state; give the root a remote backend"
    );
    let content = workspace.read(&workdir.join(configured_path.unwrap_or(LOCAL_STATE)))?;
    if workdir.join(LOCAL_STATE).is_symlink() || workdir.join(LOCAL_STATE).exists() {
        std::fs::remove_file(workdir.join(LOCAL_STATE))?;
    }
    if workspaces.exists() {
        std::fs::remove_dir_all(workspaces)?;
    }
    let Some(content) = content else { return Ok(None) };
    match StateFile::parse(&content) {
        Err(error) => bail!(
            "the root's {LOCAL_STATE} can't be read ({error:#}); mend it, or remove it if it holds nothing"
        ),
        Ok(state) if !state.has_resources() && !state.is_encrypted() => Ok(None),
        Ok(_) => workspace.write(&copy, &content).map(|()| Some(content.into())),
    }
}
