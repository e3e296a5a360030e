//! `providers lock`.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use cairn_stacks::{Disk, LOCK_FILE, Stack};
use serde_json::json;

use crate::project::Project;
use crate::ui::Ui;

/// Writes the lock file of the Terraform Stack in the project's folder.
pub fn lock(project: &Project, upgrade: bool, ui: &Ui) -> anyhow::Result<()> {
    let checkout = &project.checkout;
    let stack = Stack::load(&Disk(checkout.top.clone()), checkout.folder.as_str())?;
    let (root, scratch) = (stack.lock_root(upgrade), tempfile::tempdir()?);
    let folder = scratch.path().join(&root.folder);
    fs::create_dir_all(&folder)?;
    root.files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;

    // Unlike `tofu providers lock`, `init` uses the mirrors that runs use. From a registry it
    // records the hashes of every platform.
    ui.progress("Selecting and downloading providers…");
    let mut init = Command::new("tofu");
    init.args(["init", "-input=false", "-no-color"]).current_dir(&folder).env_remove("TF_DATA_DIR");
    let output = init
        .stdin(Stdio::null())
        .output()
        .context("`tofu` can't be started; put OpenTofu on PATH")?;
    ensure!(
        output.status.success(),
        "{}\nIf a locked version no longer fits, run `cairn providers lock --upgrade`.",
        String::from_utf8_lossy(&output.stderr).trim()
    );

    let file = project.resolve(LOCK_FILE.as_ref());
    let text = stack.lock_file(&Disk(scratch.path().to_owned()), &root)?;
    fs::write(&file, text).with_context(|| format!("writing {}", file.display()))?;
    ui.result(&json!({ "file": file }), || format!("Wrote {}; commit it.\n", file.display()))
}
