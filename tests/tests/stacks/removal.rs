//! Taking components and nested stacks away.

use indoc::{formatdoc, indoc};

use crate::{RANDOM_AND_TLS, Shop, changes, component, item};

/// Makes a file, and deletes it when destroyed.
const MARKER: &str = indoc! {r#"
    variable "path" {}
    resource "terraform_data" "this" {
      input = var.path
      provisioner "local-exec" { command = "touch '${self.input}'" }
      provisioner "local-exec" {
        when    = destroy
        command = "rm '${self.input}'"
      }
    }
"#};

fn markers(shop: &Shop, keys: &str) -> String {
    let inputs =
        format!("inputs = {{ path = \"{}-${{each.key}}\" }}", shop.outside("marker").display());
    component("marker", "./marker", &format!("for_each = toset({keys})\n  {inputs}"))
}

fn present(shop: &Shop) -> Vec<&'static str> {
    ["a", "b", "c"]
        .into_iter()
        .filter(|key| shop.outside(&format!("marker-{key}")).exists())
        .collect()
}

fn marked_shop() -> Shop {
    let shop = Shop::with("");
    shop.write("marker/main.tf", MARKER);
    shop.components(&markers(&shop, r#"["a", "b", "c"]"#)).apply();
    shop
}

fn removed(from: &str, rest: &str) -> String {
    format!("removed {{\n  from = {from}\n  source = \"./marker\"\n  {rest}\n}}\n")
}

const FORGET: &str = "lifecycle { destroy = false }";

#[test]
fn deleting_a_component_is_an_error_until_a_removed_block_destroys_it() {
    let shop = marked_shop();
    shop.components("");
    shop.cairn(&["apply", "--yes"])
        .exits(1)
        .says("`component.marker` still has resources")
        .says("`removed`");
    assert_eq!(present(&shop), ["a", "b", "c"]);

    shop.components(&removed("component.marker", ""));
    assert_eq!(changes(&shop.apply()), [0, 0, 3]);
    assert!(present(&shop).is_empty());
    shop.plans_empty();
}

#[test]
fn removed_blocks_destroy_and_forget_single_instances() {
    let shop = marked_shop();
    let forget_b =
        removed("component.marker[each.key]", &format!("for_each = toset([\"b\"])\n  {FORGET}"));
    shop.components(
        &(markers(&shop, r#"["a"]"#) + &forget_b + &removed("component.marker[\"c\"]", "")),
    );
    let outcome =
        shop.apply().says(r#"component.marker["b"].terraform_data.this"#).never_says("forgotten--");
    assert_eq!(changes(&outcome), [0, 0, 1]);
    assert_eq!(present(&shop), ["a", "b"]);
    shop.components(&markers(&shop, r#"["a"]"#)).plans_empty();

    shop.components(&removed("component.marker", FORGET)).apply();
    shop.components("").plans_empty();
    assert_eq!(present(&shop), ["a", "b"]);
}

#[test]
fn a_destroy_keeps_what_a_removed_block_forgets() {
    let shop = marked_shop();
    shop.components(
        &(markers(&shop, r#"["a", "c"]"#) + &removed("component.marker[\"b\"]", FORGET)),
    );
    shop.cairn(&["destroy", "--yes"]).succeeds();
    assert_eq!(present(&shop), ["b"]);
}

#[test]
fn a_removed_component_goes_with_the_providers_that_its_block_names() {
    let pet = |provider: &str| format!("{RANDOM_AND_TLS}provider \"random\" \"{provider}\" {{}}\n");
    let shop = Shop::with(
        &(pet("old") + &component("pet", "./pet", "providers = { random = provider.random.old }")),
    );
    shop.apply();
    let block = removed("component.pet", "providers = { random = provider.random.new }")
        .replace("./marker", "./pet");
    let forgetting = removed(
        "component.pet",
        &format!("providers = {{ random = provider.random.old }}\n  {FORGET}"),
    );
    let outcome =
        shop.components(&(pet("old") + &forgetting.replace("./marker", "./pet"))).plan().succeeds();
    assert_eq!(changes(&outcome.says("component.pet.random_pet.this")), [0, 0, 0]);
    assert_eq!(changes(&shop.components(&(pet("new") + &block)).apply()), [0, 0, 1]);
}

#[test]
fn a_nested_stack_whose_provider_reads_its_own_component_is_removed_in_order() {
    let site = |keys: &str| {
        format!("stack \"site\" {{\n  source = \"./site\"\n  for_each = toset({keys})\n}}\n")
    };
    let shop = Shop::with(&site(r#"["eu", "us"]"#));
    shop.write(
        "site/main.tfcomponent.hcl",
        formatdoc! {r#"
        {RANDOM_AND_TLS}
        {}
        provider "tls" "fed" {{
          config {{
            proxy {{ url = component.proxy.given }}
          }}
        }}
        component "key" {{
          source    = "../key"
          providers = {{ tls = provider.tls.fed }}
        }}
    "#, item("proxy", "\"http://127.0.0.1:1\"").replace("./item", "../item")},
    );
    assert_eq!(changes(&shop.apply().never_says("deferred")), [4, 0, 0]);

    let outcome = shop
        .components(&site(r#"["eu"]"#))
        .apply()
        .says("removed after the components that still need");
    assert_eq!(changes(&outcome), [0, 0, 2]);

    shop.components("").plan().exits(1).says(r#"`stack.site["eu"]` still has resources"#);
    shop.components("removed {\n  from = stack.site\n  source = \"./site\"\n}\n");
    assert_eq!(changes(&shop.apply()), [0, 0, 2]);
}
