//! Keeps any tool from starting afresh while the target's state is known to be somewhere else, and
//! from losing the state that it ends with.

use anyhow::ensure;
use bytes::Bytes;
use cairn_client::is_transient;
use cairn_model::target::StateHome;

use crate::context::{Context, OutcomeUnknown};

pub fn refuse_change_of_tool(context: &Context) -> anyhow::Result<()> {
    let (target, now) =
        (&context.job.snapshot.target, context.job.snapshot.stack.settings.tool.kind());
    let Some(footprint) = &context.job.footprint else { return Ok(()) };
    let before = footprint.setup.tool;
    // Even with no resources left, one tool's state means nothing to another.
    ensure!(
        before == now || !(footprint.occupied || context.job.state.is_some()),
        "{target} has {before:?}'s state, and can't be run with {now:?}; give the {now:?} stack a name of its own"
    );
    Ok(())
}

/// Why an empty state at `home` is not to be believed.
pub fn known_elsewhere(context: &Context, home: &StateHome) -> Option<String> {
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
            "Cairn keeps the state of {target}; remove the backend from its settings, or put that state in it"
        )),
        (StateHome::Backend { kind, .. }, _) => Some(format!(
            "the state of {target} is in the {kind:?} backend that it had before; restore that, or migrate the state first"
        )),
    }
}

/// Stores the last state of an apply. `file` is its name among the working files, in case that fails.
pub async fn save_last_state(
    context: &Context,
    content: Bytes,
    file: &str,
) -> Result<(), OutcomeUnknown> {
    let Context { workspace, state, job, processes, .. } = context;
    let mut saved = state.save(content.clone()).await;
    // Where the disk goes with the task, giving up would lose the state.
    while saved.as_ref().is_err_and(is_transient)
        && !workspace.outlives_the_task()
        && !processes.is_stopping()
    {
        saved = state.save(content.clone()).await;
    }
    let Err(error) = saved else { return Ok(()) };
    Err(OutcomeUnknown(match workspace.outlives_the_task().then(|| workspace.rescue(job)) {
        None => format!("the state could not be stored, and is lost with the task: {error:#}"),
        Some(Ok(place)) => format!(
            "the state could not be stored ({error:#}); its only copy is {file} under {}",
            place.display()
        ),
        Some(Err(failure)) => {
            format!("the state could not be stored ({error:#}), nor set aside: {failure:#}")
        }
    }))
}
