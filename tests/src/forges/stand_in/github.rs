//! GitHub's REST API, with Apps.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::api::{Call, ok, refusal};
use super::{Books, Comment, LOGINS, OWNER, READER, Service, TOKEN, user_id};

const APP_ID: u64 = 42;
const APP_TOKEN: &str = "ghs_installation.token";
pub const READING_TOKEN: &str = "ghs_contents-only";

fn user(id: usize) -> Value {
    json!({"id": id, "login": LOGINS[id]})
}

fn repository(books: &Books) -> Value {
    let (clone_url, ssh_url) = books.addresses();
    json!({"id": 1, "clone_url": clone_url, "ssh_url": ssh_url, "default_branch": "main"})
}

fn comment((id, comment): (usize, &Comment)) -> Value {
    let seconds = |time: Timestamp| time.strftime("%FT%TZ").to_string();
    json!({
        "id": id, "user": user(comment.author), "body": comment.body,
        "created_at": seconds(comment.created_at), "updated_at": seconds(comment.updated_at),
    })
}

pub fn delivery(books: &Books, event: &str, mut payload: Value) -> Value {
    // An App's ping is about no repository.
    if event != "ping" || books.app_key.is_none() {
        payload["repository"] = repository(books);
    }
    payload
}

pub fn answer(service: &Service, call: &Call) -> Response {
    let path = call.uri.path().strip_prefix("/api/v3/").unwrap_or_default();
    let parts: Vec<&str> = path.split('/').collect();
    let author = match (call.token.as_str(), &parts[..]) {
        (_, ["app-manifests", "the-code", "conversions"]) => return register_app(service),
        (_, ["app", ..] | ["repos", _, _, "installation"]) => return as_app(service, call, &parts),
        (TOKEN, _) => user_id(OWNER).expect("the owner"),
        (APP_TOKEN, _) => 0,
        _ => return refusal(401, "Bad credentials"),
    };
    let own = service.books().repository.clone();
    let answer = match parts[..] {
        ["user"] if author != 0 => Some(ok(user(author))),
        ["users", login] => user_id(login).map(|id| ok(user(id))),
        ["repos", owner, name, ..] if format!("{owner}/{name}") == own => {
            in_repository(service, call, &parts[3..], author)
        }
        _ => None,
    };
    answer.unwrap_or_else(|| refusal(404, "Not Found"))
}

fn in_repository(
    service: &Service,
    call: &Call,
    parts: &[&str],
    author: usize,
) -> Option<Response> {
    let mut books = service.books();
    Some(match (call.method.as_str(), parts) {
        ("GET", []) => ok(repository(&books)),
        ("GET", ["pulls", number]) => {
            let number: u64 = number.parse().ok()?;
            let (pull, repo) = (books.pulls.get(number as usize - 1)?, repository(&books));
            let branch = |name: &str, at: &str| json!({"ref": name, "sha": service.git(&["rev-parse", at]), "repo": repo});
            ok(json!({
                "state": if pull.merge_commit.is_some() { "closed" } else { "open" },
                "merged": pull.merge_commit.is_some(), "merge_commit_sha": pull.merge_commit, "user": user(pull.author),
                "head": branch(&pull.branch, &service.head_ref(number)), "base": branch("main", "main"),
            }))
        }
        ("GET", ["issues", pull, "comments"]) => {
            call.page(&books, books.comments_of(pull).map(comment).collect())
        }
        (_, ["issues", ..]) if call.text("body").chars().count() > 65_536 => {
            refusal(422, "Body is too long")
        }
        ("POST", ["issues", pull, "comments"]) => {
            ok(comment(books.write_comment(pull, None, author, call.text("body"))?))
        }
        ("PATCH", ["issues", "comments", id]) => {
            ok(comment(books.write_comment("", Some(id), author, call.text("body"))?))
        }
        ("POST", ["statuses", commit]) => {
            let (state, description) = (call.text("state"), call.text("description"));
            let is_valid = ["error", "failure", "pending", "success"].contains(&state.as_str())
                && description.chars().count() <= 140;
            if !is_valid || call.text("context") != "cairn/plan" {
                return Some(refusal(422, "Validation Failed"));
            }
            books.write_status(commit, state, description);
            ok(json!({}))
        }
        ("GET", ["collaborators", login, "permission"]) => ok(
            json!({"permission": if LOGINS[user_id(login)?] == READER { "read" } else { "write" }}),
        ),
        ("GET", ["contents", path @ ..]) => {
            service.has_path(&call.query["ref"], &path.join("/")).then(|| ok(json!([])))?
        }
        ("GET", ["branches", name]) => {
            let [commit, tree] = ["commit", "tree"]
                .map(|it| service.git(&["rev-parse", &format!("{name}^{{{it}}}")]));
            ok(json!({"commit": {"sha": commit, "commit": {"tree": {"sha": tree}}}}))
        }
        ("POST", ["git", "trees"]) => {
            let files = call.body["tree"].as_array()?.iter().map(|it| {
                let [mode, content, path] =
                    ["mode", "content", "path"].map(|key| it[key].as_str().expect(key).to_owned());
                (mode, content.into_bytes(), path)
            });
            ok(json!({"sha": service.write_tree(&call.text("base_tree"), files)}))
        }
        ("POST", ["git", "commits"]) => {
            let (tree, parent) = (call.text("tree"), call.body["parents"][0].as_str()?);
            ok(
                json!({"sha": service.git(&["commit-tree", &tree, "-p", parent, "-m", &call.text("message")])}),
            )
        }
        ("POST", ["git", "refs"]) => ok(
            json!({"ref": service.git(&["update-ref", &call.text("ref"), &call.text("sha"), ""])}),
        ),
        ("POST", ["pulls"]) => {
            drop(books);
            ok(json!({"number": service.open(&call.text("head"), author), "html_url": "its page"}))
        }
        ("GET", ["hooks"]) => call.page(
            &books,
            books.hook.iter().map(|(url, _)| json!({"id": 1, "config": {"url": url}})).collect(),
        ),
        ("POST", ["hooks"]) if books.hook.is_some() => {
            refusal(422, "Hook already exists on this repository")
        }
        ("POST", ["hooks"]) => {
            let config = &call.body["config"];
            books.hook =
                Some((config["url"].as_str()?.to_owned(), config["secret"].as_str()?.to_owned()));
            ok(json!({"id": 1, "config": {}}))
        }
        ("DELETE", ["hooks", "1"]) => {
            books.hook.take().map(|_| StatusCode::NO_CONTENT.into_response())?
        }
        ("POST", ["hooks", "1", "pings"]) => {
            drop(books);
            service.deliver("ping", json!({}));
            StatusCode::NO_CONTENT.into_response()
        }
        _ => return None,
    })
}

