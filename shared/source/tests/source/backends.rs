use cairn_model::definition::Engine::{self, Opentofu, Terraform};
use cairn_source::{Backend, backend};

use crate::{Folder, RESOURCE, assert_fails};

fn found(files: &[(&str, &str)], engine: Engine) -> anyhow::Result<Option<Backend>> {
    backend(Folder::with(files).path(), engine, &[])
}

fn kind(files: &[(&str, &str)], engine: Engine) -> Option<String> {
    found(files, engine).unwrap().map(|backend| backend.kind)
}

fn declaring(block: &str) -> String {
    format!("terraform {{\n  {block}\n}}\n")
}

#[test]
fn only_a_real_block_in_a_loaded_file_counts() {
    let s3 = declaring("backend \"s3\" {}");
    let files = [
        ("main.tf", RESOURCE),
        ("comment.tf", &declaring("# backend \"s3\" {}")),
        ("broken.tf", "resource {{{"),
        (".hidden.tf", &s3),
        ("backend.tf.off", &s3),
        ("child/main.tf", &s3),
    ];
    assert_eq!(kind(&files, Opentofu), None);
    assert_eq!(kind(&[("a.tf", &format!("\u{feff}{s3}"))], Opentofu).unwrap(), "s3");
    assert_eq!(kind(&[("a.tf", &declaring("cloud {}"))], Opentofu).unwrap(), "cloud");
}

#[test]
fn the_last_override_wins() {
    let [s3, gcs] = ["s3", "gcs"].map(|kind| declaring(&format!("backend \"{kind}\" {{}}")));
    let json = r#"{"terraform": [{"backend": {"http": {}}}]}"#;
    assert_eq!(kind(&[("z.tf", &s3), ("a_override.tf", &gcs)], Terraform).unwrap(), "gcs");
    let files = [("a_override.tf", &*gcs), ("override.tf.json", json), ("z_override.tf", "")];
    assert_eq!(kind(&files, Terraform).unwrap(), "http");
}

#[test]
fn a_tofu_file_replaces_its_twin_for_opentofu_alone() {
    let s3 = declaring("backend \"s3\" {}");
    let files = [("state.tf", &*s3), ("state.tofu", "")];
    assert_eq!(kind(&files, Opentofu), None);
    assert_eq!(kind(&files, Terraform).unwrap(), "s3");
    assert_eq!(kind(&[("state.tofu", &s3)], Terraform), None);
}

#[test]
fn a_local_backend_gives_its_path() {
    let path =
        |block| found(&[("a.tf", &declaring(block))], Opentofu).map(|it| it.unwrap().local_path());
    assert_eq!(path("backend \"local\" { path = \"../a\" }").unwrap().unwrap(), "../a");
    assert_eq!(path("backend \"local\" {}").unwrap(), None);
    assert_eq!(path("backend \"consul\" { path = \"a\" }").unwrap(), None);
    assert_fails(path("backend \"local\" { path = var.a }"), "path is computed");
}

#[test]
fn a_broken_file_that_may_hold_a_backend_is_not_taken_for_none() {
    let broken = declaring("backend \"s3\" { secret_key = hunter2 x }");
    let error = format!("{:#}", found(&[("a.tf", &broken)], Opentofu).unwrap_err());
    assert!(error.starts_with("can't tell whether a.tf declares a backend: line 2"), "{error}");
    assert!(!error.contains("hunter2"));
}
