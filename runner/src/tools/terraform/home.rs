//! Decides where a root's state lives, and refuses to plan from empty state while it is known to
//! live somewhere else.

use anyhow::{bail, ensure};
use bytes::Bytes;
use cairn_model::definition::Engine;
use cairn_model::target::StateHome;
use cairn_model::{Digest, Hasher};

use super::driver::Driver;
use super::state::StateFile;
use crate::context::Context;

const LOCAL_STATE: &str = "terraform.tfstate";
/// Among the tool's files, so that it reaches the task that applies.
const LOCAL_STATE_COPY: &str = "local.tfstate";

pub struct Home {
    pub recorded: StateHome,
    /// The root's local state, when that is what the plan starts from.
    pub seed: Option<Bytes>,
    /// Why the root's own backend must not turn out to be empty.
    known_elsewhere: Option<String>,
}

impl Home {
    pub async fn of_root(context: &Context, engine: Engine) -> anyhow::Result<Self> {
        let Context { job, workspace, .. } = context;
        if job.approved {
            // The restored files have Cairn's own backend block among them.
            super::driver::remove_override(workspace.workdir())?;
        }
        let backend = cairn_source::backend(workspace.workdir(), engine)?;
        let local = take_local_state(
            context,
            backend.as_ref().and_then(|backend| backend.local_path.as_deref()),
        )?;
        match (
            backend.filter(|backend| backend.kind != "local"),
            job.snapshot.stack.settings.manage_state,
        ) {
            (Some(backend), Some(true)) => bail!(
                "manageState is true, but the root has its own {:?} backend, whose state would be ignored; \
                 remove manageState to keep using that backend",
                backend.kind
            ),
            (None, Some(false)) => bail!(
                "manageState is false, but the root has no remote backend, so its state would be lost when the run ends; \
                 remove manageState, or give the root a backend"
            ),
            (None, _) => Self::managed(context, local).await,
            (Some(backend), _) => {
                let selected = workspace
                    .read(&workspace.workdir().join(".terraform/environment"))?
                    .unwrap_or_default();
                let variable = context.processes.variable("TF_WORKSPACE").unwrap_or_default();
                let address = Hasher::default()
                    .field(backend.text)
                    .field(selected)
                    .field(variable.as_encoded_bytes())
                    .finish();
                let recorded = StateHome::Backend { kind: backend.kind, address };
                let unmigrated = local.map(|_| {
                    format!(
                        "the root has a {LOCAL_STATE}; move it there with `init -migrate-state`"
                    )
                });
                Ok(Self {
                    known_elsewhere: unmigrated.or_else(|| known_elsewhere(context, &recorded)),
                    recorded,
                    seed: None,
                })
            }
        }
    }

    /// For state that Cairn keeps, given the root's local state file if it has one.
    pub async fn managed(context: &Context, local: Option<Bytes>) -> anyhow::Result<Self> {
        let previous = context.job.footprint.as_ref().map(|footprint| &footprint.setup.home);
        let adopted =
            if let Some(StateHome::Managed { adopted }) = previous { *adopted } else { None };
        let stored = context.state.content().await.map(Digest::of);
        let home = |adopted, seed| Self {
            recorded: StateHome::Managed { adopted },
            seed,
            known_elsewhere: None,
        };
        let Some(local) = local else {
            let home = home(adopted, None);
            let was_in_backend = matches!(previous, Some(StateHome::Backend { .. }));
            let occupied =
                context.job.footprint.as_ref().is_some_and(|footprint| footprint.occupied);
            if stored.is_none() && adopted.is_some() && occupied {
                bail!(
                    "the root's {LOCAL_STATE} is gone, and Cairn has no copy of it yet; put it back"
                );
            }
            if let Some(reason) =
                known_elsewhere(context, &home.recorded).filter(|_| was_in_backend || !occupied)
            {
                bail!("refusing to plan from empty state: {reason}");
            }
            return Ok(home);
        };
        let file = Some(Digest::of(&local));
        if stored.is_some() && (file == adopted || file == stored) {
            return Ok(home(file, None));
        }
        // Until Cairn has applied something of its own, the file is the truth.
        ensure!(
            stored.is_none() || stored == adopted,
            "the root has a {LOCAL_STATE} that was written apart from the state that Cairn keeps, and only one can be right; \
             if Cairn's is, remove the file"
        );
        context.log.line(format!("Starting from the root's {LOCAL_STATE}. Cairn keeps a copy, and leaves the file as it is."));
        Ok(home(file, Some(local)))
    }

    /// The checks that need an initialised root.
    pub async fn confirm(&self, context: &Context, driver: &Driver<'_>) -> anyhow::Result<()> {
        if let Some(reason) = self.known_elsewhere.as_ref().filter(|_| !context.job.approved) {
            ensure!(
                driver.state().await?.has_resources(),
                "refusing to plan, because the root's backend has no state: {reason}"
            );
        }
        Ok(())
    }
}

fn known_elsewhere(context: &Context, home: &StateHome) -> Option<String> {
    let target = &context.job.snapshot.target;
    let Some(footprint) = context.job.footprint.as_ref().filter(|footprint| footprint.occupied)
    else {
        return context.job.lookalike.as_ref().map(|old| {
            let old_stack = &old.stack;
            format!(
                "{target} looks like {old} under a new name, and {old} still has resources. If it is the same stack, give it \
                 its old name back (`spec.name: {old_stack}` in a definition); if not, first run `cairn destroy {old}`"
            )
        });
    };
    match (&footprint.setup.home, home) {
        (StateHome::Managed { .. }, StateHome::Managed { .. }) => None,
        (before, now) if before == now => None,
        (StateHome::Managed { .. }, _) => Some(format!(
            "Cairn keeps the state of {target}; remove the backend block, or put that state in it"
        )),
        (StateHome::Backend { kind, .. }, _) => Some(format!(
            "the state of {target} is in the {kind:?} backend that it had before; restore that, or migrate the state first"
        )),
    }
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
