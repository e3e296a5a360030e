//! Kubernetes objects: reading them from YAML, and naming them.

use std::fmt;

use anyhow::{Context, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

use crate::masks::{MASK, Masks};

/// Names the target that applied an object. Only that one prunes it.
pub const OWNER: &str = "cairn/service";
pub const KEEP: &str = "helm.sh/resource-policy";
pub const HOOK: &str = "helm.sh/hook";
pub const NAMESPACE: &str = "Namespace";
pub const DEFINITION: &str = "CustomResourceDefinition";

/// Applied in this order and before other kinds, so that no pod starts without what it needs.
const FIRST: [&str; 12] = [
    NAMESPACE,
    DEFINITION,
    "PriorityClass",
    "StorageClass",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "ClusterRole",
    "Role",
    "ClusterRoleBinding",
    "RoleBinding",
    "Service",
];

/// The same through changes of API version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Id {
    pub fn of(manifest: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Some(Self {
            group: group_of(manifest["apiVersion"].as_str()?).to_owned(),
            kind: text(&manifest["kind"])?,
            namespace: text(&manifest["metadata"]["namespace"]),
            name: text(&manifest["metadata"]["name"])?,
        })
    }

    fn is_built_in(&self) -> bool {
        !self.group.contains('.') || self.group.ends_with(".k8s.io")
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind && self.is_built_in()
    }

    /// Others need it before they can even be tried, and go when it goes.
    pub fn is_foundation(&self) -> bool {
        self.is(NAMESPACE) || self.is(DEFINITION)
    }

    pub fn rank(&self) -> usize {
        // A webhook whose own pods aren't there yet would refuse everything after it.
        let is_webhook = self.kind.ends_with("WebhookConfiguration");
        let first = FIRST.iter().position(|kind| self.is(kind));
        first.unwrap_or(FIRST.len() + usize::from(is_webhook))
    }
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, kind, namespace, name } = self;
        let group = if self.is_built_in() { String::new() } else { format!(".{group}") };
        let namespace = namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        write!(f, "{kind}{group} {namespace}{name}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Owned,
    /// The service's namespace, or one of its chart's `crds`. It is never pruned.
    Shared,
    /// Helm's to run.
    Hook,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub id: Id,
    pub role: Role,
    pub manifest: Value,
}

pub fn annotation<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    manifest["metadata"]["annotations"][name].as_str()
}

impl Object {
    /// Sets an entry of `labels` or `annotations`.
    pub fn mark(&mut self, map: &str, name: &str, value: &str) {
        self.manifest["metadata"][map][name] = value.into();
    }

    pub fn new(mut manifest: Value) -> anyhow::Result<Self> {
        let is_unnamed = manifest["metadata"]["name"].is_null()
            && manifest["metadata"]["generateName"].is_string();
        ensure!(
            !is_unnamed,
            "it has a generateName, which can't be applied; give it a metadata.name"
        );
        let id = Id::of(&manifest).filter(|_| manifest["metadata"].is_object()).context(
            "it needs an apiVersion, a kind and a metadata.name; keep other files out of the folder",
        )?;
        for map in ["labels", "annotations"] {
            let entries = &manifest["metadata"][map];
            ensure!(entries.is_null() || entries.is_object(), "{id}: metadata.{map} must be a map");
        }
        let namespace = &manifest["metadata"]["namespace"];
        ensure!(namespace.is_null() || namespace.is_string(), "{id}: put its namespace in quotes");
        if id.is("Secret") {
            fold_string_data(&mut manifest).with_context(|| id.to_string())?;
        }
        Ok(Self { id, role: Role::Owned, manifest })
    }

