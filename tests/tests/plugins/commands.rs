//! What the commands print, ask, and leave on disk.

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use cairn_tests::tools::binary;
use cairn_tests::{Outcome, Project};
use indoc::indoc;

use crate::Workbench;

fn with_queue() -> Project {
    let project = Project::named("estate");
    let spec = indoc! {"
        inputs:
          - {name: title, label: Title, type: text, pattern: '[A-Z][a-z]+'}
          - {name: tier, label: Tier, type: select, items: [gold, lead]}
          - {name: days, type: int, default: 1.10}
    "};
    let main = "locals {\n  queue = [\"{{ title }}\", {{ tier }}, {{ days }}]\n}\n";
    project.plugin("queue", spec, &[("main.tf", main), ("docs/about.md", "{{ title }}")]);
    project
}

fn entries(project: &Project, folder: &str) -> Vec<String> {
    let entries = project.path(folder).read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn create_says_what_it_left_and_never_writes_over_a_folder() {
    let project = Project::named("estate");
    project
        .write("old/main.tf", "locals {\n  a = 1\n  b = local.a\n}\n")
        .write("old/terraform.tfstate", "{}");
    (project.run("create new --source-path old").succeeds())
        .says("old/main.tf:3: local.b is not extracted: it refers to other values")
        .says("old/terraform.tfstate: left out")
        .says("with 1 input.");
    project.write("new/plugin.yaml", "edited");
    project.run("create new --source-path old").exits(1).says("new exists already");
    assert_eq!(project.read("new/plugin.yaml"), "edited");
    project.run("create ../new --source-path old").exits(1).says("can't be a plugin's name");
    project.run("create other --type app --source-path old").exits(2);
}

#[test]
fn invalid_hcl_is_located_and_leaves_nothing_behind() {
    let project = Project::named("estate");
    project
        .write("old/a.tf", "locals { a = 1 }\n")
        .write("old/b.tf", "locals {\n  a = 1\n  b = = 2\n}\n");
    project.run("create new --source-path old").exits(1).says("old/b.tf:3: syntax error");
    assert_eq!(entries(&project, ""), ["old"]);
}

#[test]
fn render_names_each_bad_input_and_writes_nothing() {
    let project = with_queue();
    (project.run("render queue --out out").exits(1))
        .says("queue/plugin.yaml:7: the input title needs a value")
        .says("the input tier needs a value");
    for (input, problem) in [
        ("title=Jobs!", "must match the pattern"),
        ("tier=Gold", "must be one of gold, lead"),
        ("days=1,5", "must be a number"),
        ("titel=Jobs", "did you mean `title`?"),
    ] {
        project.run(&format!("render queue --out out --input {input}")).exits(1).says(problem);
    }
    project.write("inputs.yaml", "title: Jobs\ndays: soon\n");
    project
        .run("render queue --out out --inputs-file inputs.yaml")
        .exits(1)
        .says("inputs.yaml:2: days must be a number");
    assert_eq!(entries(&project, ""), ["inputs.yaml", "queue"]);
}

#[test]
fn render_replaces_files_only_when_forced_and_never_through_a_link() {
    let project = with_queue();
    project.write("inputs.yaml", "\u{feff}---\r\ntitle: Jobs\r\ntier: lead\r\n---\r\n");
    let render = |more: &str| {
        project.run(&format!("render queue --out out --inputs-file inputs.yaml{more}"))
    };
    project.write("out/main.tf", "mine").write("out/terraform.tfstate", "state");
    render("").exits(1).says("out/main.tf: exists, with other content");
    assert_eq!(entries(&project, "out"), ["main.tf", "terraform.tfstate"]);

    render(" --force --input tier=gold").succeeds();
    assert!(project.read("out/main.tf").contains(r#"["Jobs", "gold", 1.10]"#));
    assert_eq!(entries(&project, "out"), ["docs", "main.tf", "terraform.tfstate"]);

    project.remove("out/docs").write("elsewhere/about.md", "theirs");
    symlink(project.path("elsewhere"), project.path("out/docs")).unwrap();
    render(" --force").exits(1).says("out/docs: is in the way");
    assert_eq!(project.read("elsewhere/about.md"), "theirs");
}

#[test]
fn a_file_with_a_password_is_private() {
    let project = Project::named("estate");
    project.plugin(
        "db",
        "inputs: [{name: key, type: password}]",
        &[("main.tf", "locals { key = {{ key }} }")],
    );
    project
        .run("render db --out out --input key=hunter2")
        .succeeds()
        .says("main.tf: holds a secret")
        .never_says("hunter2");
    assert_eq!(project.path("out/main.tf").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn at_a_terminal_render_asks_until_the_answers_are_valid() {
    let project = with_queue();
    let at_terminal =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut command = project.command("python3", &["-c", at_terminal]);
    command.arg(binary("cairn")).args(["plugin", "render", "queue", "--out", "out"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(b"jobs\nJobs\nlead\n").unwrap();
    (Outcome::from(child.wait_with_output().unwrap()).succeeds())
        .says("It must match the pattern")
        .says("Tier (tier) [gold, lead]: ")
        .never_says("days");
    assert!(project.read("out/main.tf").contains(r#"["Jobs", "lead", 1.10]"#));
}

#[test]
fn lint_names_both_sides_of_a_provider_conflict() {
    let project = Project::named("estate");
    for (name, version) in [("queue", ">= 2.1, < 3.0.0"), ("topic", "~> 5.0"), ("other", ">= 1")] {
        let versions = format!(
            "terraform {{\n  required_providers {{\n    aws = {{ version = \"{version}\" }}\n  }}\n}}\n"
        );
        project.plugin(name, "", &[("versions.tf", &versions)]);
    }
    project.run("lint queue other").succeeds().says("0 errors in 2 plugins");
    (project.run("lint other queue topic").exits(1))
        .says(r#"queue needs ">= 2.1, < 3.0.0" (queue/templates-deploy/versions.tf:3)"#)
        .says(r#"topic needs "~> 5.0" (topic/templates-deploy/versions.tf:3)"#)
        .never_says("other needs");
    assert_eq!(project.run("lint queue topic --json").exits(1).json()["valid"], false);
}
