//! Stacks whose definitions list plugins, through plan, approval and apply.

use cairn_tests::Project;
use indoc::indoc;
use serde_json::Value;

use crate::Workbench;

const DEFINITIONS: &str = indoc! {"
    apiVersion: v1
    kind: Secret
    metadata: {name: keys}
    stringData: {database: correct-horse}
    ---
    apiVersion: cairn/v1
    kind: InfrastructureStack
    metadata: {name: data}
    spec:
      type: OPENTOFU
      plugins:
        - {name: near, path: reader}
        - name: db
          path: database
          inputs: {host: first}
          secrets: {key: {name: keys, key: database}}
    ---
    apiVersion: cairn/v1
    kind: InfrastructureStack
    metadata: {name: app}
    spec:
      type: OPENTOFU
      plugins:
        - name: far
          path: reader
          connections: {db: {stack: data, plugin: db, connection: main}}
"};

fn estate() -> Project {
    let project = Project::named("estate");
    let spec = indoc! {"
        inputs: [{name: host, type: text}, {name: key, type: password}]
        generates: {connections: [{type: db-conn, alias: main, outputs: [{from: host, to: host}, {from: key, to: key}]}]}
    "};
    let database = indoc! {r#"
        resource "terraform_data" "host" { input = "{{ host }}" }
        output "host" { value = terraform_data.host.output }
        output "key" { value = "{{ key }}" }
    "#};
    let reader = indoc! {r#"
        resource "terraform_data" "login" { input = "{{ connections.db.key }}@{{ connections.db.host }}" }
        output "login" { value = terraform_data.login.input }
    "#};
    project.plugin("database", spec, &[("main.tf", database)]);
    project.plugin(
        "reader",
        "requires: {connections: [{type: db-conn, alias: db}]}",
        &[("main.tf", reader)],
    );
    project.write("cairn.yaml", DEFINITIONS);
    project
}

fn outputs(project: &Project) -> Value {
    project.cairn(&["outputs", "--show-secrets", "--json"]).succeeds().json()
}

#[test]
fn connections_join_plugins_inside_a_stack_and_between_stacks() {
    let project = estate();
    project.cairn(&["validate"]).succeeds();
    let waiting = project
        .cairn(&["apply", "data", "--json"])
        .exits(3)
        .says("module.near.terraform_data.login");
    project.cairn(&["approve", waiting.json()["runs"][0]["id"].as_str().unwrap()]).succeeds();
    waiting.never_says("correct-horse");
    project.cairn(&["apply", "--yes"]).succeeds().never_says("correct-horse");
    assert_eq!(outputs(&project)["data"]["output__near__login"], "correct-horse@first");

    project
        .write("unrelated/README.md", "Not read.")
        .cairn(&["apply"])
        .succeeds()
        .never_says("planning");
    project.edit("cairn.yaml", "first", "second").cairn(&["apply", "--yes"]).succeeds();
    assert_eq!(outputs(&project)["app"]["output__far__login"], "correct-horse@second");

    project.plugin(
        "other",
        "requires: {connections: [{type: queue-conn, alias: db}]}",
        &[("main.tf", "")],
    );
    project.edit("cairn.yaml", "far\n      path: reader", "far\n      path: other");
    project.cairn(&["plan"]).exits(1).says("must be a connection of type queue-conn");
}

#[test]
fn a_removed_plugin_is_destroyed_with_the_provider_that_it_configured() {
    let project = Project::named("estate");
    let configured = "provider \"tls\" {\n  proxy { from_env = false }\n}\nresource \"tls_private_key\" \"key\" { algorithm = \"ED25519\" }\n";
    project.plugin("keys", "inputs: []", &[("main.tf", configured)]);
    project.plugin(
        "plain",
        "inputs: []",
        &[("main.tf", "resource \"terraform_data\" \"it\" {}\n")],
    );
    let spec = "{type: OPENTOFU, plugins: [{name: keys, path: keys}, {name: plain, path: plain}]}";
    project.write("cairn.yaml", format!("{{apiVersion: cairn/v1, kind: InfrastructureStack, metadata: {{name: app}}, spec: {spec}}}"));
    project.cairn(&["apply", "--yes"]).succeeds();
    project.edit("cairn.yaml", "{name: keys, path: keys}, ", "").remove("keys");
    project.cairn(&["apply", "--yes"]).succeeds().says("- module.keys.tls_private_key.key");
    project.cairn(&["apply", "--force"]).succeeds().says("unchanged");
}

#[test]
fn the_linters_checks_stop_a_plan_and_a_validation() {
    let project = estate();
    let needs = |version| {
        format!(
            "terraform {{\n  required_providers {{\n    null = {{ source = \"hashicorp/null\", version = \"{version}\" }}\n  }}\n}}\n"
        )
    };
    project.write("database/templates-deploy/versions.tf", needs("< 2.0"));
    project.write("reader/templates-deploy/versions.tf", needs(">= 3.0"));
    for command in ["validate", "plan"] {
        project
            .cairn(&[command])
            .exits(1)
            .says("database/templates-deploy/versions.tf:3")
            .says("reader/templates-deploy/versions.tf:3");
    }
}
