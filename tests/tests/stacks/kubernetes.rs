//! Deferral against a live Kubernetes API, with the real provider.

use cairn_tests::kubernetes::{Kubernetes, TOKEN};
use indoc::{formatdoc, indoc};

use crate::{Shop, changes};

#[test]
fn a_config_map_is_created_at_an_address_that_another_component_yields_only_when_applied() {
    let shop = Shop::with("");
    let cluster = Kubernetes::start(&[]);
    shop.components(&formatdoc! {r#"
        required_providers {{
          kubernetes = {{ source = "hashicorp/kubernetes", version = ">= 3" }}
        }}
        provider "kubernetes" "this" {{
          config {{
            host     = component.cluster.stored
            token    = "{TOKEN}"
            insecure = true
          }}
        }}
        component "cluster" {{
          source = "./item"
          inputs = {{ value = "{}" }}
        }}
        component "app" {{
          source    = "./app"
          providers = {{ kubernetes = provider.kubernetes.this }}
        }}
    "#, cluster.url});
    // A manifest needs the API while it is planned, so without deferral this can't be planned at all.
    shop.write(
        "app/main.tf",
        indoc! {r#"
        resource "kubernetes_manifest" "settings" {
          manifest = {
            apiVersion = "v1"
            kind       = "ConfigMap"
            metadata   = { name = "settings", namespace = "default" }
            data       = { greeting = "hello from a later round" }
          }
        }
    "#},
    );
    let outcome = shop.apply().says("`host` of provider.kubernetes.this is not known until apply");
    assert_eq!(changes(&outcome), [2, 0, 0]);
    let read = || cluster.get("default", "configmap/settings");
    assert_eq!(read()["data"]["greeting"], "hello from a later round");
    shop.plans_empty();

    shop.cairn(&["destroy", "--yes"]).succeeds();
    assert!(read().is_null());
}
