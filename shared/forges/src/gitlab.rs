//! GitLab's API. Its merge requests are pull requests here, and its notes are comments.

use anyhow::Context;
use async_trait::async_trait;
use cairn_model::RemoteKey;
use cairn_model::api::Proposed;
use cairn_model::pull::PullState;
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use crate::rest::{Refused, Rest, is_not_found};
use crate::{Change, CheckState, Comment, CommitStatus, Forge, Person, Pull, STATUS_NAME};

/// The lowest role that can push.
const DEVELOPER: u64 = 30;
/// A new note's two times can be a moment apart.
const SAVING_TIME: SignedDuration = SignedDuration::from_secs(1);

pub(crate) struct Gitlab(pub Rest);

#[derive(Deserialize)]
struct Member {
    id: i64,
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    state: String,
    author: Member,
    sha: Option<String>,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Project {
    default_branch: String,
    http_url_to_repo: String,
    ssh_url_to_repo: String,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Member,
    body: String,
    /// GitLab's own line about a push or a label.
    system: bool,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Hook {
    id: u64,
    url: String,
}

impl From<Member> for Person {
    fn from(member: Member) -> Self {
        Self { id: member.id, login: member.username }
    }
}

impl From<Note> for Comment {
    fn from(Note { id, author, body, created_at, updated_at, .. }: Note) -> Self {
        let is_edited = updated_at.duration_since(created_at) > SAVING_TIME;
        Self { id, author: author.into(), body, created_at, updated_at, is_edited }
    }
}

impl Gitlab {
    fn url(&self, repository: &str, parts: &[&str]) -> Url {
        self.0.url(["projects", repository].into_iter().chain(parts.iter().copied()))
    }
}

#[async_trait]
impl Forge for Gitlab {
    async fn pull(&self, repository: &str, number: u64) -> anyhow::Result<Pull> {
        let request: MergeRequest =
            self.0.get(self.url(repository, &["merge_requests", &number.to_string()])).await?;
        let project: Project = self.0.get(self.url(repository, &[])).await?;
        Ok(Pull {
            state: match request.state.as_str() {
                "merged" => PullState::Merged,
                "closed" => PullState::Closed,
                // `locked` lasts while it is being merged.
                _ => PullState::Open,
            },
            author: request.author.into(),
            is_fork: request.source_project_id != Some(request.target_project_id),
            head: request.sha.unwrap_or_default(),
            head_ref: format!("refs/merge-requests/{number}/head"),
            head_branch: request.source_branch,
            base_branch: request.target_branch,
            merge_commit: request.merge_commit_sha,
            remotes: vec![
                RemoteKey::of(&project.http_url_to_repo),
                RemoteKey::of(&project.ssh_url_to_repo),
            ],
        })
    }

    async fn default_branch(&self, repository: &str) -> anyhow::Result<String> {
        Ok(self.0.get::<Project>(self.url(repository, &[])).await?.default_branch)
    }

    async fn comments(&self, repository: &str, number: u64) -> anyhow::Result<Vec<Comment>> {
        let mut url = self.url(repository, &["merge_requests", &number.to_string(), "notes"]);
        url.set_query(Some("sort=asc&order_by=created_at"));
        Ok(self
            .0
            .all::<Note>(url)
            .await?
            .into_iter()
            .filter(|note| !note.system)
            .map(Comment::from)
            .collect())
    }

    async fn put_comment(
        &self,
        repository: &str,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> anyhow::Result<Comment> {
        let (number, id) = (number.to_string(), id.map(|id| id.to_string()));
        let (method, url) = match &id {
            Some(id) => {
                (Method::PUT, self.url(repository, &["merge_requests", &number, "notes", id]))
            }
            None => (Method::POST, self.url(repository, &["merge_requests", &number, "notes"])),
        };
        Ok(self.0.send::<Note>(method, url, &json!({ "body": body })).await?.into())
    }

    async fn set_status(&self, repository: &str, status: &CommitStatus) -> anyhow::Result<()> {
        let state = match status.state {
            CheckState::Pending => "pending",
            CheckState::Success => "success",
            CheckState::Failure => "failed",
        };
        // Without `ref`, GitLab finds no branch for a fork's commit.
        let body = json!({
            "name": STATUS_NAME, "state": state, "ref": status.branch,
            "description": status.description, "target_url": status.url,
        });
        let is_repeat = |refused: &Refused| refused.answer.contains("Cannot transition status");
        match self
            .0
            .send(Method::POST, self.url(repository, &["statuses", &status.commit]), &body)
            .await
        {
            Err(error) if error.downcast_ref().is_some_and(is_repeat) => Ok(()),
            sent => sent.map(|IgnoredAny| ()),
        }
    }

    async fn may_write(&self, repository: &str, who: &Person) -> anyhow::Result<bool> {
        match self
            .0
            .get::<Value>(self.url(repository, &["members", "all", &who.id.to_string()]))
            .await
        {
            Ok(member) => {
                Ok(member["access_level"].as_u64().is_some_and(|level| level >= DEVELOPER))
            }
            Err(error) if is_not_found(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn person(&self, login: Option<&str>) -> anyhow::Result<Person> {
        let Some(login) = login else {
            return Ok(self.0.get::<Member>(self.0.url(["user"])).await?.into());
        };
        let mut url = self.0.url(["users"]);
        url.query_pairs_mut().append_pair("username", login);
        let found = self.0.get::<Vec<Member>>(url).await?.pop();
        found.map(Person::from).with_context(|| format!("GitLab has no user {login:?}"))
    }

    async fn has_path(&self, repository: &str, branch: &str, path: &str) -> anyhow::Result<bool> {
        let mut url = self.url(repository, &["repository", "tree"]);
        url.query_pairs_mut().extend_pairs([("ref", branch), ("path", path)]);
        // Before 17.7, a missing path is an empty list.
        match self.0.get::<Vec<IgnoredAny>>(url).await {
            Err(error) if is_not_found(&error) => Ok(false),
            found => Ok(!found?.is_empty()),
        }
    }

    async fn propose(&self, repository: &str, change: &Change) -> anyhow::Result<Proposed> {
        let Change { base, branch, title, body, author, files } = change;
        let actions = files.iter().map(|(path, it)| {
            json!({"action": "create", "file_path": path, "content": it.content, "encoding": "base64", "execute_filemode": it.is_executable})
        });
        let mut commit = json!({"start_branch": base, "branch": branch, "commit_message": title, "actions": Value::from_iter(actions)});
        if let Some((name, email)) = author {
            (commit["author_name"], commit["author_email"]) = (json!(name), json!(email));
        }
        self.0
            .send::<IgnoredAny>(
                Method::POST,
                self.url(repository, &["repository", "commits"]),
                &commit,
            )
            .await?;
        let request = json!({"target_branch": base, "source_branch": branch, "title": title, "description": body});
        let request: Value =
            self.0.send(Method::POST, self.url(repository, &["merge_requests"]), &request).await?;
        Ok(serde_json::from_value(json!({"number": request["iid"], "url": request["web_url"]}))?)
    }

    async fn hook(&self, repository: &str, url: &str, secret: &str) -> anyhow::Result<()> {
        let hooks = self.url(repository, &["hooks"]);
        let (method, place) =
            match self.0.all::<Hook>(hooks.clone()).await?.iter().find(|it| it.url == url) {
                Some(old) => (Method::PUT, self.url(repository, &["hooks", &old.id.to_string()])),
                None => (Method::POST, hooks),
            };
        let body = json!({
            "url": url, "token": secret, "push_events": true, "tag_push_events": true,
            "merge_requests_events": true, "note_events": true,
        });
        let hook: Hook = self.0.send(method, place, &body).await?;
        let trial = self.url(repository, &["hooks", &hook.id.to_string(), "test", "push_events"]);
        self.0.send(Method::POST, trial, &json!({})).await.map(|IgnoredAny| ())
    }
}
