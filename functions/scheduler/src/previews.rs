//! Cuts a run's work down to what a pull request's code may have.

use cairn_model::TargetName;
use cairn_model::imports::UpstreamOutputs;
use cairn_model::rollout::Member;
use cairn_model::run::{Status, Work};
use cairn_model::snapshot::Snapshot;
use cairn_model::target::Target;
use cairn_store::{StackRecord, keys};

use crate::Scheduler;

impl Scheduler {
    /// The work with only what is marked for previews, or how the run ends without it.
    pub(crate) async fn for_preview(
        &self,
        member: &Member,
        target: &Target,
        work: Work,
    ) -> anyhow::Result<Result<Work, (Status, String)>> {
        let is_as_wanted = target
            .wanted
            .as_ref()
            .is_some_and(|it| (it.fingerprint, it.inputs) == (work.fingerprint, work.inputs));
        if is_as_wanted && !member.imports.is_empty() {
            return Ok(Err((
                Status::Unchanged,
                "the values that it reads stay the same".to_owned(),
            )));
        }
        let record = self.store.find::<StackRecord>(&target.name.stack).await?;
        let previews = record.map(|it| it.stack.previews).unwrap_or_default();
        let snapshot: Snapshot = self.store.document(&work.snapshot).await?;
        let read: UpstreamOutputs = match &snapshot.upstream {
            Some(digest) => self.store.required_json(&keys::upstream_outputs(digest)).await?,
            None => UpstreamOutputs::new(),
        };
        for (TargetName { stack, .. }, upstream) in
            read.iter().filter(|(it, _)| !previews.upstreams.contains(&it.stack))
        {
            if let Some((name, _)) = upstream.outputs.iter().find(|(_, output)| output.sensitive) {
                let missing = format!(
                    "its plan needs the sensitive output {name:?} of {stack}, which is not marked for \
                     previews. In the stack's definition, list {stack} in pullRequests.upstreams"
                );
                return Ok(Err((Status::Failed, missing)));
            }
        }
        Ok(match snapshot.for_preview(&previews) {
            Ok(snapshot) => {
                Ok(Work { snapshot: self.store.put_document(&snapshot).await?, ..work })
            }
            Err(missing) => Err((Status::Failed, missing)),
        })
    }
}
