//! Each field of a definition does what it says.

use indoc::{formatdoc, indoc};
use serde_json::json;

use super::*;

#[test]
fn roots_are_discovered_and_named_by_their_path() {
    let project = Project::named("repo");
    project.write("modules/word/main.tf", root("shared")).write("library/main.tf", root("library"));
    project.write("envs/dev/main.tf", "module \"word\" { source = \"../../modules/word\" }\n");
    project.write("envs/Pré prod/main.tf", "module \"word\" { source = \"../../library\" }\n");
    assert_eq!(statuses(&project.apply()), ["envs/Pré prod applied", "envs/dev applied"]);
    assert_eq!(statuses(&project.cairn(&["runs", "envs/dev", "--json"])), ["envs/dev applied"]);
}

#[test]
fn a_root_in_a_subfolder_reads_modules_above_it_and_its_ignored_files() {
    let project = Project::named("repo");
    project.git(&["init"]);
    project
        .write(".gitignore", "*.tfvars\n")
        .write("modules/empty/main.tf", "")
        .write("prod/terraform.tfvars", "word = \"ignored\"\n");
    project.write(
        "prod/main.tf",
        format!(
            "variable \"word\" {{}}\nmodule \"m\" {{ source = \"../modules/empty\" }}\n{}",
            root("${var.word}")
        ),
    );
    project.cairn(&["-C", "prod", "apply", "--yes"]).succeeds();
    project.cairn(&["-C", "prod", "outputs"]).says("word = \"ignored\"");
}

