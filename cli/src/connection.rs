//! Reaches a Cairn, deployed or embedded.

use std::sync::Arc;

use cairn_client::{Client, Network};
use cairn_model::api::SyncResponse;
use cairn_model::connection::ServiceUrl;

use crate::credentials;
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

pub fn deployed_url(project: &Project) -> anyhow::Result<Option<ServiceUrl>> {
    let url = match variable("CAIRN_URL") {
        Some(url) => Some(url),
        None => project.recorded_url()?,
    };
    url.map(|url| url.parse().map_err(anyhow::Error::msg)).transpose()
}

pub fn remote_client(url: &ServiceUrl, token: Option<String>) -> anyhow::Result<Client> {
    Ok(Client::new(Arc::new(Network::new()?), url.as_str()).with_token(token))
}

/// Does `work` with the Cairn that the project belongs to, running that alongside if it is embedded.
pub async fn with<T>(
    project: &Project,
    ui: &Ui,
    work: impl AsyncFnOnce(&Connection<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    if let Some(url) = deployed_url(project)? {
        let token = match variable("CAIRN_TOKEN") {
            Some(token) => Some(token),
            None => credentials::token(&url)?,
        };
        let client = remote_client(&url, token)?;
        return work(&Connection { client, project, ui, url: Some(url.to_string()) }).await;
    }
    crate::embedded::log_problems();
    let embedded = Embedded::open(project, Role::Command)?;
    embedded
        .worker
        .alongside(work(&Connection { client: embedded.client(), project, ui, url: None }))
        .await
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
