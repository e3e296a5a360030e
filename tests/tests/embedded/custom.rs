//! StackDefinition and CustomStackRun.

use indoc::{formatdoc, indoc};
use serde_json::json;

use super::*;

#[test]
fn steps_plan_wait_for_approval_apply_and_delete() {
    let project = Project::named("estate");
    let made = project.outside("made");
    let made = made.display();
    project.write("job/README", "").write("cairn.yaml", formatdoc! {r#"
        apiVersion: cairn/v1
        kind: StackDefinition
        metadata: {{name: touch}}
        spec:
          steps:
            - {{cmd: sh, stage: PLAN, args: [-c, 'test ! -e {made} || echo [] > "$CAIRN_CHANGES"']}}
            - cmd: sh
              stage: APPLY
              args: [-c, 'touch {made}; cp "$CAIRN_VARIABLES" "$CAIRN_OUTPUTS"']
          deleteSteps:
            - {{cmd: rm, stage: DESTROY, args: [{made}]}}
        ---
        apiVersion: cairn/v1
        kind: InfrastructureStack
        metadata: {{name: job}}
        spec: {{type: CUSTOM, git: {{folder: job}}, stackDefinitionRef: {{name: touch}}, variables: {{size: 3}}}}
    "#});
    project.cairn(&["plan"]).succeeds().says("What these commands will change is not known");
    let run = project.propose();
    assert!(!project.outside("made").exists());
    project.cairn(&["approve", &run]).succeeds();
    assert_eq!(
        statuses(&project.cairn(&["apply", "--force", "--json"]).succeeds()),
        ["job unchanged"]
    );
    assert_eq!(project.outputs(), json!({"job": {"size": 3}}));
    project.cairn(&["destroy", "--yes"]).succeeds();
    assert!(!project.outside("made").exists());
}

#[test]
fn a_named_command_reads_the_state_and_writes_it_only_once_approved() {
    let project = app(&root("one"));
    project.write(
        "cairn.yaml",
        stack("app", ".", "")
            + indoc! {r#"
        ---
        apiVersion: cairn/v1
        kind: CustomStackRun
        metadata: {name: forget}
        spec:
          stackRef: {name: app}
          configuration: [{name: address, type: STRING}]
          commands:
            - {cmd: sh, args: [-ce, "tofu state show {{ context.address }}"]}
            - {cmd: tofu, args: [state, rm, "{{ context.address }}"], approve: true}
    "#},
    );
    project.apply();
    project.cairn(&["run", "forget"]).exits(1).says("add --set address=VALUE");
    project
        .cairn(&["run", "forget", "--set", "address=x; echo hi"])
        .exits(1)
        .says("would become shell code");
    let waiting = project
        .cairn(&["run", "forget", "--set", "address=terraform_data.word", "--json"])
        .exits(3)
        .says(r#"= "one""#);
    project.cairn(&["resources"]).says("terraform_data.word");
    project.cairn(&["approve", &run_id(&waiting)]).succeeds();
    project.cairn(&["resources"]).succeeds().never_says("terraform_data.word");
    assert_eq!(statuses(&project.apply()), ["app applied"]);
}

#[test]
fn a_script_is_hashed_with_its_folder_and_a_destroy_gets_the_applied_values() {
    let project = Project::named("estate");
    let [old, new] = ["old", "new"].map(|name| project.outside(name));
    project
        .write("job/README", "")
        .write("scripts/run.sh", r#". "${0%/*}/lib.sh""#)
        .write("scripts/lib.sh", "echo one > $FILE");
    project.write("cairn.yaml", formatdoc! {r#"
        apiVersion: cairn/v1
        kind: StackDefinition
        metadata: {{name: write}}
        spec:
          steps: [{{cmd: sh, stage: APPLY, args: [../scripts/run.sh]}}]
          deleteSteps: [{{cmd: sh, stage: DESTROY, args: [-c, rm $FILE]}}]
        ---
        apiVersion: cairn/v1
        kind: InfrastructureStack
        metadata: {{name: job}}
        spec: {{type: CUSTOM, git: {{folder: job}}, stackDefinitionRef: {{name: write}}, environment: [{{name: FILE, value: {old:?}}}]}}
    "#});
    project.cairn(&["refresh", "--yes"]).succeeds().says("nothing to refresh");
    project.apply();
    project.edit("scripts/lib.sh", "one", "two").apply();
    assert_eq!(fs::read_to_string(&old).unwrap(), "two\n");

    fs::write(&new, "somebody else's").unwrap();
    project.edit("cairn.yaml", "/old", "/new").cairn(&["destroy", "--yes"]).succeeds();
    assert_eq!((old.exists(), new.exists()), (false, true));
}
