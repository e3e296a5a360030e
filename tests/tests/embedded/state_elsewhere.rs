//! A target never plans from empty state while state for it is known to exist elsewhere.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::routing::get;
use serde_json::json;

use super::*;

fn bare_apply(project: &Project) {
    for arguments in [&["init"][..], &["apply", "-auto-approve"]] {
        Outcome::of(&mut project.command(cairn_tests::tools::tool("tofu"), arguments)).succeeds();
    }
}

#[derive(Default)]
struct Kept {
    state: Bytes,
    is_full: bool,
}

/// A root's own `http` backend. Returns its block, and what it keeps.
fn own_backend() -> (String, Arc<Mutex<Kept>>) {
    let kept = Arc::<Mutex<Kept>>::default();
    let (for_reads, for_writes) = (kept.clone(), kept.clone());
    let write = async move |state| match &mut *for_writes.lock().unwrap() {
        Kept { is_full: true, .. } => StatusCode::FORBIDDEN,
        kept => {
            kept.state = state;
            StatusCode::OK
        }
    };
    let router = axum::Router::new()
        .route("/", get(async move || for_reads.lock().unwrap().state.clone()).post(write));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let block = format!(
        "terraform {{\n  backend \"http\" {{ address = \"http://{}/\" }}\n}}\n",
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || runtime.block_on(axum::serve(listener, router).into_future()));
    (block, kept)
}

#[test]
fn a_local_state_is_continued_and_its_file_left_alone() {
    let project = app(&root("one"));
    bare_apply(&project);
    let file = project.read("terraform.tfstate");
    assert_eq!(statuses(&project.cairn(&["plan", "--json"]).succeeds()), ["app unchanged"]);

    project.write("main.tf", root("two"));
    let approved = project.cairn(&["approve", &project.propose(), "--json"]).succeeds();
    assert_eq!(approved.json()["runs"][0]["changes"], json!({"add": 0, "change": 1, "remove": 0}));
    assert_eq!(project.read("terraform.tfstate"), file);
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);

    project.write("main.tf", root("three"));
    bare_apply(&project);
    project.cairn(&["apply", "--yes"]).exits(1).says("only one can be right");
    project.remove("terraform.tfstate").write("main.tf", root("two"));
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
}

#[test]
fn until_cairn_applies_something_the_local_state_stays_the_truth() {
    let project = app(&format!(
        "terraform {{\n  backend \"local\" {{ path = \"states/app.json\" }}\n}}\n{}",
        root("one")
    ));
    bare_apply(&project);
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
    project.write("more.tf", running("more", "true"));
    bare_apply(&project);
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
    project.remove("states");
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
}

#[test]
fn a_local_state_that_is_broken_or_in_workspaces_is_refused() {
    let project = app(&root("one"));
    project.write("terraform.tfstate", "{\"version\": 4, \"resou");
    project.cairn(&["apply", "--yes"]).exits(1).says("terraform.tfstate can't be read");
    project.remove("terraform.tfstate").write("terraform.tfstate.d/prod/terraform.tfstate", "{}");
    project.cairn(&["apply", "--yes"]).exits(1).says("local workspaces");
}

#[test]
fn a_root_keeps_its_own_backend() {
    let (block, kept) = own_backend();
    let project = app(&root("one"));
    project.write("backend.tf", &block);
    bare_apply(&project);
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
    project.write("main.tf", root("two"));
    project.cairn(&["approve", &project.propose()]).succeeds();
    assert_eq!(project.outputs()["app"]["word"], "two");
    assert!(String::from_utf8_lossy(&kept.lock().unwrap().state).contains("two"));
    assert!(!project.path(".cairn/blobs/state").exists());

    project.remove("backend.tf");
    project.cairn(&["apply", "--yes"]).exits(1).says("was initialised with a \"http\" backend");
    project.remove(".terraform").write("backend.tf", own_backend().0);
    project.cairn(&["apply", "--yes"]).exits(1).says("backend that it had before");
    project.remove("backend.tf");
    project.cairn(&["apply", "--yes"]).exits(1).says("refusing to plan from empty state");
    project.write("backend.tf", block).write("app.yaml", stack("app", ".", "manageState: true"));
    project.cairn(&["apply", "--yes"]).exits(1).says("manageState is true");
}

