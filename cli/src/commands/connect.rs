//! `connect`, `connections` and `disconnect`.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use cairn_model::SecretValue;
use cairn_model::api::{
    ConnectForge, ConnectSlack, ConnectSso, Connected, ConnectionView, Disconnect, WebhookSettings,
};
use cairn_model::connection::{ForgeKind, ServiceUrl};
use serde_json::{Value, json};

use super::github_app;
use super::secret::read_bounded;
use crate::args::{Github, Hooks, Service};
use crate::connection::Connection;
use crate::ui::table;

const SLACK_MANIFEST: &str = include_str!("../../../infra/apps/slack.json");
const PATIENCE: Duration = Duration::from_secs(180);

pub async fn connect(
    cairn: &Connection<'_>,
    service: Service,
    no_wait: bool,
) -> anyhow::Result<()> {
    let Connection { client, ui, .. } = cairn;
    // Asked first, so that nobody types a secret only to be refused.
    let settings: WebhookSettings = client.get("/webhook").await?;
    let forge = match service {
        Service::Slack { channel: Some(channel), manifest: false, api_url: api } => {
            let (token, signing_secret) =
                (read_secret("Bot token")?, read_secret("Signing secret")?);
            let connected = client
                .post("/connections/slack", &ConnectSlack { api, token, signing_secret, channel })
                .await?;
            return prove(
                cairn,
                connected,
                "Press Confirm in the message that Cairn has posted.",
                no_wait,
            )
            .await;
        }
        Service::Slack { .. } => {
            let mut manifest: Value = serde_json::from_str(SLACK_MANIFEST)?;
            manifest["settings"]["interactivity"]["request_url"] = settings.slack_url.into();
            return ui.result(&manifest, || format!("{manifest:#}\n"));
        }
        Service::Sso { issuer, client_id, groups_claim } => {
            let request = ConnectSso {
                issuer,
                client_id,
                groups_claim,
                client_secret: read_secret("Client secret")?,
            };
            let connected = client.post("/connections/sso", &request).await?;
            return prove(
                cairn,
                connected,
                "`cairn role grant` gives its groups their roles.",
                true,
            )
            .await;
        }
        Service::Gitlab { url, hooks } => with_token(ForgeKind::Gitlab, url, hooks)?,
        Service::Gitea { url, hooks } => with_token(ForgeKind::Gitea, url, hooks)?,
        Service::Github(github) => on_github(cairn, github, &settings).await?,
    };
    let is_tried = forge.app_id.is_some() || !forge.repositories.is_empty();
    let next = if is_tried {
        "Waiting for the forge's test delivery."
    } else {
        "Add the webhook that `cairn webhook` prints to a repository or an organization, and test it."
    };
    prove(cairn, client.post("/connections/forge", &forge).await?, next, no_wait).await
}

fn with_token(
    kind: ForgeKind,
    url: ServiceUrl,
    Hooks { repositories }: Hooks,
) -> anyhow::Result<ConnectForge> {
    Ok(ConnectForge { kind, url, app_id: None, secret: read_secret("Token")?, repositories })
}

async fn on_github(
    cairn: &Connection<'_>,
    github: Github,
    settings: &WebhookSettings,
) -> anyhow::Result<ConnectForge> {
    let (id, key) = match github.app_id.zip(github.private_key.as_ref()) {
        Some((id, path)) => {
            let key = std::fs::File::open(cairn.project.resolve(path)).and_then(read_bounded);
            (id, key.with_context(|| format!("{} can't be read", path.display()))?)
        }
        None if github.new_app => {
            let app = github_app::register(cairn.ui, &github, &settings.github_url).await?;
            cairn.ui.progress(format_args!(
                "Install the App on your repositories at {}/installations/new",
                app.html_url
            ));
            (app.id, app.pem.into_bytes())
        }
        None => return with_token(ForgeKind::Github, github.url, github.hooks),
    };
    Ok(ConnectForge {
        kind: ForgeKind::Github,
        url: github.url,
        app_id: Some(id),
        secret: SecretValue::new(key),
        repositories: Vec::new(),
    })
}

/// Never an argument, which others can see in the list of processes.
pub fn read_secret(what: &str) -> anyhow::Result<SecretValue> {
    let line = if io::stdin().is_terminal() {
        let terminal = console::Term::stderr();
        terminal.write_str(&format!("{what}: "))?;
        Some(terminal.read_secure_line()?)
    } else {
        io::stdin()
            .lines()
            .find(|line| !line.as_ref().is_ok_and(|it| it.trim().is_empty()))
            .transpose()?
    };
    line.map(SecretValue::new)
        .with_context(|| format!("standard input has no line for the {}", what.to_lowercase()))
}

async fn prove(
    cairn: &Connection<'_>,
    connected: Connected,
    next: &str,
    no_wait: bool,
) -> anyhow::Result<()> {
    let Connected { mut connection, warnings } = connected;
    warnings.iter().for_each(|warning| cairn.ui.warn(warning));
    cairn.ui.progress(format_args!("Stored the credentials of {}. {next}", connection.account));
    let started = Instant::now();
    while !no_wait && !connection.has_delivered {
        ensure!(
            started.elapsed() < PATIENCE,
            "no signed delivery has arrived from {}; check that it can reach Cairn's URL, and has the \
             right secret. The credentials are kept, and `cairn connections` shows when one arrives",
            connection.name
        );
        cairn.ui.show_activity(Some("waiting for a delivery".to_owned()));
        cairn.client.transport().pause().await;
        let list: Vec<ConnectionView> = cairn.client.all("/connections", &()).await?;
        let name = connection.name;
        connection =
            list.into_iter().find(|it| it.name == name).context("it was disconnected meanwhile")?;
    }
    cairn.ui.result(&connection, || connections_table(std::slice::from_ref(&connection)))
}

pub async fn list(cairn: &Connection<'_>) -> anyhow::Result<()> {
    let list: Vec<ConnectionView> = cairn.client.all("/connections", &()).await?;
    cairn.ui.result(&json!({ "connections": list }), || connections_table(&list))
}

pub async fn disconnect(cairn: &Connection<'_>, name: String) -> anyhow::Result<()> {
    let removed: ConnectionView =
        cairn.client.post("/connections/remove", &Disconnect { name }).await?;
    cairn.ui.result(&removed, || format!("Disconnected {}.\n", removed.name))
}

fn connections_table(connections: &[ConnectionView]) -> String {
    let row = |it: &ConnectionView| {
        let deliveries = if it.has_delivered { "arrive" } else { "none yet" };
        [it.name.clone(), it.kind.clone(), it.account.clone(), deliveries.to_owned()]
    };
    table(["NAME", "KIND", "ACCOUNT", "DELIVERIES"], connections.iter().map(row))
}
