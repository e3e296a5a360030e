//! Refreshes, reimports and named commands: runs that work on a target without bringing it code.

use cairn_model::TargetName;
use cairn_model::rollout::Request;
use cairn_model::run::{Purpose, Status, Work};
use cairn_model::snapshot::Snapshot;
use cairn_model::target::Target;
use cairn_model::tool::Commands;
use cairn_store::Catalog;

use crate::Scheduler;

/// The commands that a request asks for, if any, and the names that it is about.
pub fn commands(
    catalog: &Catalog,
    request: &Request,
) -> Result<(Option<Commands>, Vec<TargetName>), String> {
    let Some(invocation) = &request.command else { return Ok((None, request.names.clone())) };
    let name = &invocation.name;
    let Some(run) = catalog.custom_runs.get(name).map(|it| &it.value) else {
        let known = Vec::from_iter(catalog.custom_runs.keys().map(ToString::to_string)).join(", ");
        return Err(format!("there is no CustomStackRun {name}; those defined are: {known}"));
    };
    let names = match (&run.stack, &request.names[..]) {
        (Some(own), []) => vec![own.clone().into()],
        (Some(own), names) if names.iter().any(|it| it.stack != *own) => {
            return Err(format!("{name} is only for the stack {own}"));
        }
        (None, []) => {
            return Err(format!("{name} has no stackRef, so name the stack to run it on"));
        }
        (_, names) => names.to_vec(),
    };
    Ok((Some(run.with(invocation)?), names))
}

impl Scheduler {
    /// A refresh or a reimport works with the code that last touched the state, so that nothing of newer
    /// code gets into it. `None` leaves it to the present code, for state that Cairn has yet to touch.
    pub(crate) async fn on_last_code(
        &self,
        purpose: Purpose,
        target: &Target,
        work: &Work,
    ) -> anyhow::Result<Option<Result<Work, (Status, String)>>> {
        let tool = match &target.footprint {
            Some(footprint) => footprint.setup.tool,
            None => {
                self.store.document::<Snapshot>(&work.snapshot).await?.stack.settings.tool.kind()
            }
        };
        if !tool.can(purpose) {
            return Ok(Some(Err((
                Status::Unchanged,
                format!("its tool has nothing to {purpose}"),
            ))));
        }
        Ok(target
            .footprint
            .as_ref()
            .map(|footprint| Ok(Work { snapshot: footprint.snapshot, ..work.clone() })))
    }
}
