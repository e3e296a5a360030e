//! What is applied is what was approved, once, and nothing else.

use indoc::indoc;
use serde_json::json;

use super::*;

#[test]
fn a_root_goes_from_plan_through_approval_to_outputs() {
    let project = app(&(root("one")
        + "resource \"terraform_data\" \"echo\" { input = terraform_data.word.id }\n"));
    let planned = project
        .cairn(&["plan"])
        .succeeds()
        .says("+ terraform_data.word (create)")
        .says("+ input = \"one\"");
    planned.never_says("\u{1b}");

    let waiting = project.cairn(&["apply", "--json"]).exits(3);
    assert_eq!(waiting.json()["runs"][0]["changes"], json!({"add": 2, "change": 0, "remove": 0}));
    assert_eq!(project.outputs(), json!({}));

    let run = run_id(&waiting);
    project.cairn(&["approve", &run, "--digest", "not-its-digest"]).exits(1).says("has the digest");
    assert_eq!(statuses(&project.cairn(&["approve", &run, "--json"]).succeeds()), ["app applied"]);
    assert_eq!(project.outputs(), json!({"app": {"word": "one"}}));
    project.cairn(&["resources"]).says("terraform_data.echo (depends on terraform_data.word)");
    project.cairn(&["logs", &run]).says("Plan: 2 to add").says("Creation complete");
    project.cairn(&["approve", &run]).exits(1).says("is applied, not awaiting approval");

    assert_eq!(statuses(&project.cairn(&["apply", "--json"]).succeeds()), ["app unchanged"]);
    let mut left: Vec<_> =
        fs::read_dir(project.root()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, [".cairn", "main.tf"], "the user's folder was written to");

    project.cairn(&["destroy"]).exits(3).says("- terraform_data.word (destroy)");
    assert_eq!(
        statuses(&project.cairn(&["destroy", "--yes", "--json"]).succeeds()),
        ["app applied"]
    );
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn an_edit_after_the_plan_is_not_what_gets_applied() {
    let project = app(&(root("approved") + &running("script", "sh script.sh")));
    let witness = project.outside("witness");
    project.write("script.sh", format!("echo approved > {}", witness.display()));
    let run = project.propose();
    project
        .write("main.tf", root("edited"))
        .write("script.sh", format!("echo edited > {}", witness.display()));
    project.cairn(&["approve", &run]).succeeds();
    assert_eq!(project.outputs()["app"]["word"], "approved");
    assert_eq!(fs::read_to_string(witness).unwrap(), "approved\n");
}

#[test]
fn a_newer_plan_supersedes_the_one_that_waits() {
    let project = app(&root("older"));
    let older = project.propose();
    project.write("main.tf", root("newer"));
    let newer = project.propose();
    project.cairn(&["approve", &older]).exits(1).says("superseded").says(&newer);
    assert_eq!(project.status(&older), "superseded");
    project.cairn(&["reject", &newer]).succeeds();
    project.cairn(&["approve", &newer]).exits(1).says("rejected");
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn stored_files_that_were_swapped_after_the_plan_are_not_applied() {
    let (project, other) = (app(&root("approved")), app(&root("swapped")));
    let stored = |project: &Project, run: &str| {
        project.path(&format!(".cairn/blobs/runs/{run}/files-1.tar.zst"))
    };
    let run = project.propose();
    fs::copy(stored(&other, &other.propose()), stored(&project, &run)).unwrap();
    project.cairn(&["approve", &run]).exits(1).says("changed after run");
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn a_file_that_the_plan_wrote_is_there_for_the_apply_at_the_same_path() {
    let project = app(indoc! {r#"
        data "external" "build" {
          program = ["sh", "-c", "echo built-$$ > artifact; echo '{}'"]
        }
        resource "terraform_data" "upload" {
          input = abspath("artifact")
          provisioner "local-exec" { command = "cat ${self.input}" }
        }
        resource "random_pet" "needs_a_provider_again" {}
    "#});
    let run = project.propose();
    project.cairn(&["approve", &run]).succeeds().says("built-");
    assert_eq!(statuses(&project.cairn(&["plan", "--json"]).succeeds()), ["app unchanged"]);
}

#[test]
fn the_definition_decides_who_is_asked() {
    let project = Project::named("repo");
    let cases = [("always", "approval: true"), ("never", "approval: false"), ("unstated", "")];
    for (name, _) in cases {
        project.write(&format!("{name}/main.tf"), root(name));
    }
    project.write("stacks.yaml", cases.map(|(name, spec)| stack(name, name, spec)).concat());
    let outcome = project.cairn(&["apply", "--json"]).exits(3);
    assert_eq!(
        statuses(&outcome),
        ["always awaiting_approval", "never applied", "unstated awaiting_approval"]
    );
    assert_eq!(
        statuses(&project.cairn(&["approve", &run_id(&outcome), "--json"]).succeeds()),
        ["always applied"]
    );
}

#[test]
fn a_paused_target_can_be_planned_but_not_applied() {
    let project = app(&root("one"));
    let run = project.propose();
    project.cairn(&["pause", "app"]).succeeds();
    project.cairn(&["approve", &run]).exits(1).says("cairn resume app");
    assert_eq!(statuses(&project.cairn(&["apply", "--yes", "--json"]).exits(1)), ["app held"]);
    project.cairn(&["plan"]).succeeds();
    project.cairn(&["resume", "app"]).succeeds();
    assert_eq!(project.outputs(), json!({}));
    project.cairn(&["approve", &run]).succeeds();
}

#[test]
fn at_a_terminal_the_plan_is_put_to_the_person() {
    let project = app(&root("one"));
    let answering = |answer: &str| {
        let terminal =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let cairn = cairn_tests::tools::binary("cairn");
        let mut command =
            project.command("python3", &["-c", terminal, cairn.to_str().unwrap(), "apply"]);
        fs::write(project.outside("answer"), answer).unwrap();
        Outcome::of(command.stdin(fs::File::open(project.outside("answer")).unwrap()))
            .says("Apply to app")
    };
    answering("\n").exits(3);
    answering("no\n").exits(1).says("rejected");
    answering("Yes\n").succeeds();
    assert_eq!(project.outputs()["app"]["word"], "one");
}
