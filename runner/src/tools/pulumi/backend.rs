//! Where a stack's state lives: in the user's own backend, or in one of files that exists for this run.

use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use cairn_model::Digest;
use cairn_model::target::StateHome;
use cairn_model::tool::Pulumi;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::deployment::STACK_TYPE;
use super::project::Project;
use super::values;
use crate::context::Context;
use crate::tools::home::{known_elsewhere, save_last_state};

const URL_VARIABLE: &str = "PULUMI_BACKEND_URL";
const PASSPHRASE_VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE";
const MANAGED: StateHome = StateHome::Managed { adopted: None };

#[derive(Deserialize)]
struct Stored {
    checkpoint: Checkpoint,
}

/// `stack import` writes these names with capitals.
#[derive(Deserialize)]
struct Checkpoint {
    #[serde(alias = "Stack")]
    stack: String,
    #[serde(default, alias = "Latest")]
    latest: Value,
}

/// Points Pulumi at the user's own backend, if there is one.
pub fn choose(context: &Context, pulumi: &Pulumi, project: &Project) -> anyhow::Result<StateHome> {
    let in_environment =
        context.processes.variable(URL_VARIABLE).and_then(|url| url.into_string().ok());
    let in_project = project.settings["backend"]["url"].as_str().map(str::to_owned);
    let url =
        pulumi.backend_url.clone().or(in_environment.filter(|url| !url.is_empty())).or(in_project);
    let url = match (url, context.job.snapshot.stack.settings.manage_state) {
        (Some(_), Some(true)) => bail!(
            "manageState is true, but the stack has a backend of its own, whose state would be ignored; remove one of them"
        ),
        (None, Some(false)) => bail!(
            "manageState is false, but the stack has no backend; set configuration.pulumi.backendUrl"
        ),
        (None, _) => return Ok(MANAGED),
        (Some(url), _) => url,
    };
    if let Some(path) = url.strip_prefix("file://") {
        ensure!(
            path.starts_with(['/', '~']) && context.workspace.outlives_the_task(),
            "the backend {url} would be lost with the run's folder; use a bucket, or on your own machine an absolute path"
        );
    }
    context.processes.set(URL_VARIABLE, &url);
    let kind = url.split(':').next().unwrap_or_default().to_owned();
    Ok(StateHome::Backend { kind, address: Digest::of_json(&(url, &project.name, &pulumi.stack)) })
}

/// Holds this stack's checkpoint, and a copy of the outputs of each stack that it imports. Nothing
/// but that checkpoint is ever read back, so the program can reach no other stack's state.
pub struct Managed<'a> {
    context: &'a Context,
    folder: PathBuf,
    checkpoint: PathBuf,
}

impl<'a> Managed<'a> {
    pub async fn lay_out(context: &'a Context, project: &Project) -> anyhow::Result<Self> {
        let Context { job, workspace, processes, .. } = context;
        let folder = workspace.scratch().join("backend/.pulumi");
        let backend = Self {
            context,
            checkpoint: folder.join(format!("stacks/{}/{}.json", project.name, project.stack)),
            folder,
        };
        workspace.write(&backend.folder.join("meta.yaml"), "version: 1\n")?;
        processes
            .set(URL_VARIABLE, format!("file://{}", workspace.scratch().join("backend").display()));
        // These would move the checkpoint, or put off writing it.
        ["PULUMI_DIY_BACKEND_", "PULUMI_SELF_MANAGED_STATE_", "PULUMI_SKIP_CHECKPOINTS"]
            .into_iter()
            .for_each(|it| processes.unset_all(it));

        let mut settings = project.stack_settings(context)?;
        let marker = workspace.tool_files().join("own-key");
        let has_key = |settings: &Value| {
            ["encryptionsalt", "encryptedkey"].iter().any(|key| settings.get(key).is_some())
        };
        // By the time of the apply, the file has a salt in any case.
        let has_own_key = if job.approved { marker.exists() } else { has_key(&settings) };
        if has_own_key {
            workspace.write(&marker, "")?;
        } else if !job.environment.iter().any(|it| it.name.starts_with(PASSPHRASE_VARIABLE)) {
            processes.unset_all(PASSPHRASE_VARIABLE);
            processes.set(PASSPHRASE_VARIABLE, str::from_utf8(job.state_key.expose())?);
        }

        let Some(content) = context.state.content().await else {
            refuse_if_it_lives_elsewhere(context, has_own_key)?;
            return Ok(backend);
        };
        let Stored { checkpoint: Checkpoint { stack: was, latest } } =
            serde_json::from_slice(&content).context("reading the stored checkpoint")?;
        let now = project.reference();
        if was != now {
            ensure!(
                !job.footprint.as_ref().is_some_and(|it| it.occupied),
                "the state is that of {was}, and can't be used for {now}; give the project and the stack their names back, or destroy it first"
            );
            return Ok(backend);
        }
        if let Some(salt) =
            latest["secrets_providers"]["state"].get("salt").filter(|_| !has_key(&settings))
        {
            settings["encryptionsalt"] = salt.clone();
            project.write_stack_settings(context, &settings)?;
        }
        workspace.write(&backend.checkpoint, content).map(|()| backend)
    }

