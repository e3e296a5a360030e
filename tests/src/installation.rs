//! A running Cairn with an administrator: deployed to the emulator, or under `cairn serve`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use cairn_model::api::WebhookSettings;
use rustix::process::{Pid, getpid};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::deployment::Deployment;
use crate::ministack::Ministack;
use crate::server::signature;
use crate::slack::Slack;
use crate::tools::{binary, hermetic, sample_event};
use crate::{Background, Outcome, Scratch, process};

pub struct Installation {
    pub url: String,
    /// An administrator's.
    pub token: String,
    /// Once a team has connected it.
    pub(crate) slack: OnceLock<Slack>,
    /// Held while a team changes what all teams share.
    pub(crate) setup: Mutex<()>,
    host: Host,
    http: reqwest::blocking::Client,
}

enum Host {
    Aws(Box<Deployment>),
    Served { server: Mutex<Background>, scratch: Scratch },
}

impl Installation {
    pub fn on_aws() -> Self {
        let deployment = Deployment::start(Ministack::start(), &[]);
        let credentials = deployment.invoke("api", &sample_event("api-bootstrap"));
        Self::new(deployment.url(), &credentials, Host::Aws(Box::new(deployment)))
    }

    pub fn served() -> Self {
        let scratch = Scratch::create();
        let cairn = |args: &[&str]| {
            let mut command = hermetic(binary("cairn"), &scratch.folder("home"));
            command.args(args).current_dir(scratch.folder("service"));
            command
        };
        let user =
            Outcome::of(&mut cairn(&["user", "add", "admin", "--admin", "--json"])).succeeds();
        let mut server = Background::start(&mut cairn(&["serve", "--listen", "127.0.0.1:0"]));
        let url = server.wait_until("the server's address", |printed| {
            Some(printed.stdout.split_once('\n')?.0.strip_prefix("listening on ")?.to_owned())
        });
        Self::new(url, &user.json(), Host::Served { server: Mutex::new(server), scratch })
    }

    fn new(url: String, credentials: &Value, host: Host) -> Self {
        let token =
            credentials["token"].as_str().unwrap_or_else(|| panic!("no token in {credentials}"));
        Self {
            url,
            token: token.to_owned(),
            slack: OnceLock::new(),
            setup: Mutex::default(),
            host,
            http: crate::http_client(),
        }
    }

    pub fn deployment(&self) -> Option<&Deployment> {
        match &self.host {
            Host::Aws(deployment) => Some(deployment),
            Host::Served { .. } => None,
        }
    }

    /// Reads a path under `/api/v1`, which must succeed.
    #[track_caller]
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> T {
        let request = self.http.get(format!("{}/api/v1/{path}", self.url)).bearer_auth(&self.token);
        let response = request.send().expect("the API answers");
        assert!(response.status().is_success(), "{path}: {:?}\n{}", response.text(), self.log());
        response.json().expect("the API's own type")
    }

    pub fn webhook(&self) -> WebhookSettings {
        self.get("webhook")
    }

    /// Delivers a push event as GitHub would. Returns the answer's status and text.
    pub fn deliver(&self, event: &Value, secret: &str) -> (u16, String) {
        let body = event.to_string();
        let signature = signature(secret, &body);
        let request = self
            .http
            .post(self.webhook().github_url)
            .header("content-type", "application/json")
            .header("x-github-event", "push")
            .header("x-hub-signature-256", format!("sha256={signature}"));
        let response = request.body(body).send().expect("the webhook answers");
        (response.status().as_u16(), response.text().expect("a whole answer"))
    }

    /// On AWS the timer fires once a minute. This fires it now.
    pub fn hurry_timer(&self) {
        if let Some(deployment) = self.deployment() {
            assert_eq!(
                deployment.invoke("dispatcher", &sample_event("dispatcher-timer")),
                Value::Null
            );
        }
    }

    /// Kills the whole task that a process belongs to, leaving it no time to report.
    pub fn kill_task_of(&self, member: Pid) {
        let launcher = match &self.host {
            Host::Aws(_) => getpid(),
            Host::Served { server, .. } => server.lock().expect("not poisoned").pid(),
        };
        process::kill_branch(launcher, member);
    }

    /// The service's own log.
    pub fn log(&self) -> String {
        match &self.host {
            Host::Aws(deployment) => deployment.function_logs(),
            Host::Served { server, .. } => server.lock().expect("not poisoned").so_far().stderr,
        }
    }

    pub fn data_folder(&self) -> PathBuf {
        let Host::Served { scratch, .. } = &self.host else { panic!("only a server has one") };
        scratch.path().join("service/.cairn")
    }

    /// The text of every alarm so far.
    pub fn alarms(&self) -> Vec<String> {
        match &self.host {
            Host::Aws(deployment) => deployment.alarms(),
            Host::Served { .. } => self
                .log()
                .lines()
                .filter(|line| line.contains(r#""alarm":"#))
                .map(String::from)
                .collect(),
        }
    }

    /// The text of each blob whose key starts with `prefix`, in the keys' order.
    pub fn blobs(&self, prefix: &str) -> Vec<String> {
        match &self.host {
            Host::Aws(deployment) => deployment.objects(prefix),
            Host::Served { .. } => files(&self.data_folder().join("blobs"), prefix),
        }
    }

    /// The table and, on AWS, every task's request and output: all that must hold no secret.
    pub fn records(&self) -> String {
        match &self.host {
            Host::Aws(deployment) => {
                let tasks = deployment.ecs.tasks().into_iter();
                let tasks = tasks
                    .map(|task| format!("{} {} {}", task.request, task.definition, task.output));
                tasks.chain(deployment.table_items().iter().map(Value::to_string)).collect()
            }
            Host::Served { .. } => files(&self.data_folder(), "cairn.db").concat(),
        }
    }
}

fn files(root: &Path, prefix: &str) -> Vec<String> {
    let (mut folders, mut found) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        // Other tests' runs add and remove files meanwhile.
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path
                .strip_prefix(root)
                .is_ok_and(|key| key.to_string_lossy().starts_with(prefix))
            {
                found.push(path);
            }
        }
    }
    found.sort();
    let contents = found.iter().filter_map(|path| fs::read(path).ok());
    contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}
