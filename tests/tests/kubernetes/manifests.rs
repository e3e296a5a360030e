//! Plain manifests and Kustomize.

use cairn_tests::{Outcome, Project};
use indoc::indoc;
use serde_json::json;

use crate::{CLUSTER, Site, config_map, statuses};

#[test]
fn outputs_and_secrets_reach_the_cluster_and_follow_their_changes() {
    let shop = Site::new("shop");
    shop.add_example("service");
    let plan = shop.cairn(&["plan", "--json"]).says("known only once that is applied");
    assert_eq!(statuses(&plan), ["database planned", "settings deferred", "web planned"]);

    let first = shop.apply().says("+ Namespace shop").says("+ Helm release shop/web");
    let password = CLUSTER.secret("shop", "credentials", "database");
    let session = CLUSTER.secret("shop", "credentials", "session-key");
    let outputs = shop.cairn(&["outputs", "database", "--show-secrets", "--json"]).json();
    assert_eq!(outputs["database"]["password"], password);
    assert_eq!(CLUSTER.secret("shop", "credentials", "api-key"), "not a real key #1");
    let settings = json!({"host": "db-1.internal", "tier": "small", "zones": "a,b"});
    assert_eq!(shop.get("configmap/settings")["data"], settings);
    let values =
        || CLUSTER.helm(&["get", "values", "web", "-n", "shop", "-o", "json"]).succeeds().json();
    assert_eq!(values(), json!({"database": "db-1.internal", "apiKey": "not a real key #1"}));
    let rendered = shop.cairn(&["render", "settings"]).succeeds().says("host: db-1.internal");
    for outcome in [first, rendered, shop.cairn(&["render", "web"]).says("name: API_KEY")] {
        outcome
            .says("(sensitive)")
            .never_says("real key")
            .never_says(&password)
            .never_says(&session);
    }

    shop.apply().never_says("==> plan");
    let forced = shop.cairn(&["apply", "--force", "--json"]).succeeds();
    assert_eq!(statuses(&forced), ["database unchanged", "settings unchanged", "web unchanged"]);

    shop.edit("database/main.tf", "db-1", "db-2").edit("cairn.yaml", "key #1", "one #2");
    let second = shop.apply().says(r#"data.host = "db-1.internal" -> "db-2.internal""#);
    second.says("env[1].value = (sensitive) -> (sensitive)").never_says("a real");
    assert_eq!(values()["database"], "db-2.internal");
    assert_eq!(CLUSTER.secret("shop", "credentials", "session-key"), session);

    shop.cairn(&["drift"]).succeeds();
    shop.kubectl(&["patch", "configmap/settings", "--patch", r#"{"data": {"tier": "huge"}}"#]);
    shop.kubectl(&["scale", "deployment/web", "--replicas=4"]);
    shop.kubectl(&["delete", "secret/credentials"]);
    let drift =
        shop.cairn(&["drift"]).exits(3).says(r#""huge" -> "small""#).says("replicas = 4 -> 1");
    drift.says("+ Secret shop/credentials").never_says(&session);
    shop.apply();
    assert_eq!(shop.get("deployment/web")["spec"]["replicas"], 1);
    shop.cairn(&["drift"]).succeeds();

    shop.cairn(&["destroy", "--yes"]).succeeds();
    assert!(shop.get("deployment/web").is_null() && shop.get("configmap/settings").is_null());
    CLUSTER.helm(&["status", "web", "-n", "shop"]).exits(1).says("not found");
}

#[test]
fn a_template_error_fails_its_own_run_with_a_location() {
    let site = Site::new("errors");
    site.write("net/main.tf", "output \"subnet\" { value = \"s-1\" }\n");
    let net = "{apiVersion: cairn/v1, kind: InfrastructureStack, metadata: {name: net}, spec: {type: OPENTOFU, git: {folder: net}}}";
    site.write("net.yaml", net);
    site.set_secret("keys", "password", "abcd #efgh");
    for (name, value) in [
        ("typo", "{{ imports.net.subnt }}"),
        ("huge", "{{ 1 | divided_by: 0 }}"),
        ("cut", "{{ configuration.password | default: 'none' }}"),
        (
            "fine",
            "{{ cluster.tags.tier }}-{{ cluster.currentVersion | slice: 0, 2 }}{{ service.name }}",
        ),
    ] {
        site.define(name, "imports: [net]\nconfigurationRef: {name: keys}");
        site.write(&format!("{name}/map.yaml.liquid"), config_map(name, &format!("key: {value}")));
    }
    let outcome = site.cairn(&["apply", "--yes", "--json"]).exits(1).never_says("efgh");
    let expected = ["cut failed", "fine applied", "huge failed", "net applied", "typo failed"];
    assert_eq!(statuses(&outcome), expected);
    let outcome =
        outcome.says("typo/map.yaml.liquid:7").says("subnet").says("huge/map.yaml.liquid:7");
    outcome.says("cut/map.yaml.liquid:7").says("quote");
    assert_eq!(site.get("configmap/fine")["data"]["key"], "lab-1.fine");
}

#[test]
fn only_liquid_files_are_templates_however_they_are_saved() {
    let site = Site::new("plain");
    site.define("app", "").write("app/README.md", "Not a manifest.");
    let windows = config_map("windows", "key: '{{ kept }}'").replace('\n', "\r\n");
    site.write("app/sub/WINDOWS.YML", format!("\u{feff}{windows}---\r\n"));
    site.write("app/_name.liquid", "{{ service.namespace }}");
    site.write("app/a.yaml.liquid", config_map("included", "key: {% include '_name.liquid' %}"));
    site.apply();
    assert_eq!(site.get("configmap/windows")["data"]["key"], "{{ kept }}");
    assert_eq!(site.get("configmap/included")["data"]["key"], "plain");

    site.write("app/b.yaml", config_map("included", "key: other"));
    site.cairn(&["plan"])
        .exits(1)
        .says("app/b.yaml: ConfigMap included is also in app/a.yaml.liquid");
    site.write("app/b.yaml", config_map("b", "key: 5"));
    site.cairn(&["plan"]).exits(1).says(".data.key");
}

#[test]
fn a_definition_and_its_first_object_go_out_in_one_plan() {
    let site = Site::new("kinds");
    let definition = indoc! {"
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: lamps.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Lamp, plural: lamps}
          versions:
            - name: v1
              served: true
              storage: true
              schema: {openAPIV3Schema: {type: object, properties: {watts: {type: integer}}}}
    "};
    site.define("app", "approval: false").write("app/z.yaml", definition);
    site.write(
        "app/a.yaml",
        "{apiVersion: example.com/v1, kind: Lamp, metadata: {name: desk}, watts: 40}",
    );
    site.apply().says("+ Lamp.example.com kinds/desk");

    site.edit("app/z.yaml", "{watts:", "{hue: {type: string}, watts:").edit(
        "app/a.yaml",
        "40",
        "40, hue: red",
    );
    site.apply().says(r#"+ hue = "red""#);
    assert_eq!(site.get("lamp/desk")["hue"], "red");

    site.remove("app/z.yaml");
    site.cairn(&["apply"]).exits(3).says("also deletes all that is in it");
}

#[test]
fn an_overlay_and_its_bases_are_rendered_before_kustomize_reads_them() {
    let site = Site::new("overlay");
    site.define("app", "kustomize: {path: live}\nconfiguration: {colour: red, size: '1.10'}");
    site.write(
        "app/live/kustomization.yaml.liquid",
        "namePrefix: {{ configuration.colour }}-\nresources: [../../base]\n",
    );
    site.write("app/other/unused.yaml.liquid", "{{ configuration.absent }}");
    site.write("base/kustomization.yaml", "resources: [map.yaml, ../common]\n");
    site.write("base/map.yaml.liquid", config_map("map", "size: {{ configuration.size | quote }}"));
    site.write("common/kustomization.yaml", "resources: [more.yaml]\n");
    site.write("common/more.yaml", config_map("more", "key: one"));
    site.apply();
    assert_eq!(site.get("configmap/red-map")["data"]["size"], "1.10");
    site.edit("common/more.yaml", "one", "two");
    site.apply().says(r#""one" -> "two""#);
}

#[test]
fn a_service_waits_for_the_health_of_those_that_it_depends_on() {
    let site = Site::new("health");
    site.define("first", "name: cache\nhealth: {timeout: 1s}")
        .define("second", "dependencies: [{name: cache}]");
    site.write("second/map.yaml", config_map("second", "key: value"));
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": spec});
    site.write("first/cache.json", deployment.to_string());
    let outcome = site.cairn(&["apply", "--yes", "--json"]).exits(1).says("applied, but not ready");
    assert_eq!(statuses(&outcome), ["first failed", "second skipped"]);

    let ready = json!({"status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}});
    site.kubectl(&[
        "patch",
        "deployment/cache",
        "--subresource=status",
        "--patch",
        &ready.to_string(),
    ]);
    assert_eq!(statuses(&site.apply()), ["first unchanged", "second applied"]);
}

#[test]
fn the_callers_own_cluster_is_only_for_services_that_name_none() {
    let site = Site { project: Project::named("own"), namespace: "own" };
    site.define("app", "").write("app/map.yaml", config_map("map", "key: value"));
    let kubeconfig = site.outside("kubeconfig");
    let cairn =
        |args: &[&str]| Outcome::of(site.cairn_command(args).env("KUBECONFIG", &kubeconfig));
    cairn(&["plan"]).exits(1).says("kubectl has no cluster to speak to");

    std::fs::write(&kubeconfig, CLUSTER.kubeconfig()).unwrap();
    let waiting = cairn(&["apply", "--json"]).exits(3);
    std::fs::write(
        &kubeconfig,
        CLUSTER
            .kubeconfig()
            .replace("127.0.0.1", "localhost")
            .replace("\"server\"", "\"tls-server-name\":\"127.0.0.1\",\"server\""),
    )
    .unwrap();
    cairn(&["approve", waiting.json()["runs"][0]["id"].as_str().unwrap()])
        .exits(1)
        .says("the plan was made for");
    cairn(&["apply", "--yes"]).succeeds();

    site.define("app", "cluster: live");
    cairn(&["plan"]).exits(1).says("no Cluster has the handle");
    site.write("live.yaml", "{apiVersion: cairn/v1, kind: Cluster, metadata: {name: live}}");
    cairn(&["plan"]).exits(1).says("nothing says where the Kubernetes API is");
    site.edit("live.yaml", "}}", "}, spec: {kubernetes: {context: test}}}");
    cairn(&["plan"]).succeeds().says("unchanged");
}

#[test]
fn one_file_is_rendered_with_the_data_given() {
    let project = Project::named("file");
    project.write(
        "a.yaml.liquid",
        "host: {{ configuration.db-host }}\nport: {{ configuration.port }}\n",
    );
    project.write(
        "data.json",
        "\u{feff}{\"configuration\": {\"db-host\": \"db\", \"ports\": \"1\"}}\r\n",
    );
    let args = ["render", "a.yaml.liquid", "--data", "data.json", "--lenient"];
    project.cairn(&args[..4]).exits(1).says("a.yaml.liquid:2").says("ports");
    assert_eq!(
        project.cairn(&args).succeeds().says("configuration.port").stdout,
        "host: db\nport: \n"
    );
}
