//! Imports, order and the cache, between plain roots.

use serde_json::json;

use super::*;

/// A root that gives out its variable, both as it is and through a resource.
const RELAY: &str = r#"
variable "word" { type = any }
resource "terraform_data" "word" { input = var.word }
output "early" { value = var.word }
output "late" { value = terraform_data.word.output }
output "fixed" { value = "fixed" }
"#;

/// Each stack as its name, the stacks that it imports, and its `word`.
fn define(project: &Project, stacks: &[(&str, &str, &str)]) {
    let one = |(name, imports, word): &(&str, &str, &str)| {
        project.write(&format!("{name}/main.tf"), RELAY);
        stack(name, name, &format!("imports: [{imports}]\nvariables: {{word: {word}}}"))
    };
    project.write("cairn.yaml", stacks.iter().map(one).collect::<String>());
}

fn diamond() -> Project {
    let project = Project::named("estate");
    define(
        &project,
        &[
            ("a", "", "[one, 2]"),
            ("b", "a", "'{{ imports.a.late }}'"),
            ("c", "a", "'{{ imports.a.fixed | upcase }}'"),
            (
                "d",
                "b, c",
                "\"{{ imports.b.early[0] }}-{{ imports.c.late }}-{{ imports.c.absent | default: 'x' }}\"",
            ),
        ],
    );
    project
}

