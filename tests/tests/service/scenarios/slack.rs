use cairn_model::run::Status::{Applied, AwaitingApproval, Failed};
use cairn_tests::slack::Click;
use cairn_tests::{Installation, Team, member_id, wait_for};
use serde_json::json;

use super::{running, saying};

pub fn a_plan_is_approved_in_slack_by_those_who_may(installation: &Installation) {
    let team = Team::new(installation, "chatty");
    let slack = team.slack();
    ["first", "second", "bystander"].into_iter().for_each(|user| team.link_slack(user));
    let older = team.push(&saying("older"));
    let check = json!({"condition": "context.plan.changes.add == 0", "reason": "It adds things."});
    team.define(json!({
        "notifications": team.notifications(),
        "approvers": {"users": ["first", "second"], "required": 2},
        "autoApprove": [{"name": "no-additions", "checks": [check]}],
    }));
    let outdated = team.message_saying("older");
    let parts = [
        "chatty waits for approval",
        "1 to add",
        &older[..8],
        "by Test",
        "no-additions: It adds things.",
    ];
    assert!(parts.iter().all(|part| outdated.says(part)), "{outdated:#?}");

    let newer = team.push(&saying("<!channel> ```newer"));
    let message = team.message_saying("`\u{200b}newer");
    assert!(!message.content.to_string().contains("<!channel>"), "{message:#?}");
    assert_eq!(team.message_saying("chatty: superseded").button("Approve"), None);

    let approve = |user| slack.click(&message, "Approve", &member_id(user));
    assert_eq!(Click { secret: "a guess", ..approve("first") }.send(), 401);
    assert_eq!(
        Click { timestamp: approve("first").timestamp - 301, ..approve("first") }.send(),
        401
    );
    for (click, answer) in [
        (approve("stranger"), "no Cairn user's"),
        (approve("bystander"), "bystander is not among the approvers"),
        (slack.click(&message, "Reject", &member_id("stranger")), "Nothing was decided"),
        (slack.click(&outdated, "Approve", &member_id("first")), "is superseded"),
    ] {
        assert_eq!(click.send(), 200);
        assert!(team.message_saying(answer).only_for.is_some());
    }
    assert!(team.run_of(&newer, AwaitingApproval).rounds[0].votes.is_empty());

    let first = approve("first");
    assert_eq!([first.send(), first.send()], [200, 409]);
    team.message_saying("it has 1 of 2 approvals: first");
    assert_eq!(approve("second").send(), 200);
    team.run_of(&newer, Applied);
    let applied = team.message_saying("chatty: applied");
    assert!(applied.says("Approved by first, second") && applied.button("Approve").is_none());
    assert_eq!(team.messages("1 to add").len(), 2, "one message for each plan");
}

pub fn failures_and_long_waits_reach_the_channel_and_the_alarms(installation: &Installation) {
    let team = Team::new(installation, "noisy");
    let mut notifications = team.notifications();
    notifications["remindAfter"] = "1s".into();
    let is_told = |text: &str| {
        wait_for(text, || {
            installation.hurry_timer();
            team.messages(text)
                .pop()
                .filter(|_| installation.alarms().iter().any(|alarm| alarm.contains(text)))
        })
    };
    team.set_secret("cloud", "key", "a-secret-in-an-error");
    let commit = team.push(&running("echo $KEY is over quota; exit 1"));
    let environment = json!([{"name": "KEY", "secretKeyRef": {"name": "cloud", "key": "key"}}]);
    team.define(json!({"notifications": notifications, "environment": environment}));
    is_told("noisy still waits for approval");

    team.on_run("approve", &team.run_of(&commit, AwaitingApproval)).exits(1);
    assert!(is_told("The apply of noisy failed").says("(sensitive) is over quota"));
    team.message_saying("noisy: failed");
    assert!(
        team.messages("a-secret-in").is_empty()
            && !installation.alarms().concat().contains("a-secret-in")
    );

    team.cairn(&["pause", "noisy"]).succeeds();
    team.push(&saying("held"));
    is_told("A change to noisy is held");

    let lost = |name| {
        team.stack(name, json!({"git": {"ref": "gone"}, "notifications": team.notifications()}))
    };
    team.sync(&[lost("lost-1"), lost("lost-2")], &[]).succeeds();
    team.run_where("lost-2", Failed, |_| true);
    assert!(is_told("lost-1 and 1 more targets failed").says("no branch or tag"));
    assert_eq!(team.messages("no branch or tag").len(), 1);
}
