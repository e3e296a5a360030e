use std::fs;

use cairn_model::api::RunView;
use cairn_model::run::Status::{self, Applied, AwaitingApproval, Unchanged};
use cairn_tests::{Installation, Team};
use indoc::{formatdoc, indoc};
use serde_json::{Value, json};

use super::identity::verified;

/// Two components, of which the second reads the first and leaves its token in a file.
fn write_components(team: &Team, folder: &str) {
    let write = |file: &str, text: &str| team.checkout.write(&format!("{folder}/{file}"), text);
    write(
        "components.tfstack.hcl",
        indoc! {r#"
        variable "range" { type = string }
        variable "token" {
          type      = string
          ephemeral = true
          default   = ""
        }
        variable "token_file" {
          type    = string
          default = "/dev/null"
        }
        component "network" {
          source = "./network"
          inputs = { range = var.range }
        }
        component "machine" {
          source = "./machine"
          inputs = { subnet = component.network.subnet, token = var.token, token_file = var.token_file }
        }
        output "address" {
          type  = string
          value = component.machine.address
        }
    "#},
    );
    write(
        "network/main.tf",
        indoc! {r#"
        variable "range" {}
        resource "terraform_data" "subnet" { input = cidrsubnet(var.range, 8, 0) }
        output "subnet" { value = terraform_data.subnet.output }
    "#},
    );
    write(
        "machine/main.tf",
        indoc! {r#"
        variable "subnet" {}
        variable "token" { ephemeral = true }
        variable "token_file" {}
        resource "terraform_data" "machine" {
          input = cidrhost(var.subnet, 0)
          provisioner "local-exec" {
            command     = "printf %s $TOKEN > ${var.token_file}"
            environment = { TOKEN = var.token }
          }
        }
        output "address" { value = terraform_data.machine.output }
    "#},
    );
}

fn push_file(team: &Team, file: &str, text: &str) -> String {
    team.checkout.write(file, text);
    team.checkout.git(&["add", "--all"]);
    team.checkout.git(&["commit", "--message", "Change the deployments"]);
    team.force_push()
}

#[track_caller]
fn run_of(team: &Team, target: &str, commit: &str, status: Status) -> RunView {
    team.run_where(target, status, |run| run.commit.as_ref().is_some_and(|it| it.id == commit))
}

fn address(team: &Team, target: &str) -> Value {
    team.cairn(&["outputs", target, "--json"]).succeeds().json()[target]["address"].take()
}

pub fn a_push_applies_dev_by_its_rule_and_leaves_the_others_waiting(installation: &Installation) {
    let team = Team::new(installation, "shop");
    // The same inputs for all three, so that only its name can single dev out.
    let deployment = |(name, range): (&str, &str)| {
        let file = team.shared("token");
        format!(
            "deployment \"{name}\" {{\n  inputs = {{ range = \"{range}\", token = identity_token.aws.jwt, token_file = {file:?} }}\n}}\n"
        )
    };
    let deployments = |all: &[(&str, &str)]| {
        formatdoc! {r#"
            identity_token "aws" {{ audience = ["aws.workload.identity"] }}
            {}
            orchestrate "auto_approve" "development" {{
              check {{
                condition = context.plan.deployment == deployment.dev
                reason    = "${{context.plan.deployment.deployment_name}} needs a person."
              }}
            }}
        "#, all.iter().copied().map(deployment).collect::<String>()}
    };
    let (first, second) = ("10.1.0.0/16", "10.2.0.0/16");
    write_components(&team, "stack");
    let commit = push_file(
        &team,
        DEPLOYMENTS,
        &deployments(&[("dev", first), ("staging", first), ("prod", first)]),
    );
    team.define(json!({"git": {"ref": "main", "folder": "stack"}}));

    let dev = run_of(&team, "shop:dev", &commit, Applied);
    let staging = run_of(&team, "shop:staging", &commit, AwaitingApproval);
    let prod = run_of(&team, "shop:prod", &commit, AwaitingApproval);
    team.on_run("show", &prod)
        .says("prod needs a person.")
        .says("+ component.network.terraform_data.subnet");
    assert_eq!((dev.changes.add, address(&team, "shop:dev")), (2, json!("10.1.0.0")));

    let token = fs::read_to_string(team.shared("token")).unwrap();
    let claims = verified(installation, &token);
    assert_eq!(
        claims["sub"],
        "organization:cairn:project:default:stack:shop:deployment:dev:operation:apply"
    );
    assert_eq!(claims["terraform_stack_deployment_name"], "dev");
    let kept = [
        installation.blobs("state/shop-"),
        installation.blobs(&format!("runs/{}", dev.id)),
        vec![installation.records()],
    ];
    assert!(kept.iter().all(|texts| !texts.is_empty()) && !kept.concat().concat().contains(&token));

    // Editing one deployment runs that one, and leaves the others' plans standing.
    let commit = push_file(
        &team,
        DEPLOYMENTS,
        &deployments(&[("dev", second), ("staging", first), ("prod", first)]),
    );
    run_of(&team, "shop:dev", &commit, Applied);
    assert_eq!(team.runs("shop").len(), 4);
    team.on_run("approve", &staging).succeeds();
    assert_eq!(
        verified(installation, &fs::read_to_string(team.shared("token")).unwrap())["terraform_stack_deployment_name"],
        "staging"
    );

    push_file(&team, DEPLOYMENTS, &deployments(&[("dev", second), ("prod", first)]));
    let destroy = team.run_where("shop:staging", AwaitingApproval, |run| run.id != staging.id);
    assert_eq!((destroy.changes.remove, address(&team, "shop:staging")), (2, json!("10.1.0.0")));
}

const DEPLOYMENTS: &str = "stack/deployments.tfdeploy.hcl";

fn publishing(range: &str) -> String {
    format!(
        "deployment \"main\" {{\n  inputs = {{ range = \"{range}\" }}\n}}\npublish_output \"range\" {{ value = \"${{deployment.main.address}}/20\" }}\n"
    )
}

/// A deployment that reads the `range` of the stack `upstream`, through `expression`.
fn reading(upstream: &str, expression: &str) -> String {
    formatdoc! {r#"
        upstream_input "up" {{
          type   = "stack"
          source = "app.terraform.io/org/project/{upstream}"
        }}
        deployment "main" {{
          inputs = {{ range = {expression} }}
        }}
    "#}
}

fn tracking(approval: bool) -> Value {
    json!({"git": {"ref": "main", "folder": "stack"}, "approval": approval})
}

pub fn a_reader_catches_up_with_an_upstream_that_is_approved_late(installation: &Installation) {
    let (upstream, early, late) = (
        Team::new(installation, "slow"),
        Team::new(installation, "early-reader"),
        Team::new(installation, "late-reader"),
    );
    [&upstream, &early, &late].iter().for_each(|team| write_components(team, "stack"));
    let commit = push_file(&upstream, DEPLOYMENTS, &publishing("10.1.0.0/16"));
    upstream.define(tracking(true));
    upstream
        .on_run("approve", &run_of(&upstream, "slow:main", &commit, AwaitingApproval))
        .succeeds();
    let commit = push_file(&early, DEPLOYMENTS, &reading("slow", "upstream_input.up.range"));
    early.define(tracking(false));
    run_of(&early, "early-reader:main", &commit, Applied);

    // While the upstream's change waits, one reader's code changes and another reader appears.
    let commit = push_file(&upstream, DEPLOYMENTS, &publishing("10.2.0.0/16"));
    let waiting = run_of(&upstream, "slow:main", &commit, AwaitingApproval);
    let second_half = reading("slow", "cidrsubnet(upstream_input.up.range, 1, 1)");
    let commits = [&early, &late].map(|team| push_file(team, DEPLOYMENTS, &second_half));
    late.define(tracking(false));
    let before = [(&early, &commits[0]), (&late, &commits[1])]
        .map(|(team, commit)| (team, run_of(team, team.name, commit, Applied)));

    upstream.on_run("approve", &waiting).succeeds();
    for (team, stale) in before {
        team.run_where(team.name, Applied, |run| run.created_at > stale.created_at);
        assert_eq!(address(team, &format!("{}:main", team.name)), "10.2.8.0");
    }
}

pub fn a_changed_published_value_starts_the_stack_that_reads_it(installation: &Installation) {
    // In two repositories, so that nothing but the link can start the reader.
    let (upstream, reader) =
        (Team::new(installation, "backbone"), Team::new(installation, "branch-office"));
    write_components(&upstream, "stack");
    let commit = push_file(&upstream, DEPLOYMENTS, &publishing("10.1.0.0/16"));
    upstream.define(tracking(false));
    run_of(&upstream, "backbone:main", &commit, Applied);

    write_components(&reader, "stack");
    push_file(&reader, DEPLOYMENTS, &reading("backbone", "upstream_input.up.range"));
    reader.define(tracking(false));
    let mut last = reader.run_where("branch-office", Applied, |_| true);
    assert_eq!(address(&reader, "branch-office:main"), "10.1.0.0");

    // The first change leaves the published value as it was.
    for (range, status, expected) in
        [("10.1.0.0/17", Unchanged, "10.1.0.0"), ("10.2.0.0/16", Applied, "10.2.0.0")]
    {
        push_file(&upstream, DEPLOYMENTS, &publishing(range));
        last = reader.run_where("branch-office", status, |run| run.id > last.id);
        assert_eq!(address(&reader, "branch-office:main"), expected);
        assert_eq!(reader.on_run("logs", &last).stdout.contains("==> plan"), status == Applied);
    }
}