#[test]
fn a_manifest_in_plurals_shape_runs_on_the_folder() {
    let project = Project::named("repo");
    project.write(
        "infra/cluster/main.tf",
        indoc! {r#"
        variable "settings" {}
        variable "tier" {}
        variable "region" {}
        output "all" { value = [var.settings, var.tier, var.region] }
    "#},
    );
    project.write(
        "stack.yaml",
        indoc! {r#"
        apiVersion: deployments.plural.sh/v1alpha1
        kind: InfrastructureStack
        metadata: {name: lab, namespace: stacks}
        spec:
          name: lab-cluster
          type: TERRAFORM
          approval: false
          manageState: true
          actor: robot@example.com
          configuration: {version: 1.15.5}
          repositoryRef: {name: infra, namespace: shared}
          clusterRef: {name: management, namespace: shared}
          git: {ref: main, folder: infra}
          workdir: cluster
          variables:
            settings: {sizes: [1, 2], text: "${file(\"/etc/hostname\")} %{ if }"}
          environment:
          - {name: TF_VAR_tier, value: 010}
          - {name: TF_VAR_region, configMapRef: {name: place, key: region}}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: place, namespace: stacks}
        data: {region: north}
    "#},
    );
    project.cairn(&["validate"]).succeeds();
    project.cairn(&["apply"]).succeeds().says("Terraform 1.15.5");
    let settings = json!({"sizes": [1, 2], "text": "${file(\"/etc/hostname\")} %{ if }"});
    assert_eq!(project.outputs()["lab-cluster"]["all"], json!([settings, "010", "north"]));
}

#[test]
fn a_pinned_tool_is_used_or_the_run_is_refused() {
    let project = app(&root("one"));
    // That is the installed OpenTofu's version, and no Terraform's.
    project.write("app.yaml", stack("app", ".", "configuration: {version: 1.11.5}"));
    project
        .cairn(&["apply", "--yes"])
        .exits(1)
        .says("needs Terraform 1.11.5")
        .says("found Terraform 1.15.5");
    project.remove("app.yaml").write(".opentofu-version", "\u{feff}1.9.1\r\n");
    project.cairn(&["apply", "--yes"]).exits(1).says("needs OpenTofu 1.9.1");
    assert_eq!(project.outputs(), json!({}));

    project.remove(".opentofu-version").write(".terraform-version", "1.15.5\n");
    project.cairn(&["apply", "--yes"]).succeeds().says("Terraform 1.15.5");
    project.remove(".terraform-version").write("main.tf", root("two"));
    project.cairn(&["apply", "--yes"]).succeeds().says("Terraform 1.15.5");
}

#[test]
fn hooks_follow_their_stages_and_their_arguments_stay_text() {
    let project = app(&root("one"));
    let record = project.outside("record");
    project.write("note.sh", format!("echo \"$1\" >> {}", record.display()));
    let hook = |stage| {
        format!("  - {{afterStage: {stage}, cmd: sh, args: [note.sh, '{stage} $(false);']}}\n")
    };
    let hooks = ["DESTROY", "APPLY", "VERIFY", "PLAN", "INIT"].map(hook).concat();
    project.write("app.yaml", stack("app", ".", &format!("configuration:\n  hooks:\n{hooks}")));
    project.cairn(&["approve", &project.propose()]).succeeds();
    project.cairn(&["destroy", "--yes"]).succeeds();
    let stages = fs::read_to_string(record).unwrap().replace(" $(false);\n", " ");
    assert_eq!(stages, "INIT PLAN VERIFY APPLY INIT PLAN VERIFY DESTROY ");
}

#[test]
fn a_failing_hook_stops_the_apply() {
    let project = app(&root("one"));
    project.write(
        "app.yaml",
        stack("app", ".", "configuration: {hooks: [{afterStage: VERIFY, cmd: 'false'}]}"),
    );
    project.cairn(&["apply", "--yes"]).exits(1).says("the VERIFY hook `false`");
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn a_stack_in_another_repository_is_fetched() {
    let other = app(&root("committed"));
    other.git(&["init", "--initial-branch", "main"]);
    other.git(&["add", "."]);
    other.git(&["commit", "--message", "Add a root"]);
    other.write("main.tf", root("uncommitted"));
    let project = Project::named("definitions");
    let define = |git_ref| {
        project.write(
            "app.yaml",
            formatdoc! {"
            apiVersion: cairn/v1
            kind: InfrastructureStack
            metadata: {{name: app}}
            spec:
              type: OPENTOFU
              git: {{url: 'file://{}', ref: {git_ref}}}
        ", other.root().display()},
        )
    };
    define("trunk").cairn(&["apply", "--yes"]).exits(1).says("trunk");
    define("main").apply();
    assert_eq!(project.outputs()["app"]["word"], "committed");
}

#[test]
fn files_as_windows_saves_them_give_the_same_result() {
    let project = app(&root("${var.word}").replace('\n', "\r\n"));
    project.write("variables.tf", "\u{feff}variable \"word\" {}\r\n");
    project.write(
        "App.YML",
        format!("\u{feff}---\n{}---\n", stack("app", ".", "variables: {word: one}"))
            .replace('\n', "\r\n"),
    );
    project.apply();
    assert_eq!(project.outputs()["app"]["word"], "one");
}

#[test]
fn a_root_is_named_as_the_shell_completes_its_folder() {
    let project = Project::named("repo");
    project.write("net/main.tf", root("net")).write("app/main.tf", root("app"));
    assert_eq!(statuses(&project.cairn(&["plan", "./net/", "--json"]).succeeds()), ["net planned"]);
}

#[test]
fn a_root_that_terraform_has_locked_stays_on_terraform() {
    let project = app("resource \"random_pet\" \"name\" {}\n");
    Outcome::of(&mut project.command(cairn_tests::tools::tool("terraform"), &["init"])).succeeds();
    project.apply();
    let state = fs::read_to_string(&files_under(&project.path(".cairn/blobs/state"))[0]).unwrap();
    assert!(state.contains("registry.terraform.io/hashicorp/random"), "{state}");
}

#[test]
fn a_local_file_at_a_relative_path_is_created_once() {
    let project = app(
        "resource \"local_file\" \"note\" {\n  filename = \"out/note.txt\"\n  content = \"hello\"\n}\n",
    );
    project.apply().says("exists only inside runs");
    assert_eq!(statuses(&project.apply()), ["app unchanged"]);
}
