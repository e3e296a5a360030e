//! Deleting code destroys nothing until a person approves.

use serde_json::json;

use super::*;

fn two_stacks(spec_of_gone: &str) -> Project {
    let project = Project::named("repo");
    project.write("gone/main.tf", root("gone")).write("kept/main.tf", root("kept"));
    project
        .write("gone.yaml", stack("gone", "gone", spec_of_gone))
        .write("kept.yaml", stack("kept", "kept", ""));
    project.apply();
    project
}

#[test]
fn a_deleted_stack_is_destroyed_from_its_last_code_once_a_person_approves() {
    let project = two_stacks("approval: false");
    project.remove("gone").remove("gone.yaml");
    let plan = project.cairn(&["plan", "--json"]).succeeds().says("gone, deleted from the code");
    assert_eq!(statuses(&plan), ["gone planned", "kept unchanged"]);
    let outcome = project.cairn(&["apply", "--yes", "--json"]).exits(3);
    assert_eq!(statuses(&outcome), ["gone awaiting_approval", "kept unchanged"]);
    assert_eq!(project.outputs()["gone"]["word"], "gone");

    let destroyed = project.cairn(&["approve", &run_id(&outcome), "--json"]).succeeds();
    assert_eq!(destroyed.json()["runs"][0]["changes"]["remove"], 1);
    assert_eq!(statuses(&project.apply()), ["kept unchanged"]);
    assert_eq!(project.outputs(), json!({"kept": {"word": "kept"}}));
}

#[test]
fn restoring_a_stack_takes_back_its_destroy() {
    let project = two_stacks("");
    project.remove("gone.yaml");
    let destroy = project.propose();
    project.write("gone.yaml", stack("gone", "gone", ""));
    project.cairn(&["approve", &destroy]).exits(1).says("it is back in the folder");
    assert_eq!(statuses(&project.apply()), ["gone unchanged", "kept unchanged"]);
    project.cairn(&["approve", &destroy]).exits(1).says("superseded");
}

#[test]
fn a_detached_stack_leaves_its_resources_and_finds_them_again() {
    let project = two_stacks("detach: true");
    project.remove("gone.yaml");
    assert_eq!(statuses(&project.apply()), ["kept unchanged"]);
    project.write("gone.yaml", stack("gone", "gone", ""));
    assert_eq!(statuses(&project.apply()), ["gone unchanged", "kept unchanged"]);
}

#[test]
fn deleting_a_stack_withdraws_the_plan_that_waits() {
    let project = Project::named("repo");
    project.write("gone/main.tf", root("gone")).write("kept/main.tf", root("kept"));
    let waiting = project.propose();
    project.remove("gone").apply();
    project.cairn(&["approve", &waiting]).exits(1).says("superseded");
}

#[test]
fn a_stack_whose_folder_is_gone_fails_to_apply_but_can_be_destroyed() {
    let project = two_stacks("");
    project.remove("gone");
    project.cairn(&["apply", "gone", "--yes"]).exits(1).says("gone");
    assert_eq!(
        statuses(&project.cairn(&["destroy", "gone", "--yes", "--json"]).succeeds()),
        ["gone applied"]
    );
}
