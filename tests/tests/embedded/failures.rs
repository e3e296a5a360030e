//! Tools that fail, and processes that are stopped or killed.

use cairn_tests::Background;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::*;

/// `word` is created, and then `second` runs the command.
fn two_steps(command: &str) -> String {
    root("one")
        + &running("second", command).replace("{\n", "{\n  depends_on = [terraform_data.word]\n")
}

fn stuck_apply() -> (Project, Gate, Background, String) {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    project.write("main.tf", two_steps(&gate.command()));
    let apply = project.cairn_in_background(&["apply", "--yes", "--json"]);
    let provisioner = gate.wait_for_entrant();
    (project, gate, apply, provisioner)
}

fn parent(pid: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().to_owned()
}

fn kill(pid: &str) {
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

#[track_caller]
fn assert_only_the_second_step_is_left(project: &Project) {
    project
        .cairn(&["plan"])
        .succeeds()
        .says("terraform_data.second")
        .never_says("terraform_data.word (create)");
}

#[test]
fn a_failing_plan_names_its_place_and_can_be_retried() {
    let project = app("\noutput \"word\" { value = var.missing }\n");
    let failed = project
        .cairn(&["apply", "--yes", "--json"])
        .exits(1)
        .says("undeclared input variable")
        .says("main.tf:2");
    assert_eq!(statuses(&failed), ["app failed"]);
    project.write("main.tf", root("mended"));
    let retried = project.cairn(&["retry", &run_id(&failed), "--yes", "--json"]).succeeds();
    project.cairn(&["retry", &run_id(&failed)]).exits(1).says("only the newest run");
    project.cairn(&["retry", &run_id(&retried)]).exits(1).says("is applied");
}

#[test]
fn a_failing_apply_keeps_what_it_created_and_holds_nothing() {
    let project = app(&two_steps("exit 7"));
    project.cairn(&["apply", "--yes"]).exits(1).says("exit status 7");
    assert_only_the_second_step_is_left(&project);
    project.write("main.tf", two_steps("true"));
    assert_eq!(
        project.apply().json()["runs"][0]["changes"],
        json!({"add": 1, "change": 0, "remove": 1})
    );
}

#[test]
fn ctrl_c_stops_the_apply_and_saves_its_state() {
    let (project, _gate, mut apply, provisioner) = stuck_apply();
    apply.signal_group(Signal::INT);
    assert_eq!(statuses(&apply.finish().exits(1)), ["app cancelled"]);
    assert!(!is_running(&provisioner));
    assert_only_the_second_step_is_left(&project);
}

#[test]
fn another_command_can_cancel_an_apply() {
    let (project, _gate, mut apply, _) = stuck_apply();
    assert_eq!(
        statuses(&project.cairn(&["cancel", "app", "--json"]).succeeds()),
        ["app cancelled"]
    );
    apply.finish().exits(1);
    assert_only_the_second_step_is_left(&project);
}

#[test]
fn killing_the_command_loses_no_state() {
    let (project, _gate, mut apply, provisioner) = stuck_apply();
    apply.signal(Signal::KILL);
    wait_for("the run to be settled", || {
        (statuses(&project.cairn(&["runs", "--json"])) == ["app cancelled"]).then_some(())
    });
    assert!(!is_running(&provisioner));
    assert_only_the_second_step_is_left(&project);
}

#[test]
fn a_killed_tool_or_runner_holds_the_target_until_a_person_resumes_it() {
    for ancestors in [1, 2] {
        let (project, gate, mut apply, provisioner) = stuck_apply();
        kill(&(0..ancestors).fold(provisioner.clone(), |pid, _| parent(&pid)));
        apply.finish().exits(1).says("cairn resume app");
        assert!(!is_running(&provisioner));
        gate.open();
        assert_eq!(statuses(&project.cairn(&["apply", "--yes", "--json"]).exits(1)), ["app held"]);
        project.cairn(&["resume", "app"]).succeeds();
        assert_eq!(gate.entrants().len(), 1, "resuming repeated the run unasked");
        project.apply();
    }
}

#[test]
fn the_next_command_settles_a_run_whose_processes_all_died() {
    let (project, _gate, mut apply, provisioner) = stuck_apply();
    apply.kill_tree();
    wait_for("the tree to die", || (!is_running(&provisioner)).then_some(()));
    project.cairn(&["apply", "--yes"]).exits(1).says("is held");
}

#[test]
fn the_lock_stays_while_a_process_of_a_dead_runner_lives() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    project
        .write("escape.sh", gate.command())
        .write("main.tf", running("daemon", "setsid -w sh escape.sh"));
    let mut apply = project.cairn_in_background(&["apply", "--yes"]);
    let daemon = gate.wait_for_entrant();
    let is_runner = |pid: &String| {
        fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains("\0task\0")
    };
    let runner = std::iter::successors(Some(daemon.clone()), |pid| Some(parent(pid)))
        .find(is_runner)
        .unwrap();
    kill(&runner);
    wait_for("the runner to die", || (!is_running(&runner)).then_some(()));
    assert_eq!(statuses(&project.cairn(&["runs", "--json"])), ["app applying"]);
    gate.open();
    apply.finish().exits(1).says("is held");
}

#[test]
fn a_daemon_that_a_provisioner_leaves_ends_with_the_run() {
    let project = Project::named("app");
    let gate = Gate::new(&project);
    let start = format!(
        "setsid sh daemon.sh >/dev/null 2>&1 & until [ -s {} ]; do sleep 0.05; done",
        gate.entries.display()
    );
    project.write("daemon.sh", gate.command()).write("main.tf", running("daemon", &start));
    project.apply();
    assert!(!is_running(&gate.wait_for_entrant()));
}

#[test]
fn code_that_runs_during_a_plan_cannot_write_state() {
    let project = app(indoc::indoc! {r#"
        data "external" "write" { program = ["python3", "write.py"] }
        output "status" { value = data.external.write.result.status }
    "#});
    project.write(
        "write.py",
        indoc::indoc! {r#"
        import base64, http.client, json, os, urllib.parse
        url = urllib.parse.urlparse(os.environ["TF_HTTP_ADDRESS"])
        login = base64.b64encode(("cairn:" + os.environ["TF_HTTP_PASSWORD"]).encode()).decode()
        connection = http.client.HTTPConnection(url.netloc)
        connection.request("POST", url.path, "{}", {"Authorization": "Basic " + login})
        print(json.dumps({"status": str(connection.getresponse().status)}))
    "#},
    );
    project.cairn(&["apply"]).exits(3).says("status = \"403\"");
    assert_eq!(files_under(&project.path(".cairn/blobs/state")), Vec::<PathBuf>::new());
}
