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
        let Some(previews) = record.map(|it| it.stack.previews).filter(|it| !it.disabled) else {
            return Ok(Err((Status::Skipped, "its definition turns previews off".to_owned())));
        };
        if let Some(Import { stack, name, .. }) = self.new_sensitive_import(member, target).await? {
            let reason = format!(
                "it newly reads the sensitive {name:?} of {stack}, which only merged code is given"
            );
            return Ok(Err((Status::Deferred, reason)));
        }
        Ok(match self.store.document::<Snapshot>(&work.snapshot).await?.for_preview(&previews) {
            Ok(snapshot) => {
                Ok(Work { snapshot: self.store.put_document(&snapshot).await?, ..work })
            }
            Err(missing) => Err((Status::Failed, missing)),
        })
    }

    /// What the applied code reads is in the state that a preview reads anyway.
    async fn new_sensitive_import<'a>(
        &self,
        member: &'a Member,
        target: &Target,
    ) -> anyhow::Result<Option<&'a Import>> {
        let applied = match target.baseline.as_ref().filter(|_| !member.imports.is_empty()) {
            Some(baseline) => self.store.document::<Snapshot>(&baseline.snapshot).await?.imports,
            None => Vec::new(),
        };
        for import in member.imports.iter().filter(|import| !applied.contains(import)) {
            let read =
                self.upstream_outputs(std::slice::from_ref(import)).await?.unwrap_or_default();
            if read
                .values()
                .flat_map(|stack| stack.values())
                .flat_map(|it| it.values())
                .any(|it| it.sensitive)
            {
                return Ok(Some(import));
            }
        }
        Ok(None)
    }
}
