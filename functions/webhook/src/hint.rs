//! What a delivery tells Cairn to look at.

use std::collections::BTreeSet;

use axum::http::HeaderMap;
use cairn_model::connection::ForgeKind;
use cairn_model::pull::{Command, PullId, PullKind};
use cairn_model::{Message, RemoteKey};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Result, from_slice};

use crate::signature::header;

/// Only GitHub can make branches here, so a delivery can't pass off other code as queued.
const QUEUE_BRANCHES: &str = "refs/heads/gh-readonly-queue/";
/// Labels, reviewers and the like change nothing that Cairn reads. An edit may change the base.
const PULL_ACTIONS: [&str; 6] =
    ["opened", "reopened", "synchronize", "synchronized", "edited", "closed"];

#[derive(Deserialize)]
struct Addresses {
    #[serde(alias = "git_http_url")]
    clone_url: String,
    ssh_url: Option<String>,
}

impl Addresses {
    fn pushed(self, git_ref: String) -> Message {
        let urls = [Some(self.clone_url), self.ssh_url].into_iter().flatten();
        let remotes: BTreeSet<_> = urls.map(|url| RemoteKey::of(&url)).collect();
        Message::Pushed { remotes: remotes.into_iter().collect(), git_ref }
    }

    fn pull(&self, kind: PullKind) -> PullId {
        PullId { repository: RemoteKey::of(&self.clone_url), kind }
    }

    fn check(&self, number: u64) -> Message {
        Message::CheckPull { pull: self.pull(PullKind::Request(number)) }
    }
}

/// `None` for an event that Cairn has no use for.
pub fn read(forge: ForgeKind, headers: &HeaderMap, json: &[u8]) -> Result<Option<Message>> {
    let event = |name| header(headers, name).unwrap_or_default();
    match forge {
        ForgeKind::Github if event("X-GitHub-Event") == "ping" => ping(headers, json),
        ForgeKind::Github => github_or_gitea(event("X-GitHub-Event"), json),
        ForgeKind::Gitea => github_or_gitea(event("X-Gitea-Event"), json),
        ForgeKind::Gitlab => gitlab(event("X-Gitlab-Event"), json),
    }
}

fn ping(headers: &HeaderMap, json: &[u8]) -> Result<Option<Message>> {
    #[derive(Deserialize)]
    struct Ping {
        repository: Option<Addresses>,
    }
    let host = header(headers, "X-GitHub-Enterprise-Host").unwrap_or("github.com");
    let url =
        from_slice::<Ping>(json)?.repository.map_or(format!("https://{host}"), |it| it.clone_url);
    Ok(Some(Message::Pinged { remote: RemoteKey::of(&url) }))
}

fn github_or_gitea(event: &str, json: &[u8]) -> Result<Option<Message>> {
    #[derive(Deserialize)]
    struct Push {
        r#ref: String,
        repository: Addresses,
    }
    #[derive(Deserialize)]
    struct Pull {
        action: String,
        number: u64,
        repository: Addresses,
    }
    #[derive(Deserialize)]
    struct Commented {
        action: String,
        issue: Issue,
        comment: Comment,
        repository: Addresses,
    }
    #[derive(Deserialize)]
    struct Issue {
        number: u64,
        pull_request: Option<IgnoredAny>,
    }
    #[derive(Deserialize)]
    struct Comment {
        body: String,
    }
    #[derive(Deserialize)]
    struct Queued {
        action: String,
        merge_group: Group,
        repository: Addresses,
    }
    #[derive(Deserialize)]
    struct Group {
        head_sha: String,
        head_ref: String,
        base_ref: String,
    }

    Ok(match event {
        "push" => from_slice(json).map(|push: Push| Some(push.repository.pushed(push.r#ref)))?,
        "pull_request" => {
            let Pull { action, number, repository } = from_slice(json)?;
            PULL_ACTIONS.contains(&action.as_str()).then(|| repository.check(number))
        }
        "issue_comment" => {
            let Commented { action, issue, comment, repository } = from_slice(json)?;
            let is_command = action == "created" && Command::of_comment(&comment.body).is_some();
            (is_command && issue.pull_request.is_some()).then(|| repository.check(issue.number))
        }
        "merge_group" => {
            let Queued { action, merge_group: group, repository } = from_slice(json)?;
            let branch = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
            group.head_ref.starts_with(QUEUE_BRANCHES).then(|| Message::MergeGroup {
                pull: repository.pull(PullKind::Queued(group.head_sha)),
                head_branch: branch(&group.head_ref),
                base_branch: branch(&group.base_ref),
                is_open: action == "checks_requested",
            })
        }
        _ => None,
    })
}

fn gitlab(event: &str, json: &[u8]) -> Result<Option<Message>> {
    #[derive(Deserialize)]
    struct Push {
        r#ref: String,
        project: Addresses,
    }
    #[derive(Deserialize)]
    struct About<T> {
        object_attributes: T,
        merge_request: Option<Request>,
        project: Addresses,
    }
    #[derive(Deserialize)]
    struct Request {
        iid: u64,
    }
    #[derive(Deserialize)]
    struct Note {
        note: String,
    }

    Ok(match event {
        "Push Hook" | "Tag Push Hook" => {
            from_slice(json).map(|push: Push| Some(push.project.pushed(push.r#ref)))?
        }
        "Merge Request Hook" => from_slice(json)
            .map(|it: About<Request>| Some(it.project.check(it.object_attributes.iid)))?,
        "Note Hook" => {
            let About::<Note> { object_attributes, merge_request, project } = from_slice(json)?;
            let is_command = Command::of_comment(&object_attributes.note).is_some();
            merge_request.filter(|_| is_command).map(|request| project.check(request.iid))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn hint(event: &str, mut payload: Value) -> Option<Message> {
        payload["repository"] = json!({"clone_url": "https://git.example.com/team/infra.git"});
        github_or_gitea(event, payload.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn other_events_are_ignored_and_a_broken_push_is_named() {
        assert_eq!(hint("star", json!({})), None);
        assert!(
            github_or_gitea("push", b"{}").unwrap_err().to_string().contains("missing field `ref`")
        );
    }

    #[test]
    fn only_a_command_on_a_pull_request_is_a_hint() {
        let comment = |body: &str, pull_request: Value| {
            let issue = json!({"number": 7, "pull_request": pull_request});
            hint(
                "issue_comment",
                json!({"action": "created", "issue": issue, "comment": {"body": body}}),
            )
        };
        let pull = "git.example.com/team/infra#7".parse().unwrap();
        assert_eq!(comment("cairn approve", json!({})), Some(Message::CheckPull { pull }));
        assert_eq!(comment("cairn approve", Value::Null), None);
        assert_eq!(comment("Nice.", json!({})), None);
    }

    #[test]
    fn a_merge_group_cannot_name_a_forks_code() {
        let group = json!({"head_sha": "ab", "head_ref": "refs/pull/7/head", "base_ref": "refs/heads/main"});
        assert_eq!(
            hint("merge_group", json!({"action": "checks_requested", "merge_group": group})),
            None
        );
    }
}
