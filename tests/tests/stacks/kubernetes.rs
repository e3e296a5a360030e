//! Deferral against a live Kubernetes API, with the real provider.

use std::fs;

use cairn_tests::tools::tool;
use cairn_tests::{Background, Outcome, free_port};
use indoc::{formatdoc, indoc};

use crate::{Shop, changes};

const TOKEN: &str = "a-token-for-this-test";

/// etcd and kube-apiserver on loopback.
struct Cluster {
    url: String,
    _servers: [Background; 2],
}

impl Cluster {
    fn start(shop: &Shop) -> Self {
        let path = |name: &str| shop.outside(name).display().to_string();
        let [client, peer] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd = Background::start(shop.command(tool("etcd"), &[]).args([
            format!("--data-dir={}", path("etcd")),
            format!("--listen-client-urls={client}"),
            format!("--advertise-client-urls={client}"),
            format!("--listen-peer-urls={peer}"),
        ]));

        fs::write(path("tokens.csv"), format!("{TOKEN},admin,1,system:masters\n")).unwrap();
        let key = path("accounts.pem");
        fs::write(&key, signing_key(shop)).unwrap();
        let port = free_port();
        let mut api = Background::start(shop.command(tool("kube-apiserver"), &[]).args([
            format!("--etcd-servers={client}"),
            format!("--secure-port={port}"),
            format!("--cert-dir={}", path("certificates")),
            format!("--token-auth-file={}", path("tokens.csv")),
            format!("--service-account-key-file={key}"),
            format!("--service-account-signing-key-file={key}"),
            "--service-account-issuer=https://127.0.0.1".into(),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
        ]));
        let url = format!("https://127.0.0.1:{port}");
        api.wait_until("the API is ready", |_| {
            (kubectl(shop, &url, "get namespace default").code == Some(0)).then_some(())
        });
        Self { url, _servers: [api, etcd] }
    }
}

/// The API server wants a key for service accounts, and the `tls` provider is at hand to make one.
fn signing_key(shop: &Shop) -> String {
    let root = shop.outside("signing");
    fs::create_dir(&root).unwrap();
    let key = "resource \"tls_private_key\" \"this\" { algorithm = \"RSA\" }\n";
    let pem = "output \"pem\" { value = nonsensitive(tls_private_key.this.private_key_pem) }\n";
    fs::write(root.join("main.tf"), [key, pem].concat()).unwrap();
    let tofu = |args: &[&str]| {
        Outcome::of(shop.command(tool("tofu"), args).current_dir(&root)).succeeds().stdout
    };
    tofu(&["init"]);
    tofu(&["apply", "-auto-approve"]);
    tofu(&["output", "-raw", "pem"])
}

fn kubectl(shop: &Shop, url: &str, args: &str) -> Outcome {
    let connection = ["--server", url, "--token", TOKEN, "--insecure-skip-tls-verify"];
    Outcome::of(shop.command(tool("kubectl"), &connection).args(args.split(' ')))
}

#[test]
fn a_config_map_is_created_at_an_address_that_another_component_yields_only_when_applied() {
    let shop = Shop::with("");
    let cluster = Cluster::start(&shop);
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
    let read = || kubectl(&shop, &cluster.url, "get configmap settings --output=json");
    assert_eq!(read().succeeds().json()["data"]["greeting"], "hello from a later round");
    shop.plans_empty();

    shop.cairn(&["destroy", "--yes"]).succeeds();
    read().exits(1).says("NotFound");
}
