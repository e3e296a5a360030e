//! Registers a GitHub App from Cairn's manifest. GitHub takes one only from a form in a browser,
//! and sends the browser back with a code, so a page is served on loopback for both.

use std::collections::HashMap;

use anyhow::Context;
use axum::Router;
use axum::extract::Query;
use axum::response::Html;
use axum::routing::get;
use cairn_forges::{Registered, register_app};
use cairn_store::random_hex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::args::Github;
use crate::ui::Ui;

const MANIFEST: &str = include_str!("../../../infra/apps/github.json");

pub async fn register(ui: &Ui, github: &Github, webhook_url: &str) -> anyhow::Result<Registered> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    // Only who has seen this address can hand in a code, and so choose the App that gets connected.
    let path = format!("/{}", random_hex::<16>());
    let address = format!("http://{}{path}", listener.local_addr()?);
    let mut manifest: Value = serde_json::from_str(MANIFEST)?;
    manifest["hook_attributes"]["url"] = webhook_url.into();
    manifest["url"] = webhook_url.trim_end_matches("/webhooks/github").into();
    manifest["redirect_url"] = format!("{address}/done").into();
    let owner = github
        .organization
        .as_ref()
        .map(|name| format!("/organizations/{name}"))
        .unwrap_or_default();
    let attribute = |text: String| text.replace('&', "&amp;").replace('"', "&quot;");
    let form = format!(
        r#"<!doctype html><title>Cairn</title><form method="post" action="{}"><input type="hidden" name="manifest" value="{}"><button>Register Cairn's App on GitHub</button></form>"#,
        attribute(format!("{}{owner}/settings/apps/new", github.url)),
        attribute(manifest.to_string()),
    );

    let (sender, mut codes) = mpsc::unbounded_channel();
    let done = async move |Query(mut query): Query<HashMap<String, String>>| {
        query.remove("code").map(|code| sender.send(code));
        "You can go back to the terminal."
    };
    let pages =
        Router::new().route(&path, get(Html(form))).route(&format!("{path}/done"), get(done));
    tokio::spawn(axum::serve(listener, pages).into_future());
    ui.progress(format_args!("Open {address} in a browser on this machine."));
    register_app(&github.url, &codes.recv().await.context("the page stopped being served")?).await
}
