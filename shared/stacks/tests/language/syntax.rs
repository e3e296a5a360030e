use std::collections::BTreeMap;
use std::io;

use cairn_stacks::{Files, Stack};
use indoc::indoc;

use crate::{Tree, assert_problems, load, pet, tree, with};

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = tree(
        &pet("a", "{ name = <<-EOT\n  a\n  EOT\n}"),
        "deployment \"dev\" {\n  inputs = {}\n}\n",
    );
    let saved: Tree = clean
        .iter()
        .map(|(path, text)| (path.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))))
        .collect();
    assert_eq!(load(&saved).outline(), load(&clean).outline());
}

#[test]
fn utf_16_is_named_as_the_cause() {
    struct Utf16(Tree);
    impl Files for Utf16 {
        fn list(&self, folder: &str) -> io::Result<Vec<String>> {
            self.0.list(folder)
        }
        fn read(&self, path: &str) -> io::Result<Vec<u8>> {
            Ok(self.0[path].encode_utf16().flat_map(u16::to_le_bytes).collect())
        }
    }
    let files = Utf16(BTreeMap::from([("a.tfstack.hcl".into(), "locals {}".into())]));
    assert!(Stack::validate(&files, "").to_string().contains("save it as UTF-8"));
}

#[test]
fn a_syntax_error_has_a_line_and_causes_no_false_ones() {
    let files = with(
        tree(&pet("a", "{ name = var.name }"), ""),
        "shop/v.tfstack.hcl",
        "\nvariable \"name\" {\n type = ",
    );
    assert_problems(&files, &["shop/v.tfstack.hcl:3: syntax error"]);
}

#[test]
fn deep_nesting_is_refused_and_nesting_up_to_the_limit_is_read() {
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("{a=", "}"),
        ("\"${", "}\""),
        ("local.y[", "]"),
        ("merge(", ")"),
        ("!", ""),
    ] {
        let nested = |depth: usize| {
            format!("locals {{\n y = 1\n x = {}1{}\n}}", open.repeat(depth), close.repeat(depth))
        };
        assert_problems(&tree(&nested(100_000), ""), &["nesting depth"]);
        assert_problems(&tree(&nested(60), ""), &[]);
    }
    let json =
        format!("{{\"locals\": {{\"x\": {}1{}}}}}", "[".repeat(100_000), "]".repeat(100_000));
    assert_problems(&with(tree("", ""), "shop/a.tfcomponent.json", &json), &["levels deep"]);
}

#[test]
fn an_oversized_file_is_refused() {
    assert_problems(&tree(&" ".repeat(9 << 20), ""), &["larger than 8 MiB"]);
}

#[test]
fn names_bound_by_for_and_dynamic_are_no_references() {
    let components = indoc! {r#"
        locals { x = [for key, item in { a = 1 } : "${key}%{ for c in [item] }${c}%{ endfor }" if item > 0] }
        locals { y = [[for item in [] : item], item] }
        provider "random" "other" {
          config {
            dynamic "role" {
              for_each = local.x
              content { name = role.value }
            }
          }
        }
    "#};
    assert_problems(&tree(components, ""), &[":2: unknown reference `item`"]);
}

#[test]
fn the_null_provider_is_a_name_and_not_a_keyword() {
    let components = indoc! {r#"
        required_providers {
          null = { source = "hashicorp/null", version = "3" }
        }
        provider "null" "this" {}
        component "a" {
          source    = "./nulls"
          providers = { null = provider.null.this, null.other = provider.null.this }
        }
    "#};
    let module = indoc! {r#"
        terraform {
          required_providers {
            null = { configuration_aliases = [null.other] }
          }
        }
        resource "null_resource" "a" {}
    "#};
    assert_problems(&with(tree(components, ""), "shop/nulls/main.tf", module), &[]);
    let without_alias = components.replace(", null.other = provider.null.this", "");
    assert_problems(
        &with(tree(&without_alias, ""), "shop/nulls/main.tf", module),
        &["the provider `null.other`"],
    );
}

#[test]
fn an_object_may_repeat_a_key_and_later_lines_keep_their_numbers() {
    let inputs = "{\n name = 1\n name = 2\n \"name\" = 3\n name = var.missing\n}";
    assert_problems(&tree(&pet("a", inputs), ""), &[":7: unknown variable"]);
}

#[test]
fn errors_in_json_files_point_at_their_lines() {
    let json = indoc! {r#"
        {
          "//": "a comment",
          "variable": { "name": { "type": "list(string)" } },
          "component": {
            "a": {
              "source": "./pet",
              "providers": { "random": "${provider.random.this}" },
              "inputs": {
                "name": "a \"quoted\" ${join(\",\", var.nmae)}"
              }
            }
          }
        }
    "#};
    assert_problems(
        &with(tree("", ""), "shop/a.tfcomponent.json", json),
        &["a.tfcomponent.json:9: unknown variable"],
    );
}
