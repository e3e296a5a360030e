//! `serve`.

use std::net::SocketAddr;

use anyhow::Context;
use cairn_model::api::SignInLink;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::connection::Connection;
use crate::embedded::{Embedded, Role};
use crate::project::Project;
use crate::ui::Ui;

pub async fn serve(project: &Project, address: SocketAddr, ui: &Ui) -> anyhow::Result<()> {
    tracing_subscriber::fmt()
        .json()
        .with_max_level(tracing::Level::INFO)
        .with_writer(std::io::stderr)
        .init();
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("{address} can't be listened on; choose another with --listen"))?;
    let address = listener.local_addr()?;
    let embedded = Embedded::open(project, Role::Server(address))?;
    let cairn = Connection { client: embedded.client(), project, ui, url: None };
    // A folder that belongs to some Cairn may have its state there.
    if project.recorded_url()?.is_none() {
        cairn.sync_folder().await?;
    }
    ui.text(format_args!("listening on http://{address}\n"));
    let link: SignInLink = cairn.client.post("/sign-in-links", &()).await?;
    ui.progress(format_args!("Open the console with this link, which works once: {}", link.url));
    let server = async { Ok(axum::serve(listener, embedded.router.clone()).await?) };
    // Each runner notices that its host is gone, stops its tool, saves the state and reports.
    tokio::select! {
        served = embedded.worker.alongside(server) => served,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
