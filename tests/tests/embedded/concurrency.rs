//! Several commands on one data folder.

use cairn_tests::Background;

use super::*;

#[test]
fn of_two_approvals_at_once_one_applies() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    gate.open();
    project.write("main.tf", running("once", &gate.command()));
    let run = project.propose();
    let mut approvals = [(); 2].map(|()| project.cairn_in_background(&["approve", &run]));
    let mut codes = approvals.each_mut().map(|approval| approval.finish().code);
    codes.sort();
    assert_eq!(codes, [Some(0), Some(1)]);
    assert_eq!(gate.entrants().len(), 1);
}

#[test]
fn many_applies_at_once_create_a_resource_once() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    gate.open();
    project.write("main.tf", running("once", &gate.command()));
    for mut apply in [(); 8].map(|()| project.cairn_in_background(&["apply", "--yes"])) {
        apply.finish().succeeds();
    }
    assert_eq!(gate.entrants().len(), 1);
}

#[test]
fn a_second_apply_waits_for_the_first_and_runs_with_its_own_environment() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    project.write(
        "main.tf",
        format!(
            "variable \"who\" {{}}\n{}{}",
            root("${var.who}"),
            running("slow", &gate.command())
        ),
    );
    let as_user =
        |who, args: &[&str]| Background::start(project.cairn_command(args).env("TF_VAR_who", who));
    let mut first = as_user("first", &["apply", "--yes"]);
    gate.wait_for_entrant();
    let mut second = as_user("second", &["apply", "--yes"]);
    second
        .wait_until("it waits", |printed| printed.stderr.contains("waiting for run").then_some(()));
    as_user("reader", &["plan"]).finish().succeeds();

    gate.open();
    first.finish().succeeds();
    second.finish().succeeds();
    assert_eq!(gate.entrants().len(), 1);
    assert_eq!(project.outputs()["app"]["word"], "second");
}

#[test]
fn a_log_can_be_followed_from_another_command() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    project.write(
        "main.tf",
        running("slow", &format!("echo be$(echo fore); {}; echo af$(echo ter)", gate.command())),
    );
    let mut apply = project.cairn_in_background(&["apply", "--yes"]);
    gate.wait_for_entrant();
    let mut logs =
        project.cairn_in_background(&["logs", "-f", &run_id(&project.cairn(&["runs", "--json"]))]);
    logs.wait_until("the first line", |printed| printed.stdout.contains("before").then_some(()));
    gate.open();
    logs.finish().succeeds().says("): after");
    apply.finish().succeeds();
}

#[test]
fn an_apply_that_a_destroy_supersedes_has_not_succeeded() {
    let project = app(&root("one"));
    project.apply();
    let gate = Gate::new(&project);
    let hook = serde_json::json!({"hooks": [{"cmd": "sh", "args": ["-c", gate.command()], "afterStage": "INIT"}]});
    project.write("app.yaml", stack("app", ".", &format!("configuration: {hook}")));
    let mut apply = project.cairn_in_background(&["apply", "--yes", "--json"]);
    gate.wait_for_entrant();
    project.write("app.yaml", stack("app", ".", "")).cairn(&["destroy", "--yes"]).succeeds();
    assert_eq!(statuses(&apply.finish().exits(1)), ["app superseded"]);
}
