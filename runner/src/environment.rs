//! The variables and mounted files that tools and hooks see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use cairn_model::job::Job;
use cairn_model::run::Purpose;

use crate::workspace::Workspace;
use crate::{Host, Machine, identity};

/// All that a pull request's code gets of somebody's own environment, where their cloud keys are.
const FOR_PREVIEWS: [&str; 16] = [
    "PATH",
    "LANG",
    "TZ",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "TF_CLI_CONFIG_FILE",
    "PULUMI_PYTHON_CMD",
    "PULUMI_SKIP_UPDATE_CHECK",
    "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION",
    "AWS_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_EC2_METADATA_DISABLED",
];

pub type Environment = BTreeMap<OsString, OsString>;

/// Writes the mounted files, and returns this process's environment with the definition's on top.
pub fn prepare(host: &Host, job: &Job, workspace: &Workspace) -> anyhow::Result<Environment> {
    // `CAIRN_*` holds tokens. The other two would point the tool outside its workspace.
    let is_inherited = |name: &OsString| {
        !name.as_bytes().starts_with(b"CAIRN_") && name != "TF_DATA_DIR" && name != "PWD"
    };
    let mut environment: Environment =
        std::env::vars_os().filter(|(name, _)| is_inherited(name)).collect();
    let is_guest = job.purpose == Purpose::Preview && host.machine == Machine::Lasting;
    if is_guest {
        environment.retain(|name, _| FOR_PREVIEWS.iter().any(|it| name.eq_ignore_ascii_case(it)));
    }
    if host.tool_uid.is_some() || is_guest {
        environment.insert("HOME".into(), workspace.scratch().into());
    }

    if host.tool_uid.is_some() {
        // Pulumi won't start for a user whom neither this nor the image's `passwd` names.
        environment.insert("USER".into(), "tool".into());
    }

    for (mount_path, files) in &job.mounts {
        for (name, content) in files {
            let path = workspace.mount(mount_path).join(name);
            workspace
                .write(&path, content.expose())
                .with_context(|| format!("mounting {mount_path}/{name}"))?;
        }
    }
    for variable in &job.environment {
        let bytes = variable.value.expose();
        anyhow::ensure!(
            !bytes.contains(&0),
            "the value of {} has a NUL byte; mount it under `files` instead",
            variable.name
        );
        let mounted = str::from_utf8(bytes).ok().and_then(|path| mounted(job, workspace, path));
        environment.insert(
            variable.name.clone().into(),
            mounted.map_or_else(|| OsString::from_vec(bytes.to_vec()), Into::into),
        );
    }

    if is_guest {
        // In place of any cache that the definition or the tool's settings name.
        let cache = workspace.scratch().join("providers");
        std::fs::create_dir_all(&cache)?;
        environment.insert("TF_PLUGIN_CACHE_DIR".into(), cache.into());
        // Ansible's default, `~`, would lead a local connection to the real home folder.
        environment.entry("ANSIBLE_REMOTE_TMP".into()).or_insert("$HOME/.ansible/tmp".into());
    }
    identity::clear_the_way(job, &mut environment);
    environment.insert("CAIRN_RUN_ID".into(), job.attempt.run.to_string().into());
    environment.insert("CAIRN_TARGET".into(), job.snapshot.target.to_string().into());
    Ok(environment)
}

/// Where a mounted file or folder really is, if `path` names one.
pub fn mounted(job: &Job, workspace: &Workspace, path: &str) -> Option<PathBuf> {
    let is_mounted = job.mounts.iter().any(|(folder, files)| {
        Path::new(path) == folder
            || files.keys().any(|name| Path::new(path) == Path::new(folder).join(name))
    });
    is_mounted.then(|| workspace.mount(path))
}
