//! Nothing watches a folder, so what has happened there since a plan is looked at when it is approved.

use anyhow::ensure;
use cairn_embedded::DataFolder;
use cairn_model::api::RunView;
use cairn_model::snapshot::Snapshot;
use cairn_source::Tree;
use cairn_store::StackRecord;
use jiff::Timestamp;

use crate::connection::Connection;

pub async fn refuse_if_overtaken(cairn: &Connection<'_>, run: &RunView) -> anyhow::Result<()> {
    let (checkout, target, id) = (&cairn.project.checkout, &run.target, &run.id);
    let store = super::store(&DataFolder::open(&checkout.data_folder)?);
    let record = store.get::<StackRecord>(&target.stack).await?;
    let is_from_here = record.is_some_and(|it| it.value.checkout.as_ref() == Some(checkout));
    let Some(work) = store.run(id).await?.work.filter(|_| is_from_here) else { return Ok(()) };

    if run.is_removal {
        let (tree, stacks) =
            (Tree::of_checkout(checkout), cairn.project.contents(cairn.ui)?.definitions.stacks);
        let capture = stacks.get(&target.stack).and_then(|stack| {
            tree.capture(&tree.locate(checkout, &stack.source), &stack.settings).ok()
        });
        ensure!(
            capture
                .is_none_or(|it| it.units.iter().all(|unit| unit.deployment != target.deployment)),
            "run {id} destroys {target} because it was deleted, and it is back in the folder; \
             `cairn apply` withdraws that plan, and `cairn destroy {target}` destroys it all the same"
        );
    }

    let snapshot: Snapshot = store.document(&work.snapshot).await?;
    let file = checkout.top.join(snapshot.workdir.as_str()).join("terraform.tfstate");
    let written =
        file.metadata().and_then(|it| it.modified()).ok().map(Timestamp::try_from).transpose()?;
    ensure!(
        written.is_none_or(|at| at < run.created_at),
        "{} was written after run {id} was planned, so the plan may be out of date; plan again with `cairn apply`",
        file.display()
    );
    Ok(())
}
