use cairn_stacks::outline::{Category, DeploymentOutline, Outline, UpstreamValue};
use indoc::indoc;

use crate::{load, tree, with};

const COMPONENTS: &str = indoc! {r#"
    variable "name" { type = any }
    variable "token" {
      type      = string
      ephemeral = true
      default   = null
    }
    output "url" {
      type  = string
      value = "x"
    }
    output "port" {
      type  = number
      value = 1
    }
"#};

const DEPLOYMENTS: &str = indoc! {r#"
    locals {
      domain   = "example.com"
      dev_name = "dev.${local.domain}"
      audience = "sts"
      scheme   = "https"
      limit    = 0
    }
    identity_token "aws" { audience = [local.audience] }
    identity_token "unused" { audience = ["x"] }
    store "varset" "keys" {
      name     = "<team keys>"
      category = "env"
    }
    store "tfvars" "sizes" { path = "sizes.tfvars" }
    upstream_input "net" {
      type   = "stack"
      source = "app.terraform.io/acme/Default Project/network"
    }
    deployment "dev" {
      inputs           = { name = [local.dev_name, store.tfvars.sizes.dev], token = identity_token.aws.jwt }
      deployment_group = deployment_group.lab
    }
    deployment "prod" {
      inputs  = { name = upstream_input.net.vpc_id, token = store.varset.keys.API_KEY }
      destroy = true
    }
    deployment_group "lab" {
      auto_approve_checks = [deployment_auto_approve.safe]
      failure_tolerance   = 2
      eager_plan          = "off"
    }
    deployment_auto_approve "safe" {
      check {
        condition = context.plan.changes.remove <= local.limit
        reason    = "removes"
      }
    }
    publish_output "url" { value = "${local.scheme}://${deployment.dev.url}" }
    publish_output "all" { value = deployment.prod }
"#};

fn outline(deployments: &str, sizes: &str) -> Outline {
    load(&with(tree(COMPONENTS, deployments), "shop/sizes.tfvars", sizes)).outline()
}

#[test]
fn a_deployment_lists_only_what_it_reads() {
    let [dev, prod] =
        <[DeploymentOutline; 2]>::try_from(outline(DEPLOYMENTS, "dev = 1").deployments).unwrap();
    assert_eq!(
        (dev.group.name.as_str(), dev.group.failure_tolerance, dev.group.eager_plan),
        ("lab", Some(2), false)
    );
    assert_eq!((dev.tokens.len(), &dev.tokens[0].audiences[..]), (1, &["sts".to_owned()][..]));
    assert!(dev.stores.is_empty() && dev.upstream_values.is_empty() && !dev.destroy);
    assert!(dev.approval_rules.contains("local.limit = 0"));

    assert_eq!((prod.group.name.as_str(), prod.group.failure_tolerance), ("prod_default", None));
    assert!(prod.destroy && prod.tokens.is_empty() && prod.approval_rules.is_empty());
    let store = &prod.stores[0];
    assert_eq!((store.varset.secret_name().as_str(), store.category), ("team-keys", Category::Env));
    assert_eq!(store.keys, ["API_KEY".to_owned()].into());
    assert_eq!(
        prod.upstream_values,
        [UpstreamValue { stack: "network".into(), name: "vpc_id".into() }].into()
    );
}

#[test]
fn an_edit_changes_the_text_of_exactly_the_deployments_that_it_concerns() {
    let before = outline(DEPLOYMENTS, "dev = 1");
    let changed = |after: Outline| -> Vec<String> {
        let pairs = before.deployments.iter().zip(after.deployments);
        pairs
            .filter(|(before, after)| before.text != after.text)
            .map(|(_, after)| after.name)
            .collect()
    };
    for (from, to, expected) in [
        ("example.com", "example.org", &["dev"][..]),
        ("\"sts\"", "\"vault\"", &["dev"]),
        ("limit    = 0", "limit    = 9", &["dev"]),
        ("team keys", "other keys", &["prod"]),
        ("/network", "/network-2", &["prod"]),
        ("destroy = true", "destroy = false", &["prod"]),
        ("\"https\"", "\"http\"", &[]),
        ("locals {", "# A comment.\nlocals {", &[]),
    ] {
        assert_eq!(changed(outline(&DEPLOYMENTS.replace(from, to), "dev = 1")), expected, "{from}");
    }
    assert_eq!(changed(outline(DEPLOYMENTS, "dev = 2")), ["dev"]);
    assert!(changed(outline(DEPLOYMENTS, "dev = 1\nother = 2")).is_empty());
}

#[test]
fn a_publication_holds_its_locals_and_names_the_outputs_that_it_reads() {
    let publications = serde_json::to_value(outline(DEPLOYMENTS, "dev = 1").publications).unwrap();
    assert_eq!(publications["url"]["locals"], serde_json::json!({ "scheme": "\"https\"" }));
    assert_eq!(publications["url"]["outputs"], serde_json::json!({ "dev": ["url"] }));
    assert_eq!(publications["all"]["outputs"], serde_json::json!({ "prod": ["port", "url"] }));
}
