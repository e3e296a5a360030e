//! The definition of a proposed stack, as its pull request has it.

use cairn_model::access::{Grantee, Permissions};
use cairn_model::api::ProposeStack;
use cairn_model::definition::{ClusterChoice, EnvironmentVariable, FileMount, Stack, ValueSource};
use cairn_model::{GitUrl, RepoPath};
use serde_json::{Value, json};

/// It takes from `like` where and as whom it runs, and who approves. It never takes leave to apply unasked.
pub fn yaml(
    request: &ProposeStack,
    like: Option<&Stack>,
    url: &GitUrl,
    git_ref: &str,
) -> anyhow::Result<String> {
    let plain = Stack::discovered(RepoPath::default());
    let Stack { namespace, cluster, permissions, previews, notifications, settings, .. } =
        like.unwrap_or(&plain);
    let Permissions { labels, readers, writers, users, required, allow_author } = permissions;
    let roles = settings.aws_roles.as_ref();
    let mut document = json!({
        "apiVersion": "cairn/v1",
        "kind": "InfrastructureStack",
        "metadata": {"name": request.name, "namespace": namespace, "labels": labels},
        "spec": {
            "type": "TERRAFORM",
            "git": {"url": url, "ref": git_ref, "folder": request.folder},
            "approvers": {
                "users": users,
                "required": (*required > 1).then_some(required),
                "allowAuthor": (!allow_author).then_some(false),
            },
            "bindings": {"read": Value::from_iter(readers.iter().map(binding)), "write": Value::from_iter(writers.iter().map(binding))},
            "identity": roles.map(|it| json!({"aws": {"planRole": it.plan, "applyRole": it.apply, "previewRole": it.preview}})),
            "environment": environment(&settings.environment),
            "files": files(&settings.files),
            "configuration": {"image": settings.image},
            "notifications": {"slackChannel": notifications.slack_channel},
            "pullRequests": {
                "secrets": previews.secrets,
                "environment": environment(&previews.environment),
                "files": files(&previews.files),
            },
        },
    });
    match cluster {
        Some(ClusterChoice::Named(it)) => {
            document["spec"]["clusterRef"] = json!({"name": it.name, "namespace": it.namespace})
        }
        Some(ClusterChoice::Handle(handle)) => document["spec"]["cluster"] = json!(handle),
        None => {}
    }
    drop_empty(&mut document);
    Ok(serde_saphyr::to_string(&document)?)
}

fn binding(grantee: &Grantee) -> Value {
    match grantee {
        Grantee::User(name) => json!({ "userEmail": name }),
        Grantee::Group(name) => json!({ "groupName": name }),
    }
}

/// A root's own variables, and what it imports, mean nothing to another.
fn environment(variables: &[EnvironmentVariable]) -> Value {
    let entry = |EnvironmentVariable { name, value }: &EnvironmentVariable| match value {
        _ if name.starts_with("TF_VAR_")
            || name.starts_with("TF_CLI_ARGS")
            || name == "TF_WORKSPACE" =>
        {
            None
        }
        ValueSource::Literal(text) => {
            (!text.contains("{{")).then(|| json!({"name": name, "value": text}))
        }
        ValueSource::Secret(key) => Some(json!({"name": name, "secretKeyRef": key})),
        ValueSource::ConfigMap(key) => Some(json!({"name": name, "configMapRef": key})),
    };
    variables.iter().filter_map(entry).collect()
}

fn files(mounts: &[FileMount]) -> Value {
    mounts
        .iter()
        .map(|it| json!({"mountPath": it.mount_path, "secretRef": {"name": it.secret}}))
        .collect()
}

fn drop_empty(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.values_mut().for_each(drop_empty);
        fields.retain(|_, it| !it.is_null() && *it != json!({}) && *it != json!([]));
    }
}
