//! Every route of the OpenAPI description: as each role, as nobody, and under Schemathesis.

use std::collections::BTreeSet;

use cairn_model::run::Status::AwaitingApproval;
use cairn_tests::tools::{tool, workspace_root};
use cairn_tests::{Installation, Outcome, Project, Team, http_client};
use serde_json::{Value, json};

use crate::scenarios::saying;

/// In rising order. The first has every right, on another stack.
const ROLES: [&str; 5] =
    ["administrator:stack:other", "viewer", "operator", "approver", "administrator"];
/// Nothing listens there.
const NOWHERE: &str = "http://127.0.0.1:1";

/// Each route with the least of [`ROLES`] that may use it, its query and its body.
fn routes() -> Vec<(&'static str, usize, &'static str, Value)> {
    let (name, none, secret) = (json!({"name": "walk"}), Value::Null, "eA==");
    let (role, accounts) = (
        json!({"to": "group:any", "role": "viewer"}),
        json!({"accounts": ["email:a@example.com"]}),
    );
    vec![
        ("GET /me", 0, "", none.clone()),
        ("GET /overview", 0, "", none.clone()),
        ("GET /tokens", 0, "", none.clone()),
        ("POST /tokens", 0, "", json!({"label": "own", "seconds": 60})),
        ("POST /sign-in-links", 0, "", none.clone()),
        ("GET /runs", 1, "name=walk", none.clone()),
        ("GET /runs/{id}", 1, "", none.clone()),
        ("GET /runs/{id}/log", 1, "", none.clone()),
        ("GET /runs/{id}/plans/{round}", 1, "", none.clone()),
        ("GET /rollouts/{id}", 1, "", none.clone()),
        ("GET /rollouts/{id}/graph", 1, "", none.clone()),
        ("GET /targets", 1, "name=walk", none.clone()),
        ("GET /targets/states", 1, "name=walk", none.clone()),
        ("GET /targets/state", 4, "name=walk", none.clone()),
        ("GET /inventories", 1, "name=walk", none.clone()),
        ("POST /runs/{id}/approve", 3, "", json!({"digest": "0".repeat(64)})),
        ("POST /runs/{id}/reject", 3, "", none.clone()),
        ("POST /runs/{id}/cancel", 2, "", none.clone()),
        ("POST /targets/pause", 2, "", name.clone()),
        ("POST /runs/{id}/retry", 2, "", json!({})),
        ("POST /rollouts", 2, "", json!({"purpose": "apply", "names": ["walk"]})),
        (
            "POST /rollouts",
            3,
            "",
            json!({"purpose": "apply", "names": ["walk"], "approval": "yes"}),
        ),
        ("POST /rollouts", 4, "", json!({"purpose": "destroy", "names": ["walk"]})),
        ("POST /targets/resume", 4, "", name),
        (
            "POST /proposals",
            2,
            "",
            json!({"name": "new", "like": "walk", "folder": "new", "description": "", "files": {}}),
        ),
        ("POST /sync", 4, "", json!({"definitions": {}})),
        ("POST /secrets", 4, "", json!({"secret": "any", "data": {"key": secret}})),
        ("GET /audit", 4, "", none.clone()),
        ("GET /webhook", 4, "", none.clone()),
        ("GET /tokens", 4, "user=spare", none.clone()),
        ("POST /tokens", 4, "", json!({"label": "theirs", "user": "spare", "seconds": 60})),
        ("DELETE /tokens/{id}", 4, "", none.clone()),
        ("GET /users", 4, "", none.clone()),
        ("POST /users", 4, "", json!({"name": "new", "roles": []})),
        ("POST /users/{name}/token", 4, "", none.clone()),
        ("POST /users/{name}/link", 4, "", accounts.clone()),
        ("POST /users/{name}/unlink", 4, "", accounts),
        ("DELETE /users/{name}", 4, "", none.clone()),
        ("GET /roles", 4, "", none.clone()),
        ("POST /roles/grant", 4, "", role.clone()),
        ("POST /roles/revoke", 4, "", role),
        ("GET /connections", 4, "", none),
        (
            "POST /connections/forge",
            4,
            "",
            json!({"kind": "gitea", "url": NOWHERE, "secret": secret}),
        ),
        (
            "POST /connections/slack",
            4,
            "",
            json!({"api": NOWHERE, "token": secret, "signing_secret": secret, "channel": "c"}),
        ),
        (
            "POST /connections/sso",
            4,
            "",
            json!({"issuer": NOWHERE, "client_id": "c", "client_secret": secret, "groups_claim": "g"}),
        ),
        ("POST /connections/remove", 4, "", json!({"name": "slack"})),
    ]
}

