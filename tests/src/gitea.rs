//! A real Gitea on loopback, with one user.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use indoc::formatdoc;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::tools::{hermetic, tool};
use crate::{Background, Outcome, Scratch, free_port};

pub const USER: &str = "platform";
/// Gitea refuses to run as root, so under root it runs as `nobody`.
const NOBODY: u32 = 65534;

pub struct Gitea {
    /// The access token, which is also the password for git over HTTP.
    pub token: String,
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
        let user = format!("--username {USER}");
        admin(&format!(
            "admin user create {user} --email {USER}@example.com --random-password --admin \
             --must-change-password=false"
        ));
        let token = admin(&format!("admin user generate-access-token {user} --scopes all --raw"));

        let url = format!("http://127.0.0.1:{port}");
        let http = crate::http_client();
        let mut server = Background::start(&mut command(&scratch, "web"));
        server.wait_until("Gitea answers", |_| http.get(format!("{url}/api/healthz")).send().ok());
        Self { token: token.trim().to_owned(), url, http, _server: server, _scratch: scratch }
    }

    /// Creates an empty private repository and returns its clone URL.
    pub fn create_repository(&self, name: &str) -> String {
        self.post("user/repos", &json!({"name": name, "private": true, "default_branch": "main"}));
        format!("{}/{USER}/{name}.git", self.url)
    }

    /// Has every push to the repository delivered to `url`, signed with `secret`.
    pub fn add_webhook(&self, repository: &str, url: &str, secret: &str) {
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        let hook = json!({"type": "gitea", "active": true, "events": ["push"], "config": config});
        self.post(&format!("repos/{USER}/{repository}/hooks"), &hook);
    }

    fn post(&self, path: &str, body: &Value) {
        let request = self.http.post(format!("{}/api/v1/{path}", self.url));
        let response = request.bearer_auth(&self.token).json(body).send().expect("Gitea answers");
        assert!(response.status().is_success(), "{path}: {:?}", response.text());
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
