//! A Terraform Stack's deployments as targets, and the links between stacks.

use indoc::{formatdoc, indoc};
use serde_json::json;

use super::*;

const COMPONENTS: &str = indoc! {r#"
    variable "word" { type = string }
    component "word" {
      source = "./word"
      inputs = { word = var.word }
    }
    output "word" {
      type  = string
      value = component.word.word
    }
"#};

const MODULE: &str = indoc! {r#"
    variable "word" {
      type = string
      validation {
        condition     = var.word != "bad"
        error_message = "Not that word."
      }
    }
    resource "terraform_data" "word" { input = var.word }
    output "word" { value = terraform_data.word.output }
"#};

fn write_stack(project: &Project, name: &str, deployments: &str) {
    project
        .write(&format!("{name}/main.tfcomponent.hcl"), COMPONENTS)
        .write(&format!("{name}/word/main.tf"), MODULE);
    project.write(&format!("{name}/main.tfdeploy.hcl"), deployments);
}

fn deployment(name: &str, word: &str, more: &str) -> String {
    format!("deployment \"{name}\" {{\n  inputs = {{ word = {word} }}\n  {more}\n}}\n")
}

fn publishing(deployments: &str) -> String {
    format!("{deployments}publish_output \"word\" {{ value = upper(deployment.main.word) }}\n")
}

fn reading(stack: &str) -> String {
    formatdoc! {r#"
        upstream_input "up" {{
          type   = "stack"
          source = "app.terraform.io/org/project/{stack}"
        }}
        {}
    "#, deployment("main", "upstream_input.up.word", "")}
}

fn linked() -> Project {
    let project = Project::named("repo");
    write_stack(&project, "net", &publishing(&deployment("main", "\"one\"", "")));
    write_stack(&project, "app", &reading("net"));
    project
}

#[test]
fn a_reader_waits_for_its_upstream_and_follows_its_approval() {
    let project = linked();
    assert_eq!(
        statuses(&project.cairn(&["plan", "--json"]).succeeds()),
        ["app:main deferred", "net:main planned"]
    );
    project
        .cairn(&["apply", "app", "--skip-dependencies", "--yes"])
        .exits(1)
        .says("net:main, which is not applied yet");

    let waiting = project.cairn(&["apply", "app", "--json"]).exits(3).says("waits for net:main");
    assert_eq!(statuses(&waiting), ["app:main deferred", "net:main awaiting_approval"]);
    let upstream = waiting.json()["runs"][1]["id"].as_str().unwrap().to_owned();
    let next = project.cairn(&["approve", &upstream, "--json"]).exits(3);
    assert_eq!(statuses(&next), ["app:main awaiting_approval", "net:main applied"]);
    project.cairn(&["approve", &run_id(&next)]).succeeds();
    assert_eq!(
        project.outputs(),
        json!({"app:main": {"word": "ONE"}, "net:main": {"word": "one"}})
    );
}

#[test]
fn a_changed_value_flows_down_and_a_destroy_goes_back_up() {
    let project = linked();
    project.apply();
    write_stack(&project, "net", &publishing(&deployment("main", "\"two\"", "")));
    assert_eq!(statuses(&project.apply()), ["app:main applied", "net:main applied"]);
    assert_eq!(project.outputs()["app:main"]["word"], "TWO");

    write_stack(&project, "net", &publishing(&deployment("main", "\"bad\"", "")));
    assert_eq!(
        statuses(&project.cairn(&["apply", "--yes", "--json"]).exits(1)),
        ["app:main skipped", "net:main failed"]
    );

    write_stack(&project, "net", &publishing(&deployment("main", "\"two\"", "")));
    let runs = project.cairn(&["destroy", "--yes", "--json"]).succeeds().json()["runs"].take();
    let time = |text: &Value| text.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time(&runs[0]["finished_at"]) <= time(&runs[1]["created_at"]));
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn a_link_to_nothing_or_in_a_circle_is_named() {
    let project = Project::named("repo");
    write_stack(&project, "app", &reading("net"));
    project.cairn(&["plan"]).exits(1).says("upstream stack net, which is not defined");
    write_stack(&project, "net", &deployment("main", "\"one\"", ""));
    project.cairn(&["plan", "app"]).exits(1).says("has no publish_output \"word\"");
    write_stack(&project, "net", &publishing(&reading("app")));
    write_stack(&project, "app", &publishing(&reading("net")));
    project
        .cairn(&["apply", "--yes"])
        .exits(1)
        .says("in a cycle: app:main -> net:main -> app:main");
}

#[test]
fn a_deleted_deployment_waits_for_approval_and_one_marked_destroy_is_destroyed() {
    let project = Project::named("repo");
    write_stack(
        &project,
        "app",
        &["a", "b", "c"].map(|name| deployment(name, "\"one\"", "")).concat(),
    );
    project.apply();
    write_stack(
        &project,
        "app",
        &(deployment("b", "\"one\"", "destroy = true") + &deployment("c", "\"one\"", "")),
    );
    let outcome = project.cairn(&["apply", "--yes", "--json"]).exits(3);
    assert_eq!(statuses(&outcome), ["app:a awaiting_approval", "app:b applied", "app:c unchanged"]);
    project.cairn(&["approve", &run_id(&outcome)]).succeeds();
    assert_eq!(project.outputs(), json!({"app:c": {"word": "one"}}));
    assert_eq!(statuses(&project.apply()), ["app:b unchanged", "app:c unchanged"]);
}

#[test]
fn a_group_halts_once_its_failure_tolerance_is_exceeded() {
    let project = Project::named("repo");
    let group =
        "deployment_group \"edge\" {\n  auto_approve_checks = []\n  failure_tolerance = 0\n}\n";
    let member = |(name, word)| deployment(name, word, "deployment_group = deployment_group.edge");
    write_stack(
        &project,
        "app",
        &([("a", "\"one\""), ("b", "\"bad\""), ("c", "\"one\"")].map(member).concat() + group),
    );
    let outcome =
        project.cairn(&["apply", "--yes", "--json"]).exits(1).says("failure_tolerance of 0");
    assert_eq!(statuses(&outcome), ["app:a applied", "app:b failed", "app:c skipped"]);
}

#[test]
fn a_store_reads_a_secret_that_lies_in_the_folder() {
    let project = Project::named("repo");
    let store = "store \"varset\" \"team\" {\n  name = \"team\"\n  category = \"terraform\"\n}\n";
    write_stack(
        &project,
        "app",
        &(deployment("main", "store.varset.team.stable.word", "") + store),
    );
    project.write(
        "app/main.tfcomponent.hcl",
        COMPONENTS.replace("type  = string", "type = string\n  sensitive = true"),
    );
    project.write("app/word/main.tf", MODULE.replace(".output }", ".input }"));
    project.write(
        "team.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: team}\nstringData: {word: from-a-file}\n",
    );
    project.apply().never_says("from-a-file");
    project.cairn(&["outputs", "--show-secrets"]).says("from-a-file");
}

#[test]
fn pausing_a_stack_covers_the_deployments_that_have_yet_to_run() {
    let project = Project::named("repo");
    write_stack(&project, "app", &deployment("main", "\"one\"", ""));
    project.cairn(&["pause", "app"]).succeeds();
    assert_eq!(statuses(&project.cairn(&["apply", "--yes", "--json"]).exits(1)), ["app:main held"]);
    project.cairn(&["resume", "app"]).succeeds();
    assert_eq!(statuses(&project.apply()), ["app:main applied"]);
}

#[test]
fn a_failed_plan_does_not_quote_what_a_deployment_gives_a_sensitive_variable() {
    let project = Project::named("repo");
    let locals = "locals {\n  password = \"written-out\"\n}\n";
    write_stack(&project, "app", &(deployment("main", "local.password", "") + locals));
    let sensitive = "variable \"word\" {\n  type = string\n  sensitive = true\n}";
    project
        .write(
            "app/main.tfcomponent.hcl",
            COMPONENTS.replace("variable \"word\" { type = string }", sensitive),
        )
        .write(
            "app/word/main.tf",
            MODULE.replace("input = var.word", "input = file(nonsensitive(var.word))"),
        );
    project.cairn(&["plan"]).exits(1).says("(sensitive)").never_says("written-out");
}
