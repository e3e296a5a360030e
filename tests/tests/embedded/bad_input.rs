//! Bad input gets an error that names the cause, and changes nothing.

use super::*;

#[test]
fn a_broken_definition_leaves_the_applied_stack_and_its_waiting_plan_alone() {
    let project = app(&root("one"));
    project.write("app.yaml", stack("app", ".", "")).apply();
    project.write("main.tf", root("two"));
    let waiting = project.propose();
    for (definition, cause) in [
        (stack("app", ".", "variables: {a: [}"), "app.yaml:8"),
        (stack("app", ".", "aproval: false"), "approval"),
        (stack("app", "../outside", ""), "leaves the repository"),
        (stack("app", ".", "workdir: nowhere"), "nowhere"),
    ] {
        project.write("app.yaml", definition);
        project.cairn(&["validate"]).exits(1).says(cause);
        project.cairn(&["apply", "--yes"]).exits(1).says(cause);
        assert_eq!(project.status(&waiting), "awaiting_approval");
    }
    assert_eq!(project.outputs()["app"]["word"], "one");
}

#[test]
fn a_module_or_link_that_leaves_the_repository_is_refused() {
    let project = app("module \"m\" { source = \"../outside\" }\n");
    project.write("../outside/main.tf", root("outside"));
    project.cairn(&["plan"]).exits(1).says("../outside").says("leaves the repository");
    project.write("main.tf", root("one"));
    std::os::unix::fs::symlink("../outside/main.tf", project.path("link.txt")).unwrap();
    project.cairn(&["plan"]).exits(1).says("link.txt");
}

#[test]
fn unknown_names_and_empty_folders_are_errors() {
    let project = Project::named("repo");
    project.cairn(&["apply", "--yes"]).exits(1).says("nothing to apply");
    project.cairn(&["validate"]).exits(1).says("no definitions");
    project.cairn(&["sync", "-f", ".", "--prune"]).exits(1).says("no definitions");
    project.write("network/main.tf", root("one"));
    project.cairn(&["destroy", "netwrk", "--yes"]).exits(1).says("the nearest is network");
    project.cairn(&["plan", "network:dev"]).exits(1).says("no target named network:dev");
    project.cairn(&["outputs", "netwrk"]).exits(1).says("netwrk");
    project.cairn(&["logs", "00000000000000-0"]).exits(1).says("there is no run");
    project.cairn(&["approve", "../etc"]).exits(2);
    project.cairn(&["-C", "missing", "plan"]).exits(1).says("missing");
}

#[test]
fn a_sync_with_one_bad_reference_stores_nothing() {
    let project = Project::named("repo");
    project.write(
        "../defs.yaml",
        stack("good", ".", "") + &stack("bad", ".", "repositoryRef: {name: absent}"),
    );
    project
        .cairn(&["sync", "-f", "../defs.yaml"])
        .exits(1)
        .says("bad: the GitRepository default/absent is not defined");
    project.cairn(&["plan", "good"]).exits(1).says("no stack named good");
}

#[test]
fn more_definitions_than_one_transaction_holds_are_all_stored() {
    let project = Project::named("repo");
    project.write(
        "defs.yaml",
        (0..250).map(|number| stack(&format!("s{number}"), ".", "")).collect::<String>(),
    );
    for action in ["created", "unchanged"] {
        assert_eq!(
            project.cairn(&["sync", "-f", "defs.yaml"]).succeeds().stdout.matches(action).count(),
            250
        );
    }
}

#[test]
fn a_secret_that_is_too_large_or_badly_named_is_refused() {
    let project = Project::named("repo");
    project.write("large", "x".repeat(100_000));
    project.cairn(&["secret", "set", "s", "--from-file", "key=large"]).exits(1).says("bytes");
    project.cairn(&["secret", "set", "s", "../key=value"]).exits(1).says("can't be a key");
    project.cairn(&["secret", "set", "s", "key", "typed-value"]).exits(1).never_says("typed-value");
}

#[test]
fn a_token_is_never_sent_in_clear() {
    let project = Project::named("repo");
    project.write("cairn.toml", "url = \"http://cairn.invalid\"\n");
    project.cairn(&["runs"]).exits(1).says("must start with https://");
}

#[test]
fn an_error_is_one_json_object_too() {
    let error = app(&root("one")).cairn(&["apply", "ap", "--json"]).exits(1).json();
    assert_eq!(error["runs"], serde_json::json!([]));
    assert!(error["error"].as_str().unwrap().contains("the nearest is app"));
}

#[test]
fn validate_reports_a_root_that_does_not_parse() {
    app("resource \"terraform_data\" {{{").cairn(&["validate"]).exits(1).says("main.tf");
}
