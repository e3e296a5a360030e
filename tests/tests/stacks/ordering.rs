//! Whole components are ordered, and nothing else is disturbed by it.

use std::fs;

use indoc::{formatdoc, indoc};

use crate::{Shop, changes, component};

/// Its output comes from no resource, so only a gate can order it. A slow one lets any other overtake it.
const LOGGED: &str = indoc! {r#"
    variable "log" {}
    variable "name" {}
    variable "create_seconds" { default = 0 }
    variable "destroy_seconds" { default = 0 }
    variable "after" { default = null }
    resource "terraform_data" "this" {
      input = { log = var.log, name = var.name, seconds = var.destroy_seconds }
      provisioner "local-exec" { command = "sleep ${var.create_seconds}; echo +${var.name} >> ${var.log}" }
      provisioner "local-exec" {
        when    = destroy
        command = "sleep ${self.input.seconds}; echo -${self.input.name} >> ${self.input.log}"
      }
    }
    output "constant" { value = 1 }
"#};

#[test]
fn components_are_created_and_destroyed_in_order_even_when_no_resource_links_them() {
    let shop = Shop::with("");
    let log = shop.outside("log");
    shop.write("logged/main.tf", LOGGED).write(
        "inner/main.tfcomponent.hcl",
        formatdoc! {r#"
        component "third" {{
          source = "../logged"
          inputs = {{ log = {log:?}, name = "third", create_seconds = 0.3, destroy_seconds = 0.6 }}
        }}
    "#},
    );
    shop.components(&formatdoc! {r#"
        locals {{ through_a_local = component.first.constant }}
        component "first" {{
          source = "./logged"
          inputs = {{ log = {log:?}, name = "first", create_seconds = 0.9 }}
        }}
        component "second" {{
          for_each = toset(["only"])
          source   = "./logged"
          inputs   = {{ log = {log:?}, name = "second", after = local.through_a_local, create_seconds = 0.6, destroy_seconds = 0.3 }}
        }}
        stack "inner" {{
          source     = "./inner"
          depends_on = [component.second]
        }}
        component "fourth" {{
          source     = "./logged"
          inputs     = {{ log = {log:?}, name = "fourth", destroy_seconds = 0.9 }}
          depends_on = [stack.inner]
        }}
    "#});
    shop.apply();
    shop.deployments("deployment \"dev\" { destroy = true }\n");
    assert_eq!(changes(&shop.apply()), [0, 0, 4]);
    let order = fs::read_to_string(log).unwrap().replace('\n', " ");
    assert_eq!(order, "+first +second +third +fourth -fourth -third -second -first ");
}

#[test]
fn a_change_upstream_of_depends_on_postpones_no_read_and_replaces_nothing() {
    let components = indoc! {r#"
        required_providers {
          local = { source = "hashicorp/local", version = ">= 2" }
        }
        provider "local" "this" {}
    "#}
    .to_owned()
        + &crate::item("up", "1")
        + &component(
            "reader",
            "./reader",
            "providers = { local = provider.local.this }\n  depends_on = [component.up]",
        );
    let shop = Shop::with(&components);
    shop.write("reader/names.txt", "a").write(
        "reader/main.tf",
        indoc! {r#"
        data "local_file" "names" { filename = "${path.module}/names.txt" }
        resource "terraform_data" "untouched" { triggers_replace = data.local_file.names.content }
        resource "terraform_data" "each" { for_each = toset([data.local_file.names.content]) }
    "#},
    );
    assert_eq!(changes(&shop.apply().never_says("deferred")), [3, 0, 0]);
    shop.edit("main.tfcomponent.hcl", "value = 1", "value = 2");
    assert_eq!(changes(&shop.plan().succeeds().never_says("deferred")), [1, 0, 1]);
}
