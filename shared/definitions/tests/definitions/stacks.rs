use cairn_model::definition::{
    ClusterChoice, Engine, FileMount, Hook, KeyRef, RepositoryChoice, Stack, Stage, ValueSource,
};
use serde_json::json;

use crate::{assert_refused, document, load_text, only_stack, stack, stack_text};

pub const PLURAL_STACK: &str = "\
apiVersion: deployments.plural.sh/v1alpha1
kind: InfrastructureStack
metadata:
  name: ledger
  namespace: finance
spec:
  name: ledger-db
  type: TERRAFORM
  approval: true
  detach: false
  manageState: true
  actor: ops@example.com
  configuration:
    version: 1.9.4
  repositoryRef:
    name: platform
    namespace: repos
  clusterRef:
    name: runners
  workdir: database
  git:
    ref: release
    folder: roots
  files:
  - mountPath: /keys/
    secretRef:
      name: cloud-key
  environment:
  - name: KEY_FILE
    value: /keys/key.json
  - name: TF_VAR_banner
    value: |
      two
      lines
";

#[test]
fn a_plural_manifest_loads_unchanged() {
    let loaded = load_text(PLURAL_STACK).unwrap();
    let name = "ledger-db".parse().unwrap();
    let stack = &loaded.definitions.stacks[&name];
    assert_eq!(loaded.locations[&name].line, 1);
    assert_eq!(loaded.notes, []);
    assert_eq!(stack.namespace.as_str(), "finance");
    let repository = RepositoryChoice::Named("repos/platform".parse().unwrap());
    assert_eq!(stack.source.repository, Some(repository));
    assert_eq!(stack.cluster, Some(ClusterChoice::Named("finance/runners".parse().unwrap())));
    assert_eq!(stack.source.git_ref, "release");
    assert_eq!(stack.source.folder.as_str(), "roots");
    assert_eq!(stack.source.workdir.as_str(), "roots/database");
    assert_eq!((stack.approval, stack.detach), (Some(true), false));
    assert_eq!(stack.actor.as_deref(), Some("ops@example.com"));
    let settings = &stack.settings;
    assert_eq!(settings.engine, Some(Engine::Terraform));
    assert_eq!(settings.version.as_deref(), Some("1.9.4"));
    assert_eq!(settings.manage_state, Some(true));
    let mount = FileMount { mount_path: "/keys".into(), secret: "cloud-key".parse().unwrap() };
    assert_eq!(settings.files, [mount]);
    assert_eq!(settings.environment[1].value, ValueSource::Literal("two\nlines\n".into()));
}

#[test]
fn a_bare_stack_equals_a_discovered_one_but_plural_requires_git() {
    assert_eq!(stack(""), Stack::discovered(Default::default()));
    let without_ref = PLURAL_STACK.replace("    ref: release\n", "");
    assert_refused(&without_ref, "a.yaml:21: spec.git needs the field ref");
}

#[test]
fn the_remaining_fields_reach_the_definition() {
    let stack = stack(
        "git: {url: 'https://git.example.com/a.git', files: [./policy, shared/x.json]}
interval: 1h30m
cluster: edge
detach: yes
identity:
  aws: {planRole: 'arn:aws:iam::111122223333:role/r', applyRole: 'arn:aws:iam::111122223333:role/w'}
environment:
- {name: A, secretKeyRef: {name: db, key: password}}
- {name: B, configMapRef: {name: site, key: region}}
configuration:
  image: registry.example.com:5000/runner
  tag: 2.10
  terraform: {parallelism: 4, refresh: false}
  hooks: [{cmd: sleep, args: [01], afterStage: VERIFY}]",
    );
    let url = "https://git.example.com/a.git".parse().unwrap();
    assert_eq!(stack.source.repository, Some(RepositoryChoice::Url(url)));
    assert_eq!(stack.source.extra_paths, ["policy", "shared/x.json"].map(|it| it.parse().unwrap()));
    assert_eq!(stack.source.poll_seconds, 5400);
    assert_eq!(stack.cluster, Some(ClusterChoice::Handle("edge".into())));
    assert!(stack.detach);
    let settings = stack.settings;
    let roles = settings.aws_roles.unwrap();
    assert!(roles.plan.ends_with("/r") && roles.apply.ends_with("/w"));
    let key = |name: &str, key: &str| KeyRef { name: name.parse().unwrap(), key: key.into() };
    assert_eq!(settings.environment[0].value, ValueSource::Secret(key("db", "password")));
    assert_eq!(settings.environment[1].value, ValueSource::ConfigMap(key("site", "region")));
    assert_eq!(settings.image.as_deref(), Some("registry.example.com:5000/runner:2.10"));
    assert_eq!((settings.parallelism, settings.refresh), (Some(4), Some(false)));
    let hook = Hook { command: "sleep".into(), args: vec!["01".into()], after: Stage::Verify };
    assert_eq!(settings.hooks, [hook]);
}

