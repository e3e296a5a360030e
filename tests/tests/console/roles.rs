//! Every route, as each role and as nobody.

use std::collections::BTreeSet;

use cairn_model::run::Status::Applied;

use crate::visitor::{Page, Visitor, add_user};
use crate::{SECRET, SERVED, team_at};

/// Each may do what those before it may. The first has a role on another stack only.
const ROLES: [&str; 5] =
    ["administrator:stack:elsewhere", "viewer", "operator", "approver", "administrator"];
const ANYONE: usize = 0;
const VIEWER: usize = 1;
const OPERATOR: usize = 2;
const APPROVER: usize = 3;
const ADMINISTRATOR: usize = 4;

/// The least role, and the status that it gets. The run is applied, so a decision on it conflicts.
const ROUTES: [(&str, usize, u16); 19] = [
    ("GET /", ANYONE, 200),
    ("GET /runs", ANYONE, 200),
    ("GET /rollouts/{id}", VIEWER, 200),
    ("GET /runs/{id}", VIEWER, 200),
    ("GET /runs/{id}/log", VIEWER, 200),
    ("GET /runs/{id}/log/lines", VIEWER, 200),
    ("GET /target", VIEWER, 200),
    ("GET /tokens", ANYONE, 200),
    ("GET /audit", ADMINISTRATOR, 200),
    ("GET /audit/export", ADMINISTRATOR, 200),
    ("POST /runs/{id}/cancel", OPERATOR, 409),
    ("POST /runs/{id}/retry", OPERATOR, 409),
    ("POST /runs/{id}/approve", APPROVER, 409),
    ("POST /runs/{id}/reject", APPROVER, 409),
    ("POST /rollouts/{id}/approve", APPROVER, 409),
    ("POST /target/reveal", ADMINISTRATOR, 200),
    // Others' sessions may make tokens only if they began with sign-on.
    ("POST /tokens", ADMINISTRATOR, 200),
    ("POST /tokens/{id}/revoke", ANYONE, 404),
    ("POST /sign-out", ANYONE, 303),
];

#[test]
fn the_walk_leaves_out_no_route() {
    let router = include_str!("../../../functions/api/src/console/mod.rs");
    let served = router.split(".route(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let served: BTreeSet<_> = served.filter(|path| !path.starts_with("/sign-in")).collect();
    assert_eq!(served, ROUTES.iter().filter_map(|(route, ..)| route.split(' ').nth(1)).collect());
}

#[test]
fn each_route_answers_only_the_roles_that_it_is_for() {
    let (team, run) = team_at(&SERVED, "walked", Applied);
    let digest = run.rounds[0].digest.to_string();
    let member = format!("{}:{digest}", run.id);
    let fields = [
        ("digest", &*digest),
        ("run", &member),
        ("name", "walked"),
        ("label", "walk"),
        ("role", "viewer"),
        ("scope", ""),
        ("days", "1"),
    ];
    let ask = |visitor: &Visitor, route: &str| -> Page {
        let route = route
            .replace("/runs/{id}", &format!("/runs/{}", run.id))
            .replace("/rollouts/{id}", &format!("/rollouts/{}", run.id.rollout))
            .replace("{id}", "0");
        let page = match route.split_once(' ').unwrap() {
            ("GET", "/target") => visitor.get("/target?name=walked"),
            ("GET", path) => visitor.get(path),
            (_, path) => visitor.post(path, &fields),
        };
        assert!(
            page.header("content-security-policy").starts_with("default-src 'none'"),
            "{route}"
        );
        assert_eq!(page.header("cache-control"), "no-store", "{route}");
        page
    };
    let is_turned_away =
        |page: &Page| page.header("location").starts_with("/sign-in") && page.text.is_empty();

    for (rank, role) in ROLES.into_iter().enumerate() {
        let visitor =
            Visitor::with_token(&SERVED, &add_user(&team, &format!("walker-{rank}"), role));
        let mut forger = Visitor::nobody(&SERVED);
        forger.cookie = visitor.cookie.clone();
        for (route, least, allowed) in ROUTES {
            if route.starts_with("POST") {
                let refusal = ask(&forger, route);
                assert!(
                    refusal.status == 403 && refusal.text.contains("reload the page"),
                    "{route}"
                );
            }
            let page = ask(&visitor, route);
            assert_eq!(
                page.status,
                if rank >= least { allowed } else { 403 },
                "{role}: {route}\n{}",
                page.text
            );
            let is_reveal = route == "POST /target/reveal" && rank == ADMINISTRATOR;
            assert_eq!(page.text.contains(SECRET), is_reveal, "{role}: {route}");
            if rank == ANYONE && page.status == 200 {
                assert!(!page.text.contains("walked"), "{route}");
            }
        }
        assert!(is_turned_away(&ask(&visitor, "GET /")), "{role} has signed out");
    }
    for (route, ..) in ROUTES {
        assert!(is_turned_away(&ask(&Visitor::nobody(&SERVED), route)), "{route}");
    }

    let export = Visitor::with_token(&SERVED, &SERVED.token).get("/audit/export?q=output.reveal");
    let entries =
        export.text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let reveals = Vec::from_iter(
        entries.filter(|it| it["subject"] == "walked").map(|it| it["actor"].clone()),
    );
    assert_eq!(reveals, ["walker-4"]);
}