#[test]
fn managed_state_is_not_left_behind_for_an_empty_backend_or_for_none() {
    let project = app(&root("one"));
    project.apply();
    project.write("backend.tf", own_backend().0);
    project.cairn(&["apply", "--yes"]).exits(1).says("Cairn keeps the state of app");
    project.remove("backend.tf").write("app.yaml", stack("app", ".", "manageState: false"));
    project.cairn(&["apply", "--yes"]).exits(1).says("its state would be lost");
}

#[test]
fn a_state_that_its_backend_refuses_is_kept_and_the_target_held() {
    let (block, kept) = own_backend();
    kept.lock().unwrap().is_full = true;
    let project = app(&(block + &root("precious")));
    project.cairn(&["apply", "--yes"]).exits(1).says("did not take the state").says("is held");
    let rescued = files_under(&project.path(".cairn/blobs/state"));
    assert!(fs::read_to_string(&rescued[0]).unwrap().contains("precious"));
}

#[test]
fn an_override_file_that_would_beat_cairns_backend_is_refused() {
    let project = app(&root("one"));
    project.write("zzzzz_override.tf", "terraform {\n  backend \"local\" {}\n}\n");
    project.cairn(&["apply", "--yes"]).exits(1).says("rename that file");
}

#[test]
fn encrypted_state_still_gives_outputs() {
    let encryption = indoc::indoc! {r#"
        terraform {
          encryption {
            key_provider "pbkdf2" "key" { passphrase = "sixteen characters or more" }
            method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
            state { method = method.aes_gcm.method }
          }
        }
    "#};
    let project = app(&(root("one") + encryption));
    project.apply();
    assert_eq!(project.outputs()["app"]["word"], "one");
    assert!(
        fs::read_to_string(&files_under(&project.path(".cairn/blobs/state"))[0])
            .unwrap()
            .contains("encrypted_data")
    );
}

#[test]
fn a_renamed_folder_is_neither_created_again_nor_destroyed() {
    let project = Project::named("repo");
    project.write("old/main.tf", root("one")).apply();
    project.remove("old").write("new/main.tf", root("edited too"));
    let outcome = project.cairn(&["apply", "--yes", "--json"]).exits(1).says("new looks like old");
    assert_eq!(statuses(&outcome), ["new failed", "old skipped"]);

    project.write("stack.yaml", stack("old", "new", ""));
    assert_eq!(
        project.apply().json()["runs"][0]["changes"],
        json!({"add": 0, "change": 1, "remove": 0})
    );
}

#[test]
fn a_renamed_stack_is_refused_in_the_folder_and_by_sync() {
    let project = app(&root("one"));
    project.write("stack.yaml", stack("old", ".", "")).apply();
    project.write("stack.yaml", stack("new", ".", ""));
    project.cairn(&["sync", "-f", "stack.yaml"]).exits(1).says("spec.name: old");
    project.cairn(&["plan"]).exits(1).says("new looks like old");
}

#[test]
fn a_root_has_one_data_folder_wherever_the_command_is_run() {
    let project = Project::named("repo");
    project.git(&["init"]);
    project.write("a/main.tf", root("a")).write("b/main.tf", root("b"));
    project.cairn(&["apply", "a", "--yes"]).succeeds();
    project.cairn(&["-C", "a", "apply", "--yes"]).exits(1).says("would seem empty");
    project.cairn(&["-C", "a", "outputs"]).exits(1).says("would seem empty");
    project.cairn(&["-C", "b", "apply", "--yes"]).succeeds();
    project.cairn(&["apply", "--yes"]).exits(1).says("b/.cairn");
    assert_eq!(
        project.git(&["status", "--short", "--untracked-files=all"]),
        "?? a/main.tf\n?? b/main.tf"
    );
}

#[test]
fn a_folder_that_was_synced_to_a_deployed_cairn_never_runs_embedded_again() {
    let installation = cairn_tests::Installation::served();
    let project = app(&root("one"));
    project.write("stack.yaml", stack("app", ".", ""));
    let sync = |project: &Project| {
        let mut command = project.cairn_command(&["sync", "-f", "stack.yaml"]);
        Outcome::of(
            command.env("CAIRN_URL", &installation.url).env("CAIRN_TOKEN", &installation.token),
        )
    };
    sync(&project).succeeds().says("cairn.toml");
    project.cairn(&["apply", "--yes"]).exits(1).says("CAIRN_TOKEN");
    assert!(!project.path(".cairn").exists());

    project.remove("cairn.toml").apply();
    sync(&project).exits(1).says("would create its resources again");
}

/// The `address = "…"` of a block from [`own_backend`], as `-backend-config` takes it.
fn backend_config(block: &str) -> String {
    format!("-backend-config=address={}", block.split('"').nth(3).unwrap())
}

#[test]
fn a_partial_backend_is_the_one_that_init_was_given() {
    let project = app(&root("one"));
    project.write("backend.tf", "terraform {\n  backend \"http\" {}\n}\n");
    let init = |block: &str| {
        let arguments = ["init", "-reconfigure", &backend_config(block)];
        Outcome::of(&mut project.command(cairn_tests::tools::tool("tofu"), &arguments)).succeeds()
    };
    let (block, kept) = own_backend();
    init(&block);
    project.cairn(&["approve", &project.propose()]).succeeds();
    assert!(String::from_utf8_lossy(&kept.lock().unwrap().state).contains("one"));

    init(&own_backend().0);
    project.cairn(&["apply", "--yes"]).exits(1).says("backend that it had before");
}

#[test]
fn a_renamed_root_takes_its_backend_along_and_nothing_is_destroyed() {
    let (block, kept) = own_backend();
    let project = Project::named("repo");
    project.write("old/main.tf", block.clone() + &root("one")).apply();
    project.remove("old").write("new/main.tf", block + &root("one"));
    assert_eq!(statuses(&project.apply()), ["new unchanged", "old unchanged"]);
    assert_eq!(statuses(&project.apply()), ["new unchanged"]);
    assert!(String::from_utf8_lossy(&kept.lock().unwrap().state).contains("terraform_data"));
}

#[test]
fn a_plan_is_not_approved_after_the_bare_tool_has_applied() {
    let project = app(&root("one"));
    let waiting = project.propose();
    bare_apply(&project);
    project.cairn(&["approve", &waiting]).exits(1).says("terraform.tfstate was written after");
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
}

#[test]
fn a_local_state_that_cairn_has_outgrown_is_not_read_by_another_root() {
    let reader = indoc::indoc! {r#"
        data "terraform_remote_state" "net" {
          backend = "local"
          config  = { path = "${path.module}/../net/terraform.tfstate" }
        }
        output "word" { value = data.terraform_remote_state.net.outputs.word }
    "#};
    let project = Project::named("repo");
    project.git(&["init"]);
    project.write("net/main.tf", root("one")).write("app/main.tf", reader);
    let tofu = cairn_tests::tools::tool("tofu");
    Outcome::of(&mut project.command(tofu, &["-chdir=net", "apply", "-auto-approve"])).succeeds();
    project.apply();
    assert_eq!(project.outputs()["app"]["word"], "one");

    project.write("net/main.tf", root("two")).cairn(&["apply", "net", "--yes"]).succeeds();
    project.cairn(&["apply", "app", "--yes"]).exits(1).says("Cairn has since applied net");
}

#[test]
fn folders_that_share_a_data_folder_leave_each_others_stacks_alone() {
    let (first, second, namesake) =
        (app(&root("one")), Project::named("other"), app(&root("three")));
    second.write("main.tf", running("other", "true"));
    let apply = |project: &Project| {
        let mut command = project.cairn_command(&["apply", "--yes", "--json"]);
        Outcome::of(command.env("CAIRN_HOME", first.outside("data")))
    };
    apply(&first).succeeds();
    assert_eq!(statuses(&apply(&second).succeeds()), ["other applied"]);
    apply(&namesake).exits(1).says("has a stack named app");
    assert_eq!(statuses(&apply(&first).succeeds()), ["app unchanged"]);
}

#[test]
fn a_selected_workspace_is_not_mistaken_for_the_managed_state() {
    let project = app(&root("one"));
    let mut command = project.cairn_command(&["apply", "--yes"]);
    Outcome::of(command.env("TF_WORKSPACE", "prod")).exits(1).says("has no workspaces");
}
