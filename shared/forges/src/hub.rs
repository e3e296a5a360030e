//! GitHub's API, which Gitea and Forgejo follow in all but their webhooks.

use async_trait::async_trait;
use cairn_model::RemoteKey;
use cairn_model::api::Proposed;
use cairn_model::connection::ForgeKind;
use cairn_model::pull::PullState;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use crate::rest::{Rest, is_not_found};
use crate::{Change, Comment, CommitStatus, Forge, Person, Pull, STATUS_NAME};

pub(crate) struct Hub {
    pub rest: Rest,
    pub kind: ForgeKind,
}

#[derive(Deserialize)]
struct PullAnswer {
    state: String,
    merged: bool,
    merge_commit_sha: Option<String>,
    user: Option<Person>,
    head: Branch<Option<Repository>>,
    base: Branch<Repository>,
}

#[derive(Deserialize)]
struct Branch<R> {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
    repo: R,
}

#[derive(Deserialize)]
struct Repository {
    id: u64,
    clone_url: String,
    ssh_url: String,
    default_branch: String,
}

#[derive(Deserialize)]
struct CommentAnswer {
    id: u64,
    user: Option<Person>,
    body: Option<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Hook {
    id: u64,
    config: Value,
}

impl From<CommentAnswer> for Comment {
    fn from(CommentAnswer { id, user, body, created_at, updated_at }: CommentAnswer) -> Self {
        let (author, body) = (user.unwrap_or_default(), body.unwrap_or_default());
        Self { id, author, body, created_at, updated_at, is_edited: updated_at != created_at }
    }
}

impl Hub {
    fn url(&self, repository: &str, parts: &[&str]) -> Url {
        self.rest
            .url(["repos"].into_iter().chain(repository.split('/')).chain(parts.iter().copied()))
    }

    async fn post(
        &self,
        repository: &str,
        parts: &[&str],
        mut body: Value,
    ) -> anyhow::Result<Value> {
        body.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        self.rest.send(Method::POST, self.url(repository, parts), &body).await
    }

    /// GitHub makes a commit of several files only from its parts.
    async fn commit_on_github(
        &self,
        repository: &str,
        change: &Change,
        author: Value,
    ) -> anyhow::Result<()> {
        let base: Value = self.rest.get(self.url(repository, &["branches", &change.base])).await?;
        let mut entries = Vec::new();
        for (path, file) in &change.files {
            let mut entry = json!({"path": path, "type": "blob", "mode": if file.is_executable { "100755" } else { "100644" }});
            match str::from_utf8(file.content.expose()) {
                Ok(text) => entry["content"] = text.into(),
                Err(_) => {
                    let blob = json!({"content": file.content, "encoding": "base64"});
                    entry["sha"] =
                        self.post(repository, &["git", "blobs"], blob).await?["sha"].take();
                }
            }
            entries.push(entry);
        }
        let tree = json!({"base_tree": base["commit"]["commit"]["tree"]["sha"], "tree": entries});
        let tree = self.post(repository, &["git", "trees"], tree).await?;
        let commit = json!({"message": change.title, "tree": tree["sha"], "parents": [base["commit"]["sha"]], "author": author});
        let commit = self.post(repository, &["git", "commits"], commit).await?;
        let branch = json!({"ref": format!("refs/heads/{}", change.branch), "sha": commit["sha"]});
        self.post(repository, &["git", "refs"], branch).await.map(drop)
    }
}

#[async_trait]
impl Forge for Hub {
    async fn pull(&self, repository: &str, number: u64) -> anyhow::Result<Pull> {
        let PullAnswer { state, merged, merge_commit_sha, user, head, base } =
            self.rest.get(self.url(repository, &["pulls", &number.to_string()])).await?;
        Ok(Pull {
            state: match state.as_str() {
                _ if merged => PullState::Merged,
                "open" => PullState::Open,
                _ => PullState::Closed,
            },
            author: user.unwrap_or_default(),
            is_fork: head.repo.is_none_or(|it| it.id != base.repo.id),
            head: head.sha,
            head_ref: format!("refs/pull/{number}/head"),
            head_branch: head.name,
            base_branch: base.name,
            merge_commit: merge_commit_sha,
            remotes: vec![RemoteKey::of(&base.repo.clone_url), RemoteKey::of(&base.repo.ssh_url)],
        })
    }

    async fn default_branch(&self, repository: &str) -> anyhow::Result<String> {
        Ok(self.rest.get::<Repository>(self.url(repository, &[])).await?.default_branch)
    }

