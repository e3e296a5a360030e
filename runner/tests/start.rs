//! A test here also makes a bare `cargo test` build the binary, which the end-to-end tests start.

use std::process::Command;

#[test]
fn a_runner_without_its_settings_names_what_is_missing() {
    let output = Command::new(env!("CARGO_BIN_EXE_cairn-runner")).env_clear().output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("CAIRN_WORK_DIR is not set"));
}
