//! Refreshes, reimports and named commands: runs that work on a target without bringing it code.

use cairn_model::TargetName;
use cairn_model::rollout::Request;
use cairn_model::run::{Purpose, Status, Work};
use cairn_model::target::Target;
use cairn_model::tool::{Commands, ToolKind};
use cairn_store::Catalog;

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

/// A refresh or a reimport works with the code that last touched the state, so that nothing of newer
/// code gets into it. `None` leaves a refresh to the present code, for state that Cairn has yet to touch.
pub fn on_last_code(
    purpose: Purpose,
    target: &Target,
    work: &Work,
) -> Option<Result<Work, (Status, String)>> {
    let nothing_to_do = |reason: &str| Some(Err((Status::Unchanged, reason.to_owned())));
    let footprint = target.footprint.as_ref()?;
    match (purpose, footprint.setup.tool) {
        (Purpose::Refresh, ToolKind::Terraform | ToolKind::Pulumi)
        | (Purpose::Reimport, ToolKind::Pulumi) => {
            Some(Ok(Work { snapshot: footprint.snapshot, ..work.clone() }))
        }
        (Purpose::Refresh, _) => nothing_to_do("its tool keeps no state to refresh"),
        (Purpose::Reimport, _) => nothing_to_do("only Pulumi has pending operations to clear"),
        _ => None,
    }
}