    async fn comments(&self, repository: &str, number: u64) -> anyhow::Result<Vec<Comment>> {
        let url = self.url(repository, &["issues", &number.to_string(), "comments"]);
        Ok(self.rest.all::<CommentAnswer>(url).await?.into_iter().map(Comment::from).collect())
    }

    async fn put_comment(
        &self,
        repository: &str,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> anyhow::Result<Comment> {
        let (method, url) = match id {
            Some(id) => {
                (Method::PATCH, self.url(repository, &["issues", "comments", &id.to_string()]))
            }
            None => {
                (Method::POST, self.url(repository, &["issues", &number.to_string(), "comments"]))
            }
        };
        Ok(self.rest.send::<CommentAnswer>(method, url, &json!({ "body": body })).await?.into())
    }

    async fn set_status(&self, repository: &str, status: &CommitStatus) -> anyhow::Result<()> {
        let CommitStatus { commit, state, description, url, .. } = status;
        let body = json!({ "context": STATUS_NAME, "state": state, "description": description, "target_url": url });
        self.rest
            .send(Method::POST, self.url(repository, &["statuses", commit]), &body)
            .await
            .map(|IgnoredAny| ())
    }

    async fn may_write(&self, repository: &str, who: &Person) -> anyhow::Result<bool> {
        let url = self.url(repository, &["collaborators", &who.login, "permission"]);
        match self.rest.get::<Value>(url).await {
            Ok(answer) => {
                Ok(matches!(answer["permission"].as_str(), Some("write" | "admin" | "owner")))
            }
            Err(error) if is_not_found(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn person(&self, login: Option<&str>) -> anyhow::Result<Person> {
        self.rest.get(self.rest.url(login.map_or(vec!["user"], |login| vec!["users", login]))).await
    }

    async fn has_path(&self, repository: &str, branch: &str, path: &str) -> anyhow::Result<bool> {
        let mut url =
            self.url(repository, &Vec::from_iter(["contents"].into_iter().chain(path.split('/'))));
        url.query_pairs_mut().append_pair("ref", branch);
        match self.rest.get::<IgnoredAny>(url).await {
            Err(error) if is_not_found(&error) => Ok(false),
            found => found.map(|_| true),
        }
    }

    async fn propose(&self, repository: &str, change: &Change) -> anyhow::Result<Proposed> {
        let Change { base, branch, title, body, author, files } = change;
        let author =
            json!(author.as_ref().map(|(name, email)| json!({"name": name, "email": email})));
        if self.kind == ForgeKind::Github {
            self.commit_on_github(repository, change, author).await?;
        } else {
            let files = files.iter().map(
                |(path, it)| json!({"operation": "create", "path": path, "content": it.content}),
            );
            let commit = json!({"branch": base, "new_branch": branch, "message": title, "author": author, "files": Value::from_iter(files)});
            self.post(repository, &["contents"], commit).await?;
        }
        let pull = json!({"base": base, "head": branch, "title": title, "body": body});
        let pull = self.post(repository, &["pulls"], pull).await?;
        Ok(serde_json::from_value(json!({"number": pull["number"], "url": pull["html_url"]}))?)
    }

    async fn hook(&self, repository: &str, url: &str, secret: &str) -> anyhow::Result<()> {
        let config = json!({ "url": url, "content_type": "json", "secret": secret });
        let (kind, events, trial) = match self.kind {
            ForgeKind::Github => {
                (("name", "web"), ["push", "pull_request", "issue_comment", "merge_group"], "pings")
            }
            _ => (
                ("type", "gitea"),
                ["push", "pull_request", "pull_request_sync", "pull_request_comment"],
                "tests",
            ),
        };
        let hooks = self.url(repository, &["hooks"]);
        // Gitea can't change a hook's secret, so an older hook is replaced.
        for old in
            self.rest.all::<Hook>(hooks.clone()).await?.iter().filter(|it| it.config["url"] == url)
        {
            let url = self.url(repository, &["hooks", &old.id.to_string()]);
            self.rest.send::<IgnoredAny>(Method::DELETE, url, &json!({})).await?;
        }
        let body = json!({ kind.0: kind.1, "active": true, "events": events, "config": config });
        let hook: Hook = self.rest.send(Method::POST, hooks, &body).await?;
        let url = self.url(repository, &["hooks", &hook.id.to_string(), trial]);
        self.rest.send(Method::POST, url, &json!({})).await.map(|IgnoredAny| ())
    }
}
