//! Terraform's `http` backend on loopback, in front of the state that Cairn keeps.
//!
//! It offers no locking: the run already holds the target's lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use cairn_model::Digest;
use tokio::net::TcpListener;

use crate::api::random_secret;
use crate::context::Context;
use crate::log::Log;
use crate::state::ManagedState;

#[derive(Clone)]
pub struct Backend(Arc<Shared>);

struct Shared {
    state: ManagedState,
    log: Log,
    authorization: Digest,
    /// Served in place of the stored state until the first write.
    seed: Mutex<Option<Bytes>>,
    is_writable: AtomicBool,
}

impl Backend {
    /// Starts serving, and points every command from now on at it. The address and the password
    /// go in the environment, since a plan would keep those in a backend block.
    pub async fn start(context: &Context, seed: Option<Bytes>) -> anyhow::Result<Self> {
        let password = random_secret()?;
        context.masks.add_secret(password.as_bytes());
        let backend = Self(Arc::new(Shared {
            state: context.state.clone(),
            log: context.log.clone(),
            authorization: Digest::of(format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("cairn:{password}"))
            )),
            seed: Mutex::new(seed),
            is_writable: AtomicBool::new(false),
        }));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        context.processes.unset_all("TF_HTTP_");
        context
            .processes
            .set("TF_HTTP_ADDRESS", format!("http://{}/state", listener.local_addr()?));
        context.processes.set("TF_HTTP_USERNAME", "cairn");
        context.processes.set("TF_HTTP_PASSWORD", password);
        let router =
            Router::new().route("/state", get(read).post(write)).layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, router.with_state(backend.clone())).into_future());
        Ok(backend)
    }

    pub fn set_writable(&self, is_writable: bool) {
        self.0.is_writable.store(is_writable, Ordering::Relaxed);
    }

    pub fn seed(&self) -> Option<Bytes> {
        self.0.seed.lock().expect("no holder panics").clone()
    }

    /// The state as the tool sees it.
    pub async fn content(&self) -> Option<Bytes> {
        match self.seed() {
            Some(seed) => Some(seed),
            None => self.0.state.content().await,
        }
    }

    pub async fn save(&self, content: Bytes) -> anyhow::Result<()> {
        self.0.state.save(content).await?;
        self.0.seed.lock().expect("no holder panics").take();
        Ok(())
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        headers
            .get(header::AUTHORIZATION)
            .is_some_and(|value| Digest::of(value) == self.0.authorization)
    }
}

async fn read(State(backend): State<Backend>, headers: HeaderMap) -> Result<Bytes, StatusCode> {
    if !backend.admits(&headers) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    backend.content().await.ok_or(StatusCode::NO_CONTENT)
}

async fn write(State(backend): State<Backend>, headers: HeaderMap, content: Bytes) -> StatusCode {
    if !backend.admits(&headers) {
        return StatusCode::UNAUTHORIZED;
    }
    if !backend.0.is_writable.load(Ordering::Relaxed) {
        return StatusCode::FORBIDDEN;
    }
    // In a task of its own, so that it is finished even if the tool hangs up.
    let log = backend.0.log.clone();
    match tokio::spawn(async move { backend.save(content).await })
        .await
        .map_err(anyhow::Error::from)
        .flatten()
    {
        Ok(()) => StatusCode::OK,
        Err(error) => {
            log.line(format!("The state could not be stored: {error:#}"));
            StatusCode::BAD_GATEWAY
        }
    }
}
