//! What is particular to Ansible. The three tools together are among the service's scenarios.

use indoc::formatdoc;

use super::*;

/// The example's playbook, fed by a root.
fn site(url: &str) -> Project {
    let project = Project::named("estate");
    let path = project.outside("site.txt");
    project.add_example("three-tools").write("net/main.tf", root(url));
    project.write(
        "cairn.yaml",
        stack("net", "net", "")
            + &formatdoc! {r#"
        ---
        apiVersion: cairn/v1
        kind: InfrastructureStack
        metadata: {{name: site}}
        spec:
          type: ANSIBLE
          git: {{folder: site}}
          imports: [net]
          configuration: {{ansible: {{inventory: hosts.ini}}}}
          variables: {{path: {path:?}, url: "{{{{ imports.net.word }}}}", login: "{{{{ 1 + 1 }}}}"}}
    "#},
    );
    project
}

#[test]
fn an_imported_value_is_no_jinja_and_a_change_by_hand_is_drift() {
    let project = site("{{ 6 * 7 }}");
    project
        .cairn(&["apply", "--yes"])
        .succeeds()
        .says("localhost: 2 ok, 1 changed, 0 skipped")
        .says("This is a prediction");
    assert_eq!(
        fs::read_to_string(project.outside("site.txt")).unwrap(),
        "url={{ 6 * 7 }}\nlogin=2\n"
    );
    project.cairn(&["drift", "site"]).succeeds();
    fs::write(project.outside("site.txt"), "url=edited\nlogin=2\n").unwrap();
    project
        .cairn(&["drift", "site"])
        .exits(3)
        .says(r#"~ line 1 = "url=edited" -> "url={{ 6 * 7 }}""#);
    project.cairn(&["destroy", "site", "--yes"]).succeeds().says("There is no deletePlaybook");
    assert!(project.outside("site.txt").exists());
}

#[test]
fn work_that_a_check_does_not_show_is_still_done_and_no_host_is_an_error() {
    let project = site("here");
    let made = project.outside("made");
    project.write(
        "site/main.yaml",
        format!(
            "- hosts: all\n  gather_facts: false\n  tasks: [{{command: touch {}}}]\n",
            made.display()
        ),
    );
    project.edit("cairn.yaml", "imports: [net]", "imports: [net]\n  autoApprove: [{name: gentle, checks: [{condition: context.plan.changes.remove == 0, reason: none}]}]");
    project.cairn(&["apply", "net", "--yes"]).succeeds();
    project.cairn(&["apply", "site"]).succeeds().says("0 changed, 1 skipped").says("Approved by");
    assert!(made.exists());
    let task = format!(
        "{{copy: {{dest: {made:?}, content: quiet}}, changed_when: false}}, {{set_stats: {{data: {{done: 1}}}}}}"
    );
    project
        .write("site/main.yaml", format!("- {{hosts: all, gather_facts: false, tasks: [{task}]}}"));
    project.cairn(&["apply", "site"]).succeeds().says("+ done = 1");
    assert_eq!(fs::read_to_string(&made).unwrap(), "quiet");

    let outside = project.outside("hosts.ini");
    fs::write(&outside, project.read("site/hosts.ini")).unwrap();
    project.edit("cairn.yaml", "hosts.ini", outside.to_str().unwrap()).apply();
    fs::write(&outside, "").unwrap();
    project.cairn(&["apply", "--yes"]).exits(1).says("ran on no host");
}