#[test]
fn each_route_answers_the_roles_that_may_use_it_and_no_others() {
    let installation = Installation::served();
    let team = Team::without_webhook(&installation, "walk");
    let commit = team.push(&saying("first"));
    team.define(json!({}));
    let run = team.run_of(&commit, AwaitingApproval).id;
    let add = |name: &str, role| {
        team.cairn(&["user", "add", name, "--role", role, "--json"]).succeeds().json()
    };
    let spare = add("spare", "viewer");
    let tokens =
        ROLES.map(|role| add(&role.replace(':', "-"), role)["token"].as_str().unwrap().to_owned());

    let api = format!("{}/api/v1", installation.url);
    let description: Value =
        http_client().get(format!("{api}/openapi.json")).send().unwrap().json().unwrap();
    let mut described = BTreeSet::new();
    for (path, methods) in description["paths"].as_object().unwrap() {
        described.extend(
            methods.as_object().unwrap().keys().map(|it| format!("{} {path}", it.to_uppercase())),
        );
    }
    assert_eq!(BTreeSet::from_iter(routes().iter().map(|it| it.0.to_owned())), described);

    let client = http_client();
    for (route, least, query, body) in routes() {
        let (method, path) = route.split_once(' ').unwrap();
        let path = (path.replace("runs/{id}", &format!("runs/{run}")))
            .replace("rollouts/{id}", &format!("rollouts/{}", run.rollout))
            .replace("{id}", spare["id"].as_str().unwrap())
            .replace("{name}", "spare")
            .replace("{round}", "1");
        let request =
            || client.request(method.parse().unwrap(), format!("{api}{path}?{query}")).json(&body);
        for nobody in [request(), request().bearer_auth(tokens[4].clone() + "0")] {
            assert_eq!(nobody.send().unwrap().status(), 401, "{route}");
        }
        for (rank, token) in tokens.iter().enumerate() {
            let answer = request().bearer_auth(token).send().unwrap();
            let (status, text) = (answer.status().as_u16(), answer.text().unwrap());
            let expected: &[u16] = if rank < least { &[403] } else { &[200, 404, 409, 422] };
            assert!(expected.contains(&status), "{route} as {}: {status} {text}", ROLES[rank]);
            assert!(rank > 0 || status == 403 || !text.contains("walk"), "{route}: {text}");
        }
    }
}

#[test]
fn schemathesis_finds_no_server_error() {
    let (installation, desk) = (Installation::served(), Project::named("desk"));
    let mut command =
        desk.command(tool("schemathesis"), &["run", "--checks=not_a_server_error", "--seed=1"]);
    command.arg(format!("{}/api/v1/openapi.json", installation.url));
    command.args(["--phases=coverage,fuzzing", "--max-examples=30", "--suppress-health-check=all"]);
    command.args([
        "--request-timeout=120",
        "--header",
        &format!("Authorization: Bearer {}", installation.token),
    ]);
    command.env("SCHEMATHESIS_HOOKS", workspace_root().join("tests/schemathesis_hooks.py"));
    command.env("OWN_TOKEN_ID", installation.token.split('_').nth(1).unwrap());
    Outcome::of(command.env("PYTHONDONTWRITEBYTECODE", "1")).succeeds().says("Tested: 42");
    // Had it locked itself out, every later request would have stopped at the token.
    assert_eq!(installation.get::<Value>("me")["user"]["grants"], json!(["administrator"]));
}