    pub fn secret_values(&self) -> impl Iterator<Item = String> {
        let data = self.manifest["data"].as_object().filter(|_| self.id.is("Secret"));
        let decoded = |value: &Value| BASE64_STANDARD.decode(value.as_str()?).ok();
        let values = data.into_iter().flat_map(|data| data.values()).filter_map(decoded);
        values.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// A server-side apply never removes a key that was sent as `stringData`.
fn fold_string_data(secret: &mut Value) -> anyhow::Result<()> {
    let plain = secret.as_object_mut().and_then(|fields| fields.remove("stringData"));
    let (plain, data) = (plain.unwrap_or_default(), &mut secret["data"]);
    let are_maps = [&plain, &*data].iter().all(|it| it.is_null() || it.is_object());
    ensure!(are_maps, "data and stringData must be maps");
    for (key, value) in plain.as_object().into_iter().flatten() {
        let text = value.as_str().or(value.is_null().then_some(""));
        let text = text.with_context(|| {
            format!("stringData.{key} is not text; put it in quotes, in a template with `| quote`")
        })?;
        data[key] = BASE64_STANDARD.encode(text).into();
    }
    if data.is_null() {
        secret.as_object_mut().map(|fields| fields.remove("data"));
    }
    Ok(())
}

/// The documents of a file, read as Kubernetes reads YAML. Messages quote none of it.
pub fn documents(file: &str, yaml: &str) -> anyhow::Result<Vec<Value>> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_documents: 100_000, max_events: 20_000_000, max_nodes: 10_000_000 },
        with_snippet: false,
    };
    let parsed = serde_saphyr::from_multiple_with_options::<Value>(yaml, options);
    let documents = parsed.map_err(|error| anyhow!("{file}: invalid YAML: {error}"))?;
    Ok(documents.into_iter().filter(|it| !it.is_null()).collect())
}

pub fn parse(file: &str, yaml: &str) -> anyhow::Result<Vec<Object>> {
    let mut objects = Vec::new();
    for (index, mut document) in documents(file, yaml)?.into_iter().enumerate() {
        let is_list = document["kind"].as_str().is_some_and(|it| it.ends_with("List"));
        let items = match document.get_mut("items").filter(|_| is_list).map(Value::take) {
            Some(Value::Array(items)) => items,
            Some(Value::Null) => Vec::new(),
            Some(_) => bail!("{file}: the items of a List must be a list"),
            None => vec![document],
        };
        for item in items {
            objects.push(
                Object::new(item).with_context(|| format!("{file}: document {}", index + 1))?,
            );
        }
    }
    Ok(objects)
}

pub fn list<'a>(manifests: impl IntoIterator<Item = &'a Value>) -> Value {
    json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(manifests) })
}

pub fn masked_yaml(objects: &[Object], masks: &Masks) -> anyhow::Result<String> {
    fn mask(value: &mut Value, masks: &Masks) {
        match value {
            Value::String(text) => *text = masks.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| mask(item, masks)),
            Value::Object(fields) => {
                let entries = std::mem::take(fields).into_iter();
                fields.extend(entries.map(|(key, value)| (masks.hide_secrets(&key), value)));
                fields.values_mut().for_each(|field| mask(field, masks));
            }
            _ if masks.holds_secret(value) => *value = MASK.into(),
            _ => {}
        }
    }
    let document = |Object { id, manifest, .. }: &Object| {
        let mut manifest = manifest.clone();
        if let Some(Value::Object(data)) = manifest.get_mut("data").filter(|_| id.is("Secret")) {
            data.values_mut().for_each(|value| *value = MASK.into());
        }
        mask(&mut manifest, masks);
        Ok(format!("---\n{}", serde_saphyr::to_string(&manifest)?))
    };
    objects.iter().map(document).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_are_read_as_kubernetes_reads_them() {
        let yaml = "\u{feff}mode: 0644\r\nswitch: on\r\ntag: '1.10'\r\nday: 2027-01-04\r\n---\r\n# none\r\n";
        let expected = json!({"mode": 420, "switch": true, "tag": "1.10", "day": "2027-01-04"});
        assert_eq!(documents("a.yaml", yaml).unwrap(), [expected]);
    }

    #[test]
    fn a_secrets_text_becomes_data_and_a_number_is_refused_unquoted() {
        let secret = |value| {
            format!(
                "{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{k: {value}}}}}"
            )
        };
        assert_eq!(parse("a", &secret("v")).unwrap()[0].manifest["data"], json!({"k": "dg=="}));
        let error = format!("{:#}", parse("a", &secret("5432")).unwrap_err());
        assert!(error.contains("Secret a: stringData.k is not text") && !error.contains("5432"));
    }
}
