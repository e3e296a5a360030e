use cairn_model::definition::{Check, Rule};
use cairn_stacks::{Stack, validate_rules};
use indoc::indoc;

use crate::{assert_problems, load, pet, tree, with};

#[test]
fn every_problem_is_reported_in_one_pass_with_its_line_and_a_suggestion() {
    let components = indoc! {r#"
        variable "region" { type = string }
        component "a" {
          source = "./pet"
          inputs = {
            name = "${var.regoin}-${component.b.idd}"
            sise = 2
          }
          providers = { random = provider.random.that }
        }
        component "b" {
          source = "./pet"
          count  = 2
        }
        output "id" { value = component.c.id }
    "#};
    let deployments =
        "deployment \"dev\" {\n  inputs = { region = local.region }\n}\ndeploymnet \"x\" {}";
    assert_problems(
        &tree(components, deployments),
        &[
            "shop/main.tfcomponent.hcl:5: unknown output `component.b.idd` … did you mean `id`?",
            ":5: unknown variable `var.regoin` … did you mean `region`?",
            ":6: … no variable `sise` … did you mean `size`?",
            ":8: unknown provider `provider.random.that` … `random.this`",
            ":10: component.b doesn't pass the provider `random` … random = provider.random.NAME",
            ":10: component.b lacks the input `name`",
            ":12: … `count` … use `for_each`",
            ":14: `output` needs the argument `type`",
            ":14: unknown component `component.c`",
            "shop/main.tfdeploy.hcl:2: unknown local `local.region`",
            ":4: … did you mean `deployment`?",
        ],
    );
}

#[test]
fn a_surplus_input_fails_validation_but_only_a_likely_typo_stops_a_run() {
    let surplus = tree(&pet("a", r#"{ name = "a", region = "eu" }"#), "");
    assert_problems(&surplus, &["no variable `region`"]);
    assert_eq!(load(&surplus).warnings().0.len(), 1);
    assert!(Stack::load(&tree(&pet("a", r#"{ name = "a", sise = 3 }"#), ""), "shop").is_err());
}

#[test]
fn inputs_are_followed_through_locals_and_merge() {
    let locals = "locals { shared = { size = 2, unrelated = 1 } }\n";
    assert_problems(&tree(&(pet("a", "merge(local.shared, { name = 1 })") + locals), ""), &[]);
    assert_problems(
        &tree(&(pet("a", "merge(local.shared, {})") + locals), ""),
        &["lacks the input `name`"],
    );
    assert_problems(&tree(&pet("a", "{ for key in [\"name\"] : key => 1 }"), ""), &[]);
}

#[test]
fn a_cycle_is_named_step_by_step() {
    let components = pet("a", "{ name = local.from_b }")
        + &pet("b", "{ name = component.a.id }")
        + "locals { from_b = component.b.id }";
    assert_problems(
        &tree(&components, "locals { x = local.x }"),
        &[
            "cycle: component.a → local.from_b → component.b → component.a",
            "cycle: local.x → local.x",
        ],
    );
}

#[test]
fn a_provider_that_reads_its_own_component_is_a_cycle() {
    let components = indoc! {r#"
        provider "random" "fed" {
          config { seed = component.a.id }
        }
        component "a" {
          source    = "./pet"
          inputs    = { name = "a" }
          providers = { random = provider.random.fed }
        }
    "#};
    assert_problems(
        &tree(components, ""),
        &["cycle: component.a → provider.random.fed → component.a"],
    );
}

#[test]
fn a_very_long_chain_of_locals_is_fine() {
    let chain: String = (0..20_000).map(|n| format!("  l{n} = local.l{}\n", n + 1)).collect();
    let locals = format!("locals {{\n{chain}  l20000 = 1\n}}\n");
    assert_problems(&tree(&(pet("a", "{ name = local.l0 }") + &locals), ""), &[]);
}

#[test]
fn a_secret_may_reach_only_ephemeral_variables() {
    let components = indoc! {r#"
        variable "plain" { type = string }
        variable "token" {
          type      = string
          ephemeral = true
        }
        output "leak" {
          type  = string
          value = "Bearer ${var.token}"
        }
    "#};
    let deployments = indoc! {r#"
        identity_token "aws" { audience = ["sts"] }
        store "varset" "keys" {
          name     = "keys"
          category = "env"
        }
        locals { shared = { token = identity_token.aws.jwt, region = "eu" } }
        deployment "fine" { inputs = { token = local.shared.token, plain = local.shared.region } }
        deployment "kept" { inputs = { token = "", plain = store.varset.keys.stable.LICENCE } }
        deployment "token" { inputs = merge(local.shared, { plain = local.shared.token }) }
        deployment "store" { inputs = { token = "", plain = store.varset.keys.KEY } }
    "#};
    assert_problems(
        &tree(&(components.to_owned() + &pet("a", "{ name = var.token }")), deployments),
        &[
            ":8: `var.token` is ephemeral, and output `leak` is not",
            ":12: `var.token` is ephemeral, and variable `name` is not",
            ":9: `identity_token.aws.jwt` is ephemeral, and variable `plain` is not … set `ephemeral = true`",
            ":10: `store.varset.keys.KEY` is ephemeral … `.stable`",
        ],
    );
}

#[test]
fn stores_tokens_and_publications_are_read_only_where_they_may_be() {
    let deployments = indoc! {r#"
        store "varset" "s" {
          id       = "varset-1"
          category = "terraform"
        }
        locals {
          whole = store.varset.s
          both  = [store.varset.s.KEY, store.varset.s.stable.KEY]
          key   = store.varset.s.OTHER
        }
        deployment "dev" {}
        publish_output "secret" { value = local.key }
        publish_output "missing" { value = deployment.dev.url }
    "#};
    assert_problems(
        &tree("", deployments),
        &[
            ":6: `store.varset.s` can't be used as a whole",
            ":7: `KEY` is read both with and without `stable`",
            ":8: a published value can't read `store.varset.s.OTHER`",
            ":12: unknown output `deployment.dev.url`",
        ],
    );
}

#[test]
fn rules_without_a_published_meaning_are_refused_by_name() {
    for kind in ["deferral_replan", "converged", "rollout"] {
        let rule = format!("orchestrate \"{kind}\" \"x\" {{}}");
        assert_problems(
            &tree("", &rule),
            &[&format!("the rule type `{kind}` has no published meaning")],
        );
    }
}

#[test]
fn groups_and_rules_are_checked() {
    let deployments = indoc! {r#"
        deployment "dev" { deployment_group = deployment_group.labs }
        deployment_group "lab" {
          auto_approve_checks = [deployment_auto_approve.save]
          failure_tolerance   = -1
        }
        deployment_auto_approve "safe" {
          check {
            condition = context.plan.changes.removed == 0 && context.plan.deployment == deployment.prod
            reason    = "no"
          }
        }
        orchestrate "auto_approve" "empty" {}
    "#};
    assert_problems(
        &tree("", deployments),
        &[
            ":1: unknown deployment group `labs` … `lab`",
            ":3: unknown rule … `safe`",
            ":4: `failure_tolerance` must be a whole number",
            ":8: unknown attribute `context.plan.changes.removed` … `remove`",
            ":8: unknown deployment `deployment.prod`",
            ":12: a rule needs at least one `check`",
        ],
    );
}

#[test]
fn sources_and_versions_must_agree() {
    let component = |name: &str, rest: &str| format!("component \"{name}\" {{\n{rest}\n}}\n");
    let components = [
        component("a", r#"source = "acme/vpc/aws""#),
        component("b", "source = \"git::https://example.com/m.git\"\nversion = \"1\""),
        component("c", r#"source = "../../elsewhere""#),
        component("d", r#"source = "./missing""#),
        component("e", r#"source = "modules/pet""#),
        component("f", "source = \"app.example.com/acme/vpc/aws//sub\"\nversion = \"1\""),
        component("g", r#"source = "github.com/acme/vpc""#),
    ];
    assert_problems(
        &tree(&components.concat(), ""),
        &[
            "needs a `version`",
            "has no `version`",
            "outside the repository",
            "`shop/missing` holds no module",
            "start a local path with `./`",
        ],
    );
}

#[test]
fn a_module_may_not_configure_providers_and_needs_those_of_its_children() {
    let files = with(
        tree(&pet("a", "{ name = 1 }"), ""),
        "shop/pet/more.tf",
        "module \"key\" { source = \"../key\" }",
    );
    let files = with(
        files,
        "shop/key/main.tf",
        "provider \"tls\" {}\nresource \"tls_private_key\" \"k\" {}",
    );
    assert_problems(
        &files,
        &["shop/key/main.tf:1: a component's module can't configure", "the provider `tls`"],
    );
}

#[test]
fn removed_blocks_and_nested_stacks_are_checked() {
    let components = pet("a", "{ name = 1 }")
        + indoc! {r#"
            removed {
              from      = component.a
              source    = "./pet"
              providers = { random = provider.random.this }
            }
            removed {
              from   = module.b
              source = "./pet"
            }
            stack "self" { source = "./" }
        "#};
    assert_problems(
        &tree(&components, ""),
        &["is still declared", "`from` names no component", "can't contain itself"],
    );
}

#[test]
fn a_declaration_made_twice_names_both_places() {
    assert_problems(
        &tree("provider \"random\" \"this\" {}", ""),
        &["declared twice … main.tfcomponent.hcl:1"],
    );
}

#[test]
fn the_largest_stack_that_hashicorp_allows_loads() {
    let components: String = (1..100)
        .map(|n| pet(&format!("c{n}"), &format!("{{ name = component.c{}.id }}", n - 1)))
        .collect();
    let components =
        components + &pet("c0", "{ name = var.name }") + "variable \"name\" { type = string }";
    let deployments: String = (0..500)
        .map(|n| format!("deployment \"d{n}\" {{ inputs = {{ name = {n} }} }}\n"))
        .collect();
    assert_eq!(load(&tree(&components, &deployments)).outline().deployments.len(), 500);
}

#[test]
fn a_rule_of_a_definition_stays_in_its_place() {
    let problems = |condition: &str, reason: &str| {
        let checks = vec![Check { condition: condition.into(), reason: reason.into() }];
        validate_rules(&[Rule { name: "safe".into(), checks }]).to_string()
    };
    assert_eq!(
        problems(
            "context.plan.changes.remove\n  == 0 # none",
            "\"${context.plan.changes.remove}\"\nEND_\n}"
        ),
        ""
    );
    assert!(
        problems("false) || (true", "")
            .contains("rule `safe`, condition: this is not one expression")
    );
    assert!(problems("true\n}\nresource \"x\" \"y\" {", "").contains("syntax error"));
    assert!(problems("var.x", "").contains("unknown reference `var.x`"));
    assert!(problems("true", "${").contains("rule `safe`, reason"));
}