#[test]
fn values_keep_their_type_and_only_readers_of_a_changed_one_run() {
    let project = diamond();
    project.cairn(&["graph"]).succeeds().says("a\n├─ b\n│  └─ d\n└─ c\n   └─ d (see above)\n");
    project.cairn(&["graph", "--format", "dot"]).succeeds().says(r#""c" -> "d";"#);
    project
        .cairn(&["graph", "b", "--format", "mermaid"])
        .succeeds()
        .says("n0[\"a\"]\n  n1[\"b\"]\n  n0 --> n1\n");
    assert_eq!(statuses(&project.apply()), ["a applied", "b applied", "c applied", "d applied"]);
    let outputs = project.outputs();
    assert_eq!(
        (&outputs["b"]["late"], &outputs["d"]["late"]),
        (&json!(["one", 2]), &json!("one-FIXED-x"))
    );

    project.edit("cairn.yaml", "[one, 2]", "[two, 2]");
    let again = project.apply();
    assert_eq!(statuses(&again), ["a applied", "b applied", "c unchanged", "d applied"]);
    let cached = again.json()["runs"][2]["id"].as_str().unwrap().to_owned();
    project
        .cairn(&["logs", &cached])
        .says("nothing that it reads has changed")
        .never_says("Initializing");
}

#[test]
fn a_plan_uses_planned_outputs_and_names_those_that_are_unknown() {
    let project = diamond();
    let plan = project.cairn(&["preview", "--json"]).succeeds();
    assert_eq!(statuses(&plan), ["a planned", "b deferred", "c planned", "d deferred"]);
    plan.says("it reads late from a, known only once that is applied");
    project.cairn(&["plan", "c"]).succeeds().says(r#"+ input = "FIXED""#);
}

#[test]
fn a_waiting_or_failed_upstream_holds_only_its_dependents() {
    let project = diamond();
    project.write("b/broken.tf", running("fails", "exit 1"));
    let outcome = project.cairn(&["apply", "--yes", "--json"]).exits(1);
    assert_eq!(statuses(&outcome), ["a applied", "b failed", "c applied", "d skipped"]);
    project.remove("b/broken.tf");
    let outcome = project.cairn(&["apply", "--json"]).exits(3);
    assert_eq!(statuses(&outcome)[..3], ["a unchanged", "b awaiting_approval", "c unchanged"]);
    project.cairn(&["approve", outcome.json()["runs"][1]["id"].as_str().unwrap()]);
    assert_eq!(
        project.status(outcome.json()["runs"][3]["id"].as_str().unwrap()),
        "awaiting_approval"
    );
}

#[test]
fn an_imported_target_is_destroyed_only_after_its_readers() {
    let project = diamond();
    project.apply();
    project.cairn(&["destroy", "a", "--yes"]).exits(1).says("others import its outputs: b, c");
    project.edit("cairn.yaml", "imports: []", "allowDestroy: false");
    let outcome = project.cairn(&["destroy", "--yes", "--json"]);
    assert_eq!(statuses(&outcome), ["a skipped", "b applied", "c applied", "d applied"]);
    assert_eq!(project.outputs()["a"]["fixed"], "fixed");
}

#[test]
fn a_cycle_a_missing_output_and_an_undeclared_import_are_named() {
    let project = Project::named("estate");
    define(&project, &[("a", "c", "1"), ("b", "a", "1"), ("c", "b", "1")]);
    for command in ["validate", "graph", "apply"] {
        project.cairn(&[command]).exits(1).says("a -> c -> b -> a");
    }
    define(&project, &[("a", "", "1"), ("b", "a", "'{{ imports.a.erly }}'")]);
    project
        .cairn(&["apply", "--yes"])
        .exits(1)
        .says("imports.a.erly, but a has no such output; it has: early, fixed, late");
    define(&project, &[("a", "", "1"), ("b", "", "'{{ imports.a.early }}'")]);
    project.cairn(&["validate"]).exits(1).says("add {stackRef: {name: a}} to imports");
}

#[test]
fn a_value_made_from_a_sensitive_output_stays_sensitive() {
    let project = Project::named("estate");
    define(&project, &[("a", "", "1"), ("b", "a", "'{{ imports.a.key | upcase }}'")]);
    project.write("a/key.tf", "output \"key\" {\n value = \"open-sesame\"\n sensitive = true\n}\n");
    project.cairn(&["apply", "--yes"]).succeeds().never_says("SESAME").never_says("sesame");
    project.cairn(&["outputs"]).never_says("SESAME");
    project.cairn(&["outputs", "b", "--show-secrets"]).says("OPEN-SESAME");
}

#[test]
fn force_the_callers_variables_and_unhashable_inputs_defeat_the_cache() {
    let project = app(&root("one"));
    let is_cached = |arguments: &[&str], profile: &str| {
        let mut command = project.cairn_command(&["apply", "--yes"]);
        Outcome::of(command.args(arguments).env("AWS_PROFILE", profile))
            .succeeds()
            .stderr
            .contains("--force runs it anyway")
    };
    let cached = [
        is_cached(&[], "dev"),
        is_cached(&[], "dev"),
        is_cached(&["--force"], "dev"),
        is_cached(&[], "dev"),
        is_cached(&[], "prod"),
    ];
    assert_eq!(cached, [false, true, false, true, false]);

    let outside = project.outside("motd");
    fs::write(&outside, "hello").unwrap();
    project.write("outside.tf", format!("output \"motd\" {{ value = file({outside:?}) }}"));
    assert_eq!([is_cached(&[], "dev"), is_cached(&[], "dev")], [false, false]);
    project.remove("outside.tf").write("cairn.yaml", stack("app", ".", "cacheStatus: false"));
    assert_eq!([is_cached(&[], "dev"), is_cached(&[], "dev")], [false, false]);
}

#[test]
fn a_refresh_updates_the_state_and_brings_no_new_code() {
    let project = Project::named("app");
    let file = project.outside("made");
    project.write(
        "main.tf",
        format!(
            "resource \"local_file\" \"made\" {{\n filename = {file:?}\n content = \"x\"\n}}\n"
        ),
    );
    assert_eq!(statuses(&project.cairn(&["reimport", "--json"]).succeeds()), ["app unchanged"]);
    assert!(!file.exists());
    project.apply();
    fs::remove_file(&file).unwrap();
    project.write("new.tf", root("new"));
    project
        .cairn(&["refresh", "--yes"])
        .succeeds()
        .says("local_file.made (forget")
        .never_says("word");
    project.cairn(&["resources"]).succeeds().never_says("local_file.made");
    project.remove("new.tf");
    assert_eq!(statuses(&project.apply()), ["app applied"]);
    assert!(file.exists());
}

#[test]
fn the_example_of_three_tools_is_applied_cached_and_destroyed() {
    let project = Project::named("estate");
    let site = project.outside("site.txt");
    project.add_example("three-tools").edit(
        "cairn.yaml",
        "/tmp",
        site.parent().unwrap().to_str().unwrap(),
    );
    assert_eq!(statuses(&project.apply()), ["app applied", "net applied", "site applied"]);
    assert_eq!(project.outputs()["site"]["health"], "https://www.example.com/health");
    let again = project.apply();
    assert_eq!(again.stderr.matches("--force runs it anyway").count(), 3, "{again}");
    project.edit("cairn.yaml", "example.com", "example.org");
    project
        .cairn(&["plan"])
        .succeeds()
        .says(r#""url=https://www.example.com" -> "url=https://www.example.org""#);
    project.cairn(&["destroy", "--yes"]).succeeds();
    assert!(!site.exists());
}

#[test]
fn a_rollout_longer_than_a_page_is_shown_whole() {
    let project = Project::named("many");
    let dependent = |at| stack(&format!("s{at}"), "app", "dependsOn: [first]");
    let definitions = stack("first", "missing", "") + &String::from_iter((0..1001).map(dependent));
    project.write("app/main.tf", root("one")).write("cairn.yaml", definitions);
    for (command, list) in [("graph", "targets"), ("plan", "runs")] {
        let all = project.cairn(&[command, "--json"]).exits(1).json();
        assert_eq!(all[list].as_array().unwrap().len(), 1002, "{command}");
    }
}
