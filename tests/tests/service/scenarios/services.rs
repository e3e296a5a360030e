use cairn_model::run::Status::{Applied, AwaitingApproval};
use cairn_tests::forges::WRITER;
use cairn_tests::kubernetes::{Kubernetes, TOKEN};
use cairn_tests::{Installation, Team};
use indoc::indoc;
use serde_json::json;

use super::saying;

const MANIFESTS: &str = indoc! {"
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: site}
    data:
      word: {{ imports.delivery.word }}
      size: small
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: site}
    stringData:
      key: {{ configuration.key | quote }}
"};

pub fn a_pushed_output_redeploys_the_service_that_reads_it(installation: &Installation) {
    let (team, cluster) = (Team::without_webhook(installation, "delivery"), Kubernetes::start(&[]));
    team.checkout.write("site/chart/Chart.yaml", "apiVersion: v2\nname: site\nversion: 1.0.0\n");
    team.checkout.write("site/chart/templates/all.yaml", "{{ .Values.all }}");
    team.checkout.write("site/_all.liquid", MANIFESTS);
    let values =
        "{% capture all %}{% include '_all.liquid' %}{% endcapture %}all: {{ all | quote }}";
    team.checkout.write("site/values.yaml.liquid", values);
    let first = team.push(&saying("first"));
    team.connect();
    team.set_secret("access", "kubeconfig", &cluster.kubeconfig());
    team.set_secret("keys", "key", "the-sites-own-key");
    let define = |access| {
        let site = json!({
            "repositoryRef": {"name": "code"}, "git": {"ref": "main", "folder": "site"}, "interval": "1h",
            "clusterRef": {"name": "delivery"}, "imports": ["delivery"], "helm": {"chart": "chart"},
            "configurationRef": {"name": "keys"}, "pullRequests": {"secrets": ["keys"]},
        });
        let documents = [
            team.stack("delivery", json!({"approval": false})),
            team.document("Cluster", "delivery", json!({"kubernetes": access})),
            team.document("ServiceDeployment", "delivery-site", site),
        ];
        team.sync(&documents, &[]).succeeds().says("ServiceDeployment delivery-site");
    };
    define(json!({"kubeconfigRef": {"name": "access"}}));
    let deploy = |commit: &str| {
        let is_of =
            |run: &cairn_model::api::RunView| run.commit.as_ref().is_some_and(|it| it.id == commit);
        team.on_run("approve", &team.run_where("delivery-site", AwaitingApproval, is_of))
            .succeeds();
        let run = team.run_where("delivery-site", Applied, is_of);
        team.on_run("logs", &run).never_says("own-key").never_says(TOKEN);
        cluster.get("delivery", "configmap/site")["data"]["word"].take()
    };
    assert_eq!(deploy(&first), "first");
    assert_eq!(cluster.secret("delivery", "site", "key"), "the-sites-own-key");
    assert_eq!(deploy(&team.push(&saying("second"))), "second");
    team.cairn(&["render", "delivery-site"]).succeeds().says("word: second").never_says("own-key");
    assert!(!installation.records().contains("own-key"));

    team.branch("topic");
    team.checkout.edit("site/_all.liquid", "small", "large");
    team.push(&saying("second"));
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "previewKubeconfigRef");
    define(
        json!({"kubeconfigRef": {"name": "access"}, "previewKubeconfigRef": {"name": "access"}}),
    );
    team.say(pull, WRITER, "cairn plan");
    team.comment_saying(pull, r#"data.size = "small" -> "large""#);
    assert_eq!(cluster.get("delivery", "configmap/site")["data"]["size"], "small");
}
