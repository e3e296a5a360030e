//! Stands in for Slack. It follows the documented contract: failures under HTTP 200, the limits on
//! blocks, about one message a second in a channel, and signed clicks.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::server::{Server, signature};

pub const TOKEN: &str = "xoxb-stand-in";
pub const SIGNING_SECRET: &str = "stand-in-signing-secret";
/// A channel that doesn't exist.
pub const NO_CHANNEL: &str = "#nowhere";
/// Slack tolerates short bursts.
const BURST: usize = 10;

pub struct Slack {
    books: Arc<Mutex<Books>>,
    server: Server,
    /// Where the app's manifest says that clicks go.
    actions_url: String,
}

#[derive(Default)]
struct Books {
    messages: Vec<Posted>,
    mishaps: VecDeque<&'static str>,
    is_down: bool,
}

#[derive(Debug, Clone)]
pub struct Posted {
    pub channel: String,
    /// The one member who sees it, if it is ephemeral.
    pub only_for: Option<String>,
    pub content: Value,
    at: Instant,
}

impl Posted {
    pub fn says(&self, text: &str) -> bool {
        self.content["blocks"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|it| it["text"]["text"].as_str().is_some_and(|it| it.contains(text)))
    }

    pub fn button(&self, label: &str) -> Option<Value> {
        let blocks = self.content["blocks"].as_array()?.iter();
        blocks
            .filter_map(|block| block["elements"].as_array())
            .flatten()
            .find(|it| it["text"]["text"] == label)
            .cloned()
    }
}

/// A request that Slack would send, which a test may alter or send twice.
#[derive(Clone)]
pub struct Click {
    pub timestamp: i64,
    pub secret: &'static str,
    pub body: String,
    pub url: String,
}

impl Click {
    /// The answer's status.
    pub fn send(&self) -> u16 {
        let Self { timestamp, secret, body, url } = self;
        let signature = signature(secret, &format!("v0:{timestamp}:{body}"));
        let request = crate::http_client()
            .post(url)
            .header("content-type", "application/x-www-form-urlencoded");
        let request = request
            .header("x-slack-request-timestamp", *timestamp)
            .header("x-slack-signature", format!("v0={signature}"));
        request.body(body.clone()).send().expect("Cairn answers").status().as_u16()
    }
}

impl Slack {
    pub fn start(actions_url: String) -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let server = Server::start(|_| {
            Router::new().route("/{method}", axum::routing::post(answer)).with_state(books.clone())
        });
        Self { books, server, actions_url }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("the stand-in hasn't panicked")
    }

    /// The next calls fail with these errors. `ratelimited` comes as a 429.
    pub fn fail_next(&self, errors: &[&'static str]) {
        self.books().mishaps.extend(errors);
    }

    pub fn set_down(&self, is_down: bool) {
        self.books().is_down = is_down;
    }

    /// As they now read, oldest first.
    pub fn messages(&self, channel: &str) -> Vec<Posted> {
        self.books().messages.iter().filter(|it| it.channel == channel).cloned().collect()
    }

    #[track_caller]
    pub fn click(&self, message: &Posted, label: &str, member: &str) -> Click {
        static CLICKS: AtomicUsize = AtomicUsize::new(0);
        let payload = json!({
            "type": "block_actions", "user": {"id": member}, "team": null, "channel": {"id": channel_id(&message.channel)},
            "trigger_id": CLICKS.fetch_add(1, Ordering::Relaxed).to_string(),
            "actions": [message.button(label).expect("the message has that button")],
        });
        let body = form_urlencoded::Serializer::new(String::new())
            .append_pair("payload", &payload.to_string())
            .finish();
        Click {
            timestamp: Timestamp::now().as_second(),
            secret: SIGNING_SECRET,
            body,
            url: self.actions_url.clone(),
        }
    }
}

fn channel_id(name: &str) -> String {
    name.replace('#', "C-")
}

fn are_valid(blocks: &Value) -> bool {
    let length = |text: &Value| text.as_str().map_or(0, |text| text.chars().count());
    let is_valid = |block: &Value| match block["type"].as_str() {
        Some("header") => {
            block["text"]["type"] == "plain_text"
                && (1..=150).contains(&length(&block["text"]["text"]))
        }
        Some("section") => (1..=3000).contains(&length(&block["text"]["text"])),
        Some("actions") => block["elements"]
            .as_array()
            .is_some_and(|all| all.iter().all(|it| length(&it["value"]) <= 2000)),
        _ => false,
    };
    blocks.as_array().is_some_and(|blocks| blocks.len() <= 50 && blocks.iter().all(is_valid))
}

async fn answer(
    State(books): State<Arc<Mutex<Books>>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    Json(content): Json<Value>,
) -> Response {
    let mut books = books.lock().expect("the stand-in hasn't panicked");
    let text = |name: &str| content[name].as_str().unwrap_or_default().to_owned();
    let (given, channel) = (text("channel"), text("channel").replace("C-", "#"));
    let recent = books
        .messages
        .iter()
        .filter(|it| it.channel == channel && it.at.elapsed() < Duration::from_secs(BURST as u64))
        .count();
    let mishap = books.mishaps.pop_front();
    let result = match method.as_str() {
        _ if books.is_down => {
            return (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "1")]).into_response();
        }
        _ if mishap.is_some() => Err(mishap.unwrap_or_default()),
        _ if headers["authorization"] != format!("Bearer {TOKEN}") => Err("invalid_auth"),
        "auth.test" => Ok(json!({"team": "Example"})),
        _ if channel == NO_CHANNEL => Err("channel_not_found"),
        _ if !are_valid(&content["blocks"]) => Err("invalid_blocks"),
        // Only a channel's id will do here, and not its name.
        "chat.update" => {
            match text("ts").parse().ok().and_then(|at: usize| books.messages.get_mut(at)) {
                Some(message) if channel_id(&message.channel) == given => {
                    message.content = content.clone();
                    Ok(json!({}))
                }
                _ => Err("message_not_found"),
            }
        }
        "chat.postMessage" if recent >= BURST => Err("ratelimited"),
        "chat.postMessage" | "chat.postEphemeral" => {
            let answer =
                json!({"channel": channel_id(&channel), "ts": books.messages.len().to_string()});
            let only_for = (method == "chat.postEphemeral").then(|| text("user"));
            books.messages.push(Posted {
                channel,
                only_for,
                content: content.clone(),
                at: Instant::now(),
            });
            Ok(answer)
        }
        _ => Err("unknown_method"),
    };
    match result {
        Ok(mut answer) => {
            answer["ok"] = true.into();
            Json(answer).into_response()
        }
        Err("ratelimited") => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response()
        }
        Err(error) => Json(json!({"ok": false, "error": error})).into_response(),
    }
}
