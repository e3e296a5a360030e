//! Approval and replan rules.

use std::fs;

use cairn_tests::Project;
use indoc::{formatdoc, indoc};

use crate::{Shop, component, item, run};

fn check(condition: &str, reason: &str) -> String {
    format!("  check {{\n    condition = {condition}\n    reason    = \"{reason}\"\n  }}\n")
}

fn orchestrate(kind: &str, name: &str, checks: &[String]) -> String {
    format!("orchestrate \"{kind}\" \"{name}\" {{\n{}}}\n", checks.concat())
}

#[test]
fn a_rule_for_dev_approves_dev_alone_even_when_inputs_are_equal() {
    let shop =
        Shop::with(&(item("a", "var.names") + "variable \"names\" { type = list(string) }\n"));
    let deployments = ["dev", "prod"]
        .map(|name| format!("deployment \"{name}\" {{ inputs = {{ names = [\"a\"] }} }}\n"));
    let checks = [
        check(
            "context.plan.deployment == deployment.dev",
            "${context.plan.deployment.deployment_name} is not dev.",
        ),
        check("context.plan.applyable", "Not applyable."),
    ];
    shop.deployments(&(deployments.concat() + &orchestrate("auto_approve", "dev_only", &checks)));
    let outcome = shop
        .cairn(&["apply", "--json"])
        .exits(3)
        .says("prod is not dev.")
        .never_says("Not applyable.");
    assert_eq!(run(&outcome, "shop:dev")["status"], "applied");
    assert_eq!(run(&outcome, "shop:prod")["status"], "awaiting_approval");
}