#[test]
fn type_version_and_tofu_choose_the_engine() {
    for (kind, configuration, engine) in [
        ("TERRAFORM", "", None),
        ("TERRAFORM", "version: 1.8.2", Some(Engine::Terraform)),
        ("TERRAFORM", "terraform: {tofu: false}", Some(Engine::Terraform)),
        ("TERRAFORM", "version: 1.8.2, terraform: {tofu: true}", Some(Engine::Opentofu)),
        ("OPENTOFU", "version: 1.8.2", Some(Engine::Opentofu)),
        ("TERRAFORM_STACK", "", Some(Engine::Opentofu)),
    ] {
        let spec = format!("type: {kind}\nconfiguration: {{{configuration}}}");
        let stack = only_stack(&document("InfrastructureStack", &spec));
        assert_eq!(stack.settings.engine, engine, "{spec}");
    }
    for (spec, expected) in [
        ("type: OPENTOFU\nconfiguration: {terraform: {tofu: false}}", "always runs on OpenTofu"),
        ("type: TERRAGRUNT", "spec.type TERRAGRUNT is not supported"),
        ("type: CUSTOM", "spec needs the field stackDefinitionRef"),
        ("type: PULUMI\nstackDefinitionRef: {name: a}", "is only for type: CUSTOM"),
        ("type: terraform", "use one of TERRAFORM, OPENTOFU"),
        ("detach: true", "spec needs the field type"),
    ] {
        assert_refused(&document("InfrastructureStack", spec), expected);
    }
}

#[test]
fn text_that_looks_like_a_number_or_a_boolean_stays_as_typed() {
    assert_eq!(stack("configuration: {version: 1.10}").settings.version.unwrap(), "1.10");
    assert_eq!(stack("git: {ref: 1e10}").source.git_ref, "1e10");
    for typed in ["0123", "yes", "1e3", "True", "1.50", "0x1F", "null", "~", "2027-01-02"] {
        let stack = stack(&format!("environment:\n- name: A\n  value: {typed}"));
        assert_eq!(stack.settings.environment[0].value, ValueSource::Literal(typed.into()));
    }
}

#[test]
fn variables_become_numbers_only_when_no_digit_is_lost() {
    let stack = stack(
        "variables: {n: -3, f: 2.5, k8s: 1.30, mysql: 8.0, account: 012345678901, country: no,
  huge: 123456789012345678901234567890, b: true, q: '7', z: null, deep: [{a: [1, '']}]}",
    );
    let expected = json!({
        "n": -3, "f": 2.5, "k8s": "1.30", "mysql": "8.0", "account": "012345678901",
        "country": "no", "huge": "123456789012345678901234567890", "b": true, "q": "7", "z": null,
        "deep": [{"a": [1, ""]}],
    });
    assert_eq!(json!(stack.settings.variables), expected);
}

#[test]
fn rules_load_and_a_condition_may_span_lines() {
    let rules = stack(
        "autoApprove:
- name: additive
  checks:
  - condition: context.plan.changes.remove == 0
    reason: It removes ${context.plan.changes.remove}.
  - condition: |
      context.success &&
      context.plan.changes.total < 5
    reason: Too big.",
    )
    .rules;
    assert_eq!(rules[0].name, "additive");
    assert_eq!(rules[0].checks[0].condition, "context.plan.changes.remove == 0");
    assert_eq!(rules[0].checks[0].reason, "It removes ${context.plan.changes.remove}.");
    assert_eq!(
        rules[0].checks[1].condition,
        "(\ncontext.success &&\ncontext.plan.changes.total < 5\n)"
    );
}

