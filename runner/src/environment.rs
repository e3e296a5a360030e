//! The variables and mounted files that tools and hooks see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use cairn_model::job::Job;

use crate::workspace::Workspace;
use crate::{Host, Machine, identity};

pub type Environment = BTreeMap<OsString, OsString>;

/// Writes the mounted files, and returns this process's environment with the definition's on top.
pub fn prepare(host: &Host, job: &Job, workspace: &Workspace) -> anyhow::Result<Environment> {
    // `CAIRN_*` holds tokens. The other two would point the tool outside its workspace.
    let is_inherited = |name: &OsString| {
        !name.as_bytes().starts_with(b"CAIRN_") && name != "TF_DATA_DIR" && name != "PWD"
    };
    let mut environment: Environment =
        std::env::vars_os().filter(|(name, _)| is_inherited(name)).collect();
    if host.tool_uid.is_some() {
        environment.insert("HOME".into(), workspace.scratch().into());
    }

    let place = |path: &str| match host.machine {
        Machine::Disposable => PathBuf::from(path),
        Machine::Lasting => workspace.scratch().join("mounts").join(path.trim_start_matches('/')),
    };
    for (mount_path, files) in &job.mounts {
        for (name, content) in files {
            let path = place(mount_path).join(name);
            workspace
                .write(&path, content.expose())
                .with_context(|| format!("mounting {mount_path}/{name}"))?;
        }
    }
    let is_mounted = |value: &&str| {
        let names_file = |folder: &Path, name: &String| Path::new(value) == folder.join(name);
        job.mounts.iter().any(|(folder, files)| {
            Path::new(value) == folder || files.keys().any(|name| names_file(folder.as_ref(), name))
        })
    };
    for variable in &job.environment {
        let bytes = variable.value.expose();
        anyhow::ensure!(
            !bytes.contains(&0),
            "the value of {} has a NUL byte; mount it under `files` instead",
            variable.name
        );
        let mounted = str::from_utf8(bytes).ok().filter(is_mounted).map(place);
        environment.insert(
            variable.name.clone().into(),
            mounted.map_or_else(|| OsString::from_vec(bytes.to_vec()), Into::into),
        );
    }

    identity::clear_the_way(job, &mut environment);
    environment.insert("CAIRN_RUN_ID".into(), job.attempt.run.to_string().into());
    environment.insert("CAIRN_TARGET".into(), job.snapshot.target.to_string().into());
    Ok(environment)
}
