//! Cuts a run's work down to what a pull request's code may have.

use cairn_model::rollout::Member;
use cairn_model::run::{Status, Work};
use cairn_model::snapshot::{Import, Snapshot};
use cairn_model::target::Target;
use cairn_store::StackRecord;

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
        for import in member.imports.iter().filter(|it| !previews.upstreams.contains(&it.stack)) {
            let read =
                self.upstream_outputs(std::slice::from_ref(import)).await?.unwrap_or_default();
            if read
                .values()
                .flat_map(|stack| stack.values())
                .flat_map(|it| it.values())
                .any(|it| it.sensitive)
            {
                let Import { stack, name, .. } = import;
                let missing = format!(
                    "its plan needs the sensitive value {name:?} of {stack}, which is not marked for \
                     previews. In the stack's definition, list {stack} in pullRequests.upstreams"
                );
                return Ok(Err((Status::Failed, missing)));
            }
        }
        Ok(match self.store.document::<Snapshot>(&work.snapshot).await?.for_preview(&previews) {
            Ok(snapshot) => {
                Ok(Work { snapshot: self.store.put_document(&snapshot).await?, ..work })
            }
            Err(missing) => Err((Status::Failed, missing)),
        })
    }
}
