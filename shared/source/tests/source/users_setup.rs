//! What the user's own git and ssh set-up may and may not do.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, thread};

use cairn_source::{Credentials, Tree, head};

use crate::git_server::{Behaviour, Server};
use crate::{Folder, assert_fails};

/// Runs the calling test again in a process of its own, with a new home folder whose `bin` starts
/// the `PATH` or, without `keep_path`, is all of it. Returns that home in the new process only.
fn in_new_home(keep_path: bool) -> Option<PathBuf> {
    const MARK: &str = "CAIRN_TEST_HOME";
    if let Some(home) = env::var_os(MARK) {
        return Some(home.into());
    }
    let home = Folder::with(&[("bin/.keep", "")]);
    let rest = env::var_os("PATH").filter(|_| keep_path).unwrap_or_default();
    let path = env::join_paths([home.place("bin")].into_iter().chain(env::split_paths(&rest)));
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env_clear()
        .envs([(MARK, home.path()), ("HOME", home.path())])
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("PATH", path.unwrap())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
    None
}

fn write_program(path: PathBuf, script: &str) {
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_credential_helper_is_asked_only_without_credentials_and_nothing_prompts() {
    let Some(home) = in_new_home(true) else { return };
    let folder = Folder::with(&[]);
    let id = folder.commit("Start");
    let private = Behaviour { login: Some("me:hunter2"), ..Behaviour::default() };
    let url = Server::start(folder.path(), private).url;
    let script = "echo \"$1\" >> ~/asked; echo username=me; echo password=hunter2";
    write_program(home.join("bin/helper"), script);
    let configure = |text: &str| fs::write(home.join(".gitconfig"), text).unwrap();

    configure("[core]\naskpass = helper\n");
    assert_fails(head(&url, "main", None), "the server asks for credentials");

    configure("[credential]\nhelper = !helper\n");
    let wrong = Credentials { username: None, password: "wrong".into() };
    assert_fails(head(&url, "main", Some(&wrong)), "refused the credentials");
    assert_eq!(Tree::fetch(&url, "main", None).unwrap().1.id, id);
    assert_eq!(fs::read_to_string(home.join("asked")).unwrap(), "get\n");
}

#[test]
fn ssh_runs_in_batch_mode() {
    let Some(home) = in_new_home(true) else { return };
    let folder = Folder::with(&[]);
    let id = folder.commit("Start");
    let repository = folder.path().display();
    let script = format!("echo \"$@\" > ~/arguments; exec git upload-pack '{repository}'");
    write_program(home.join("bin/ssh"), &script);
    let url = "git@localhost:team/infra.git".parse().unwrap();
    assert_eq!(Tree::fetch(&url, "main", None).unwrap().1.id, id);
    assert!(fs::read_to_string(home.join("arguments")).unwrap().contains("BatchMode=yes"));
}

#[test]
fn an_ssh_address_without_an_ssh_program_says_so() {
    if in_new_home(false).is_some() {
        let url = "git@localhost:team/infra.git".parse().unwrap();
        assert_fails(head(&url, "main", None), "there is no ssh program here");
    }
}
