use cairn_model::run::Status::{Applied, AwaitingApproval, Failed};
use cairn_tests::{Installation, Team};
use serde_json::{Value, json};

use super::saying;

pub fn a_push_waits_for_approval_and_is_then_applied(installation: &Installation) {
    let team = Team::new(installation, "journey");
    let first = team.push(&saying("first"));
    team.define(json!({}));
    team.on_run("reject", &team.run_of(&first, AwaitingApproval));

    // The stack is polled only hourly, so this commit can arrive only by Gitea's webhook.
    let run = team.run_of(&team.push(&saying("pushed")), AwaitingApproval);
    assert_eq!(run.changes.add, 1);
    assert!(installation.blobs("state/journey-").is_empty());

    team.on_run("approve", &run).succeeds();
    assert_eq!(team.runs("journey")[0].status, Applied);
    assert_eq!(team.outputs(), json!({"word": "pushed"}));
    let state: Value =
        serde_json::from_str(installation.blobs("state/journey-").last().unwrap()).unwrap();
    assert_eq!(state["resources"][0]["type"], "terraform_data");
    assert_eq!(state["outputs"]["word"]["value"], "pushed");
    team.on_run("logs", &run).succeeds().says("1 to add").says("Apply complete");
}

pub fn a_delivery_that_is_repeated_starts_one_run(installation: &Installation) {
    let team = Team::without_webhook(installation, "repeats");
    let first = team.push(&saying("first"));
    team.define(json!({"approval": false}));
    team.run_of(&first, Applied);

    let secret = installation.webhook().secret;
    let deliver = || assert_eq!(installation.deliver(&team.push_event(), &secret).0, 202);
    let second = team.push(&saying("second"));
    std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(deliver)).map(|it| it.join().unwrap()));
    team.run_of(&second, Applied);
    deliver();

    // By the time that a later commit is applied, the repeats have had their chance.
    let third = team.push(&saying("third"));
    deliver();
    team.run_of(&third, Applied);
    let commits: Vec<_> =
        team.runs("repeats").into_iter().map(|run| run.commit.unwrap().id).collect();
    assert_eq!(commits, [third, second, first]);
}

pub fn a_delivery_with_the_wrong_signature_is_refused(installation: &Installation) {
    let team = Team::without_webhook(installation, "signature");
    let first = team.push(&saying("first"));
    team.define(json!({}));
    team.run_of(&first, AwaitingApproval);

    let second = team.push(&saying("second"));
    let (status, answer) = installation.deliver(&team.push_event(), "an old secret");
    assert_eq!(status, 401);
    assert!(answer.contains("the signature is wrong"), "{answer}");
    assert_eq!(team.runs("signature").len(), 1);

    assert_eq!(installation.deliver(&team.push_event(), &installation.webhook().secret).0, 202);
    team.run_of(&second, AwaitingApproval);
}

pub fn a_force_push_back_to_an_older_commit_is_applied(installation: &Installation) {
    let team = Team::new(installation, "rewind");
    let good = team.push(&saying("good"));
    team.define(json!({"approval": false}));
    team.run_of(&good, Applied);
    let mistake = team.run_of(&team.push(&saying("mistake")), Applied);

    team.checkout.git(&["reset", "--hard", &good]);
    team.force_push();
    let run = team.run_where("rewind", Applied, |run| run.id > mistake.id);
    assert_eq!(run.commit.unwrap().id, good);
    assert_eq!(team.outputs(), json!({"word": "good"}));
}

/// On AWS, this is the one test that waits for the template's own schedule.
pub fn polling_finds_a_commit_that_no_webhook_announced(installation: &Installation) {
    let team = Team::without_webhook(installation, "polled");
    let first = team.push(&saying("first"));
    team.define(json!({"approval": false, "interval": "2s"}));
    team.run_of(&first, Applied);
    team.run_of(&team.push(&saying("found")), Applied);
    assert_eq!(team.outputs(), json!({"word": "found"}));
    team.define(json!({"approval": false}));
}

pub fn a_missing_ref_or_folder_fails_with_its_name(installation: &Installation) {
    let team = Team::new(installation, "missing");
    team.push(&saying("unused"));
    let stacks = [
        team.stack("missing-ref", json!({"git": {"ref": "no-such-branch"}})),
        team.stack("missing-folder", json!({"git": {"ref": "main", "folder": "no-such-folder"}})),
    ];
    team.sync(&stacks, &[]).succeeds();
    for (stack, cause) in [("missing-ref", "no-such-branch"), ("missing-folder", "no-such-folder")]
    {
        let message = team.run_where(stack, Failed, |_| true).message.unwrap();
        assert!(message.contains(cause), "{message}");
    }
    assert!(installation.blobs("state/missing-").is_empty());

    team.checkout.write("no-such-folder/main.tf", saying("there now"));
    team.push(&saying("unused"));
    team.run_where("missing-folder", AwaitingApproval, |run| run.status != Failed);
}
