//! A real Gitea on loopback.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use indoc::formatdoc;
use reqwest::Method;
use reqwest::blocking::{Client, Response};
use serde_json::{Value, json};

use super::{Forge, OWNER, READER, REVIEWER, WRITER};
use crate::tools::{hermetic, tool};
use crate::{Background, Outcome, Scratch, free_port, wait_for};

/// Gitea refuses to run as root, so under root it runs as `nobody`.
const NOBODY: u32 = 65534;

pub struct Gitea {
    /// The access token, which is also the password for git over HTTP.
    token: String,
    url: String,
    http: Client,
    _server: Background,
    _scratch: Scratch,
}

impl Gitea {
    pub fn start() -> Self {
        let scratch = Scratch::create();
        let port = free_port();
        install(&scratch, port);
        let admin = |args: &str| Outcome::of(&mut command(&scratch, args)).succeeds().stdout;
        admin("migrate");
        let user = format!("--username {OWNER}");
        admin(&format!(
            "admin user create {user} --email {OWNER}@example.com --random-password --admin \
             --must-change-password=false"
        ));
        let token = admin(&format!("admin user generate-access-token {user} --scopes all --raw"));

        let url = format!("http://127.0.0.1:{port}");
        let http = crate::http_client();
        let mut server = Background::start(&mut command(&scratch, "web"));
        server.wait_until("Gitea answers", |_| http.get(format!("{url}/api/healthz")).send().ok());
        let gitea =
            Self { token: token.trim().to_owned(), url, http, _server: server, _scratch: scratch };
        for login in [WRITER, REVIEWER, READER] {
            let user = json!({
                "username": login, "email": format!("{login}@example.com"),
                "password": gitea.token, "must_change_password": false,
            });
            gitea.call(Method::POST, OWNER, "admin/users", &user);
        }
        gitea
    }

    /// Has every push to the repository delivered to `url`, signed with `secret`.
    pub fn add_webhook(&self, repository: &str, url: &str, secret: &str) {
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        let hook = json!({"type": "gitea", "active": true, "events": ["push"], "config": config});
        self.call(Method::POST, OWNER, &format!("repos/{OWNER}/{repository}/hooks"), &hook);
    }

    /// Forks the repository as `login`, who then proposes the fork's copy of `branch`.
    pub fn open_from_fork(&self, repository: &str, branch: &str, login: &str) -> u64 {
        self.call(Method::POST, login, &format!("repos/{OWNER}/{repository}/forks"), &json!({}));
        self.open(repository, &format!("{login}:{branch}"), login)
    }

    pub fn open_into(&self, repository: &str, branch: &str, base: &str, author: &str) -> u64 {
        let (path, pull) = (
            format!("repos/{OWNER}/{repository}/pulls"),
            json!({"title": "Change", "head": branch, "base": base}),
        );
        // Gitea takes in a push a moment after it has answered it.
        let opened = wait_for("Gitea to know the branch", || {
            self.try_call(Method::POST, author, &path, &pull).error_for_status().ok()
        });
        opened.json::<Value>().expect("JSON")["number"].as_u64().expect("a number")
    }

    pub fn push_url(&self, owner: &str, repository: &str) -> String {
        format!(
            "{}/{owner}/{repository}.git",
            self.url.replace("://", &format!("://{OWNER}:{}@", self.token))
        )
    }

    /// The HTML that people see of a comment.
    pub fn render(&self, repository: &str, markdown: &str) -> String {
        let request = json!({"Text": markdown, "Mode": "comment", "Context": format!("/{OWNER}/{repository}")});
        self.call(Method::POST, OWNER, "markdown", &request).text().expect("HTML")
    }

    fn try_call(&self, method: Method, login: &str, path: &str, body: &Value) -> Response {
        let request = self.http.request(method, format!("{}/api/v1/{path}", self.url));
        request
            .bearer_auth(&self.token)
            .header("sudo", login)
            .json(body)
            .send()
            .expect("Gitea answers")
    }

    #[track_caller]
    fn call(&self, method: Method, login: &str, path: &str, body: &Value) -> Response {
        let response = self.try_call(method, login, path, body);
        assert!(response.status().is_success(), "{path}: {:?}", response.text());
        response
    }

