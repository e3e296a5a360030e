//! Fixes the one cluster that kubectl and helm will speak to.

use std::path::Path;

use anyhow::{Context as _, bail};
use cairn_model::definition::Cluster;
use cairn_model::service::{Eks, SecretKey, Service};
use serde_json::Value;

use crate::context::Context;
use crate::tools::script;

/// Returns the API server's address.
pub async fn open(context: &Context, service: &Service, kubectl: &Path) -> anyhow::Result<String> {
    let Context { job, workspace, processes, masks, .. } = context;
    let (cluster, name) = (&service.resolved.cluster, &service.resolved.cluster_name);
    let file = workspace.scratch().join("kubeconfig");
    let advice = format!("give the Cluster {name} a kubernetes.kubeconfigRef, eks or context");
    match (&cluster.kubeconfig, &cluster.eks) {
        (Some(SecretKey { secret, key }), _) => {
            let content = job.service_secrets.get(secret).and_then(|data| data.get(key));
            let content =
                content.with_context(|| format!("the Secret {secret} has no key {key}"))?;
            workspace.write(&file, content.expose())?;
            processes.set("KUBECONFIG", &file);
        }
        (None, Some(Eks { name, region })) => {
            processes.set("KUBECONFIG", &file);
            let aws = script::program(context, "aws", "--version").await?;
            let mut command = processes.command(aws, &workspace.scratch());
            command.args(["eks", "update-kubeconfig"]);
            command.args([format!("--name={name}"), format!("--region={region}")]);
            processes
                .output(command)
                .await
                .with_context(|| format!("finding the EKS cluster {name}"))?;
        }
        // Otherwise the services of every cluster would go to whichever one is current.
        _ if !cluster.is_located() && *name != Cluster::default_ref().name.to_string() => {
            bail!("nothing says where the Kubernetes API is; {advice}")
        }
        _ => {}
    }

    // A copy, since a person may switch contexts while this runs.
    let mut command = processes.command(kubectl, &workspace.scratch());
    command.args(["config", "view", "--minify", "--flatten", "--raw", "--output=json"]);
    command.args(cluster.context.iter().map(|it| format!("--context={it}")));
    let chosen = processes.output(command).await;
    let chosen = chosen.with_context(|| match cluster.is_located() {
        true => format!("reading the kubeconfig of the Cluster {name}"),
        false => format!("kubectl has no cluster to speak to; {advice}"),
    })?;
    let settings: Value = serde_json::from_str(&chosen).context("reading the kubeconfig")?;
    for secret in ["token", "password", "client-key-data"] {
        masks.add_secret_value(&settings["users"][0]["user"][secret]);
    }
    workspace.write(&file, chosen)?;
    processes.set("KUBECONFIG", &file);
    processes.set("KUBECACHEDIR", workspace.scratch().join("discovery"));
    ["HELM_KUBE", "HELM_NAMESPACE"].into_iter().for_each(|it| processes.unset_all(it));
    let server = settings["clusters"][0]["cluster"]["server"].as_str();
    server.map(str::to_owned).context("the kubeconfig names no server")
}
