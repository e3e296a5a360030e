//! Providers: how they are passed, keyed, named and locked.

use indoc::indoc;

use crate::{PET, RANDOM_AND_TLS, Shop, changes, component};

fn pet_shop() -> Shop {
    let components = "provider \"random\" \"this\" {}\n".to_owned() + RANDOM_AND_TLS;
    Shop::with(
        &(components + &component("pet", "./pet", "providers = { random = provider.random.this }")),
    )
}

#[test]
fn a_provider_that_is_not_passed_is_refused_and_never_defaulted() {
    let shop = pet_shop();
    shop.edit("main.tfcomponent.hcl", "providers = { random = provider.random.this }", "");
    shop.cairn(&["apply", "--yes"]).exits(1).says("doesn't pass the provider `random`");
}

#[test]
fn modules_written_for_terraform_run_with_aliases_hosts_and_version_constraints() {
    let components = indoc! {r#"
        required_providers {
          random = { source = "registry.terraform.io/hashicorp/random", version = ">= 3" }
          null   = { source = "HashiCorp/null", version = ">= 3" }
        }
        provider "random" "this" {}
        provider "null" "this" {}
        provider "terraform" "this" {}
        component "hostless" {
          source    = "./pet"
          providers = { random = provider.random.this, null = provider.null.this, terraform = provider.terraform.this }
        }
        component "hosted" {
          source    = "./"
          providers = { random.other = provider.random.this, null = provider.null.this }
        }
    "#};
    let shop = Shop::with(components);
    shop.write(".terraform-version", "1.10.0-alpha20240926\n").write(
        "module.tf",
        indoc! {r#"
        terraform {
          required_version = ">= 1.99"
          required_providers {
            random = {
              source                = "registry.terraform.io/hashicorp/random"
              configuration_aliases = [random.other]
            }
          }
        }
        resource "random_pet" "this" { provider = random.other }
        resource "null_resource" "this" {}
    "#},
    );
    assert_eq!(changes(&shop.apply().never_says("undefined provider")), [3, 0, 0]);
    assert_eq!(shop.read("pet/main.tf"), PET);
    assert!(!shop.path("zzz_cairn_override.tf").exists() && !shop.path(".cairn-root").exists());
}

#[test]
fn a_dropped_provider_key_serves_until_its_resources_are_gone() {
    let shop = Shop::with(
        &(RANDOM_AND_TLS.to_owned()
            + indoc! {r#"
        variable "proxies" { type = map(object({ url = string })) }
        provider "tls" "regional" {
          for_each = var.proxies
          config {
            dynamic "proxy" {
              for_each = [each.value]
              content { url = proxy.value.url }
            }
          }
        }
        component "key" {
          for_each  = var.proxies
          source    = "./key"
          providers = { tls = provider.tls.regional[each.key] }
        }
    "#}),
    );
    shop.deployments(indoc! {r#"
        deployment "dev" {
          inputs = { proxies = { eu = { url = "http://127.0.0.1:1" }, us = { url = "http://127.0.0.1:2" } } }
        }
    "#});
    assert_eq!(changes(&shop.apply()), [2, 0, 0]);
    shop.edit("main.tfdeploy.hcl", ", us = { url = \"http://127.0.0.1:2\" }", "");
    assert_eq!(
        changes(&shop.apply().says(r#"component.key["us"].tls_private_key.this"#)),
        [0, 0, 1]
    );
    shop.plans_empty();
}

#[test]
fn a_list_is_no_for_each_of_a_provider() {
    let shop = pet_shop();
    shop.edit("main.tfcomponent.hcl", "\"this\" {}", "\"this\" { for_each = [\"a\"] }");
    shop.edit("main.tfcomponent.hcl", "provider.random.this", "provider.random.this[\"a\"]");
    shop.plan()
        .exits(1)
        .says("main.tfcomponent.hcl:1: the `for_each` of provider.random.this must be")
        .says("toset");
}

#[test]
fn a_version_that_terraforms_lock_file_names_is_binding_in_every_namespace() {
    let shop = pet_shop();
    // The mirror holds one version of each provider, so a second namespace and version are copies.
    let real = cairn_tests::tools::workspace_root()
        .join(".tools/providers/registry.opentofu.org/hashicorp/random/3.9.0");
    for version in ["3.1.0", "3.2.0"] {
        let folder = shop.outside("mirror/registry.opentofu.org/acme/random");
        std::fs::create_dir_all(&folder).unwrap();
        cairn_tests::Outcome::of(shop.command("cp", &["-RL"]).arg(&real).arg(folder.join(version)))
            .succeeds();
    }
    let settings = format!(
        "provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n",
        shop.outside("mirror")
    );
    std::fs::write(shop.outside("tofurc"), settings).unwrap();
    let requirement =
        "required_providers {\n  random = { source = \"acme/random\", version = \">= 3\" }\n}\n";
    shop.edit("main.tfcomponent.hcl", RANDOM_AND_TLS, requirement);
    shop.write("pet/providers.tf", format!("terraform {{\n{requirement}}}\n"));
    let cairn = |args: &[&str]| {
        cairn_tests::Outcome::of(
            shop.cairn_command(args).env("TF_CLI_CONFIG_FILE", shop.outside("tofurc")),
        )
    };
    let lock = |version: &str| {
        let entry = format!(
            "version = \"{version}\"\n  hashes = [\"h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\"]"
        );
        shop.write(
            ".terraform.lock.hcl",
            format!("provider \"registry.terraform.io/acme/random\" {{\n  {entry}\n}}\n"),
        );
    };

    lock("3.0.0");
    cairn(&["plan"]).exits(1).says("3.0.0");
    lock("3.1.0");
    cairn(&["plan"]).succeeds();

    cairn(&["providers", "lock"]).succeeds();
    let written = shop.read(".terraform.lock.hcl");
    assert!(
        written.contains("registry.opentofu.org/acme/random")
            && written.contains("registry.terraform.io/acme/random")
    );
    assert!(!written.contains("3.2.0"), "{written}");
    cairn(&["providers", "lock", "--upgrade"]).succeeds();
    let written = shop.read(".terraform.lock.hcl");
    assert!(written.contains("3.2.0") && !written.contains("3.1.0"), "{written}");
    cairn(&["plan"]).succeeds();
}

#[test]
fn providers_lock_writes_a_lock_file_whose_hashes_are_then_checked() {
    let shop = pet_shop();
    shop.cairn(&["providers", "lock"]).succeeds().says(".terraform.lock.hcl");
    let written = shop.read(".terraform.lock.hcl");
    assert!(written.contains("hashicorp/random") && written.contains("hashicorp/tls"), "{written}");
    assert!(!shop.path(".cairn-lock").exists());
    shop.plan().succeeds();

    let hash = written.split('"').find(|part| part.starts_with("h1:")).unwrap();
    shop.edit(".terraform.lock.hcl", hash, "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=");
    shop.plan().exits(1).says("checksums");
}

#[test]
fn the_stacks_provider_version_wins_over_a_modules_own_pin() {
    for pin in [r#"{ source = "hashicorp/random", version = "1.0.0" }"#, r#""1.0.0""#] {
        let shop = pet_shop();
        shop.write(
            "pet/versions.tf",
            format!("terraform {{\n  required_providers {{\n    random = {pin}\n  }}\n}}\n"),
        );
        assert_eq!(changes(&shop.apply()), [1, 0, 0]);
    }
}
