//! Helm charts, from the repository and from Gitea's chart repository and registry.

use cairn_tests::forges::{Forge, GITEA, OWNER};
use cairn_tests::{Outcome, http_client};
use indoc::{formatdoc, indoc};
use serde_json::json;

use crate::{CLUSTER, Site, config_map};

fn write_chart(site: &Site, folder: &str, name: &str, version: &str, templates: &str) {
    site.write(
        &format!("{folder}/Chart.yaml"),
        format!("apiVersion: v2\nname: {name}\nversion: {version}\n"),
    );
    site.write(&format!("{folder}/templates/all.yaml"), templates);
}

/// Packages a chart that prints its version and its values, and returns the archive's name.
fn package(site: &Site, name: &str, version: &str) -> String {
    let data = "version: {{ .Chart.Version }}\n  values: {{ toJson .Values | quote }}";
    write_chart(site, "source", name, version, &config_map("{{ .Release.Name }}", data));
    Outcome::of(&mut site.command("helm", &["package", "source"])).succeeds();
    site.remove("source");
    format!("{name}-{version}.tgz")
}

#[test]
fn plurals_definitions_deploy_the_newest_chart_in_their_range() {
    let site = Site::new("plural");
    let url = format!("{}/api/packages/{OWNER}/helm", GITEA.url());
    let publish = |version| {
        let archive = std::fs::read(site.path(&package(&site, "mailer", version))).unwrap();
        let request =
            http_client().post(format!("{url}/api/charts")).basic_auth(OWNER, Some(GITEA.token()));
        request.body(archive).send().unwrap().error_for_status().unwrap();
    };
    ["0.9.0", "0.10.0", "0.11.0-rc.1", "1.0.0"].into_iter().for_each(publish);
    site.set_secret("ops/access", "kubeconfig", &CLUSTER.kubeconfig());
    site.write("cluster.yaml", formatdoc! {"
        apiVersion: deployments.plural.sh/v1alpha1
        kind: Cluster
        metadata: {{name: east, namespace: ops}}
        spec: {{metadata: {{domain: east.example}}, kubernetes: {{kubeconfigRef: {{name: access}}}}}}
        ---
        apiVersion: deployments.plural.sh/v1alpha1
        kind: ServiceContext
        metadata: {{name: mail, namespace: ops}}
        spec: {{configuration: {{relay: {{port: 25}}}}}}
        ---
        apiVersion: deployments.plural.sh/v1alpha1
        kind: ServiceDeployment
        metadata: {{name: mailer, namespace: ops}}
        spec:
          namespace: plural
          clusterRef: {{kind: Cluster, name: east, namespace: ops}}
          git: {{folder: values, ref: main}}
          configurationRef: {{name: mail-keys, namespace: ops}}
          contexts: [mail]
          helm:
            chart: mailer
            version: 0.x.x
            repository: {{name: charts, namespace: ops}}
            valuesFiles: [mailer.yaml.liquid, absent.yaml]
            values: {{third: inline, fourth: inline}}
    "});
    site.write(
        "flux.yaml",
        formatdoc! {"
        apiVersion: source.toolkit.fluxcd.io/v1beta2
        kind: HelmRepository
        metadata: {{name: charts, namespace: ops}}
        spec: {{interval: 5m, url: {url}, secretRef: {{name: login}}}}
        ---
        apiVersion: v1
        kind: Secret
        metadata: {{name: login, namespace: ops}}
        stringData: {{username: {OWNER}, password: {}}}
        ---
        apiVersion: v1
        kind: Secret
        metadata: {{name: mail-keys, namespace: ops}}
        stringData: {{relay-key: key-of-the-relay}}
    ", GITEA.token()},
    );
    site.write("values/values.yaml.liquid", "first: implicit\nsecond: implicit\nlist: [a, b]\nrelay: {host: {{ cluster.metadata.domain }}}\n");
    site.write(
        "values/mailer.yaml.liquid",
        indoc! {"
        second: file{{ configuration.nothing }}
        third: file
        list: [c]
        relay:
          port: {{ contexts.mail.relay.port }}
          key: {{ configuration.relay-key }} # from the Secret
    "},
    );
    site.write("values/values.yaml.static", "fourth: static\n");

    let applied = site.apply().says("mailer.yaml.liquid:1: configuration.nothing is missing");
    applied
        .says("absent.yaml doesn't exist")
        .never_says("key-of-the-relay")
        .never_says(GITEA.token());
    let data = site.get("configmap/mailer")["data"].take();
    assert_eq!(data["version"], "0.10.0");
    let relay = json!({"host": "east.example", "port": 25, "key": "key-of-the-relay"});
    let merged = json!({"first": "implicit", "second": "file", "third": "inline", "fourth": "static", "list": ["c"], "relay": relay});
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(data["values"].as_str().unwrap()).unwrap(),
        merged
    );

    site.apply().never_says("==> plan");
    publish("0.12.0");
    site.apply().says(r#"version = "0.10.0" -> "0.12.0""#);
    site.edit("cluster.yaml", "0.x.x", "2.x");
    site.cairn(&["plan"]).exits(1).says("no version is in that range; the newest is 1.0.0");
}

#[test]
fn a_range_is_resolved_in_a_registry_too() {
    let site = Site::new("registry");
    let url = format!("{}/{OWNER}", GITEA.url().replace("http:", "oci:"));
    for version in ["1.2.0", "1.3.0", "2.0.0"] {
        let archive = package(&site, "queue", version);
        let push = [
            "push",
            &archive,
            &url,
            "--plain-http",
            "--username",
            OWNER,
            "--password",
            GITEA.token(),
        ];
        Outcome::of(&mut site.command("helm", &push)).succeeds();
    }
    site.set_secret("login", "username", OWNER);
    site.set_secret("login", "password", GITEA.token());
    site.write(
        "queue.yaml",
        formatdoc! {"
        apiVersion: cairn/v1
        kind: HelmRepository
        metadata: {{name: own}}
        spec: {{url: {url}, secretRef: {{name: login}}}}
        ---
        apiVersion: cairn/v1
        kind: ServiceDeployment
        metadata: {{name: queue}}
        spec: {{namespace: registry, helm: {{chart: queue, version: ^1.2, url: '{url}'}}}}
    "},
    );
    site.apply();
    assert_eq!(site.get("configmap/queue")["data"]["version"], "1.3.0");
}

#[test]
fn a_charts_random_values_are_applied_as_approved_and_are_no_drift() {
    let site = Site::new("random");
    let hook = config_map("migration\n  annotations: {helm.sh/hook: pre-install}", "a: b");
    let templates = config_map("dice", "roll: r{{ randAlphaNum 12 }}") + &hook;
    site.define("app", "helm: {git: {folder: charts/dice}}").write("app/values.yaml.static", "{}");
    write_chart(&site, "charts/dice", "dice", "1.0.0", &templates);
    let waiting = site.cairn(&["apply", "--json"]).exits(3).says("! ConfigMap random/migration");
    site.approve(&waiting).succeeds();
    waiting.says(site.get("configmap/dice")["data"]["roll"].as_str().unwrap());
    assert!(site.get("configmap/migration").is_object());
    site.cairn(&["drift"]).succeeds();
}

#[test]
fn a_release_that_helm_installed_is_continued_with_its_password() {
    let site = Site::new("installed");
    let secret = indoc! {r#"
        {{- $old := lookup "v1" "Secret" .Release.Namespace "password" }}
        apiVersion: v1
        kind: Secret
        metadata: {name: password}
        data: {value: {{ if $old }}{{ $old.data.value }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}}
    "#};
    write_chart(
        &site,
        "app",
        "store",
        "1.0.0",
        &(secret.to_owned() + &config_map("extra", "a: b")),
    );
    let chart = site.path("app").display().to_string();
    CLUSTER
        .helm(&[
            "install",
            "app",
            &chart,
            "-n",
            "installed",
            "--create-namespace",
            "--server-side=false",
        ])
        .succeeds();
    let password = CLUSTER.secret("installed", "password", "value");

    write_chart(&site, "library", "library", "1.0.0", &config_map("library", "a: b"));
    site.define("app", "approval: false").write("app/templates/all.yaml", secret);
    site.edit(
        "app/Chart.yaml",
        "1.0.0",
        "1.1.0\ndependencies: [{name: library, version: 1.0.0, repository: file://../library}]",
    );
    let waiting = site
        .cairn(&["apply", "--json"])
        .exits(3)
        .says("Helm will delete ConfigMap installed/extra");
    site.approve(&waiting).succeeds();
    assert_eq!(CLUSTER.secret("installed", "password", "value"), password);
    assert!(site.get("configmap/extra").is_null() && site.get("configmap/library").is_object());
    CLUSTER.helm(&["list", "-n", "installed"]).says("store-1.1.0");
    site.cairn(&["apply", "--force"]).succeeds().says("unchanged");
}

#[test]
fn a_charts_crds_come_first_and_outlast_it() {
    let site = Site::new("crds");
    write_chart(
        &site,
        "app",
        "bells",
        "1.0.0",
        "{apiVersion: example.com/v1, kind: Bell, metadata: {name: door}}",
    );
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Bell", "plural": "bells"}, "versions": [version]});
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "bells.example.com"}, "spec": spec});
    site.define("app", "").write("app/crds/bell.yaml", definition.to_string());
    site.apply();
    assert!(site.get("bell/door").is_object());
    site.cairn(&["destroy", "--yes"]).succeeds();
    assert!(site.get("bell/door").is_null() && site.get("crd/bells.example.com").is_object());
}

#[test]
fn what_leaves_a_release_without_being_planned_for_deletion_stays() {
    let site = Site::new("spared");
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: spared}}\n";
    let maps = config_map("kept", "a: b") + &config_map("gone", "a: b");
    write_chart(&site, "app", "app", "1.0.0", &(maps.clone() + namespace));
    site.define("app", "syncConfig: {labels: {team: a}}").apply();
    site.write("app/templates/all.yaml", maps);
    site.apply().says("0 to remove");
    assert_eq!(site.get("namespace/spared")["status"]["phase"], "Active");

    site.kubectl(&["annotate", "configmap/kept", "helm.sh/resource-policy=keep"]);
    site.cairn(&["destroy", "--yes"]).succeeds().says("kept (forget");
    assert!(site.get("configmap/kept").is_object() && site.get("configmap/gone").is_null());
}

#[test]
fn after_a_failed_hook_the_plan_starts_from_what_helm_will() {
    let site = Site::new("hooks");
    let broken =
        |event| config_map(&format!("hook\n  annotations: {{helm.sh/hook: {event}}}"), "a: [b]");
    let (first, second) = (config_map("first", "a: b"), config_map("second", "a: b"));
    write_chart(&site, "app", "app", "1.0.0", &(first.clone() + &second + &broken("post-install")));
    site.define("app", "").cairn(&["apply", "--yes"]).exits(1);
    site.edit("app/templates/all.yaml", "[b]", "b");
    site.apply().says("! ConfigMap hooks/hook");
    assert!(site.get("configmap/hook").is_object());

    site.write("app/templates/all.yaml", first.clone() + &broken("pre-upgrade"));
    CLUSTER
        .helm(&["upgrade", "app", &site.path("app").display().to_string(), "-n", "hooks"])
        .exits(1);
    site.write("app/templates/all.yaml", first);
    site.apply().says("- ConfigMap hooks/second");
}

#[test]
fn a_change_of_manager_shows_and_removes_the_fields_that_are_dropped() {
    let site = Site::new("managers");
    site.write("old.txt", config_map("map", "a: b\n  by-hand: c\n  plain: d"));
    site.kubectl(&["create", "namespace", "managers"]);
    site.kubectl(&["apply", "-f", &site.path("old.txt").display().to_string()]);
    site.define("app", "").write("app/map.yaml", config_map("map", "a: b\n  plain: d"));
    site.apply().says("- data.by-hand");

    site.remove("app");
    write_chart(&site, "app", "app", "1.0.0", &config_map("map", "a: b"));
    site.apply().says("- data.plain");
    assert_eq!(site.get("configmap/map")["data"], json!({"a": "b"}));
}

#[test]
fn a_secret_stays_masked_however_a_chart_escapes_it() {
    let site = Site::new("escapes");
    site.set_secret("keys", "text", "Zq9'<x>&a b/Tail77");
    site.set_secret("keys", "number", "84736251");
    let printed = "json: {{ toJson .Values | quote }}\n  yaml: {{ toYaml .Values.text | squote | toJson }}\n  number: n{{ .Values.number }}";
    write_chart(&site, "app", "app", "1.0.0", &config_map("map", printed));
    site.write(
        "app/values.yaml.liquid",
        "text: {{ configuration.text | quote }}\nnumber: {{ configuration.number }}",
    );
    site.define("app", "configurationRef: {name: keys}");
    site.cairn(&["plan"]).succeeds().never_says("Tail77").never_says("4736251");
}
