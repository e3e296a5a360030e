//! The console through the gateway and the real function, which serve it under a base path.

use cairn_model::run::Status::AwaitingApproval;
use cairn_tests::Installation;
use cairn_tests::browser::Browser;

use crate::team_at;
use crate::visitor::link_for;

#[test]
fn a_link_signs_in_and_a_run_is_approved_through_the_function() {
    let installation = Installation::on_aws();
    let (_team, _) = team_at(&installation, "deployed", AwaitingApproval);

    let browser = Browser::start();
    browser.open(&link_for(&installation, &installation.token));
    browser.choose("td a", "Review");
    browser.choose("#decision button", "Approve");
    browser.sees("#status", "applied");
    browser.sees("#log", "==> apply");
    assert_eq!(
        browser.evaluate("getComputedStyle(document.getElementById('decision')).position"),
        "sticky"
    );
    browser.choose(".facts a", "Rollout");
    browser.sees("#summary .chip", "1 applied");
    browser.choose("nav a", "Overview");
    browser.sees("h1", "Overview");
    browser.choose("td.name a", "deployed");
    browser.choose("main button", "Reveal");
    browser.sees("td", crate::SECRET);
    browser.choose(".tabs a", "Resources");
    browser.sees("svg .title", "second");
    browser.choose("nav a", "Audit log");
    browser.sees("#entries", "output.reveal");
    browser.choose("header button", "Sign out");
    browser.sees("h1", "Sign in");
    assert_eq!(browser.complaints(), [""; 0]);
}
