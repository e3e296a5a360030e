//! Secrets and ConfigMaps.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_model::definition::{ConfigMap, MAX_DEFINITION_BYTES, MAX_SECRET_BYTES, is_valid_key};
use cairn_model::{ObjectRef, SecretData, SecretValue};

use super::check_size;
use crate::document::Metadata;
use crate::field::Unsupported::Refused;
use crate::field::{Field, Object};

pub(super) const KEY_RULE: &str = "must have at most 253 letters, digits, '.', '_' and '-'";

pub(crate) fn secret(whole: &Field) -> Option<(ObjectRef, SecretData)> {
    if whole.node.peek("sops").is_some() {
        return whole.fail("is encrypted with SOPS; decrypt it first");
    }
    let known = ["apiVersion", "kind", "metadata", "data", "stringData", "type", "immutable"];
    let document = whole.object(&known)?;
    let name = Metadata::read(&document).and_then(|metadata| metadata.reference());
    let mut secret = values(&document, "data", |field| {
        let encoded: String = field.text()?.split_ascii_whitespace().collect();
        let decoded = BASE64_STANDARD.decode(encoded).ok().map(SecretValue::new);
        decoded.or_else(|| field.fail("is not base64; put plain text under stringData"))
    });
    // As in Kubernetes, stringData wins.
    secret.extend(values(&document, "stringData", |field| field.text().map(SecretValue::new)));
    let fix = "that counts its values in base64, so split it into several Secrets";
    check_size(whole, serde_json::to_vec(&secret), MAX_SECRET_BYTES, fix);
    Some((name?, secret))
}

pub(crate) fn config_map(whole: &Field) -> Option<(ObjectRef, ConfigMap)> {
    let document = whole.plural_object(
        &["apiVersion", "kind", "metadata", "data", "immutable"],
        &[Refused("binaryData", "put binary files in a Secret")],
    )?;
    let name = Metadata::read(&document).and_then(|metadata| metadata.reference());
    let data = values(&document, "data", |field| field.text().map(str::to_owned));
    check_size(whole, serde_json::to_vec(&data), MAX_DEFINITION_BYTES, "split it");
    Some((name?, ConfigMap { data }))
}

fn values<T>(
    document: &Object,
    name: &str,
    read: impl Fn(&Field) -> Option<T>,
) -> BTreeMap<String, T> {
    let entries = document.get(name).and_then(Field::entries).unwrap_or_default();
    let entry = |(key, field): (&str, Field)| {
        let key = field.ensure(key.to_owned(), is_valid_key(key), KEY_RULE)?;
        Some((key, read(&field)?))
    };
    entries.into_iter().filter_map(entry).collect()
}