#[test]
fn rules_that_could_approve_by_accident_are_refused() {
    let rule = |check: &str| format!("autoApprove: [{{name: r, checks: [{check}]}}]");
    let valid = "{condition: true, reason: x}";
    for (fields, expected) in [
        (rule(""), "would approve every plan"),
        (rule("{condition: 'false) || (true', reason: x}"), "is not one HCL expression"),
        (rule(r#"{condition: "true\nx = 1", reason: x}"#), "is not one HCL expression"),
        (rule("{condition: '', reason: x}"), "is not one HCL expression"),
        (rule("{condition: true, reason: 'a ${'}"), "is not an HCL template"),
        (rule("{condition: true}"), "needs the field reason"),
        (format!("approval: true\n{}", rule(valid)), "a.yaml:6: spec.approval contradicts"),
        (format!("approval: false\n{}", rule(valid)), "spec.approval contradicts"),
        ("autoApprove: true".to_owned(), "must be a list"),
    ] {
        assert_refused(&stack_text(&fields), expected);
    }
}

#[test]
fn each_bad_value_gets_one_error_that_names_it() {
    for (fields, expected) in [
        ("aproval: true", "a.yaml:6: spec.aproval is not a known field; did you mean approval?"),
        (
            "git:\n  Folder: a",
            "a.yaml:7: spec.git.Folder is not a known field; did you mean folder?",
        ),
        ("git: {branch: a}", "the fields here are ref, folder, files, url"),
        ("environment: [{nmae: A, value: b}]", "did you mean name?"),
        ("approval: maybe", "spec.approval must be true or false"),
        ("approval: true\napproval: false", "a.yaml:7: spec.approval is also set on line 6"),
        ("git: {folder: ../other}", "leaves the repository"),
        ("git: {folder: /etc}", "leaves the repository"),
        ("git: {files: [a/../../b]}", "spec.git.files[0] is not valid"),
        ("git: {files: ['*.json']}", "can't be a pattern"),
        ("git: {folder: a}\nworkdir: ../..", "spec.workdir is not valid"),
        ("git: {ref: 'main:x'}", "must be a branch"),
        ("interval: 500ms", "at least 1s"),
        ("interval: 30", "such as 30s"),
        ("name: 'a:b'", "not a valid stack name"),
        ("cluster: a\nclusterRef: {name: b}", "both name a cluster"),
        ("clusterRef: {name: b, kind: Secret}", "must be Cluster"),
        ("files: [{mountPath: keys, secretRef: {name: a}}]", "must be an absolute folder"),
        ("files: [{mountPath: /a/../.., secretRef: {name: a}}]", "must be an absolute folder"),
        ("files: [{mountPath: //, secretRef: {name: a}}]", "must be an absolute folder"),
        ("files: [{mountPath: /a, secretRef: {name: a, namespace: b}}]", "its own namespace"),
        ("environment: [{name: CAIRN_URL, value: b}]", "are Cairn's own"),
        ("environment: [{name: A=b, value: b}]", "must have only letters"),
        ("environment: [{name: A}]", "needs a value"),
        ("environment:\n- name: A\n  value: #fff", "quote one that starts with #"),
        ("environment: [{name: A, value: b, secretKeyRef: {name: a, key: k}}]", "second source"),
        ("environment:\n- {name: A, value: b}\n- {name: A, value: c}", "repeats A from line 7"),
        ("environment: {A: b}", "must be a list"),
        ("variables: [a]", "must be a map"),
        ("variables: {a: !vault b}", "has a YAML tag"),
        ("actor: {{ context.user }}", "render the template first"),
        ("configuration: {version: '~> 1.8'}", "must be an exact version"),
        ("configuration: {tag: v2}", "needs an image"),
        ("configuration: {image: 'a:v1', tag: v2}", "has a tag or digest already"),
        ("configuration: {hooks: [{cmd: a, afterStage: plan}]}", "use one of INIT, PLAN"),
        ("identity: {aws: {planRole: a, applyRole: 'arn:aws:iam::111122223333:role/w'}}", "ARN"),
    ] {
        assert_refused(&stack_text(fields), expected);
    }
}

#[test]
fn plural_fields_that_guard_or_change_a_run_are_refused_by_name() {
    for (fields, name) in [
        ("policyEngine: {type: TRIVY}", "policyEngine"),
        ("observableMetrics: [{identifier: a}]", "observableMetrics"),
        ("cron: {crontab: '0 * * * *', overrides: {terraform: {refresh: true}}}", "cron.overrides"),
        ("jobSpec: {namespace: a, serviceAccount: b}", "jobSpec.serviceAccount"),
        ("configuration: {aiApproval: {enabled: true}}", "configuration.aiApproval"),
    ] {
        assert_refused(&stack_text(fields), &format!("a.yaml:6: spec.{name} is not supported"));
    }
    let switched_off = "bindings: {}\nconfiguration: {aiApproval: {enabled: false, file: a}}";
    assert_eq!(stack(switched_off), stack(""));
}

#[test]
fn harmless_plural_fields_and_kinds_are_noted_once() {
    let project = "apiVersion: deployments.plural.sh/v1alpha1\nkind: Project\n";
    let text = [&stack_text("agentId: a"), &stack_text("name: b\nagentId: a"), project, project];
    let loaded = load_text(text.join("---\n")).unwrap();
    let notes: Vec<_> = loaded.notes.iter().map(|it| (it.location.line, &*it.message)).collect();
    let agent = "spec.agentId is ignored: Cairn has no agents";
    assert_eq!(notes, [(6, agent), (16, "Project documents are ignored")]);
    assert_eq!(loaded.definitions.stacks.len(), 2);
}
