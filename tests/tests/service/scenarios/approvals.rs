use std::fs;

use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, AwaitingApproval, Superseded};
use cairn_tests::{Installation, Team};
use indoc::formatdoc;
use serde_json::json;

use super::{running, saying};

pub fn a_push_supersedes_the_plan_that_waits(installation: &Installation) {
    let team = Team::new(installation, "overtaken");
    let older = team.push(&saying("older"));
    team.define(json!({}));
    let waiting = team.run_of(&older, AwaitingApproval);

    let newer = team.run_of(&team.push(&saying("newer")), AwaitingApproval);
    assert_eq!(team.run_of(&older, Superseded).superseded_by, Some(newer.id.clone()));
    team.on_run("approve", &waiting).exits(1).says("superseded");
    assert!(installation.blobs("state/overtaken-").is_empty());

    team.on_run("approve", &newer).succeeds();
    assert_eq!(team.outputs(), json!({"word": "newer"}));
}

pub fn two_approvals_at_once_apply_once(installation: &Installation) {
    let team = Team::new(installation, "race");
    let applies = team.shared("applies");
    let commit = team.push(&running(&format!("echo applied >> {}", applies.display())));
    team.define(json!({}));
    let run = team.run_of(&commit, AwaitingApproval);

    let url = format!("{}/api/v1/runs/{}/approve", installation.url, run.id);
    let (http, together) = (cairn_tests::http_client(), std::sync::Barrier::new(2));
    let approve = || {
        let request = http.post(&url).bearer_auth(&installation.token);
        let request = request.json(&json!({"digest": run.rounds[0].digest}));
        together.wait();
        request.send().unwrap().status().as_u16()
    };
    let mut answers = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(approve)).map(|it| it.join().unwrap())
    });
    answers.sort_unstable();
    assert_eq!(answers, [200, 409]);

    team.run_of(&commit, Applied);
    assert_eq!(fs::read_to_string(applies).unwrap(), "applied\n");
    if let Some(deployment) = installation.deployment() {
        assert_eq!(deployment.ecs.tasks_of(&run.id).len(), 2, "one to plan and one to apply");
    }
}

pub fn pruning_plans_a_destroy_that_waits(installation: &Installation) {
    let team = Team::new(installation, "pruned");
    let resource = team.shared("resource");
    let commit = team.push(&formatdoc! {r#"
        resource "local_file" "resource" {{
          filename = {resource:?}
          content  = "precious"
        }}
    "#});
    team.define(json!({"approval": false}));
    team.run_of(&commit, Applied);

    team.sync(&[], &["--prune"]).says("deleted");
    let destroy = team.run_where("pruned", AwaitingApproval, |run| run.purpose == Purpose::Destroy);
    assert_eq!(destroy.changes.remove, 1);
    assert!(resource.exists());

    team.on_run("approve", &destroy).succeeds();
    assert!(!resource.exists());

    let files = json!({"main.tf": {"content": "", "is_executable": false}});
    let proposal = json!({"name": "pruned", "folder": "new", "description": "", "files": files});
    cairn_tests::wait_for("its name to be refused to a proposal, once its record is gone", || {
        let request =
            cairn_tests::http_client().post(format!("{}/api/v1/proposals", installation.url));
        let answer = request.bearer_auth(&installation.token).json(&proposal).send().unwrap();
        assert_eq!(answer.status(), 409);
        answer.text().unwrap().contains("an earlier stack").then_some(())
    });
}
