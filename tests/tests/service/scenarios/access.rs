use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, AwaitingApproval};
use cairn_tests::{Installation, Outcome, Team, wait_for};
use serde_json::{Value, json};

const ROOT: &str = r#"
resource "terraform_data" "it" {}
output "key" {
  value     = "the-sensitive-key"
  sensitive = true
}
"#;

fn token(team: &Team, args: &[&str]) -> String {
    team.cairn(args).succeeds().stdout.trim().to_owned()
}

fn with(team: &Team, token: &str, args: &[&str]) -> Outcome {
    Outcome::of(team.cairn_command(args).env("CAIRN_TOKEN", token))
}

pub fn roles_reach_only_their_stacks_and_every_act_is_recorded(installation: &Installation) {
    let team = Team::new(installation, "scoped");
    let commit = team.push(ROOT);
    let bindings = json!({"read": [{"userEmail": "bound@example.com"}]});
    let stacks = [
        team.stack("scoped", json!({"tags": {"team": "scoped"}})),
        team.stack("scoped-bound", json!({"bindings": bindings})),
    ];
    team.sync(&stacks, &[]).succeeds();
    team.set_secret("keys", "password", "never-in-the-log");
    let (own, other) = (
        team.run_of(&commit, AwaitingApproval),
        team.run_where("scoped-bound", AwaitingApproval, |_| true),
    );
    let lead =
        token(&team, &["user", "add", "scoped-lead", "--role", "approver:label:team=scoped"]);
    let reader = token(&team, &["user", "add", "bound@example.com", "--role", "viewer:stack:none"]);

    with(&team, &reader, &["targets"])
        .succeeds()
        .says("scoped-bound")
        .never_says(&own.id.to_string());
    with(&team, &lead, &["runs", "-n", "1"])
        .succeeds()
        .says(&own.id.to_string())
        .never_says("scoped-bound");
    with(&team, &lead, &["logs", &other.id.to_string()]).exits(1).says("may not see scoped-bound");
    let limited =
        with(&team, &lead, &["token", "create", "robot", "--limit", "operator"]).succeeds().stdout;
    with(&team, limited.trim(), &["approve", &own.id.to_string()])
        .exits(1)
        .says("limited to operator");
    with(&team, limited.trim(), &["token", "create", "wider"]).exits(1).says("can't make tokens");
    with(&team, &lead, &["approve", &own.id.to_string()]).succeeds();
    team.run_of(&commit, Applied);

    let reveal = ["outputs", "scoped", "--show-secrets"];
    with(&team, &lead, &reveal)
        .exits(1)
        .says("takes the role administrator")
        .never_says("sensitive-key");
    team.cairn(&["role", "grant", "user:scoped-lead", "administrator:stack:scoped"]).succeeds();
    with(&team, &lead, &reveal).succeeds().says("the-sensitive-key");
    team.on_run("reject", &other).succeeds();

    let log = team
        .cairn(&["audit", "scoped", "--json"])
        .succeeds()
        .never_says("never-in")
        .never_says("sensitive-key")
        .json();
    let line =
        |it: &Value| ["actor", "action", "subject"].map(|key| it[key].as_str().unwrap()).join(" ");
    let lines: Vec<_> = log["entries"].as_array().unwrap().iter().map(line).collect();
    for expected in [
        "admin secret.change scoped/keys",
        "admin user.add scoped-lead",
        "scoped-lead token.create scoped-lead",
        "scoped-lead run.approve scoped",
        &format!("run {} state.write scoped", own.id),
        "admin role.grant user:scoped-lead",
        "scoped-lead output.reveal scoped",
        "admin run.reject scoped-bound",
    ] {
        assert_eq!(
            lines.iter().filter(|it| *it == expected).count(),
            1,
            "{expected} in {lines:#?}"
        );
    }
    assert!(log.to_string().contains("InfrastructureStack scoped-bound created"));

    let first: Value = installation.get("targets?name=scoped&limit=1");
    assert_eq!(first["items"][0]["name"], "scoped");
    assert!(
        installation.get::<Value>("targets/states?name=scoped")["items"][0]["version"]["number"]
            .is_u64()
    );
}

pub fn a_token_ends_when_it_expires_or_is_revoked_or_its_user_goes(installation: &Installation) {
    let team = Team::without_webhook(installation, "tokens");
    let first = token(&team, &["user", "add", "holder"]);
    let create = |time| {
        team.cairn(&[
            "token",
            "create",
            "robot",
            "--user",
            "holder",
            "--expires-in",
            time,
            "--json",
        ])
        .succeeds()
        .json()
    };
    let works = |token: &str| with(&team, token, &["token", "list"]).code == Some(0);
    let (brief, lasting) = (create("1s"), create("1d"));
    let text = |it: &Value, key| it[key].as_str().unwrap().to_owned();
    wait_for("the token to expire", || (!works(&text(&brief, "token"))).then_some(()));

    let logged_in = |args: &[&str]| Outcome::of(team.cairn_command(args).env_remove("CAIRN_TOKEN"));
    logged_in(&["runs"]).exits(1).says("cairn login");
    team.cairn_reading(&text(&lasting, "token"), &["login"]).succeeds().says("as holder");
    logged_in(&["token", "list"]).succeeds().says(&text(&lasting, "id"));
    logged_in(&["logout"]).succeeds();
    assert!(!works(&text(&lasting, "token")) && works(&first));
    assert!(!installation.records().contains(&first));

    team.cairn(&["user", "remove", "holder"]).succeeds();
    assert!(works(&token(&team, &["user", "add", "holder"])) && !works(&first));
}

pub fn a_yes_ends_with_its_user_and_a_scoped_plan_stays_in_scope(installation: &Installation) {
    let team = Team::new(installation, "gated");
    let commit = team.push(ROOT);
    let stacks =
        [team.stack("gated", json!({})), team.stack("gated-next", json!({"dependsOn": ["gated"]}))];
    team.sync(&stacks, &[]).succeeds();
    team.on_run("reject", &team.run_of(&commit, AwaitingApproval)).succeeds();

    let scoped = token(&team, &["user", "add", "gatekeeper", "--role", "operator:stack:gated"]);
    with(&team, &scoped, &["plan", "gated"]).succeeds();
    assert!(team.runs("gated-next").iter().all(|run| run.purpose != Purpose::Plan));

    let leaver = token(&team, &["user", "add", "leaver", "--role", "operator"]);
    team.cairn(&["role", "grant", "user:leaver", "approver:stack:gated-next"]).succeeds();
    with(&team, &leaver, &["apply", "gated-next", "--yes"]).exits(3);
    team.cairn(&["user", "remove", "leaver"]).succeeds();
    let upstream = team.run_where("gated", AwaitingApproval, |_| true);
    team.on_run("approve", &upstream);
    team.run_where("gated-next", AwaitingApproval, |run| run.id.rollout == upstream.id.rollout);
}
