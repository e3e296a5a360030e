//! Fixes the upstream values that a run reads, at the moment it is opened.

use cairn_model::job::UpstreamOutputs;
use cairn_model::rollout::Member;
use cairn_model::run::{Purpose, Status, Work};
use cairn_model::snapshot::{Import, Snapshot};
use cairn_model::target::Target;
use cairn_model::{Digest, TargetName};
use cairn_store::keys;

use crate::Scheduler;

impl Scheduler {
    /// Completes the work's snapshot, or says how the run ends without the values.
    pub(crate) async fn with_upstream_values(
        &self,
        member: &Member,
        target: &Target,
        work: Work,
    ) -> anyhow::Result<Result<Work, (Status, String)>> {
        if member.imports.is_empty() {
            return Ok(Ok(work));
        }
        let outputs = match (
            self.upstream_outputs(&member.imports).await?,
            member.purpose,
            &target.footprint,
        ) {
            (Ok(outputs), ..) => outputs,
            (Err(missing), Purpose::Plan | Purpose::Preview | Purpose::Drift, _) => {
                return Ok(Err((Status::Deferred, missing)));
            }
            (Err(missing), Purpose::Apply, _) => return Ok(Err((Status::Failed, missing))),
            // The last applied snapshot still has the values that it was applied with.
            (Err(_), Purpose::Destroy, Some(footprint)) => {
                return Ok(Ok(Work { snapshot: footprint.snapshot, ..work }));
            }
            (Err(_), Purpose::Destroy, None) => {
                return Ok(Err((Status::Unchanged, "it was never applied".to_owned())));
            }
        };
        // Keyed, because a plain hash would let a weak sensitive output be guessed.
        let json = serde_json::to_vec(&outputs)?;
        let upstream = self.vault.keyed_digest("upstream outputs", &json).await?;
        self.store.blobs().put(&keys::upstream_outputs(&upstream), json.into()).await?;
        let surveyed: Snapshot = self.store.document(&work.snapshot).await?;
        let snapshot =
            Snapshot { imports: member.imports.clone(), upstream: Some(upstream), ..surveyed };
        let inputs = Some(Digest::of_json(&(&member.imports, upstream)));
        Ok(Ok(Work { snapshot: self.store.put_document(&snapshot).await?, inputs, ..work }))
    }

    /// Only the outputs that the publications read, so that the others reach no downstream task.
    pub(crate) async fn upstream_outputs(
        &self,
        imports: &[Import],
    ) -> anyhow::Result<Result<UpstreamOutputs, String>> {
        let mut all = UpstreamOutputs::new();
        for import in imports {
            for (deployment, names) in &import.publication.reads {
                let upstream = TargetName {
                    stack: import.stack.clone(),
                    deployment: Some(deployment.clone()),
                };
                let Some(inventory) =
                    self.store.inventory(&self.store.target(&upstream).await?).await?
                else {
                    return Ok(Err(format!(
                        "it reads {:?} from {upstream}, which is not applied yet",
                        import.name
                    )));
                };
                let read = all
                    .entry(import.stack.clone())
                    .or_default()
                    .entry(deployment.clone())
                    .or_default();
                read.extend(inventory.outputs.into_iter().filter(|(name, _)| names.contains(name)));
            }
        }
        Ok(Ok(all))
    }
}
