//! `cairn drift`.

use super::*;

fn file(name: &str, path: &Path, content: &str) -> String {
    format!(
        "resource \"local_file\" \"{name}\" {{\n  filename = {path:?}\n  content = {content:?}\n}}\n"
    )
}

fn drift(project: &Project) -> Outcome {
    project.cairn(&["drift", "--json"])
}

#[test]
fn a_change_by_hand_is_drift_and_code_that_is_not_applied_is_not() {
    let project = Project::named("app");
    let motd = project.outside("motd");
    project.write(
        "main.tf",
        file("motd", &motd, "as coded")
            + "resource \"terraform_data\" \"path\" { input = path.cwd }",
    );
    project.write("cairn.yaml", stack("app", ".", "configuration: {terraform: {refresh: false}}"));
    project.apply();
    project.write("more.tf", root("not applied"));
    assert_eq!(statuses(&drift(&project).succeeds()), ["app unchanged"]);

    fs::write(&motd, "by hand").unwrap();
    project.write("main.tf", "not even { valid");
    let found =
        drift(&project).exits(3).says("local_file.motd").says("as coded").never_says("not applied");
    assert_eq!(statuses(&found), ["app drifted"]);
    project.cairn(&["targets"]).says("drifted");
    assert_eq!(fs::read_to_string(&motd).unwrap(), "by hand");

    fs::write(&motd, "as coded").unwrap();
    drift(&project).succeeds();
    project.cairn(&["targets"]).never_says("drifted");
}

#[test]
fn an_empty_plan_gives_an_adopted_root_its_baseline_and_ignore_rules_apply_at_once() {
    let project = Project::named("app");
    let (one, two) = (project.outside("one"), project.outside("two"));
    project.write("main.tf", file("one", &one, "1") + &file("two", &two, "2"));
    assert_eq!(statuses(&drift(&project).succeeds().says("no baseline")), ["app skipped"]);
    for arguments in [&["init"][..], &["apply", "-auto-approve"]] {
        Outcome::of(&mut project.command("tofu", arguments)).succeeds();
    }
    assert_eq!(statuses(&project.cairn(&["plan", "--json"])), ["app unchanged"]);

    [&one, &two].into_iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(drift(&project).exits(3).json()["runs"][0]["changes"]["add"], 2);
    project.write("cairn.yaml", stack("app", ".", "drift: {ignore: [{resource: local_file.one}]}"));
    drift(&project).exits(3).says("local_file.two").never_says("local_file.one");
    project.write("cairn.yaml", stack("app", ".", "drift: {ignore: [{resource: 'local_file.*'}]}"));
    drift(&project).succeeds();
}

#[test]
fn what_a_failed_apply_left_is_not_taken_for_drift() {
    let project = Project::named("app");
    let motd = project.outside("motd");
    project.write("main.tf", file("motd", &motd, "as coded"));
    project.apply();
    project.write("more.tf", root("half") + &running("fails", "exit 1"));
    project.cairn(&["apply", "--yes"]).exits(1);
    drift(&project).succeeds();
    fs::remove_file(&motd).unwrap();
    drift(&project).exits(3).says("local_file.motd").never_says("terraform_data");
}

#[test]
fn each_deployment_of_a_stack_is_checked_by_itself() {
    let project = Project::named("shop");
    project.write("motd/main.tf", "variable \"path\" {}\nresource \"local_file\" \"it\" {\n filename = var.path\n content = \"hello\"\n}\n");
    project.write(
        "main.tfcomponent.hcl",
        indoc::indoc! {r#"
        required_providers {
          local = { source = "hashicorp/local", version = "~> 2.0" }
        }
        provider "local" "this" {}
        variable "path" { type = string }
        component "motd" {
          source    = "./motd"
          inputs    = { path = var.path }
          providers = { local = provider.local.this }
        }
    "#},
    );
    let deployment = |name| {
        format!("deployment \"{name}\" {{ inputs = {{ path = {:?} }} }}\n", project.outside(name))
    };
    project.write("main.tfdeploy.hcl", ["dev", "prod"].map(deployment).concat());
    project.apply();
    fs::remove_file(project.outside("prod")).unwrap();
    let found = drift(&project).exits(3).says("component.motd.local_file.it");
    assert_eq!(statuses(&found), ["shop:dev unchanged", "shop:prod drifted"]);
    project.cairn(&["drift", "shop:dev"]).succeeds();
    project.apply();
    drift(&project).succeeds();
}
