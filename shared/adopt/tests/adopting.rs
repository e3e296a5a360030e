//! From a folder to definitions. `tests/tests/embedded/adoption.rs` runs the result.

use std::fs;

use cairn_adopt::{Adoption, adopt};
use indoc::indoc;
use tempfile::TempDir;

const ROOT: &str = "resource \"terraform_data\" \"it\" {}\n";
const IN_S3: &str = "terraform {\n  backend \"s3\" { bucket = \"states\" }\n}\n";

fn try_adopt(files: &[(&str, &str)]) -> anyhow::Result<Adoption> {
    let folder = TempDir::new().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    adopt(&cairn_source::checkout(folder.path()).unwrap(), None)
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

#[test]
fn each_kind_of_folder_is_found() {
    let adoption = try_adopt(&[
        ("net/main.tf", "module \"a\" { source = \"../shared\" }"),
        ("shared/main.tf", ROOT),
        ("shop/main.tfcomponent.hcl", ""),
        ("app/Pulumi.yaml", "name: app"),
        ("app/Pulumi.prod.yaml", ""),
        ("app/Pulumi.test.yaml", ""),
        ("unit/terragrunt.hcl", ""),
        ("unit/main.tf", ROOT),
        ("known/main.tf", ROOT),
        ("known.yaml", "apiVersion: cairn/v1\nkind: InfrastructureStack\nmetadata: {name: a}\nspec: {type: OPENTOFU, git: {folder: known}}"),
    ])
    .unwrap();
    assert_eq!(adoption.stacks, ["net", "shop", "app-prod", "app-test"]);
    assert_has(&adoption.yaml, "type: TERRAFORM_STACK\n  git:\n    folder: shop");
    assert_has(
        &adoption.yaml,
        "manageState: false\n  configuration:\n    pulumi:\n      stack: prod",
    );
    assert_has(&adoption.notes.join("\n"), "unit is passed over");
}

#[test]
fn an_atlantis_project_is_carried_over_and_the_rest_is_listed() {
    let atlantis = indoc! {r#"
        version: 3
        automerge: true
        projects:
          - dir: net
          - name: app-prod
            dir: ./app/
            branch: /^main$/
            workspace: prod
            terraform_version: 1.10
            execution_order_group: 2
            workflow: prod
            autoplan:
              when_modified: ["*.tf", "../policies/**/*.json", "!README.md"]
        workflows:
          prod:
            plan:
              steps:
                - env: {name: REGION, value: "no"}
                - init: {extra_args: [-backend-config=key=prod, -upgrade]}
                - plan: {extra_args: [-var-file, a.tfvars, -var size=3, -var-file=$WORKSPACE.tfvars]}
            apply:
              steps: [apply]
    "#};
    let adoption = try_adopt(&[
        ("atlantis.yaml", &format!("\u{feff}{}", atlantis.replace('\n', "\r\n"))),
        ("net/main.tf", ROOT),
        ("app/main.tf", IN_S3),
        ("app/env/prod.tfvars", ""),
        ("policies/a.json", ""),
        ("scratch/main.tf", ROOT),
    ])
    .unwrap();
    assert_eq!(adoption.stacks, ["net", "app-prod"]);
    let expected = indoc! {r#"
        spec:
          type: TERRAFORM
          git:
            ref: main
            folder: app
            files: [policies]
          configuration:
            version: "1.10"
            terraform:
              workspace: prod
              backendConfig: [key=prod]
              varFiles: [a.tfvars, env/prod.tfvars]
          variables:
            size: "3"
          environment:
            - {name: REGION, value: "no"}
          dependsOn: [net]
    "#};
    assert_has(&adoption.yaml, expected);
    let subjects = adoption.notes.iter().map(|note| note.split(" is ").next().unwrap());
    assert_eq!(
        Vec::from_iter(subjects),
        [
            "atlantis.yaml:2: automerge",
            "scratch",
            "atlantis.yaml:19: workflows.prod.plan.steps[1].init.extra_args[1]",
            "atlantis.yaml:20: workflows.prod.plan.steps[2].plan.extra_args[3]",
            "atlantis.yaml:13: projects[1].autoplan.when_modified[2]",
        ]
    );
}

#[test]
fn a_read_of_another_roots_state_suggests_a_dependency() {
    let backend = |key| {
        IN_S3.replace(
            "{ bucket = \"states\" }",
            &format!("{{\n bucket = \"states\"\n key = \"{key}\"\n}}"),
        )
    };
    let reader = indoc! {r#"
        data "terraform_remote_state" "net" {
          backend = "s3"
          config  = { bucket = "states", key = "net", region = "eu-west-1" }
        }
        data "terraform_remote_state" "dns" {
          backend = "local"
          config  = { path = "${path.module}/../dns/terraform.tfstate" }
        }
    "#};
    let (net, other) = (backend("net"), backend("other"));
    let files = [
        ("net/main.tf", &*net),
        ("other/main.tf", &other),
        ("dns/main.tf", ROOT),
        ("app/main.tf", reader),
    ];
    let yaml = try_adopt(&files).unwrap().yaml;
    assert_has(
        &yaml,
        "folder: app\n  # It reads other stacks' state. To run it after them:\n  # dependsOn: [dns, net]",
    );
    assert_eq!(yaml.matches("dependsOn").count(), 1);
}

#[test]
fn a_faulty_atlantis_file_is_refused_with_its_cause() {
    for (projects, cause) in [
        ("[{name: a}]", "atlantis.yaml:1: projects[0] needs the field dir"),
        ("[{dir: ../a}]", "atlantis.yaml:1: projects[0].dir is not valid"),
        ("[{dir: a}, {dir: a}]", "two stacks would be named a"),
    ] {
        let result =
            try_adopt(&[("atlantis.yaml", &format!("projects: {projects}")), ("a/main.tf", ROOT)]);
        assert_has(&format!("{:#}", result.err().expect(cause)), cause);
    }
}
