//! The caller's variables that change what a tool does, and so must defeat the cache.

use std::collections::BTreeMap;

use cairn_model::Digest;

const PREFIXES: [&str; 13] = [
    "TF_VAR_",
    "TF_CLI_ARGS",
    "TF_WORKSPACE",
    "AWS_",
    "ARM_",
    "AZURE_",
    "GOOGLE_",
    "CLOUDSDK_",
    "GCLOUD_",
    "KUBE",
    "PULUMI_",
    "ANSIBLE_",
    "VAULT_ADDR",
];
/// These say nothing of what a tool works on.
const FLEETING: [&str; 3] = ["AWS_CREDENTIAL_EXPIRATION", "AWS_SESSION_EXPIRATION", "AWS_PAGER"];

/// Keys count too: with no profile, they alone say which account is meant.
pub fn digest() -> Option<Digest> {
    let variables: BTreeMap<String, Vec<u8>> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_encoded_bytes())))
        .filter(|(name, _)| {
            PREFIXES.iter().any(|it| name.starts_with(it)) && !FLEETING.contains(&name.as_str())
        })
        .collect();
    (!variables.is_empty()).then(|| Digest::of_json(&variables))
}
