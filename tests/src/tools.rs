//! Where the programs are, and the environment that keeps them off the network and out of the
//! developer's own settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn workspace_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ has a parent").to_owned()
}

/// A program from `infra/test-tools.txt`.
pub fn tool(name: &str) -> PathBuf {
    let path = workspace_root().join(".tools/bin").join(name);
    assert!(path.exists(), "{} is missing: run `make tools`", path.display());
    path
}

/// One of the workspace's own binaries, from the profile that this test was built in.
pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().expect("the test knows its own path");
    let path = test.ancestors().nth(2).expect("tests run from PROFILE/deps").join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace`", path.display());
    path
}

/// A sample from `events/`.
pub fn sample_event(name: &str) -> String {
    let path = workspace_root().join(format!("events/{name}.json"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A command that inherits no variable but `PATH`, has no input, and calls `home` its home.
pub fn hermetic(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().stdin(Stdio::null()).current_dir(home);
    command.env("HOME", home).env("PATH", search_path());
    command.env("TF_CLI_CONFIG_FILE", workspace_root().join(".tools/tofurc"));
    command.env("PULUMI_PYTHON_CMD", workspace_root().join(".tools/envs/pulumi/bin/python3"));
    command.envs([
        ("PULUMI_SKIP_UPDATE_CHECK", "true"),
        ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
        ("LANG", "C.UTF-8"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        // Nothing listens on port 0, so a client that wasn't given the emulator fails at once.
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
        ("CHECKPOINT_DISABLE", "1"),
        ("SAM_CLI_TELEMETRY", "0"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_AUTHOR_NAME", "Test"),
        ("GIT_AUTHOR_EMAIL", "test@example.com"),
        ("GIT_COMMITTER_NAME", "Test"),
        ("GIT_COMMITTER_EMAIL", "test@example.com"),
    ]);
    command
}

fn search_path() -> OsString {
    let tools = tool("tofu").parent().expect("tools are in a folder").to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([tools].into_iter().chain(std::env::split_paths(&inherited)))
        .expect("the workspace's path has no colon")
}
