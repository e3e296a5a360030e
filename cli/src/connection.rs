//! Reaches a Cairn, deployed or embedded.

use std::sync::Arc;

use anyhow::{Context, ensure};
use cairn_client::{Client, Network};
use cairn_model::api::SyncResponse;

use crate::embedded::{Embedded, Role, other_folders};
use crate::project::{Project, variable};
use crate::ui::Ui;

pub struct Connection<'a> {
    pub client: Client,
    pub project: &'a Project,
    pub ui: &'a Ui,
    /// `None` when embedded.
    pub url: Option<String>,
}

/// Does `work` with the Cairn that the project belongs to, running that alongside if it is embedded.
pub async fn with<T>(
    project: &Project,
    ui: &Ui,
    work: impl AsyncFnOnce(&Connection<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let url = match variable("CAIRN_URL") {
        Some(url) => Some(url),
        None => project.recorded_url()?,
    };
    if let Some(url) = url {
        check_url(&url)?;
        let client =
            Client::new(Arc::new(Network::new()?), &url).with_token(variable("CAIRN_TOKEN"));
        return work(&Connection { client, project, ui, url: Some(url) }).await;
    }
    crate::embedded::log_problems();
    let embedded = Embedded::open(project, Role::Command)?;
    embedded
        .worker
        .alongside(work(&Connection { client: embedded.client(), project, ui, url: None }))
        .await
}

fn check_url(url: &str) -> anyhow::Result<()> {
    let uri: http::Uri =
        url.parse().with_context(|| format!("{url:?} is not the URL of a Cairn"))?;
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost"
        || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    let is_private =
        uri.scheme_str() == Some("https") || (uri.scheme_str() == Some("http") && is_loopback);
    ensure!(
        is_private,
        "{url} must start with https://, or the token and secrets would travel in clear"
    );
    Ok(())
}

impl Connection<'_> {
    pub fn is_embedded(&self) -> bool {
        self.url.is_none()
    }

    /// Embedded, what the folder holds now is what runs.
    pub async fn sync_folder(&self) -> anyhow::Result<()> {
        if self.is_embedded() {
            let mut request = self.project.contents(self.ui)?;
            self.project.add_store_secrets(&mut request.definitions)?;
            other_folders::refuse_shared_roots(self.project, &request.definitions).await?;
            self.client.post::<SyncResponse>("/sync", &request).await?;
        }
        Ok(())
    }
}
