use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};

use crate::Transport;

pub struct Network(reqwest::Client);

impl Network {
    pub fn new() -> anyhow::Result<Self> {
        let builder = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(600));
        Ok(Self(builder.user_agent(concat!("cairn/", env!("CARGO_PKG_VERSION"))).build()?))
    }
}

#[async_trait]
impl Transport for Network {
    async fn send(&self, request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
        let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let exchange = async {
            let response = self.0.execute(request.try_into()?).await?;
            Ok((response.status(), response.bytes().await?))
        };
        // A link's URL is a credential, so errors name only the host.
        let (status, body) = exchange
            .await
            .map_err(reqwest::Error::without_url)
            .with_context(|| format!("{host} can't be reached"))?;
        Ok(Response::builder().status(status).body(body)?)
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }
}