    pub fn has_stack(&self) -> bool {
        self.checkpoint.exists()
    }

    /// Needs the stack to have its key, which the copies share.
    pub fn add_references(&self, project: &Project) -> anyhow::Result<()> {
        let settings = project.stack_settings(self.context)?;
        let provider = match settings.get("encryptedkey") {
            Some(key) => {
                json!({"type": "cloud", "state": {"url": settings["secretsprovider"], "encryptedkey": key}})
            }
            None => json!({"type": "passphrase", "state": {"salt": settings["encryptionsalt"]}}),
        };
        let mut names = vec![project.reference()];
        for (target, upstream) in &self.context.job.upstream {
            let made_up =
                || format!("organization/cairn/{}", target.to_string().replace(['/', ':'], "."));
            // Stacks made from one project share its name, and are told apart by Cairn's.
            for name in upstream
                .reference
                .clone()
                .into_iter()
                .chain([made_up()])
                .filter(|it| !names.contains(it))
                .collect::<Vec<_>>()
            {
                let ["organization", project, stack] = name.split('/').collect::<Vec<_>>()[..]
                else {
                    continue;
                };
                let outputs = upstream.outputs.iter().map(|(key, it)| {
                    (
                        key.clone(),
                        if it.sensitive { values::secret(&it.value) } else { it.value.clone() },
                    )
                });
                let root = json!({
                    "urn": format!("urn:pulumi:{stack}::{project}::{STACK_TYPE}::{project}-{stack}"),
                    "custom": false,
                    "type": STACK_TYPE,
                    "outputs": outputs.collect::<Map<_, _>>(),
                });
                let manifest = json!({"time": "2000-01-01T00:00:00Z", "magic": "", "version": ""});
                let latest = json!({"manifest": manifest, "secrets_providers": provider, "resources": [root]});
                let checkpoint =
                    json!({"version": 3, "checkpoint": {"stack": name, "latest": latest}});
                self.context.workspace.write(
                    &self.folder.join(format!("stacks/{project}/{stack}.json")),
                    checkpoint.to_string(),
                )?;
                names.push(name);
            }
        }
        Ok(())
    }

    /// `None` while Pulumi is in the middle of writing it.
    fn whole_checkpoint(&self) -> Option<Vec<u8>> {
        let content = self.context.workspace.read(&self.checkpoint).ok()??;
        serde_json::from_slice::<serde::de::IgnoredAny>(&content).ok().map(|_| content)
    }

    /// A failure is made good by the next call, or by [`Self::save_last`].
    pub async fn save_so_far(&self) {
        if let Some(content) = self.whole_checkpoint() {
            let _ = self.context.state.save(content.into()).await;
        }
    }

    pub async fn save_last(&self) -> anyhow::Result<()> {
        const COPY: &str = "checkpoint.json";
        let Some(content) = self.whole_checkpoint() else {
            bail!(crate::context::OutcomeUnknown(
                "Pulumi left no readable checkpoint; the one before it is kept".to_owned()
            ));
        };
        // Only for a rescue, so a full disk must not stand in the way of the upload.
        let _ =
            self.context.workspace.write(&self.context.workspace.tool_files().join(COPY), &content);
        Ok(save_last_state(self.context, content.into(), COPY).await?)
    }
}

/// A Pulumi project doesn't say where its state is, so any sign of a life without Cairn counts.
fn refuse_if_it_lives_elsewhere(context: &Context, has_own_key: bool) -> anyhow::Result<()> {
    let Context { job, processes, .. } = context;
    if let Some(reason) = known_elsewhere(context, &MANAGED) {
        bail!("refusing to plan from empty state: {reason}");
    }
    let home = processes
        .variable("PULUMI_HOME")
        .map(PathBuf::from)
        .or(processes.variable("HOME").map(|it| PathBuf::from(it).join(".pulumi")));
    let login = home.and_then(|home| {
        serde_json::from_slice::<Value>(&std::fs::read(home.join("credentials.json")).ok()?).ok()
    });
    let is_logged_in = login
        .is_some_and(|it| it["current"].as_str().is_some_and(|url| !url.is_empty()))
        || processes.variable("PULUMI_ACCESS_TOKEN").is_some();
    let sign = if has_own_key {
        "its settings file has a key"
    } else {
        "Pulumi is logged in to a backend"
    };
    ensure!(
        !(has_own_key || is_logged_in)
            || job.snapshot.stack.settings.manage_state == Some(true)
            || job.footprint.is_some(),
        "refusing to plan from empty state: {sign}, so the stack may exist already. Set configuration.pulumi.backendUrl \
         to where its state is, or manageState: true if it has none"
    );
    Ok(())
}
