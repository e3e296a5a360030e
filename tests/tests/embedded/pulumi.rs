//! What is particular to Pulumi. The three tools together are among the service's scenarios.

use indoc::{formatdoc, indoc};
use serde_json::json;

use super::*;

fn pulumi_stack(name: &str, spec: &str) -> String {
    stack(name, name, spec).replace("TERRAFORM", "PULUMI")
}

fn program(project: &Project, name: &str, code: &str) {
    project.write(&format!("{name}/Pulumi.yaml"), format!("name: {name}\nruntime: python\n"));
    project.write(&format!("{name}/__main__.py"), format!("import pulumi\n{code}\n"));
}

#[test]
fn a_stack_reference_reaches_only_imported_stacks_and_keeps_secrets() {
    let project = Project::named("estate");
    program(&project, "db", "pulumi.export('key', pulumi.Output.secret('open-sesame'))");
    program(
        &project,
        "web",
        indoc! {"
        pulumi.export('key', pulumi.StackReference('organization/db/dev').get_output('key'))
        pulumi.export('release', pulumi.Config().require('release'))
    "},
    );
    project.write("web/Pulumi.dev.yaml", "\u{feff}config:\r\n  web:release: 1.10\r\n");
    project.write("cairn.yaml", pulumi_stack("db", "") + &pulumi_stack("web", "dependsOn: [db]"));
    project
        .cairn(&["apply", "--yes"])
        .exits(1)
        .says("reaches only the stacks in the definition's `imports`");
    project.edit("cairn.yaml", "dependsOn", "imports");
    project.cairn(&["apply", "--yes"]).succeeds().never_says("open-sesame");
    project.cairn(&["outputs"]).never_says("open-sesame");
    let outputs = project.cairn(&["outputs", "--show-secrets", "--json"]).json();
    assert_eq!(outputs["web"], json!({"key": "open-sesame", "release": "1.10"}));
    for file in files_under(&project.path(".cairn/blobs/state")) {
        assert!(!fs::read_to_string(file).unwrap().contains("open-sesame"));
    }
}

#[test]
fn the_saved_plan_constrains_the_update_and_drift_and_options_reach_the_state() {
    let project = Project::named("estate");
    let (path, host) = (project.outside("app.txt"), project.outside("host"));
    project.add_example("three-tools");
    project.write(
        "cairn.yaml",
        pulumi_stack("app", &format!("variables: {{path: {path:?}, password: unused}}")),
    );
    project.edit(
        "app/__main__.py",
        "config.require_object(\"hosts\")",
        &format!("[Path({host:?}).read_text()]"),
    );
    fs::write(&host, "approved").unwrap();
    let run = project.propose();
    fs::write(&host, "smuggled").unwrap();
    project.cairn(&["approve", &run]).exits(1).says("violates plan");
    assert!(!path.exists());

    project.apply();
    fs::write(&path, "edited").unwrap();
    project.cairn(&["drift"]).exits(3).says("pulumi-python:dynamic:Resource::hosts (update)");
    project.cairn(&["refresh", "--yes"]).succeeds().says(r#"~ text = "smuggled" -> "edited""#);
    project.apply();
    assert_eq!(fs::read_to_string(&path).unwrap(), "smuggled");

    project.edit(
        "app/__main__.py",
        "join(hosts)}",
        "join(hosts)}, pulumi.ResourceOptions(protect=True)",
    );
    project.cairn(&["apply", "--yes"]).succeeds().says("~ protect = false -> true");
    project.cairn(&["destroy", "--yes"]).exits(1).says("protected");
    assert!(path.exists());
}

#[test]
fn a_stack_that_seems_to_exist_elsewhere_is_not_planned_from_nothing() {
    let project = Project::named("estate");
    program(&project, "db", "");
    project
        .write("cairn.yaml", pulumi_stack("db", ""))
        .write("db/Pulumi.dev.yaml", "encryptionsalt: v1:a:v1:b:c\n");
    project
        .cairn(&["plan"])
        .exits(1)
        .says("refusing to plan from empty state: its settings file has a key");
    project.write("db/Pulumi.yaml", "name: db\nruntime: python\nbackend: {url: 'file://.'}\n");
    project.cairn(&["plan"]).exits(1).says("would be lost with the run's folder");
}

#[test]
fn a_garden_project_runs_as_it_is_in_its_own_backend() {
    let project = Project::named("estate");
    let backend = project.outside("backend");
    fs::create_dir(&backend).unwrap();
    project.write(
        "project.garden.yml",
        formatdoc! {"
        apiVersion: garden.io/v1
        kind: Project
        name: estate
        environments: [{{name: local}}]
        providers: [{{name: pulumi, backendURL: 'file://{}'}}]
        ---
        kind: Build
        type: container
        name: image
    ", backend.display()},
    );
    program(&project, "db", "pulumi.export('ip-address', '10.0.0.1')");
    project.write("db/garden.yml", "kind: Deploy\ntype: pulumi\nname: db\nspec: {createStack: true, cacheStatus: true, allowDestroy: false}\n");
    program(
        &project,
        "web",
        "pulumi.export('all', [pulumi.Config().require(it) for it in ['url', 'size', 'zone']])",
    );
    project.write("web/vars.yaml", "size: small\nzone: ${actions.deploy.db.outputs.ip-address}\n");
    project.write(
        "web/garden.yml",
        indoc! {"
        kind: Deploy
        type: pulumi
        name: web
        spec:
          createStack: true
          dependencies: [deploy.db]
          pulumiVarfiles: [vars.yaml, absent.yaml]
          pulumiVariables: {size: large, url: 'pg://${actions.deploy.db.outputs.ip-address}'}
    "},
    );
    let cairn = |args: &[&str]| {
        Outcome::of(project.cairn_command(args).env("PULUMI_CONFIG_PASSPHRASE", "the team's own"))
    };
    cairn(&["apply", "--yes"]).succeeds().says("Garden's Build image is ignored");
    assert_eq!(project.outputs()["web"]["all"], json!(["pg://10.0.0.1", "large", "10.0.0.1"]));
    assert!(backend.join(".pulumi/stacks/web/local.json").exists());
    let again = cairn(&["apply", "--json"]).succeeds().json();
    let is_cached = |index: usize| again["runs"][index]["message"].is_string();
    assert_eq!((is_cached(0), is_cached(1)), (true, false));
    assert_eq!(statuses(&cairn(&["destroy", "--yes", "--json"])), ["db skipped", "web applied"]);

    project.edit("web/garden.yml", "large", "'${var.size}'");
    project.cairn(&["validate"]).exits(1).says("web/garden.yml:8").says("${var.size}");
}
