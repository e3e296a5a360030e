//! A real Kubernetes API on loopback: etcd and kube-apiserver. No pod ever starts.

use std::fs;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::tools::{hermetic, tool};
use crate::{Background, Outcome, Scratch, free_port};

pub const TOKEN: &str = "a-token-for-this-test";

pub struct Kubernetes {
    pub url: String,
    _servers: [Background; 2],
    scratch: Scratch,
}

impl Kubernetes {
    pub fn start(flags: &[String]) -> Self {
        let scratch = Scratch::create();
        let path = |name: &str| scratch.path().join(name).display().to_string();
        let command = |name| hermetic(tool(name), scratch.path());
        let [client, peer] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd = Background::start(command("etcd").args([
            format!("--data-dir={}", path("etcd")),
            format!("--listen-client-urls={client}"),
            format!("--advertise-client-urls={client}"),
            format!("--listen-peer-urls={peer}"),
        ]));

        let (tokens, key, port) = (path("tokens.csv"), path("accounts.pem"), free_port());
        fs::write(&tokens, format!("{TOKEN},admin,1,system:masters\n")).expect("it is written");
        fs::write(&key, signing_key()).expect("it is written");
        let mut api = Background::start(command("kube-apiserver").args(flags).args([
            format!("--etcd-servers={client}"),
            format!("--secure-port={port}"),
            format!("--cert-dir={}", path("certificates")),
            format!("--token-auth-file={tokens}"),
            format!("--service-account-key-file={key}"),
            format!("--service-account-signing-key-file={key}"),
            "--service-account-issuer=https://127.0.0.1".into(),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
            "--authorization-mode=RBAC".into(),
        ]));
        let url = format!("https://127.0.0.1:{port}");
        api.wait_until("the API is ready", |_| {
            (kubectl(&scratch, &url, &["get", "--raw=/readyz"]).code == Some(0)).then_some(())
        });
        Self { url, _servers: [api, etcd], scratch }
    }

    /// The server's certificate and its authority, in base64.
    pub fn authority(&self) -> String {
        let file = self.scratch.path().join("certificates/apiserver.crt");
        BASE64_STANDARD.encode(fs::read(file).expect("the server made one"))
    }

    /// An administrator's.
    pub fn kubeconfig(&self) -> String {
        let cluster = json!({"server": self.url, "certificate-authority-data": self.authority()});
        kubeconfig(cluster, json!({"token": TOKEN}))
    }

    pub fn kubectl(&self, args: &[&str]) -> Outcome {
        kubectl(&self.scratch, &self.url, args)
    }

    /// An object named as `KIND/NAME`, or null.
    #[track_caller]
    pub fn get(&self, namespace: &str, object: &str) -> Value {
        let args = ["get", object, "--namespace", namespace, "--ignore-not-found", "--output=json"];
        let found = self.kubectl(&args).succeeds();
        if found.stdout.is_empty() { Value::Null } else { found.json() }
    }

    #[track_caller]
    pub fn secret(&self, namespace: &str, name: &str, key: &str) -> String {
        let secret = self.get(namespace, &format!("secret/{name}"));
        let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str().expect("it has the key"));
        String::from_utf8(bytes.expect("base64")).expect("text")
    }

    pub fn helm(&self, args: &[&str]) -> Outcome {
        let connection = [
            "--kube-apiserver",
            &self.url,
            "--kube-token",
            TOKEN,
            "--kube-insecure-skip-tls-verify",
        ];
        Outcome::of(hermetic(tool("helm"), self.scratch.path()).args(connection).args(args))
    }
}

pub fn kubeconfig(cluster: Value, user: Value) -> String {
    let settings = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    });
    settings.to_string()
}

fn kubectl(scratch: &Scratch, url: &str, args: &[&str]) -> Outcome {
    let connection = ["--server", url, "--token", TOKEN, "--insecure-skip-tls-verify"];
    Outcome::of(hermetic(tool("kubectl"), scratch.path()).args(connection).args(args))
}

/// The API server wants one for service accounts.
fn signing_key() -> String {
    let der = KeyPair::generate(KeySize::Rsa2048).and_then(|key| key.as_der()).expect("a key");
    let label = "PRIVATE KEY-----";
    format!("-----BEGIN {label}\n{}\n-----END {label}\n", BASE64_STANDARD.encode(der.as_ref()))
}
