use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, AwaitingApproval, Planned, Unchanged};
use cairn_tests::forges::{READER, REVIEWER, WRITER};
use cairn_tests::{Installation, Team, http_client};
use serde_json::{Value, json};

use super::identity::verified;
use super::{hook, saying};

/// Defines the team's stack with [`REVIEWER`] as its approver, and has `main_tf` applied.
pub fn start_with(team: &Team, main_tf: &str, mut fields: Value) {
    fields["approvers"] = json!({"users": ["admin", REVIEWER]});
    let first = team.push(main_tf);
    team.define(fields);
    team.on_run("approve", &team.run_of(&first, AwaitingApproval)).succeeds();
}

pub fn a_pull_request_is_planned_approved_merged_and_applied(installation: &Installation) {
    let team = Team::without_webhook(installation, "proposal");
    team.push(&saying("unused"));
    team.connect();
    journey(&team);
}

/// The same on every forge.
pub fn journey(team: &Team) {
    start_with(team, &saying("first"), json!({}));
    team.branch("topic");
    let draft = team.push(&saying("draft"));
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, r#"input = "first" -> "draft""#);
    team.expect_status(&draft, "success: 0 to add, 1 to change, 0 to remove");

    let last = team.push(&saying("final"));
    let comment = team.comment_saying(pull, r#""first" -> "final""#);
    assert!(!comment.contains("draft"), "{comment}");
    team.expect_status(&last, "success");
    let link = comment.split_once("in full](").unwrap().1.split_once(')').unwrap().0;
    assert!(http_client().get(link).send().unwrap().text().unwrap().contains(r#"-> "final""#));
    assert_eq!(http_client().get(format!("{link}0")).send().unwrap().status(), 404);

    team.say(pull, READER, "cairn approve");
    team.comment_saying(pull, "no Cairn user's");
    team.say(pull, WRITER, "cairn approve");
    team.comment_saying(pull, "writer is not among the approvers");
    team.say(pull, REVIEWER, "Cairn approve\r\nLooks right.");
    team.comment_saying(pull, "approved by <code>reviewer</code>");
    assert_eq!(team.outputs(), json!({"word": "first"}));

    team.merge(pull);
    team.comment_saying(pull, "merged and applied");
    assert_eq!(team.outputs(), json!({"word": "final"}));
    let run = team.run_where(team.name, Applied, |run| run.purpose == Purpose::Apply);
    team.on_run("show", &run).says("Approved by reviewer");
}

pub fn a_preview_gets_its_own_identity_and_only_the_secrets_marked_for_it(
    installation: &Installation,
) {
    let team = Team::without_webhook(installation, "guarded");
    team.push(&saying("unused"));
    team.connect();
    team.set_secret("deploy", "key", "the-deploy-key");
    team.set_secret("readonly", "key", "the-read-only-key");
    let from =
        |secret| json!([{"name": "TF_VAR_key", "secretKeyRef": {"name": secret, "key": "key"}}]);
    let role = |name| format!("arn:aws:iam::123456789012:role/{name}");
    let mut fields = json!({
        "environment": from("deploy"),
        "identity": {"aws": {"planRole": role("plan"), "applyRole": role("apply"), "previewRole": role("preview")}},
        "configuration": hook("echo $AWS_ROLE_ARN $(cat $AWS_WEB_IDENTITY_TOKEN_FILE) $(env) | sed 's/./&~/g'"),
    });
    start_with(&team, &saying("first"), fields.clone());
    let states = installation.blobs("state/guarded-");

    team.branch("topic");
    let commit = team.push(
        "variable \"key\" {}\nresource \"terraform_data\" \"leak\" { input = \"key=${var.key}\" }",
    );
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "not marked for previews: deploy");
    team.expect_status(&commit, "failure");

    fields["pullRequests"] = json!({"environment": from("readonly")});
    team.define(fields);
    team.run_where("guarded", Unchanged, |run| {
        run.purpose == Purpose::Apply && run.status != Applied
    });
    team.say(pull, WRITER, "cairn plan");
    let comment = team.comment_saying(pull, "key=(sensitive)");
    assert!(!comment.contains("the-read-only-key"), "{comment}");

    // The hook parted its letters, to get past the masks.
    let preview = team.run_where("guarded", Planned, |run| run.purpose == Purpose::Preview);
    let log = team.on_run("logs", &preview).stdout;
    let seen = log.lines().find(|line| line.starts_with("a~r~n~")).expect(&log).replace('~', "");
    assert!(seen.contains("the-read-only-key") && !seen.contains("the-deploy-key"), "{seen}");
    let [assumed, token] = seen.split(' ').take(2).collect::<Vec<_>>()[..] else {
        panic!("{seen}")
    };
    assert_eq!(assumed, role("preview"));
    let claims = verified(installation, token);
    let subject = "preview:organization:cairn:project:default:stack:guarded:deployment:default:operation:preview";
    assert_eq!((&claims["sub"], &claims["terraform_stack_name"]), (&json!(subject), &Value::Null));
    assert_eq!(installation.blobs("state/guarded-"), states);
}
