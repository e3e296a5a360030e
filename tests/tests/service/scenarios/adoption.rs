use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, AwaitingApproval, Failed, Planned};
use cairn_tests::ministack::{REGION, RootClient};
use cairn_tests::tools::tool;
use cairn_tests::{Installation, Outcome, Team};
use indoc::formatdoc;
use reqwest::Method;
use serde_json::json;

use super::saying;

pub fn a_plan_only_repository_is_planned_and_never_applied(installation: &Installation) {
    let mut team = Team::new(installation, "trial");
    let first = team.push(&saying("first"));
    team.define(json!({}));
    let waiting = team.run_of(&first, AwaitingApproval);

    team.is_plan_only = true;
    team.define(json!({}));
    team.on_run("approve", &waiting).exits(1).says("has planOnly: true");
    team.define(json!({"approval": false}));
    let second = team.push(&saying("second"));
    assert_eq!(team.run_of(&second, Planned).purpose, Purpose::Plan);
    team.cairn(&["apply", "trial", "--yes"]).exits(1).says("has planOnly: true");
    assert!(installation.blobs("state/trial-").is_empty());

    team.is_plan_only = false;
    team.define(json!({"approval": false}));
    team.run_where("trial", Applied, |run| {
        run.purpose == Purpose::Apply && run.commit.as_ref().is_some_and(|it| it.id == second)
    });
    let state = team.cairn(&["state", "pull", "trial"]).succeeds().json();
    assert_eq!(state["outputs"]["word"]["value"], "second");
}

pub fn what_is_only_planned_feeds_no_apply(installation: &Installation) {
    let (mut upstream, reader) =
        (Team::new(installation, "foreseen"), Team::new(installation, "hopeful"));
    let giving = |word| format!("output \"word\" {{ value = \"{word}\" }}\n");
    upstream.is_plan_only = true;
    let first = upstream.push(&giving("first"));
    upstream.define(json!({}));
    upstream.run_of(&first, Planned);
    reader.push("variable \"word\" {}\noutput \"word\" { value = var.word }\n");
    reader.define(json!({
        "approval": false,
        "imports": [{"stackRef": {"name": "foreseen"}}],
        "variables": {"word": "{{ imports.foreseen.word }}"},
    }));
    reader.run_where("hopeful", Failed, |_| true);

    let planned = upstream.run_of(&upstream.push(&giving("second")), Planned);
    let run = reader.run_where("hopeful", Failed, |run| run.id.rollout == planned.id.rollout);
    assert!(run.message.unwrap().contains("not applied yet"));
}

pub fn a_root_in_s3_is_shared_with_the_bare_tool(
    installation: &Installation,
    cloud: &RootClient,
    bucket: &str,
) {
    cloud.rest("s3", Method::PUT, &format!("/{bucket}"), "");
    let team = Team::new(installation, "adopted");
    let main = |word| format!("terraform {{\n  backend \"s3\" {{}}\n}}\n{}", saying(word));
    let settings = formatdoc! {r#"
        bucket                      = "{bucket}"
        region                      = "{REGION}"
        use_path_style              = true
        skip_credentials_validation = true
        skip_metadata_api_check     = true
        skip_requesting_account_id  = true
    "#};
    let variables = [
        ("AWS_ENDPOINT_URL", cloud.url.as_str()),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];
    let tofu = |arguments: &[&str]| {
        Outcome::of(team.checkout.command(tool("tofu"), arguments).envs(variables)).succeeds()
    };
    team.checkout.write("s3.tfbackend", settings).write(".gitignore", ".terraform\n");
    team.push(&main("bare"));
    tofu(&["init", "-backend-config=s3.tfbackend", "-backend-config=key=app"]);
    tofu(&["workspace", "new", "prod"]);
    tofu(&["apply", "-auto-approve"]);

    let terraform = json!({"backendConfig": ["s3.tfbackend", "key=app"], "workspace": "prod"});
    let environment = variables.map(|(name, value)| json!({"name": name, "value": value}));
    team.define(json!({"configuration": {"terraform": terraform}, "environment": environment}));
    team.run_where("adopted", cairn_model::run::Status::Unchanged, |_| true);
    let run = team.run_of(&team.push(&main("cairn")), AwaitingApproval);
    assert_eq!((run.changes.add, run.changes.change), (0, 1));
    team.on_run("approve", &run).succeeds();

    tofu(&["plan", "-detailed-exitcode"]);
    tofu(&["output", "word"]).says("cairn");
}
