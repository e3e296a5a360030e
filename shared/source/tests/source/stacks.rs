use cairn_source::Unit;

use crate::{Folder, assert_fails, stack};

const MODULE: &str = r#"
variable "size" { type = string }
output "size" { value = var.size }
"#;

const COMPONENTS: &str = r#"
variable "size" { type = string }
component "app" {
  source = "../lib/app"
  inputs = { size = var.size }
}
output "size" {
  type  = string
  value = component.app.size
}
"#;

const DEPLOYMENTS: &str = r#"
store "varset" "shared" {
  name     = "team-values"
  category = "terraform"
}
upstream_input "net" {
  type   = "stack"
  source = "app.terraform.io/acme/core/network"
}
deployment_auto_approve "additive" {
  check {
    condition = context.plan.changes.remove == 0
    reason    = "It removes something."
  }
}
deployment_group "early" {
  auto_approve_checks = [deployment_auto_approve.additive]
  failure_tolerance   = 1
}
deployment "dev" {
  inputs           = { size = "small-${store.varset.shared.stable.suffix}" }
  deployment_group = deployment_group.early
}
deployment "prod" {
  inputs  = { size = upstream_input.net.size }
  destroy = true
}
publish_output "dev_size" { value = deployment.dev.size }
"#;

fn shop() -> Folder {
    Folder::with(&[
        ("lib/app/main.tf", MODULE),
        ("shop/shop.tfcomponent.hcl", COMPONENTS),
        ("shop/shop.tfdeploy.hcl", DEPLOYMENTS),
        ("README.md", ""),
    ])
}

#[test]
fn each_deployment_is_a_unit() {
    let folder = shop();
    let capture = folder.capture(&stack("shop")).unwrap();
    let [dev, prod]: &[Unit; 2] = capture.units.as_slice().try_into().unwrap();
    assert_eq!((dev.deployment.as_deref(), dev.destroy), (Some("dev"), false));
    assert_eq!((prod.deployment.as_deref(), prod.destroy), (Some("prod"), true));
    assert!(dev.rules.contains("changes.remove == 0") && prod.rules.is_empty());
    assert_eq!(dev.group.as_ref().map(|it| (&*it.name, it.failure_tolerance)), Some(("early", 1)));
    assert_eq!(prod.group, None);
    assert_eq!(dev.stores, [("team-values".parse().unwrap(), ["suffix".into()].into())].into());
    assert_eq!(prod.imports, [("network".parse().unwrap(), "size".into())].into());
    assert_eq!(capture.publications["dev_size"].reads["dev"], ["size".into()].into());
    assert_eq!(capture.declared, ["component.app".into()].into());
    let files = ["lib/app/main.tf", "shop/shop.tfcomponent.hcl", "shop/shop.tfdeploy.hcl"];
    assert_eq!(folder.archived(&stack("shop")), files);
}

#[test]
fn an_edit_changes_only_the_deployments_that_it_concerns() {
    let changed_by = |file: &str, text: &str| {
        let folder = shop();
        let before = folder.capture(&stack("shop")).unwrap().units;
        folder.write(file, text);
        let after = folder.capture(&stack("shop")).unwrap().units;
        [0, 1].map(|index| before[index].content != after[index].content)
    };
    let edited = DEPLOYMENTS.replace("small", "large");
    assert_eq!(changed_by("shop/shop.tfdeploy.hcl", &edited), [true, false]);
    let added = "deployment \"test\" { inputs = { size = 1 } }";
    assert_eq!(changed_by("shop/test.tfdeploy.hcl", added), [false, false]);
    assert_eq!(changed_by("lib/app/more.tf", ""), [true, true]);
    assert_eq!(changed_by("README.md", "new"), [false, false]);
}

#[test]
fn a_stacks_validation_error_is_the_captures() {
    let folder = shop();
    folder.write("shop/shop.tfcomponent.hcl", &COMPONENTS.replace("var.size", "var.sise"));
    assert_fails(folder.capture(&stack("shop")), "shop/shop.tfcomponent.hcl:5");
}