fn register_app(service: &Service) -> Response {
    let key = KeyPair::generate(KeySize::Rsa2048).expect("a key");
    let pem = |kind, der: &[u8]| {
        format!(
            "-----BEGIN {kind} KEY-----\n{}\n-----END {kind} KEY-----\n",
            BASE64_STANDARD.encode(der)
        )
    };
    let mut books = service.books();
    books.app_key = Some(pem("PUBLIC", key.public_key().as_der().expect("DER").as_ref()));
    let private = pem("PRIVATE", key.as_der().expect("DER").as_ref());
    ok(
        json!({"id": APP_ID, "pem": private, "html_url": format!("{}/github-apps/cairn", books.url)}),
    )
}

fn as_app(service: &Service, call: &Call, parts: &[&str]) -> Response {
    let key = service
        .books()
        .app_key
        .as_ref()
        .map(|pem| DecodingKey::from_rsa_pem(pem.as_bytes()).expect("PEM"));
    let claims = key.and_then(|key| {
        jsonwebtoken::decode::<Value>(&call.token, &key, &Validation::new(Algorithm::RS256)).ok()
    });
    let latest = Timestamp::now().as_second() + 600;
    if claims.is_none_or(|it| {
        it.claims["iss"].as_str() != Some(&APP_ID.to_string())
            || it.claims["exp"].as_i64() > Some(latest)
    }) {
        return refusal(401, "A JSON web token could not be decoded");
    }
    match (call.method.as_str(), parts) {
        ("GET", ["app"]) => ok(json!({"slug": "cairn"})),
        ("GET", ["app", "installations"]) => ok(json!([{"id": 7}])),
        ("GET", [.., "installation"]) => ok(json!({"id": 7})),
        ("POST", ["app", "installations", "7", "access_tokens"]) => {
            let token = if call.body["permissions"] == json!({"contents": "read"}) {
                READING_TOKEN
            } else {
                APP_TOKEN
            };
            ok(
                json!({"token": token, "expires_at": Timestamp::now() + SignedDuration::from_hours(1)}),
            )
        }
        ("PATCH", ["app", "hook", "config"]) => {
            service.books().hook = Some((call.text("url"), call.text("secret")));
            ok(json!({}))
        }
        ("GET", ["app", "hook", "deliveries"]) => {
            ok(json!([{"id": 2, "event": "installation"}, {"id": 1, "event": "ping"}]))
        }
        ("POST", ["app", "hook", "deliveries", "1", "attempts"]) => {
            service.deliver("ping", json!({}));
            (StatusCode::ACCEPTED, ok(json!({}))).into_response()
        }
        _ => refusal(404, "Not Found"),
    }
}