    fn list(&self, repository: &str, path: &str) -> Vec<Value> {
        let path = format!("repos/{OWNER}/{repository}/{path}");
        self.call(Method::GET, OWNER, &path, &Value::Null).json().expect("a list")
    }
}

impl Forge for Gitea {
    fn kind(&self) -> &'static str {
        "gitea"
    }

    fn url(&self) -> &str {
        &self.url
    }

    fn token(&self) -> &str {
        &self.token
    }

    fn create_repository(&self, repository: &str) -> String {
        self.call(
            Method::POST,
            OWNER,
            "user/repos",
            &json!({"name": repository, "private": true, "default_branch": "main"}),
        );
        for (login, permission) in [(WRITER, "write"), (REVIEWER, "write"), (READER, "read")] {
            let path = format!("repos/{OWNER}/{repository}/collaborators/{login}");
            self.call(Method::PUT, OWNER, &path, &json!({"permission": permission}));
        }
        self.push_url(OWNER, repository)
    }

    fn pushed(&self, repository: &str, _: &str) {
        let settings = || {
            self.call(Method::GET, OWNER, &format!("repos/{OWNER}/{repository}"), &Value::Null)
                .json::<Value>()
        };
        wait_for("Gitea to notice the first push", || {
            settings().ok().filter(|it| it["empty"] == false)
        });
    }

    fn open(&self, repository: &str, branch: &str, author: &str) -> u64 {
        self.open_into(repository, branch, "main", author)
    }

    fn say(&self, repository: &str, pull: u64, author: &str, body: &str) {
        self.call(
            Method::POST,
            author,
            &format!("repos/{OWNER}/{repository}/issues/{pull}/comments"),
            &json!({"body": body}),
        );
    }

    fn merge(&self, repository: &str, pull: u64) {
        let (path, how) =
            (format!("repos/{OWNER}/{repository}/pulls/{pull}/merge"), json!({"Do": "merge"}));
        wait_for("Gitea to find it mergeable", || {
            self.try_call(Method::POST, REVIEWER, &path, &how).error_for_status().ok()
        });
    }

    fn cairn_comments(&self, repository: &str, pull: u64) -> Vec<String> {
        let own = self
            .list(repository, &format!("issues/{pull}/comments"))
            .into_iter()
            .filter(|it| it["user"]["login"] == OWNER);
        own.map(|comment| comment["body"].as_str().expect("a body").to_owned()).collect()
    }

    fn status(&self, repository: &str, commit: &str) -> Option<String> {
        let own = self
            .list(repository, &format!("statuses/{commit}"))
            .into_iter()
            .filter(|it| it["context"] == "cairn/plan");
        let latest = own.max_by_key(|status| status["id"].as_u64())?;
        Some(format!("{}: {}", latest["status"].as_str()?, latest["description"].as_str()?))
    }
}

fn install(scratch: &Scratch, port: u16) {
    // A copy, because `nobody` may have no way into the folder that holds the workspace.
    fs::copy(tool("gitea"), scratch.path().join("gitea")).expect("Gitea is copied");
    let home = scratch.folder("home");
    let settings = formatdoc! {"
        WORK_PATH = {home}
        [server]
        HTTP_ADDR = 127.0.0.1
        HTTP_PORT = {port}
        ROOT_URL = http://127.0.0.1:{port}/
        DISABLE_SSH = true
        OFFLINE_MODE = true
        [database]
        DB_TYPE = sqlite3
        SQLITE_JOURNAL_MODE = WAL
        SQLITE_TIMEOUT = 30000
        [security]
        INSTALL_LOCK = true
        [webhook]
        ALLOWED_HOST_LIST = loopback
        DELIVER_TIMEOUT = 60
        [cron.update_checker]
        ENABLED = false
        [actions]
        ENABLED = false
        [log]
        LEVEL = Warn
    ", home = home.display()};
    fs::write(home.join("app.ini"), settings).expect("Gitea's settings are written");
    if rustix::process::geteuid().is_root() {
        for path in [home.join("app.ini"), home] {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).expect("root may chown");
        }
    }
}

fn command(scratch: &Scratch, args: &str) -> Command {
    let home = scratch.folder("home");
    let mut command = hermetic(scratch.path().join("gitea"), &home);
    command.arg("--config").arg(home.join("app.ini")).args(args.split_whitespace());
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
