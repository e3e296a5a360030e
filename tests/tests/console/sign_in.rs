//! Links, cookies and sessions.

use cairn_tests::Team;

use crate::SERVED;
use crate::visitor::{Page, Visitor, add_user, link_for};

#[test]
fn a_link_signs_in_once_and_leads_nowhere_else() {
    let link = format!("{}&next=//example.com", link_for(&SERVED, &SERVED.token));
    assert_eq!(Page::of(|http| http.head(&link)).header("set-cookie"), "");
    let first = Page::of(|http| http.get(&link));
    assert_eq!((first.status, first.header("location")), (303, "/"));
    assert!(first.header("set-cookie").contains("; HttpOnly; SameSite=Lax"));

    let second = Page::of(|http| http.get(&link));
    assert_eq!((second.status, second.header("set-cookie")), (401, ""));
    assert!(second.text.contains("has been used"), "{}", second.text);
}

#[test]
fn a_session_opens_only_the_console_and_a_token_only_the_api() {
    let mut visitor = Visitor::with_token(&SERVED, &SERVED.token);
    assert_eq!(visitor.get("/api/v1/me").status, 401);
    let (name, session) = visitor.cookie.split_once('=').unwrap();
    let as_bearer = |path, token| {
        Page::of(|http| http.get(format!("{}{path}", SERVED.url)).bearer_auth(token)).status
    };
    assert_eq!(as_bearer("/api/v1/me", session), 401);
    assert_eq!(as_bearer("/", &SERVED.token), 303);
    visitor.cookie = format!("{name}={}", SERVED.token);
    assert_eq!(
        visitor.get("/runs?after=a").header("location"),
        "/sign-in?next=%2Fruns%3Fafter%3Da"
    );
}

#[test]
fn a_callback_that_this_browser_did_not_begin_signs_nobody_in() {
    for query in ["code=a&state=b", "error=access_denied", ""] {
        let page = Visitor::nobody(&SERVED).get(&format!("/sign-in/callback?{query}"));
        assert!(
            (400..500).contains(&page.status) && page.header("set-cookie").is_empty(),
            "{query}"
        );
    }
}

#[test]
fn a_session_from_a_link_ends_with_the_token_behind_it() {
    let team = Team::without_webhook(&SERVED, "borrowed");
    let token = add_user(&team, "borrower", "viewer");
    let visitor = Visitor::with_token(&SERVED, &token);
    assert_eq!(visitor.get("/runs").status, 200);
    team.cairn(&["token", "revoke", token.split('_').nth(1).unwrap()]).succeeds();
    assert!(visitor.get("/runs").header("location").starts_with("/sign-in"));
}
