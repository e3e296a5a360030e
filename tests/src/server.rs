//! What the stand-ins have in common.

use axum::Router;
use hmac::{Hmac, KeyInit, Mac};
use tokio::runtime::Runtime;

/// Serves on loopback until it is dropped.
pub struct Server {
    pub url: String,
    _runtime: Runtime,
}

impl Server {
    /// `router` is given the server's own URL.
    pub fn start(router: impl FnOnce(&str) -> Router) -> Self {
        let runtime = Runtime::new().expect("a runtime");
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
        let listener = listener.expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        runtime.spawn(axum::serve(listener, router(&url)).into_future());
        Self { url, _runtime: runtime }
    }
}

/// HMAC-SHA256, in hex.
pub fn signature(secret: &str, content: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).expect("any key will do");
    hex::encode(mac.chain_update(content).finalize().into_bytes())
}
