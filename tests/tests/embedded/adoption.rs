//! Trying Cairn on roots that are in use, and leaving it again.

use indoc::indoc;
use serde_json::json;

use super::*;

const GREETER: &str = indoc! {r#"
    terraform {
      backend "local" {}
    }
    variable "word" {}
    resource "terraform_data" "word" { input = var.word }
    output "word" { value = terraform_data.word.output }
"#};

fn tofu(project: &Project, arguments: &[&str]) -> Outcome {
    Outcome::of(&mut project.command(cairn_tests::tools::tool("tofu"), arguments))
}

#[test]
fn an_atlantis_repository_is_only_planned_until_that_is_lifted() {
    let project = Project::named("estate");
    let atlantis = indoc! {"
        version: 3
        projects:
          - {name: prod, dir: app, workflow: prod}
        workflows:
          prod:
            plan:
              steps:
                - init: {extra_args: [-backend-config=prod.hcl]}
                - plan: {extra_args: [-var-file=../values/prod.tfvars]}
    "};
    project.write("atlantis.yaml", atlantis).write("app/main.tf", GREETER);
    project
        .write("app/prod.hcl", "path = \"prod.json\"\n")
        .write("values/prod.tfvars", "word = \"one\"\n");
    project.git(&["init"]);
    project.git(&["remote", "add", "origin", "https://git.example.com/shop/estate.git"]);
    tofu(&project, &["-chdir=app", "init", "-backend-config=prod.hcl"]).succeeds();
    tofu(&project, &["-chdir=app", "apply", "-auto-approve", "-var-file=../values/prod.tfvars"])
        .succeeds();
    project.remove("app/.terraform");

    project.cairn(&["init"]).succeeds().says("the stack prod");
    assert_eq!(statuses(&project.cairn(&["plan", "--json"]).succeeds()), ["prod unchanged"]);
    project.write("values/prod.tfvars", "word = \"two\"\n");
    project.cairn(&["plan"]).succeeds().says(r#""one" -> "two""#);
    for command in ["apply", "destroy", "refresh"] {
        project.cairn(&[command, "--yes"]).exits(1).says("has planOnly: true");
    }

    project.edit("cairn.yaml", "  planOnly: true\n", "").apply();
    assert_eq!(project.outputs()["prod"], json!({"word": "two"}));
    let written = project.read("cairn.yaml");
    project.cairn(&["init"]).exits(1).says("exists already");
    assert_eq!(project.read("cairn.yaml"), written);
}

#[test]
fn a_sensitive_value_in_a_var_file_is_masked_in_errors() {
    let project = Project::named("masked");
    let main =
        "variable \"key\" { sensitive = true }\nlocals { text = file(nonsensitive(var.key)) }\n";
    project.write("app/main.tf", main).write("app/env/prod.values", "key = \"the-hidden-key\"\n");
    let spec = "configuration: {terraform: {varFiles: [env/prod.values]}}";
    project.write("cairn.yaml", stack("app", "app", spec));
    project.cairn(&["plan"]).exits(1).says("no file exists").never_says("the-hidden-key");
}

#[test]
fn a_pulled_state_serves_the_bare_tool() {
    let project = app(&root("one"));
    project.propose();
    project.cairn(&["state", "pull", "app"]).exits(1).says("keeps no state for app");
    project.apply();
    let versions = project.cairn(&["state", "versions", "app", "--json"]).succeeds().json();
    let first = versions["versions"][0]["version"]["number"].to_string();
    project.write("main.tf", root("two")).apply();

    project.cairn(&["state", "pull", "app", "--version", &first]).succeeds().says("\"one\"");
    project.cairn(&["state", "pull", "app", "--version", "99"]).exits(1).says("no such version");
    project.write("terraform.tfstate", project.cairn(&["state", "pull", "app"]).succeeds().stdout);
    tofu(&project, &["plan", "-detailed-exitcode"]).succeeds();
    project.cairn(&["audit"]).succeeds().says("state.reveal");
}

#[test]
fn bash_completes_commands() {
    let project = Project::named("shell");
    project.write("cairn.bash", project.cairn(&["completions", "bash"]).succeeds().stdout);
    let script = ". ./cairn.bash; COMP_WORDS=(cairn state pu); COMP_CWORD=2; _cairn cairn pu state; echo $COMPREPLY";
    assert_eq!(Outcome::of(&mut project.command("bash", &["-c", script])).stdout.trim(), "pull");
}
