//! GitLab's REST API.

use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::api::{Call, ok, refusal};
use super::{Books, Comment, LOGINS, OWNER, READER, Service, TOKEN, user_id};

fn user(id: usize) -> Value {
    json!({"id": id, "username": LOGINS[id]})
}

fn note((id, note): (usize, &Comment)) -> Value {
    json!({
        "id": id, "author": user(note.author), "body": note.body, "system": false,
        "created_at": note.created_at, "updated_at": note.updated_at,
    })
}

/// GitLab's name and payload for one of GitHub's events.
pub fn delivery(books: &Books, event: &str, github: &Value) -> (&'static str, Value) {
    let (http, ssh) = books.addresses();
    let project = json!({"git_http_url": http, "git_ssh_url": ssh, "ssh_url": ssh});
    match event {
        "push" => ("Push Hook", json!({"ref": github["ref"], "project": project})),
        "pull_request" => (
            "Merge Request Hook",
            json!({"object_attributes": {"iid": github["number"]}, "project": project}),
        ),
        _ => {
            let (note, request) = (
                json!({"note": github["comment"]["body"]}),
                json!({"iid": github["issue"]["number"]}),
            );
            (
                "Note Hook",
                json!({"object_attributes": note, "merge_request": request, "project": project}),
            )
        }
    }
}

pub fn answer(service: &Service, call: &Call) -> Response {
    if call.token != TOKEN {
        return refusal(401, "401 Unauthorized");
    }
    let parts: Vec<&str> =
        call.uri.path().strip_prefix("/api/v4/").unwrap_or_default().split('/').collect();
    let own = service.books().repository.replace('/', "%2F");
    let answer = match parts[..] {
        ["user"] => user_id(OWNER).map(|id| ok(user(id))),
        ["users"] => Some(ok(user_id(&call.query["username"]).map(user).into_iter().collect())),
        ["projects", project, ..] if project == own => in_project(service, call, &parts[2..]),
        _ => None,
    };
    answer.unwrap_or_else(|| refusal(404, "404 Not found"))
}

fn in_project(service: &Service, call: &Call, parts: &[&str]) -> Option<Response> {
    let (mut books, author) = (service.books(), user_id(OWNER)?);
    Some(match (call.method.as_str(), parts) {
        ("GET", []) => {
            let (http, ssh) = books.addresses();
            ok(json!({"default_branch": "main", "http_url_to_repo": http, "ssh_url_to_repo": ssh}))
        }
        ("GET", ["merge_requests", number]) => {
            let number: u64 = number.parse().ok()?;
            let pull = books.pulls.get(number as usize - 1)?;
            ok(json!({
                "state": if pull.merge_commit.is_some() { "merged" } else { "opened" }, "author": user(pull.author),
                "sha": service.git(&["rev-parse", &service.head_ref(number)]), "merge_commit_sha": pull.merge_commit,
                "source_branch": pull.branch, "target_branch": "main", "source_project_id": 1, "target_project_id": 1,
            }))
        }
        ("GET", ["merge_requests", pull, "notes"]) => {
            let mut notes: Vec<Value> = books.comments_of(pull).map(note).collect();
            if call.query.get("sort").is_none_or(|sort| sort != "asc") {
                notes.reverse();
            }
            call.page(&books, notes)
        }
        ("POST", ["merge_requests", pull, "notes"]) => {
            ok(note(books.write_comment(pull, None, author, call.text("body"))?))
        }
        ("PUT", ["merge_requests", pull, "notes", id]) => {
            ok(note(books.write_comment(pull, Some(id), author, call.text("body"))?))
        }
        ("POST", ["statuses", commit]) => {
            let state = match call.text("state").as_str() {
                "failed" => "failure".to_owned(),
                "pending"
                    if books.statuses.get(*commit).is_some_and(|(state, _)| state == "pending") =>
                {
                    return Some(refusal(
                        400,
                        "Cannot transition status via :enqueue from :pending",
                    ));
                }
                state @ ("pending" | "success") if call.text("name") == "cairn/plan" => {
                    state.to_owned()
                }
                _ => return Some(refusal(400, "state does not have a valid value")),
            };
            books.write_status(commit, state, call.text("description"));
            ok(json!({}))
        }
        ("GET", ["members", "all", id]) => ok(
            json!({"access_level": if *LOGINS.get(id.parse::<usize>().ok()?)? == READER { 20 } else { 30 }}),
        ),
        ("GET", ["repository", "tree"]) => {
            service.has_path(&call.query["ref"], &call.query["path"]).then(|| ok(json!([{}])))?
        }
        ("POST", ["repository", "commits"]) => {
            let files = call.body["actions"].as_array()?.iter().map(|it| {
                let [content, path] =
                    ["content", "file_path"].map(|key| it[key].as_str().expect(key).to_owned());
                ("100644".to_owned(), BASE64_STANDARD.decode(content).expect("base64"), path)
            });
            let (base, branch) =
                (call.text("start_branch"), format!("refs/heads/{}", call.text("branch")));
            let tree = service.write_tree(&base, files);
            let commit = service.git(&[
                "commit-tree",
                &tree,
                "-p",
                &base,
                "-m",
                &call.text("commit_message"),
            ]);
            service.git(&["update-ref", &branch, &commit, ""]);
            ok(json!({"id": commit}))
        }
        ("POST", ["merge_requests"]) => {
            drop(books);
            ok(
                json!({"iid": service.open(&call.text("source_branch"), author), "web_url": "its page"}),
            )
        }
        ("GET", ["hooks"]) => call
            .page(&books, books.hook.iter().map(|(url, _)| json!({"id": 1, "url": url})).collect()),
        ("POST", ["hooks"]) | ("PUT", ["hooks", "1"]) => {
            books.hook = Some((call.text("url"), call.text("token")));
            ok(json!({"id": 1, "url": call.text("url")}))
        }
        ("POST", ["hooks", "1", "test", "push_events"]) => {
            drop(books);
            service.deliver("push", json!({"ref": "refs/heads/main"}));
            ok(json!({"message": "201 Created"}))
        }
        _ => return None,
    })
}
