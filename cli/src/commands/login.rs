//! `login` and `logout`.

use anyhow::Context;
use cairn_model::api::{Me, TokenView};
use cairn_model::connection::ServiceUrl;
use serde_json::json;

use super::connect::read_secret;
use crate::connection::{deployed_url, remote_client};
use crate::credentials;
use crate::project::Project;
use crate::ui::Ui;

fn address(project: &Project, given: Option<ServiceUrl>) -> anyhow::Result<ServiceUrl> {
    let url = if given.is_some() { given } else { deployed_url(project)? };
    url.context("give Cairn's URL, or set CAIRN_URL; a folder's own Cairn needs no login")
}

pub async fn login(project: &Project, url: Option<ServiceUrl>, ui: &Ui) -> anyhow::Result<()> {
    let url = address(project, url)?;
    ui.progress(format_args!("Make a token at {url}/tokens, and paste it here."));
    let token = String::from_utf8_lossy(read_secret("Token")?.expose()).trim().to_owned();
    let me: Me = remote_client(&url, Some(token.clone()))?.get("/me").await?;
    let file = credentials::store(&url, Some(token))?;
    ui.result(&me, || {
        format!("Logged in to {url} as {}. The token is in {}.\n", me.user.name, file.display())
    })
}

pub async fn logout(project: &Project, url: Option<ServiceUrl>, ui: &Ui) -> anyhow::Result<()> {
    let url = address(project, url)?;
    let token =
        credentials::token(&url)?.with_context(|| format!("you are not logged in to {url}"))?;
    let id = token.split('_').nth(1).unwrap_or_default().to_owned();
    let revoked =
        remote_client(&url, Some(token))?.delete::<TokenView>(&format!("/tokens/{id}")).await;
    credentials::store(&url, None)?;
    if let Err(error) = &revoked {
        ui.warn(format_args!("the token was not revoked: {error:#}"));
    }
    ui.result(&json!({ "revoked": revoked.is_ok() }), || format!("Logged out of {url}.\n"))
}
