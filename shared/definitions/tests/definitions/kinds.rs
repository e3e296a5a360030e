use cairn_model::definition::{Cluster, TaskSettings};

use crate::{assert_refused, document, load_text, stack_text};

#[test]
fn a_cluster_gives_its_budget_size_and_network() {
    let spec = "handle: edge\nmaxTasks: 12\ncpu: 8192\nmemory: 20480\nimage: example.com/r:1
ecs: {cluster: c, subnets: [subnet-1], securityGroups: [sg-1], assignPublicIp: false}";
    let clusters = load_text(document("Cluster", spec)).unwrap().definitions.clusters;
    let task = TaskSettings {
        ecs_cluster: Some("c".into()),
        subnets: vec!["subnet-1".into()],
        security_groups: vec!["sg-1".into()],
        assign_public_ip: Some(false),
        cpu: Some(8192),
        memory_mib: Some(20480),
        image: Some("example.com/r:1".into()),
    };
    let expected =
        Cluster { handle: Some("edge".into()), max_tasks: Some(12), task, ..Cluster::default() };
    assert_eq!(clusters[&"app".parse().unwrap()], expected);
    assert!(load_text(document("Cluster", "cpu: 256\nmemory: 512")).is_ok());
    assert!(load_text(document("Cluster", "")).is_ok());
}

#[test]
fn a_cluster_that_fargate_would_reject_is_refused() {
    for (spec, expected) in [
        ("maxTasks: 0", "from 1 to 1000"),
        ("maxTasks: 1001", "from 1 to 1000"),
        ("cpu: 2\nmemory: 4096", "1024 is one vCPU"),
        ("cpu: 1024\nmemory: 1024", "2048 to 8192 (MiB)"),
        ("cpu: 256\nmemory: 1536", "512, or 1024 to 2048"),
        ("cpu: 8192\nmemory: 17408", "in steps of 4096"),
        ("cpu: 1024\nmemory: 4Gi", "(MiB)"),
        ("cpu: 1024", "needs memory too"),
        ("ecs: {subnets: [sg-1]}", "starts with subnet-"),
        ("ecs: {securityGroups: [sg-1, sg-2, sg-3, sg-4, sg-5, sg-6]}", "more than 5"),
    ] {
        assert_refused(&document("Cluster", spec), expected);
    }
}

#[test]
fn a_repositorys_credentials_need_a_password() {
    let with_key = |key: &str| {
        let spec = "url: https://git.example.com/a\ncredentialsRef: {name: login}";
        let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:";
        format!("{}---\n{secret} {{{key}: x}}", document("GitRepository", spec))
    };
    let repositories = load_text(with_key("password")).unwrap().definitions.repositories;
    assert_eq!(repositories[&"app".parse().unwrap()].credentials, "login".parse().ok());
    assert_refused(&with_key("privateKey"), "put an HTTPS token under the key password");
    assert_refused(&with_key("token"), "default/login has no key named password");
}

#[test]
fn a_password_in_a_url_is_refused_and_not_repeated() {
    let text = document("GitRepository", "url: https://bot:hunter2@git.example.com/a");
    let errors = load_text(text).unwrap_err();
    assert!(errors.contains("holds a password") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn a_duplicate_names_both_places() {
    let twice = |first: &str, second: &str| format!("{first}---\n{second}");
    let elsewhere = stack_text("").replace("name: app", "name: app, namespace: other");
    let expected = "a.yaml:7: the document defines the stack app, as a.yaml:1 does";
    assert_refused(&twice(&stack_text(""), &elsewhere), expected);

    let cluster = document("Cluster", "handle: edge");
    assert_refused(&twice(&cluster, &cluster), "the Cluster default/app, as a.yaml:1 does");
    assert_refused(&twice(&cluster, &cluster.replace("app", "b")), "the cluster handle edge");
}

#[test]
fn a_wrong_header_is_refused() {
    let stack = stack_text("");
    for (text, expected) in [
        (stack.replace("cairn/v1", "cairn/v2"), "a.yaml:1: apiVersion can't be \"cairn/v2\""),
        (stack.replace("cairn/v1", "v1"), "use cairn/v1 or deployments.plural.sh/v1alpha1"),
        (stack.replace("apiVersion: cairn/v1\n", ""), "needs the field apiVersion"),
        (stack.replace("InfrastructureStack", "Stack"), "use one of InfrastructureStack"),
        (stack.replace("metadata: {name: app}", "metadata: {}"), "metadata needs the field name"),
        ("apiVersion: deployments.plural.sh/v1alpha1\nkind: cluster".into(), "use one of"),
        ("apiVersion: apps/v1\nkind: Deployment".into(), "can't be \"apps/v1\""),
        ("just some text".into(), "the document must be a map"),
    ] {
        assert_refused(&text, expected);
    }
}

#[test]
fn all_errors_come_in_one_pass_in_the_order_of_lines() {
    let stack = stack_text("interval: x\ngit: {folder: /a}\ndetatch: true");
    let errors = load_text(format!("{stack}---\n{}", document("Cluster", "maxTasks: x")));
    let errors = errors.unwrap_err();
    let lines: Vec<_> = errors.lines().map(|line| line.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["6", "7", "8", "14"]);
}
