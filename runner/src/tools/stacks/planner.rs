//! Planning one round: drafts of the root go to OpenTofu until one can be planned.

use cairn_model::plan::Plan;
use cairn_stacks::{Draft, Files, LOCK_FILE, Planned, Stack, Step, Translation};

use super::{Deployment, inputs};
use crate::context::Stopped;
use crate::tools::generated::{self, Retelling, Source};
use crate::tools::terraform::driver::Driver;

impl Deployment<'_> {
    /// The Stack, with its remote nested stacks.
    pub(super) async fn load(&mut self) -> anyhow::Result<Stack> {
        if let Some(stack) = &self.stack {
            return Ok(stack.clone());
        }
        let (source, job) = (Source(&self.context.workspace), &self.context.job);
        let mut stack = Stack::load(&source, job.snapshot.workdir.as_str())?;
        while let Some(root) = stack.download_root() {
            // What an approved plan was made from is among its working files, and must not be fetched anew.
            if !job.approved {
                let side = self.driver.beside(source.place(&root)?, Retelling::quiet(&root));
                side.invoke(&["get", "-json"]).await?;
            }
            anyhow::ensure!(
                stack.read_downloads(&source, &root)?,
                "a nested stack was not downloaded"
            );
        }
        if !job.approved {
            stack
                .warnings()
                .0
                .iter()
                .for_each(|warning| self.context.log.line(format!("Warning: {warning}")));
        }
        Ok(self.stack.insert(stack).clone())
    }

    pub(super) async fn plan_round(&mut self) -> anyhow::Result<Plan> {
        let stack = self.load().await?;
        inputs::supply(self.context, &stack, self.name).await?;
        let (destroy, upstreams) = (self.is_destroy(&stack), inputs::upstreams(&self.context.job)?);
        let mut translation =
            Translation::new(stack, self.name, self.state().await?, upstreams, destroy);
        loop {
            let draft = translation.draft()?;
            if draft.step == Step::Evaluate {
                self.evaluate(&mut translation, &draft).await?;
                continue;
            }
            if !self.install(&mut translation, &draft).await? {
                continue;
            }
            let planned = match draft.step {
                Step::Probe => self.driver.plan(&draft.options).await.map(|_| None),
                _ => self.driver.final_plan(&draft.options).await,
            };
            let saved = match planned {
                Err(error) if error.is::<Stopped>() => return Err(error),
                Err(_) if translation.defer(&draft, &generated::diagnostics(&self.driver)) => {
                    continue;
                }
                result => result?,
            };
            if draft.step == Step::Probe {
                answer(&mut translation, &draft, &self.driver).await?;
                continue;
            }
            let saved = saved.map(|saved| self.retold(saved)).unwrap_or_default();
            let mut plan = saved.changes();
            self.forecast = saved.forecast();
            if !draft.deferred.is_empty() {
                // With anything left out, OpenTofu's outputs are missing or stale.
                plan.outputs.clear();
                self.forecast = Default::default();
            }
            return Ok(Plan { deferred: draft.deferred, ..plan });
        }
    }

    async fn evaluate(&self, translation: &mut Translation, draft: &Draft) -> anyhow::Result<()> {
        let source = Source(&self.context.workspace);
        let voice = Retelling { names: draft.names.clone(), ..Retelling::quiet(&draft.root) };
        let side = self.driver.beside(source.place(&draft.root)?, voice);
        side.invoke(&["get", "-json"]).await?;
        side.plan(&[]).await?;
        answer(translation, draft, &side).await?;
        source.remove(&draft.root.folder)
    }

    /// Writes the root and initialises it. Returns `false` when what that downloaded calls for a new draft.
    async fn install(
        &mut self,
        translation: &mut Translation,
        draft: &Draft,
    ) -> anyhow::Result<bool> {
        let source = Source(&self.context.workspace);
        let path = |name: &str| format!("{}/{name}", draft.root.folder);
        for name in
            self.memory.root.files.keys().filter(|name| !draft.root.files.contains_key(*name))
        {
            source.remove(&path(name))?;
        }
        for (name, text) in &draft.root.files {
            // Once `init` has completed the lock file, all rounds keep its selections.
            if name != LOCK_FILE || source.read(&path(name)).is_err() {
                source.write(&path(name), text)?;
            }
        }
        (self.memory.root, self.memory.names) = (draft.root.clone(), draft.names.clone());
        self.retell();

        let adapt = |translation: &Translation| -> anyhow::Result<bool> {
            let overrides = translation.overrides(&source, draft);
            overrides
                .iter()
                .try_fold(false, |changed, (path, text)| Ok(source.write(path, text)? || changed))
        };
        adapt(translation)?;
        while self.initialised.as_ref() != Some(&draft.root.calls()) {
            let result = self.init().await;
            // A module can be adapted only once it is downloaded, and until then it may be why `init` fails.
            if adapt(translation)? {
                self.initialised = None;
            } else {
                result?;
            }
        }
        Ok(!translation.read_installed(&source, draft)?)
    }
}

async fn answer(
    translation: &mut Translation,
    draft: &Draft,
    driver: &Driver<'_>,
) -> anyhow::Result<()> {
    let saved = driver.saved_plan().await?;
    Ok(translation.answer(draft, |address| {
        let change =
            &saved.resource_changes.iter().find(|resource| resource.address == address)?.change;
        Some(Planned {
            values: &change.after,
            unknown: &change.after_unknown,
            sensitive: &change.after_sensitive,
        })
    })?)
}
