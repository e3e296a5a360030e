use std::fs;

use cairn_model::run::Status::{
    Applied, AwaitingApproval, Cancelled, Failed, Held, Planning, Queued,
};
use cairn_tests::{Background, Installation, Team, wait_for};
use rustix::process::Pid;
use serde_json::json;

use super::{hook, running, saying};

pub fn a_cluster_runs_no_more_tasks_than_its_budget(installation: &Installation) {
    let team = Team::new(installation, "budget");
    let [entered, gate] = ["entered", "gate"].map(|name| team.shared(name));
    let script = format!("echo in >> {entered:?}; until [ -e {gate:?} ]; do sleep 0.1; done");
    let limited = json!({"clusterRef": {"name": "small"}, "configuration": hook(&script)});
    team.push(&saying("unused"));
    let cluster = team.document("Cluster", "small", json!({"maxTasks": 1}));
    team.sync(
        &[cluster, team.stack("budget-a", limited.clone()), team.stack("budget-b", limited)],
        &[],
    )
    .succeeds();
    wait_for("a task to reach its hook", || entered.exists().then_some(()));

    // A run on the default cluster isn't kept back, and gives a second task time to show itself.
    team.define(json!({}));
    team.run_where("budget", AwaitingApproval, |_| true);
    let statuses = ["budget-a", "budget-b"].map(|stack| team.runs(stack)[0].status);
    assert!(statuses == [Planning, Queued] || statuses == [Queued, Planning], "{statuses:?}");
    assert_eq!(fs::read_to_string(&entered).unwrap(), "in\n");

    fs::write(gate, "").unwrap();
    for stack in ["budget-a", "budget-b"] {
        team.run_where(stack, AwaitingApproval, |_| true);
    }
}

pub fn a_task_killed_while_applying_holds_its_target(installation: &Installation) {
    let team = Team::new(installation, "killed");
    let pid_file = team.shared("pid");
    let commit = team.push(&running(&format!("echo $$ > {pid_file:?}; exec sleep 600")));
    team.define(json!({"approval": false}));
    let provisioner = wait_for("the apply to begin", || {
        Pid::from_raw(fs::read_to_string(&pid_file).ok()?.strip_suffix('\n')?.parse().ok()?)
    });

    installation.kill_task_of(provisioner);
    let message = team.run_of(&commit, Failed).message.unwrap();
    assert!(message.contains("cairn resume killed"), "{message}");
    let next = team.push(&saying("mended"));
    team.run_of(&next, Held);

    team.cairn(&["resume", "killed"]).succeeds();
    team.run_where("killed", Applied, |run| run.status != Held && run.status != Failed);
    assert_eq!(team.outputs(), json!({"word": "mended"}));
    assert_eq!(team.runs("killed").len(), 2, "the killed run isn't repeated");
}

pub fn a_running_plan_can_be_followed_and_cancelled(installation: &Installation) {
    let team = Team::new(installation, "followed");
    let commit = team.push(&saying("never applied"));
    team.define(
        json!({"approval": false, "configuration": hook("echo $((6 * 7)) so far; exec sleep 600")}),
    );
    let run = wait_for("the run", || team.runs("followed").pop());

    let mut follower =
        Background::start(&mut team.cairn_command(&["logs", &run.id.to_string(), "-f"]));
    follower.wait_until("the hook's line", |printed| {
        printed.stdout.contains("42 so far").then_some(())
    });
    team.cairn(&["cancel", "followed"]).succeeds();
    team.run_of(&commit, Cancelled);
    follower.finish();
    assert!(installation.blobs("state/followed-").is_empty());
}
