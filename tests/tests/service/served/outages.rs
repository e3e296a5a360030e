//! A forge or Slack that is down, throttles or refuses.

use cairn_model::run::Status::{Applied, AwaitingApproval};
use cairn_tests::forges::{Forge, StandIn, WRITER};
use cairn_tests::slack::NO_CHANNEL;
use cairn_tests::{Installation, Team, wait_for};
use serde_json::json;

use crate::scenarios::pulls::start_with;
use crate::scenarios::saying;

#[test]
fn runs_go_on_while_slack_is_down_and_its_messages_catch_up() {
    let installation = Installation::served();
    let team = Team::new(&installation, "patient");
    let slack = team.slack();
    slack.fail_next(&["ratelimited", "internal_error"]);
    let commit = team.push(&saying("first"));
    team.define(json!({"notifications": team.notifications()}));
    team.message_saying("patient waits for approval");

    slack.set_down(true);
    team.on_run("approve", &team.run_of(&commit, AwaitingApproval)).succeeds();
    team.run_of(&commit, Applied);
    assert!(team.messages("applied").is_empty());
    slack.set_down(false);
    assert!(team.message_saying("patient: applied").says("Approved by admin"));
    assert_eq!(slack.messages(&team.channel()).len(), 1);
    assert_eq!(installation.alarms(), [""; 0], "an outage that passes wakes nobody");

    team.define(json!({"notifications": {"slackChannel": NO_CHANNEL}}));
    team.push(&saying("second"));
    wait_for("an alarm", || {
        installation.alarms().concat().contains("channel_not_found").then_some(())
    });
}

#[test]
fn a_pull_request_outlasts_rate_limits_and_an_outage() {
    let (forge, installation) = (StandIn::github(), Installation::served());
    let team = Team::on(&forge, &installation, "throttled");
    team.connect();
    start_with(&team, &saying("first"), json!({}));
    team.branch("topic");
    let commit = team.push(&saying("proposed"));
    forge.fail_next(&[429, 403]);
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "proposed");
    team.expect_status(&commit, "success");

    forge.set_down(true);
    team.merge(pull);
    let merged =
        team.run_where("throttled", AwaitingApproval, |run| run.status == AwaitingApproval);
    team.on_run("approve", &merged).succeeds();
    assert!(!forge.cairn_comments(&team.repository, pull)[0].contains("merged and"));
    forge.set_down(false);
    team.comment_saying(pull, "merged and applied");
}
