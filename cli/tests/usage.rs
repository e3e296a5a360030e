//! A test here also makes a bare `cargo test` build the binary, which the end-to-end tests start.

use std::process::Command;

#[test]
fn an_unknown_command_is_wrong_usage() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_cairn")).env_clear().arg("aply").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apply"));
}
