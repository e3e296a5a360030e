//! GitHub and GitLab. Each test has an installation of its own, since all stand-ins share one host.

use cairn_model::run::Status::AwaitingApproval;
use cairn_tests::forges::{Forge, READER, REVIEWER, StandIn, WRITER};
use cairn_tests::{Background, Installation, Team, http_client};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::scenarios::plugins::propose;
use crate::scenarios::pulls::{journey, start_with};
use crate::scenarios::saying;

#[test]
fn a_pull_request_goes_through_on_github_with_a_token() {
    let (forge, installation) = (StandIn::github(), Installation::served());
    let team = Team::on(&forge, &installation, "hub");
    team.cairn_reading("a-wrong-token", &["connect", "github", "--url", forge.url()])
        .exits(1)
        .says("nothing was stored")
        .says("401");
    team.cairn(&["connections"]).never_says("github");
    team.connect();
    team.connect();
    journey(&team);
    propose(&team, "proposed");
    assert!(!installation.records().contains(forge.token()));
    team.cairn(&["disconnect", forge.url()]).succeeds();
    team.cairn(&["connections"]).never_says("github");
}

#[test]
fn a_merge_request_goes_through_on_gitlab() {
    let (forge, installation) = (StandIn::gitlab(), Installation::served());
    let team = Team::on(&forge, &installation, "lab");
    team.connect();
    // Commands have to be found on the second page.
    let now = Timestamp::now();
    (0..120).for_each(|_| forge.say_quietly(1, READER, "Chatter.", now, now));
    journey(&team);
    propose(&team, "proposed");

    team.branch("outside");
    let commit = team.push(&saying("by a reporter"));
    let pull = team.open_pull(READER);
    team.expect_status(&commit, "pending: waiting for a maintainer");
    team.say(pull, REVIEWER, &format!("cairn plan {commit}"));
    team.expect_status(&commit, "success");
}

#[test]
fn an_app_is_registered_from_the_manifest_and_reports_to_the_merge_queue() {
    let (forge, installation) = (StandIn::github(), Installation::served());
    let team = Team::on(&forge, &installation, "app");
    let args =
        ["connect", "github", "--url", forge.url(), "--new-app", "--organization", "platform"];
    let mut connect = Background::start(&mut team.cairn_command(&args));
    let page = connect.wait_until("it names its page", |printed| {
        Some(printed.stderr.split_once("Open ")?.1.split_once(' ')?.0.to_owned())
    });
    let form = http_client().get(page).send().unwrap().text().unwrap();
    assert!(
        form.contains(&format!(
            "action=\"{}/organizations/platform/settings/apps/new\"",
            forge.url()
        )),
        "{form}"
    );
    let manifest = form.split_once("value=\"").unwrap().1.split_once('"').unwrap().0;
    let manifest: Value = serde_json::from_str(&manifest.replace("&quot;", "\"")).unwrap();
    assert_eq!(manifest["hook_attributes"]["url"], installation.webhook().github_url);
    http_client()
        .get(format!("{}?code=the-code", manifest["redirect_url"].as_str().unwrap()))
        .send()
        .unwrap();
    connect.finish().succeeds().says("cairn[bot]").says("arrive");
    team.link_forge_accounts();
    journey(&team);

    let branch = "gh-readonly-queue/main/pr-2-0000";
    team.branch(branch);
    let queued = team.push(&saying("queued"));
    let group = json!({"head_sha": queued, "head_ref": format!("refs/heads/{branch}"), "base_ref": "refs/heads/main"});
    forge.deliver("merge_group", json!({"action": "checks_requested", "merge_group": group}));
    team.expect_status(&queued, "success: 0 to add, 1 to change");
}

#[test]
fn a_replayed_stale_or_edited_approval_approves_nothing() {
    let (forge, installation) = (StandIn::github(), Installation::served());
    let team = Team::on(&forge, &installation, "replayed");
    team.connect();
    start_with(&team, &saying("first"), json!({}));
    team.branch("topic");
    team.push(&saying("reviewed"));
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "\"reviewed\"");
    team.say(pull, REVIEWER, "cairn approve");
    let (event, payload) = forge.last_delivery();
    team.comment_saying(pull, "approved by");

    team.push(&saying("slipped in"));
    team.comment_saying(pull, "slipped in");
    let (now, earlier) = (Timestamp::now(), Timestamp::now() - SignedDuration::from_mins(1));
    forge.deliver(&event, payload.clone());
    for (created_at, answer) in [(earlier, "no current plan was shown"), (now, "an edited comment")]
    {
        forge.say_quietly(pull, REVIEWER, "cairn approve", created_at, earlier);
        forge.deliver(&event, payload.clone());
        assert!(!team.comment_saying(pull, answer).contains("approved by"));
    }

    // No delivery tells of the merge, either.
    forge.merge_quietly(pull);
    team.comment_saying(pull, "1 target waiting for approval");
    team.run_where("replayed", AwaitingApproval, |_| true);
    assert_eq!(team.outputs(), json!({"word": "first"}));
}

#[test]
fn three_hundred_targets_make_one_comment_with_a_handful_of_writes() {
    let (forge, installation) = (StandIn::github(), Installation::served());
    let team = Team::on(&forge, &installation, "wide");
    team.connect();
    team.push("");
    team.define(json!({"git": {"ref": "main", "folder": "stack"}}));
    team.branch("topic");
    // Each ends without a task and with words of its own, so this costs no 300 runs of the tool.
    let store = |n| {
        format!(
            "store \"varset\" \"s{n}\" {{\n name = \"missing-{n}\"\n category = \"terraform\"\n}}\n"
        )
    };
    let deployment = |n| {
        store(n)
            + &format!("deployment \"d{n}\" {{ inputs = {{ key = store.varset.s{n}.key }} }}\n")
    };
    team.checkout.write("stack/main.tfdeploy.hcl", (0..300).map(deployment).collect::<String>());
    team.checkout.write(
        "stack/main.tfcomponent.hcl",
        "variable \"key\" {\n type = string\n ephemeral = true\n}\n",
    );
    let commit = team.push("");
    let pull = team.open_pull(WRITER);
    let comment = team.comment_saying(pull, "300 of 300 targets could not be planned");
    team.expect_status(&commit, "failure");
    assert_eq!(comment.matches("| **failed** |").count(), 300);
    assert!(
        comment.contains("more diffs don't fit here") && forge.writes() <= 4,
        "{}",
        forge.writes()
    );
    let link = comment.split_once("in full](").unwrap().1.split_once(')').unwrap().0;
    assert_eq!(
        http_client().get(link).send().unwrap().text().unwrap().matches("does not exist").count(),
        300
    );
}
