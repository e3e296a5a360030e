//! A plugin with its defaults plans what its source plans.

use cairn_plugin::{Existing, Instance, Providers, compose, names};
use cairn_tests::Project;
use fastrand::Rng;
use indoc::indoc;

use crate::{Workbench, generated};

/// Checks the plugin rendered alone, and as the one member of a stack.
#[track_caller]
fn assert_round_trip(project: &Project, source: &str, options: &str) {
    project
        .run(&format!(
            "create made --type infra --source-type terraform --source-path {source}{options}"
        ))
        .succeeds();
    project.run("render made --out rendered").succeeds();
    let original = project.planned(source);
    assert_eq!(project.planned("rendered"), original);

    let instance =
        Instance { alias: "one".into(), folder: project.path("made"), ..Instance::default() };
    let root =
        compose(&[instance], &Providers::default()).unwrap_or_else(|problems| panic!("{problems}"));
    root.files.write(&project.path("composed"), Existing::Refuse).unwrap();
    let composed = project.planned("composed");
    for (name, change) in original["outputs"].as_object().unwrap() {
        assert_eq!(composed["outputs"][names::output("one", name)], *change, "{name}");
    }
}

#[test]
fn generated_configurations_plan_the_same() {
    for seed in generated::seeds(12) {
        let project = Project::named("estate");
        for (name, text) in generated::configuration(&mut Rng::with_seed(seed)) {
            project.write(&format!("legacy/{name}"), text);
        }
        println!("seed {seed}");
        assert_round_trip(&project, "legacy", if seed % 2 == 0 { " --composite" } else { "" });
    }
}

#[test]
fn modules_outside_the_folder_come_along_and_files_are_still_found() {
    let project = Project::named("estate");
    project.write("envs/prod/main.tf", indoc! {r#"
        variable "which" { default = "motd.txt" }
        module "net" { source = "../../modules/net" }
        module "own" { source = "./own" }
        output "net" { value = [module.net.said, module.own.said] }
        output "files" {
          value = [
            file("motd.txt"), file(var.which), file("${path.root}/motd.txt"), file("${path.cwd}/motd.txt"),
            file(format("%s/motd.txt", path.module)), templatefile("hello.tftpl", { to = "you" }),
          ]
        }
    "#});
    project
        .write("envs/prod/motd.txt", "{{ not jinja }}")
        .write("envs/prod/hello.tftpl", "hello ${to}");
    project.write("envs/prod/own/main.tf", r#"output "said" { value = file("motd.txt") }"#);
    project.write(
        "modules/net/main.tf",
        indoc! {r#"
        module "tags" { source = "../tags" }
        output "said" { value = module.tags.said }
    "#},
    );
    project.write(
        "modules/tags/main.tf",
        r#"output "said" { value = file("${path.module}/data/tag") }"#,
    );
    project.write("modules/tags/data/tag", "blue").write("modules/unused/main.tf", "");
    assert_round_trip(&project, "envs/prod", "");
    assert!(project.path("made/templates-deploy/external/modules/tags/data/tag").exists());
    assert!(!project.path("made/templates-deploy/external/modules/unused").exists());
}
