//! What can't be planned yet is left for a later round.

use indoc::{formatdoc, indoc};
use serde_json::json;

use crate::{RANDOM_AND_TLS, Shop, changes, component, item, output, run};

const FAN: &str = indoc! {r#"
    variable "copies" {}
    resource "terraform_data" "always" {}
    resource "terraform_data" "copy" { count = var.copies }
    output "made" { value = length(terraform_data.copy) }
"#};

fn keyed_by(name: &str, key: &str) -> String {
    component(
        name,
        "./item",
        &format!("for_each = toset([{key}])\n  inputs = {{ value = each.key }}"),
    )
}

#[test]
fn an_unknown_for_each_defers_the_component_and_its_dependents_and_outputs_wait_for_the_last_round()
{
    let components = [
        item("up", "\"eu\""),
        keyed_by("regional", "component.up.stored"),
        component("after", "./item", "depends_on = [component.regional]"),
        item("unknown_input", "component.up.stored"),
        output("regions", "keys(component.regional)"),
        output("constant", "\"one\""),
    ];
    let shop = Shop::with(&components.concat());
    let outcome = shop
        .plan()
        .succeeds()
        .says("its `for_each` is not known")
        .says("it waits for component.regional");
    assert_eq!(changes(&outcome), [2, 0, 0]);
    assert_eq!(changes(&shop.apply()), [4, 0, 0]);
    assert_eq!(shop.outputs(), json!({ "regions": ["eu"], "constant": "one" }));

    shop.edit("main.tfcomponent.hcl", "\"eu\"", "\"us\"")
        .edit("main.tfcomponent.hcl", "\"one\"", "\"two\"")
        .apply();
    assert_eq!(shop.outputs(), json!({ "regions": ["us"], "constant": "two" }));
    shop.plans_empty();
}

#[test]
fn an_unknown_count_inside_a_shared_module_defers_only_that_resource_of_that_component() {
    let components = [
        item("up", "2"),
        component("known", "./fan", "inputs = { copies = 1 }"),
        component(
            "late",
            "./fan",
            "for_each = toset([\"it's\"])\n  inputs = { copies = component.up.stored }",
        ),
        component("own", "./own", ""),
        output("made", "component.late[\"it's\"].made"),
    ];
    let shop = Shop::with(&components.concat());
    shop.write("fan/main.tf", FAN).write(
        "own/main.tf",
        indoc! {r#"
        resource "terraform_data" "name" { input = "a" }
        module "inner" {
          source   = "../item"
          for_each = toset([terraform_data.name.output])
        }
    "#},
    );
    let outcome = shop.plan().succeeds().says("the `count` of terraform_data.copy (fan/main.tf:3)");
    assert_eq!(changes(&outcome.says("the `for_each` of module.inner (own/main.tf:4)")), [5, 0, 0]);
    assert_eq!(changes(&shop.apply()), [8, 0, 0]);
    assert_eq!(shop.outputs()["made"], 2);
}

#[test]
fn keys_of_providers_and_stacks_may_come_from_components() {
    let shop = Shop::with(&formatdoc! {r#"
        {RANDOM_AND_TLS}
        {}
        provider "random" "constant" {{ for_each = toset([component.up.given]) }}
        provider "random" "late" {{ for_each = toset([component.up.stored]) }}
        {}{}{}
        stack "site" {{
          source   = "./site"
          for_each = toset([component.up.stored])
        }}
        {}
    "#,
        item("up", "\"eu\""),
        component("now", "./pet", "providers = { random = provider.random.constant[\"eu\"] }"),
        component("late_keys", "./pet", "providers = { random = provider.random.late[\"eu\"] }"),
        component("late_key", "./pet", "providers = { random = provider.random.constant[component.up.stored] }"),
        output("site", "stack.site[\"eu\"].name"),
    });
    shop.write(
        "site/main.tfcomponent.hcl",
        component("a", "../item", "") + &output("name", "component.a.stored"),
    );
    let outcome = shop
        .apply()
        .says("the `for_each` of provider.random.late is not known")
        .says("the key of a provider it uses is not known")
        .says("the `for_each` of stack.site is not known");
    assert_eq!(changes(&outcome), [5, 0, 0]);
    assert_eq!(shop.outputs()["site"], "default");

    // The pending replacement makes every key unknown again, and a destroy has no next round.
    shop.edit(
        "main.tfcomponent.hcl",
        "value = \"eu\"",
        "value = lower(\"EU\") == \"eu\" ? \"eu\" : \"\"",
    );
    shop.edit("item/main.tf", "triggers_replace = var.value", "triggers_replace = 1");
    assert_eq!(changes(&shop.cairn(&["destroy", "--yes", "--json"]).succeeds()), [0, 0, 5]);
}

/// The environment's region is `us-east-1`. The data source needs no network.
#[test]
fn a_provider_is_never_configured_from_an_unknown_setting() {
    let shop = Shop::with(&formatdoc! {r#"
        required_providers {{
          aws = {{ source = "hashicorp/aws", version = ">= 6" }}
        }}
        provider "aws" "this" {{
          config {{
            region                      = component.up.stored
            skip_credentials_validation = true
            skip_requesting_account_id  = true
            skip_metadata_api_check     = true
            endpoints {{ sts = "http://127.0.0.1:0" }}
          }}
        }}
        {}{}
    "#,
        item("up", "\"eu-west-3\""),
        component("where", "./where", "providers = { aws = provider.aws.this }"),
    });
    shop.write(
        "where/main.tf",
        indoc! {r#"
        data "aws_region" "current" {}
        resource "terraform_data" "placed" { input = "placed in ${data.aws_region.current.region}" }
    "#},
    );
    let outcome = shop.apply().says("`region` of provider.aws.this is not known until apply");
    assert_eq!(changes(&outcome.says("placed in eu-west-3").never_says("us-east-1")), [2, 0, 0]);
}

fn fed_by_up() -> String {
    formatdoc! {r#"
        {RANDOM_AND_TLS}
        provider "tls" "fed" {{
          config {{
            proxy {{ url = component.up.stored }}
          }}
        }}
        {}{}
    "#,
        item("up", "\"http://127.0.0.1:1\""),
        component("key", "./key", "providers = { tls = provider.tls.fed }"),
    }
}

#[test]
fn a_provider_waits_again_when_its_upstream_is_replaced_and_is_destroyed_before_it() {
    let shop = Shop::with(&fed_by_up());
    shop.apply();
    shop.edit("main.tfcomponent.hcl", "127.0.0.1:1", "127.0.0.1:2");
    assert_eq!(changes(&shop.apply().says("`proxy` of provider.tls.fed is not known")), [1, 0, 1]);
    assert_eq!(changes(&shop.cairn(&["destroy", "--yes", "--json"]).succeeds()), [0, 0, 2]);
}

#[test]
fn a_destroy_fails_when_a_providers_upstream_is_gone_from_state() {
    let shop = Shop::with(&fed_by_up());
    shop.apply();
    shop.edit("item/main.tf", "terraform_data.this.output", "terraform_data.never_made.output");
    shop.write(
        "item/more.tf",
        "resource \"terraform_data\" \"never_made\" { input = var.value }\n",
    );
    shop.cairn(&["destroy", "--yes"]).exits(1).says("`proxy` of provider.tls.fed is not known");
}

#[test]
fn each_round_is_approved_by_itself_and_a_half_applied_deployment_can_be_destroyed() {
    let shop = Shop::with(&(item("up", "\"eu\"") + &keyed_by("regional", "component.up.stored")));
    let first = shop.cairn(&["apply", "--json"]).exits(3);
    let id = run(&first, "shop:dev")["id"].as_str().unwrap().to_owned();
    shop.cairn(&["approve", &id]).exits(3).says(r#"component.regional["eu"]"#);
    shop.cairn(&["reject", &id]);
    assert_eq!(changes(&shop.cairn(&["destroy", "--yes", "--json"]).succeeds()), [0, 0, 1]);
}

#[test]
fn a_run_that_stops_making_progress_says_what_never_became_known() {
    // The first has nothing left to apply. The second replaces its upstream in every round.
    for components in [
        keyed_by("never", "uuid()"),
        item("up", "uuid()") + &keyed_by("never", "component.up.stored"),
    ] {
        let outcome = Shop::with(&components).cairn(&["apply", "--yes"]).exits(1);
        outcome.says("no progress").says("component.never: its `for_each` is not known");
    }
}

#[test]
fn a_move_inside_a_deferred_component_is_explained() {
    let shop = Shop::with(
        &(item("up", "\"eu\"")
            + &keyed_by("regional", "component.up.stored").replace("./item", "./moving")),
    );
    shop.write("moving/main.tf", "variable \"value\" {}\nresource \"terraform_data\" \"old\" {}\n");
    shop.apply();
    shop.edit(
        "moving/main.tf",
        "\"old\" {}",
        "\"new\" {}\nmoved {\n  from = terraform_data.old\n  to = terraform_data.new\n}",
    );
    shop.edit("main.tfcomponent.hcl", "\"eu\"", "\"us\"");
    shop.plan().exits(1).says("apply the move by itself first");
}
