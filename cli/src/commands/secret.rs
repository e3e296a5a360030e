//! `secret set` and `webhook`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, ensure};
use cairn_model::api::{SetSecret, SyncAction, WebhookSettings};
use cairn_model::definition::MAX_SECRET_BYTES;
use cairn_model::{ObjectRef, SecretData, SecretValue};
use serde_json::json;

use crate::connection::Connection;

pub async fn set(
    cairn: &Connection<'_>,
    secret: ObjectRef,
    entries: &[String],
    files: &[String],
) -> anyhow::Result<()> {
    let bare_keys = entries.iter().filter(|entry| !entry.contains('=')).count();
    // The words aren't repeated, since one of them may be the value.
    ensure!(
        bare_keys <= 1,
        "only one key can be read from standard input; write the others as KEY=VALUE"
    );
    let mut data = SecretData::new();
    for entry in entries {
        match entry.split_once('=') {
            Some((key, value)) => data.insert(key.to_owned(), SecretValue::new(value)),
            None => data.insert(entry.clone(), read_value(entry)?),
        };
    }
    for entry in files {
        let (key, path) = entry.split_once('=').context("write --from-file KEY=PATH")?;
        let content =
            std::fs::File::open(cairn.project.resolve(path.as_ref())).and_then(read_bounded);
        data.insert(
            key.to_owned(),
            SecretValue::new(content.with_context(|| format!("{path} can't be read"))?),
        );
    }
    let action: SyncAction =
        cairn.client.post("/secrets", &SetSecret { secret: secret.clone(), data }).await?;
    cairn.ui.result(&json!({ "secret": secret, "action": action }), || {
        format!("Secret {secret} {action}\n")
    })
}

/// Reads just enough for the API to refuse what is too large.
pub fn read_bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    source.take(MAX_SECRET_BYTES as u64 + 1).read_to_end(&mut content).map(|_| content)
}

fn read_value(key: &str) -> anyhow::Result<SecretValue> {
    let typed = if io::stdin().is_terminal() {
        let terminal = console::Term::stderr();
        terminal.write_str(&format!("Value of {key}: "))?;
        terminal.read_secure_line()?.into_bytes()
    } else {
        read_bounded(io::stdin())?
    };
    let value = typed.strip_suffix(b"\r\n").or(typed.strip_suffix(b"\n")).unwrap_or(&typed);
    ensure!(
        !value.is_empty(),
        "standard input has no value for {key}; to set it empty, write {key}="
    );
    Ok(SecretValue::new(value))
}

pub async fn webhook(cairn: &Connection<'_>) -> anyhow::Result<()> {
    let settings: WebhookSettings = cairn.client.get("/webhook").await?;
    let WebhookSettings { github_url, gitlab_url, gitea_url, secret, .. } = &settings;
    cairn.ui.result(&settings, || {
        format!(
            "GitHub URL  {github_url}\nGitLab URL  {gitlab_url}\nGitea URL   {gitea_url}\nSecret      {secret}\n\
             Events      pushes, pull requests, their comments, and on GitHub merge groups\n"
        )
    })
}
