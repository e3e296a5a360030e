//! EKS through the run's identity: the real AWS CLI and the emulator's STS, with a stand-in for
//! DescribeCluster and for the authenticator that EKS puts beside its API servers.

use std::sync::{Arc, Mutex};

use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cairn_tests::kubernetes::{Kubernetes, kubeconfig};
use cairn_tests::ministack::Ministack;
use cairn_tests::{Outcome, Project, Server, http_client};
use serde_json::{Value, json};

use crate::{Site, config_map};

/// A token is a presigned GetCallerIdentity, whose answer says who is calling.
fn caller(sts: &str, token: &str) -> String {
    let url = BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.").unwrap()).unwrap();
    let query = String::from_utf8(url).unwrap().split_once('?').unwrap().1.to_owned();
    let answer = http_client().get(format!("{sts}/?{query}")).header("x-k8s-aws-id", "main").send();
    let answer = answer.unwrap().text().unwrap();
    answer.split("assumed-role/").nth(1).expect(&answer).split('/').next().unwrap().to_owned()
}

#[test]
fn eks_is_reached_with_the_role_of_each_phase() {
    let (aws, roles) = (Ministack::start(), Arc::new(Mutex::new(Vec::new())));
    let (sts, seen) = (aws.root.url.clone(), roles.clone());
    let review = async move |Json(mut review): Json<Value>| {
        let token = review["spec"]["token"].as_str().unwrap().to_owned();
        let role = tokio::task::spawn_blocking(move || caller(&sts, &token)).await.unwrap();
        review["status"] = json!({"authenticated": true, "user": {"username": role, "groups": ["system:masters"]}});
        seen.lock().unwrap().push(role);
        Json(review)
    };
    let authenticator = Server::start(|_| Router::new().route("/", post(review)));
    let site = Site { project: Project::named("eks"), namespace: "eks" };
    let settings = site.outside("authenticator");
    std::fs::write(&settings, kubeconfig(json!({"server": authenticator.url}), json!({}))).unwrap();
    let cluster = Kubernetes::start(&[format!(
        "--authentication-token-webhook-config-file={}",
        settings.display()
    )]);
    let described = json!({"cluster": {
        "name": "main", "status": "ACTIVE", "arn": "arn:aws:eks:us-east-1:000000000000:cluster/main",
        "endpoint": cluster.url, "certificateAuthority": {"data": cluster.authority()},
    }});
    let eks = Server::start(|_| {
        Router::new().route("/clusters/main", get(async move || Json(described)))
    });

    let role = |name| {
        let issuer = "127.0.0.1:7420";
        let statement = json!({
            "Effect": "Allow",
            "Principal": {"Federated": format!("arn:aws:iam::000000000000:oidc-provider/{issuer}")},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringLike": {format!("{issuer}:sub"): format!("*:stack:app:*:operation:{name}")}},
        });
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        aws.root.query(
            "iam",
            "CreateRole",
            &[("RoleName", name), ("AssumeRolePolicyDocument", &trust)],
        );
        format!("arn:aws:iam::000000000000:role/{name}")
    };
    site.write("cluster.yaml", "{apiVersion: cairn/v1, kind: Cluster, metadata: {name: main}, spec: {kubernetes: {eks: {name: main, region: us-east-1}}}}");
    site.define(
        "app",
        &format!(
            "cluster: main\nidentity: {{aws: {{planRole: '{}', applyRole: '{}'}}}}",
            role("plan"),
            role("apply")
        ),
    );
    site.write("app/map.yaml.liquid", config_map("map", "distro: {{ cluster.distro }}"));
    let mut apply = site.cairn_command(&["apply", "--yes"]);
    Outcome::of(apply.env("AWS_ENDPOINT_URL", &aws.root.url).env("AWS_ENDPOINT_URL_EKS", &eks.url))
        .succeeds();
    assert_eq!(cluster.get("eks", "configmap/map")["data"]["distro"], "EKS");
    let mut roles = roles.lock().unwrap().clone();
    roles.dedup();
    assert_eq!(roles, ["plan", "apply"]);
}
