//! What the two APIs share: git over HTTP, outages, the limit on writes, and paging.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Books, Comment, Service, TOKEN, github, gitlab};
use crate::tools::hermetic;

/// GitHub's secondary limit.
const WRITES_A_MINUTE: usize = 80;

pub struct Call {
    pub method: Method,
    pub uri: Uri,
    pub query: HashMap<String, String>,
    /// Empty when there is none.
    pub token: String,
    pub body: Value,
}

pub fn refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).expect("a status"), Json(json!({"message": message})))
        .into_response()
}

pub fn ok(answer: Value) -> Response {
    Json(answer).into_response()
}

fn throttled(status: u16) -> Response {
    ([("retry-after", "1")], refusal(status, "You have exceeded a secondary rate limit."))
        .into_response()
}

pub async fn answer(
    State(service): State<Arc<Service>>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header =
        |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
    let (authorization, protocol, agent) =
        (header("authorization"), header("git-protocol"), header("user-agent"));
    let blocking = move || {
        if uri.path().contains(".git/") {
            return git(&service, &method, &authorization, &protocol, &body);
        }
        let mut books = service.books();
        let recent =
            books.writes.iter().filter(|at| at.elapsed() < Duration::from_secs(60)).count();
        match books.mishaps.pop_front() {
            Some(status @ (403 | 429)) => return throttled(status),
            Some(status) => return refusal(status, "Something went wrong."),
            None if books.is_down => {
                return ([("retry-after", "1")], refusal(503, "Down.")).into_response();
            }
            None if agent.is_empty() => return refusal(403, "A User-Agent is required."),
            None if method != Method::GET && recent >= WRITES_A_MINUTE => return throttled(403),
            None => drop(books),
        }
        let token = authorization.strip_prefix("Bearer ").unwrap_or_default().to_owned();
        let call = Call {
            method,
            uri,
            query,
            token,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        };
        if service.is_gitlab {
            gitlab::answer(&service, &call)
        } else {
            github::answer(&service, &call)
        }
    };
    tokio::task::spawn_blocking(blocking).await.expect("the stand-in hasn't panicked")
}

fn git(
    service: &Service,
    method: &Method,
    authorization: &str,
    protocol: &str,
    body: &[u8],
) -> Response {
    let login =
        BASE64_STANDARD.decode(authorization.trim_start_matches("Basic ")).unwrap_or_default();
    if ![TOKEN, github::READING_TOKEN]
        .iter()
        .any(|token| login.ends_with(format!(":{token}").as_bytes()))
    {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")])
            .into_response();
    }
    let input = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&input, body).expect("it is ours");
    let mut command = hermetic("git", &service.folder());
    command
        .args(["upload-pack", "--stateless-rpc"])
        .args((method == Method::GET).then_some("--advertise-refs"));
    let output = command
        .arg(".")
        .env("GIT_PROTOCOL", protocol)
        .stdin(File::open(&input).expect("it exists"))
        .output();
    let kind = if method == Method::GET { "advertisement" } else { "result" };
    (
        [("content-type", format!("application/x-git-upload-pack-{kind}"))],
        output.expect("git runs").stdout,
    )
        .into_response()
}

impl Call {
    /// At most 100 of `items`, with a link to the next page.
    pub fn page(&self, books: &Books, items: Vec<Value>) -> Response {
        let number =
            |name, default| self.query.get(name).and_then(|it| it.parse().ok()).unwrap_or(default);
        let (size, page): (usize, usize) = (number("per_page", 20).min(100), number("page", 1));
        let mut query = self.query.clone();
        query.insert("page".to_owned(), (page + 1).to_string());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let next = (items.len() > page * size).then(|| {
            [("link", format!("<{}{}?{query}>; rel=\"next\"", books.url, self.uri.path()))]
        });
        (next, ok(items.into_iter().skip((page - 1) * size).take(size).collect())).into_response()
    }

    pub fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap_or_default().to_owned()
    }
}

impl Books {
    /// The pull request's comments, each with its id.
    pub fn comments_of(&self, pull: &str) -> impl Iterator<Item = (usize, &Comment)> {
        (1..).zip(&self.comments).filter(move |(_, comment)| comment.pull.to_string() == pull)
    }

    /// Adds a comment to `pull`, or edits `id`.
    pub fn write_comment(
        &mut self,
        pull: &str,
        id: Option<&str>,
        author: usize,
        body: String,
    ) -> Option<(usize, &Comment)> {
        let now = Timestamp::now();
        self.writes.push(Instant::now());
        let id = match id {
            Some(id) => id.parse().ok()?,
            None => {
                let pull = pull.parse().ok()?;
                self.comments.push(Comment {
                    pull,
                    author,
                    body: String::new(),
                    created_at: now,
                    updated_at: now,
                });
                self.comments.len()
            }
        };
        let comment = self.comments.get_mut(id - 1)?;
        (comment.body, comment.updated_at) = (body, now);
        Some((id, comment))
    }

    pub fn write_status(&mut self, commit: &str, state: String, description: String) {
        self.writes.push(Instant::now());
        self.statuses.insert(commit.to_owned(), (state, description));
    }

    pub fn addresses(&self) -> (String, String) {
        (
            format!("{}/{}.git", self.url, self.repository),
            format!("git@127.0.0.1:{}.git", self.repository),
        )
    }
}
