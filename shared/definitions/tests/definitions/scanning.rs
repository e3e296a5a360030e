use std::fs;

use cairn_definitions::{Loaded, load, scan};

use crate::{folder, shown, stack_text};

fn data(kind: &str, name: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\ndata: {{k: dg==}}\n")
}

fn scan_files(files: &[(&str, &str)]) -> Result<Loaded, String> {
    let folder = folder(files);
    scan(folder.path()).map_err(|errors| shown(&errors, &folder))
}

fn names<K: ToString, V>(map: &std::collections::BTreeMap<K, V>) -> Vec<String> {
    map.keys().map(ToString::to_string).collect()
}

const USES_DATA: &str = "environment:
- {name: A, secretKeyRef: {name: db, key: k}}
- {name: B, configMapRef: {name: site, key: k}}";

#[test]
fn other_yaml_is_passed_over() {
    let ours = stack_text("");
    let template = "apiVersion: deployments.plural.sh/v1alpha1\nkind: PrAutomation\n{% if a %}";
    let loaded = scan_files(&[
        ("deep/er/Stack.YML", &format!("{ours}---\napiVersion: apps/v1\nkind: Deployment\n")),
        ("flux.yaml", "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\n"),
        ("broken.yaml", "a: [\n# apiVersion: cairn/v1\n"),
        ("nested.yaml", "apiVersion: a/v1\nkind: A\nspec:\n  apiVersion: cairn/v1\n"),
        ("service.yaml", template),
        ("chart/Chart.yaml", "apiVersion: v2\n"),
        ("chart/templates/stack.yaml", "apiVersion: cairn/v1\n{{- if .Values.a }}\n"),
        ("stack.yaml.bak", &ours),
        ("node_modules/a/stack.yaml", &ours),
        ("root/.terraform/modules/a/stack.yaml", &ours),
        (".cairn/runs/stack.yaml", &ours),
        (".gitignore", "build/\n"),
        ("build/stack.yaml", &ours),
    ]);
    assert_eq!(names(&loaded.unwrap().definitions.stacks), ["app"]);
}

#[test]
fn a_file_that_was_meant_for_cairn_is_never_passed_over() {
    let ours = stack_text("");
    for (text, expected) in [
        (ours.replace("cairn/v1", "cairn/v2"), "can't be \"cairn/v2\""),
        (ours.replace("cairn/v1", "example.com/v1"), "can't be \"example.com/v1\""),
        (ours.replace("apiVersion", "apiversion"), "needs the field apiVersion"),
        ("apiVersion: Carin/v1\nkind: Cluster\n".to_owned(), "can't be \"Carin/v1\""),
        ("apiVersion: deployments.plural.sh/v1\nkind: Cluster\n".to_owned(), "can't be"),
        (stack_text("git: [a"), "invalid YAML"),
        (stack_text("git: [a").replace("cairn/v1", "deployments.plural.sh/v1alpha1"), "invalid"),
        (r#"{"apiVersion": "cairn/v1", "kind": "Cluster""#.to_owned(), "invalid YAML"),
    ] {
        let errors = scan_files(&[("a.yaml", &text)]).expect_err(&text);
        assert!(errors.starts_with("a.yaml:") && errors.contains(expected), "{errors}");
    }
}

#[test]
fn a_definition_saved_as_utf16_is_reported() {
    let folder = folder(&[]);
    let text = format!("\u{feff}{}", stack_text(""));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("a.yaml"), bytes).unwrap();
    assert!(scan(folder.path()).unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn a_scan_takes_the_data_that_is_referred_to_and_a_load_takes_all() {
    let folder = folder(&[
        ("stack.yaml", &format!("{}---\n{}", stack_text(USES_DATA), data("Secret", "beside"))),
        (".gitignore", "secrets.yaml\n"),
        ("secrets.yaml", &format!("{}---\n{}", data("Secret", "db"), data("Secret", "spare"))),
        (
            "k8s/site.yaml",
            &format!("{}---\n{}", data("ConfigMap", "site"), data("ConfigMap", "db")),
        ),
    ]);
    let scanned = scan(folder.path()).unwrap().definitions;
    assert_eq!(names(&scanned.secrets), ["default/beside", "default/db"]);
    assert_eq!(names(&scanned.config_maps), ["default/site"]);

    let all = load(&[folder.path().into(), folder.path().join("stack.yaml")]).unwrap().definitions;
    assert_eq!(names(&all.secrets), ["default/beside", "default/db", "default/spare"]);
    assert_eq!(names(&all.config_maps), ["default/db", "default/site"]);
}

#[test]
fn a_broken_secret_matters_to_a_scan_only_when_it_is_referred_to() {
    let with_broken = |name| {
        let broken = data("Secret", name) + "a: [";
        scan_files(&[("stack.yaml", &stack_text(USES_DATA)), ("secret.yaml", &broken)])
    };
    assert!(with_broken("spare").is_ok());
    assert!(with_broken("db").unwrap_err().starts_with("secret.yaml:"));
}

#[test]
fn a_secret_that_two_files_define_is_a_duplicate() {
    let ours = format!("{}---\n{}", stack_text(USES_DATA), data("Secret", "db"));
    let errors = scan_files(&[("a.yaml", &ours), ("b.yaml", &data("Secret", "db"))]).unwrap_err();
    assert!(errors.contains("b.yaml:1: the document defines the Secret default/db, as a.yaml:10"));
}
