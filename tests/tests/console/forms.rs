//! Forms that are stale, foreign or malformed.

use cairn_model::Digest;
use cairn_model::run::Status::{Applied, AwaitingApproval};

use crate::visitor::{Page, Visitor};
use crate::{SERVED, team_at};

#[test]
fn a_decision_needs_its_own_sessions_token_and_the_plans_digest() {
    let (team, run) = team_at(&SERVED, "guarded", AwaitingApproval);
    let [visitor, mut other] = [(); 2].map(|()| Visitor::with_token(&SERVED, &SERVED.token));
    let (one, group) =
        (format!("/runs/{}/approve", run.id), format!("/rollouts/{}/approve", run.id.rollout));
    let (right, wrong) = (run.rounds[0].digest.to_string(), Digest::of("another plan").to_string());

    other.csrf = visitor.csrf.clone();
    assert_eq!(other.post(&one, &[("digest", &right)]).status, 403);
    assert_eq!(visitor.post(&one, &[("digest", &wrong)]).status, 409);
    let reject = format!("/runs/{}/reject", run.id);
    assert_eq!(visitor.post(&reject, &[("digest", &wrong)]).status, 409);
    assert_eq!(visitor.post(&one, &[]).status, 422);
    assert_eq!(visitor.post(&group, &[("run", "nonsense")]).status, 422);
    let stale = format!("{}:{wrong}", run.id);
    assert!(visitor.post(&group, &[("run", &stale)]).text.contains("0 of 1 were approved"));
    assert_eq!(team.runs("guarded")[0].status, AwaitingApproval);

    let mixed = [("run", &*stale), ("run", &format!("{}:{right}", run.id))];
    assert!(visitor.post(&group, &mixed).text.contains("1 of 2 were approved"));
    team.run_where("guarded", Applied, |_| true);

    for (path, status) in [
        (format!("/runs/{}?round=0", run.id), 404),
        (format!("/runs/{}?from={1}&skip={1}", run.id, usize::MAX), 200),
        (format!("/runs/{}/log?attempt={1}&chunk={1}&skip={1}", run.id, u32::MAX), 200),
        (format!("/runs/{}", run.id.rollout.run(99)), 404),
        ("/runs/nonsense".to_owned(), 400),
        ("/target?name=unheard-of".to_owned(), 404),
        ("/target?name=guarded&tab=resources&module=module.&page=0".to_owned(), 200),
        (format!("/?page={}", usize::MAX), 200),
    ] {
        let page = visitor.get(&path);
        assert!(
            page.status == status && page.text.starts_with("<!DOCTYPE"),
            "{path}: {}",
            page.text
        );
    }
}

#[test]
fn a_token_is_shown_once_keeps_to_its_limit_and_can_be_revoked() {
    let visitor = Visitor::with_token(&SERVED, &SERVED.token);
    let fields =
        [("label", "pipeline"), ("role", "viewer"), ("scope", "label:team=web"), ("days", "7")];
    let created = visitor.post("/tokens", &fields);
    let token = format!("cairn_{}", created.between(">cairn_", "<"));
    let call = |path| {
        Page::of(|http| http.get(format!("{}/api/v1/{path}", SERVED.url)).bearer_auth(&token))
            .status
    };
    assert_eq!((call("me"), call("users")), (200, 403));

    let list = visitor.get("/tokens").text;
    assert!(list.contains("viewer:label:team=web") && !list.contains(&token));
    let revoke = format!("/tokens/{}/revoke", token.split('_').nth(1).unwrap());
    assert!(list.contains(&revoke));
    assert_eq!(visitor.post(&revoke, &[]).status, 303);
    assert_eq!(call("me"), 401);
}