#[test]
fn a_group_needs_every_listed_rule_and_rules_see_the_whole_context() {
    let components = component("keyed", "./item", "for_each = toset([\"a\", \"b\"])")
        + &component("empty", "./empty", "");
    let shop = Shop::with(&components);
    shop.write("empty/main.tf", "check \"always\" {\n  assert {\n    condition = path.module == \"\"\n    error_message = \"Mind this.\"\n  }\n}\n");
    let seen = [
        "context.operation == \"plan\" && context.success && length(context.errors) == 0",
        "context.plan.mode == \"normal\" && context.plan.replans == 0",
        "context.plan.changes.add == local.two && context.plan.changes.total == 2",
        "context.plan.changes.change + context.plan.changes.import + context.plan.changes.remove == 0",
        r#"context.plan.component_changes["component.keyed"].add == 2"#,
        r#"context.plan.component_changes["component.keyed[\"a\"]"].add == 1"#,
        r#"context.plan.component_changes["component.empty"].total == 0"#,
        "anytrue([for warning in context.warnings : warning.detail == \"Mind this.\"])",
    ];
    let seen: String = seen
        .iter()
        .enumerate()
        .map(|(n, condition)| check(condition, &format!("Check {n} failed.")))
        .collect();
    shop.deployments(&formatdoc! {r#"
        locals {{ two = 2 }}
        deployment "dev" {{ deployment_group = deployment_group.one }}
        deployment "prod" {{ deployment_group = "deployment_group.both" }}
        deployment "alone" {{}}
        deployment_group "one" {{ auto_approve_checks = [deployment_auto_approve.seen] }}
        deployment_group "both" {{ auto_approve_checks = [deployment_auto_approve.seen, deployment_auto_approve.small] }}
        deployment_auto_approve "seen" {{
        {seen}}}
        deployment_auto_approve "small" {{
        {}}}
    "#, check("context.plan.changes.add < 2", "It adds ${context.plan.changes.add}.")});
    let outcome =
        shop.cairn(&["apply", "--json"]).exits(3).never_says(" failed.").says("It adds 2.");
    let statuses = ["dev", "prod", "alone"]
        .map(|name| run(&outcome, &format!("shop:{name}"))["status"].clone());
    assert_eq!(statuses, ["applied", "awaiting_approval", "awaiting_approval"]);
}

#[test]
fn only_exactly_true_passes_and_a_broken_rule_spoils_no_other() {
    let shop = Shop::with(&item("a", "1"));
    let rules = [
        orchestrate("auto_approve", "text", &[check("\"true\"", "A string.")]),
        orchestrate("auto_approve", "nothing", &[check("null", "Null.")]),
        orchestrate(
            "auto_approve",
            "missing",
            &[check("context.plan.component_changes[\"none\"].add == 0", "Never shown.")],
        ),
        orchestrate("auto_approve", "bad_reason", &[check("false", "${[][0]}")]),
        orchestrate(
            "auto_approve",
            "dev_only",
            &[check("context.plan.deployment == deployment.dev", "Not dev.")],
        ),
    ];
    shop.deployments(
        &("deployment \"dev\" {}\ndeployment \"prod\" {}\n".to_owned() + &rules.concat()),
    );
    let outcome = shop
        .cairn(&["apply", "--json"])
        .exits(3)
        .says("text: the condition is neither true nor false");
    let outcome =
        outcome.says("missing: the check can't be evaluated: main.tfdeploy.hcl:17: Invalid index");
    assert_eq!(run(&outcome, "shop:dev")["status"], "applied");
    assert_eq!(run(&outcome, "shop:prod")["status"], "awaiting_approval");
}

#[test]
fn a_broken_local_approves_nothing() {
    let shop = Shop::with(&item("a", "1"));
    let rule = orchestrate("auto_approve", "all", &[check("local.broken != 0", "Never shown.")]);
    shop.deployments(
        &("deployment \"dev\" {}\nlocals { broken = tonumber(\"x\") }\n".to_owned() + &rule),
    );
    shop.cairn(&["apply"]).exits(3).says("can't be evaluated: main.tfdeploy.hcl:2");
}

#[test]
fn a_replan_rule_plans_again_while_it_fires() {
    let components = indoc! {r#"
        required_providers {
          external = { source = "hashicorp/external", version = ">= 2" }
        }
        provider "external" "this" {}
    "#};
    let flaky = component("flaky", "./flaky", "providers = { external = provider.external.this }");
    let shop = Shop::with(&(components.to_owned() + &flaky));
    let attempts = shop.outside("attempts");
    shop.write(
        "flaky/main.tf",
        formatdoc! {r#"
        data "external" "third_time" {{
          program = ["sh", "-c", "echo >> {0}; test $(wc -l < {0}) -ge 3 && echo {{}}"]
        }}
        resource "terraform_data" "this" {{}}
    "#, attempts.display()},
    );
    let with_limit = |limit: usize| {
        let checks = [
            check("!context.plan.applyable && length(context.errors) > 0", "It worked."),
            check(&format!("context.plan.replans < {limit}"), "Enough."),
        ];
        shop.deployments(
            &("deployment \"dev\" {}\n".to_owned() + &orchestrate("replan", "retry", &checks)),
        );
    };
    with_limit(1);
    shop.plan().exits(1);
    assert_eq!(fs::read_to_string(&attempts).unwrap().len(), 2);
    fs::remove_file(&attempts).unwrap();
    with_limit(2);
    shop.apply();
    assert_eq!(fs::read_to_string(&attempts).unwrap().len(), 3);
}

#[test]
fn a_replan_rule_can_ask_for_another_round_after_an_apply() {
    let shop = Shop::with(&item("a", "uuid()"));
    let checks =
        [check("context.operation == \"apply\" && context.plan.replans < 1", "Once is enough.")];
    shop.deployments(
        &("deployment \"dev\" {}\n".to_owned() + &orchestrate("replan", "again", &checks)),
    );
    assert_eq!(crate::changes(&shop.apply()), [2, 0, 1]);
}

#[test]
fn a_plain_root_approves_by_the_rules_of_its_definition() {
    let project = Project::named("infra");
    project.write(
        "stack.yaml",
        indoc! {r#"
        apiVersion: cairn/v1
        kind: InfrastructureStack
        metadata: { name: app }
        spec:
          type: TERRAFORM
          git: { folder: app }
          autoApprove:
            - name: additive
              checks:
                - condition: context.plan.changes.remove == 0 # nothing goes
                  reason: |
                    It removes "${context.plan.changes.remove}" \n $${not} }
                    END_
    "#},
    );
    project.write("app/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    assert_eq!(run(&project.cairn(&["apply", "--json"]).succeeds(), "app")["status"], "applied");
    project.write("app/main.tf", "resource \"terraform_data\" \"b\" {}\n");
    project.cairn(&["apply"]).exits(3).says(r#"It removes "1" \n ${not} }"#);
}
