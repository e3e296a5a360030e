//! Reviewing and approving in Chromium, with the keyboard alone.

use cairn_model::run::Status::{Applied, AwaitingApproval, Rejected};
use cairn_tests::browser::{Browser, ENTER};
use cairn_tests::forges::{Forge, GITEA, OWNER, REVIEWER};
use cairn_tests::{Team, http_client};
use indoc::formatdoc;
use serde_json::{Value, json};

use crate::visitor::link_for;
use crate::{SECRET, SERVED, root, team_at};

/// Makes Gitea the provider, and its team `engineering:reviewers` approvers of the team's stack.
fn connect_gitea(team: &Team) {
    let call = |method: &str, path: &str, body: Value| {
        let request = http_client()
            .request(method.parse().unwrap(), format!("{}/api/v1/{path}", GITEA.url()));
        let response = request.bearer_auth(GITEA.token()).json(&body).send().unwrap();
        response.error_for_status().unwrap().json::<Value>().unwrap_or_default()
    };
    call("POST", &format!("admin/users/{OWNER}/orgs"), json!({"username": "engineering"}));
    let reviewers = json!({"name": "reviewers", "permission": "read", "units": ["repo.code"]});
    let id = call("POST", "orgs/engineering/teams", reviewers)["id"].take();
    call("PUT", &format!("teams/{id}/members/{REVIEWER}"), Value::Null);
    let callback = format!("{}/sign-in/callback", SERVED.url);
    let application =
        json!({"name": "Cairn", "confidential_client": true, "redirect_uris": [callback]});
    let application = call("POST", "user/applications/oauth2", application);
    let [id, secret] =
        ["client_id", "client_secret"].map(|field| application[field].as_str().unwrap());
    team.cairn_reading(secret, &["connect", "sso", "--issuer", GITEA.url(), "--client-id", id])
        .succeeds();
    let role = format!("approver:stack:{}", team.name);
    team.cairn(&["role", "grant", "group:engineering:reviewers", &role]).succeeds();
}

#[test]
fn a_reviewer_signs_on_approves_follows_the_log_and_sees_the_result() {
    let team = Team::without_webhook(&SERVED, "shop");
    connect_gitea(&team);
    let gate = team.shared("gate");
    let commit = team.push(&formatdoc! {r#"
        {root}
        resource "terraform_data" "slow" {{
          provisioner "local-exec" {{
            command = "echo before-$((1+1)); until [ -e {gate} ]; do sleep 0.1; done; echo after-$((1+1))"
          }}
        }}
    "#, root = root("hello"), gate = gate.display()});
    team.define(json!({}));
    let run = team.run_of(&commit, AwaitingApproval);

    let browser = Browser::start();
    browser.open(&format!("{}/?show=waiting", SERVED.url));
    browser.choose("a", "Continue with single sign-on");
    browser.tab_to("#user_name", "");
    browser.press(REVIEWER);
    browser.tab_to("#password", "");
    browser.press(format!("{}{ENTER}", GITEA.token()));
    browser.choose("#authorize-app", "");

    browser.sees(".tile[aria-current]", "1Waiting for you");
    // Those were Gitea's pages.
    browser.complaints();
    assert_eq!(browser.texts("td.name > a"), ["shop"]);
    browser.choose("td a", "Review");
    browser.sees(".resource", "terraform_data.first");
    browser.screenshot("waiting");
    browser.choose("#decision button", "Approve");

    browser.sees("#log", "before-2");
    browser.evaluate("window.isSamePage = true");
    browser.sees("#status", "applying");
    assert!(!browser.texts("#log")[0].contains("after-2"));
    std::fs::write(gate, "").unwrap();
    browser.sees("#log", "after-2");
    browser.sees("#status", "applied");
    browser.sees("#details", &format!("Approved by {REVIEWER}"));
    assert_eq!(browser.evaluate("window.isSamePage"), true);
    assert_eq!(browser.texts("#log")[0].matches("before-2").count(), 1);
    assert!(browser.texts("#log .fg2").concat().contains("+ terraform_data.first"));
    browser.screenshot("applied");
    assert_eq!(team.run_of(&commit, Applied).id, run.id);

    browser.choose("h1 a", "shop");
    browser.sees("td", "hello");
    assert!(!browser.texts("main").concat().contains(SECRET));
    assert!(browser.texts("main button").is_empty(), "an approver is offered no reveal");
    browser.choose(".tabs a", "Resources");
    browser.sees("svg .title", "second");
    assert_eq!(browser.texts("svg .title"), ["first", "second", "slow"]);
    assert_eq!(browser.texts("svg .edge").len(), 1);
    browser.screenshot("resources");
    browser.choose("svg a", "slow");
    browser.sees("#resources tbody tr:only-child", "terraform_data.slow");

    browser.choose("nav a", "Tokens");
    browser.tab_to("input[name=label]", "");
    browser.press(format!("laptop{ENTER}"));
    browser.sees("#token", "cairn_");
    browser.screenshot("tokens");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn identical_plans_are_approved_together_and_the_odd_one_is_left() {
    let team = Team::without_webhook(&SERVED, "fleet");
    team.checkout.write("odd/main.tf", root("different"));
    team.push(&root("same"));
    let stack = |name, folder| team.stack(name, json!({"git": {"ref": "main", "folder": folder}}));
    let last = team.stack("fleet-last", json!({"dependsOn": ["fleet-odd"]}));
    team.sync(
        &[stack("fleet-a", "."), stack("fleet-b", "."), stack("fleet-odd", "odd"), last],
        &[],
    )
    .succeeds();
    let wait = |name, status| team.run_where(name, status, |_| true);
    let [a, _, odd] = ["fleet-a", "fleet-b", "fleet-odd"].map(|name| wait(name, AwaitingApproval));

    let browser = Browser::start();
    browser.open(&link_for(&SERVED, &SERVED.token));
    browser.sees("h1", "Overview");
    browser.press("/fleet-b");
    browser.sees("#targets tbody tr:only-child", "fleet-b");
    browser.choose("td a", "Whole rollout");
    browser.sees("h1", a.id.rollout.as_str());
    assert_eq!(browser.texts(".group .names a"), ["fleet-a", "fleet-b"]);
    browser.screenshot("rollout");
    browser.choose(".group button", "Approve all 2");

    browser.sees("#summary .chip", "2 applied");
    assert_eq!(browser.texts("svg .good .title"), ["fleet-a", "fleet-b"]);
    assert_eq!(wait("fleet-odd", AwaitingApproval).id, odd.id);

    browser.choose("svg a", "fleet-last");
    browser.sees(".empty", "Not started yet");
    team.on_run("approve", &odd);
    browser.sees("#decision button", "Approve");
    browser.sees("#log", "==> plan");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn without_javascript_a_run_is_rejected_and_run_again() {
    let (team, run) = team_at(&SERVED, "plain", AwaitingApproval);
    let browser = Browser::without_javascript();
    browser.open(&format!("{}&next=/runs/{}", link_for(&SERVED, &SERVED.token), run.id));
    browser.choose("#decision button", "Reject");
    browser.choose("#decision button", "Run again");
    browser.sees("h1", "Rollout");
    team.run_where("plain", Rejected, |it| it.id == run.id);
    team.run_where("plain", AwaitingApproval, |it| it.id != run.id);

    browser.open(&SERVED.url);
    browser.sees("noscript button", "Search");
    browser.tab_to("input[type=search]", "");
    browser.press(format!("plain{ENTER}"));
    browser.sees("#targets tbody tr:only-child", "plain");
}
