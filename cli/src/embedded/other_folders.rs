//! Notices state that another data folder has, which a run from here would not see.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use cairn_embedded::DataFolder;
use cairn_model::TargetName;
use cairn_model::definition::Definitions;
use cairn_model::snapshot::Snapshot;
use cairn_model::target::StateHome;
use cairn_source::{DATA_FOLDER, Tree};

use crate::project::Project;

/// The targets whose resources only that data folder knows of, with the folder of each one's root.
pub async fn occupied_targets(
    data_folder: &Path,
    top: &Path,
) -> anyhow::Result<Vec<(TargetName, PathBuf)>> {
    let mut occupied = Vec::new();
    if DataFolder::exists(data_folder) {
        let store = super::store(&DataFolder::open(data_folder)?);
        for target in store.targets(None).await? {
            if let Some(footprint) = target
                .footprint
                .filter(|it| it.occupied && matches!(it.setup.home, StateHome::Managed { .. }))
            {
                occupied.push((
                    target.name,
                    top.join(
                        store.document::<Snapshot>(&footprint.snapshot).await?.workdir.as_str(),
                    ),
                ));
            }
        }
    }
    Ok(occupied)
}

/// `cairn apply` in a repository and in one of its subfolders would each keep their own state.
pub async fn refuse_shared_roots(
    project: &Project,
    definitions: &Definitions,
) -> anyhow::Result<()> {
    let (checkout, here) = (&project.checkout, project.checkout.path());
    // Whoever sets CAIRN_HOME has said which state they mean.
    if checkout.data_folder != here.join(DATA_FOLDER) {
        return Ok(());
    }
    let tree = Tree::of_checkout(checkout);
    let roots: Vec<PathBuf> = definitions
        .stacks
        .values()
        .map(|stack| checkout.top.join(tree.locate(checkout, &stack.source).workdir.as_str()))
        .collect();
    let others: std::collections::BTreeSet<&Path> =
        roots.iter().flat_map(|root| root.ancestors()).filter(|folder| *folder != here).collect();
    for folder in others.into_iter().filter(|folder| DataFolder::exists(&folder.join(DATA_FOLDER)))
    {
        let occupied =
            occupied_targets(&folder.join(DATA_FOLDER), &cairn_source::checkout(folder)?.top)
                .await?;
        if let Some((target, root)) = occupied.iter().find(|(_, root)| roots.contains(root)) {
            return Err(kept_elsewhere(target, root, folder));
        }
    }
    Ok(())
}

/// Says where the state is, when a folder above has applied this one.
pub async fn refuse_if_kept_above(project: &Project) -> anyhow::Result<()> {
    let here = project.checkout.path();
    let is_own_data = project.checkout.data_folder == here.join(DATA_FOLDER);
    for folder in here.ancestors().skip(1).filter(|_| is_own_data) {
        let occupied = occupied_targets(&folder.join(DATA_FOLDER), &project.checkout.top).await?;
        if let Some((target, root)) = occupied.iter().find(|(_, root)| root.starts_with(&here)) {
            return Err(kept_elsewhere(target, root, folder));
        }
    }
    Ok(())
}

fn kept_elsewhere(target: &TargetName, root: &Path, folder: &Path) -> anyhow::Error {
    let (root, folder) = (root.display(), folder.display());
    anyhow!(
        "the state of {root} is in {folder}/{DATA_FOLDER}, as {target}, and from here it would seem empty; run `cairn -C {folder}` instead"
    )
}
