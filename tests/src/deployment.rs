//! The real template, deployed to the emulator by the real SAM CLI, running the real functions.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;

use indoc::formatdoc;
use reqwest::Method;
use serde_json::{Value, json};

use crate::Outcome;
use crate::ecs::Ecs;
use crate::iam::Permissions;
use crate::ministack::{ACCOUNT, Ministack, REGION, RootClient, elements};
use crate::tools::{binary, workspace_root};

/// The name in `samconfig.toml`.
pub const STACK: &str = "cairn";
pub const FUNCTIONS: [&str; 7] =
    ["api", "approval", "dispatcher", "harvester", "notifier", "scheduler", "webhook"];

pub struct Deployment {
    pub ecs: Ecs,
    ministack: Ministack,
    outputs: HashMap<String, String>,
    /// A queue that subscribes to the alarms' topic, and what has been taken from it.
    alarms: (Value, Mutex<Vec<String>>),
}

impl Deployment {
    /// Each parameter reads `NAME=VALUE`.
    pub fn start(ministack: Ministack, parameters: &[String]) -> Self {
        let ecs = Ecs::start(ministack.root.clone(), ministack.scratch.folder("tasks"));
        let clone = ministack.scratch.folder("clone");
        lay_out(&clone, &ministack, &ecs);
        let mut deploy = ministack.sam(&["deploy", "--template-file", "infra/template.yaml"]);
        deploy.arg("--config-file").arg(workspace_root().join("samconfig.toml"));
        deploy.args(["--no-confirm-changeset", "--parameter-overrides", "OtherEcsClusters=test-*"]);
        // The emulator has no OIDC provider resource, and speaks plain HTTP.
        deploy.args(["RegisterIssuer=false", "RequireTls=false"]).args(parameters);
        Outcome::of(deploy.current_dir(clone).env("SAM_CLI_POLL_DELAY", "0.3")).succeeds();

        let stack =
            ministack.root.query("cloudformation", "DescribeStacks", &[("StackName", STACK)]);
        let texts = |name| elements(&stack, name).into_iter().map(String::from);
        let outputs: HashMap<_, _> = texts("OutputKey").zip(texts("OutputValue")).collect();
        ecs.push_image(&outputs["RunnerImage"]);
        let alarms = (subscribe(&ministack.root, &outputs["AlarmTopicArn"]), Mutex::default());
        Self { ecs, ministack, outputs, alarms }
    }

    pub fn alarms(&self) -> Vec<String> {
        let mut all = self.alarms.1.lock().expect("not poisoned");
        let request = json!({"QueueUrl": self.alarms.0, "MaxNumberOfMessages": 10, "VisibilityTimeout": 3600});
        loop {
            match self.root().call("sqs", "ReceiveMessage", &request)["Messages"].as_array() {
                Some(messages) if !messages.is_empty() => {
                    all.extend(messages.iter().map(|it| it["Body"].to_string()))
                }
                _ => return all.clone(),
            }
        }
    }

    pub fn root(&self) -> &RootClient {
        &self.ministack.root
    }

    pub fn output(&self, name: &str) -> &str {
        &self.outputs[name]
    }

    /// The stack's `Url`, in the form that needs no name lookup.
    pub fn url(&self) -> String {
        let id = self.output("Url").split(['/', '.']).nth(2).expect("SCHEME://ID.HOST");
        api_url(self.root(), id)
    }

    /// Calls a function directly, as `sam remote invoke` does.
    pub fn invoke(&self, function: &str, event: &str) -> Value {
        let path = format!("/2015-03-31/functions/{STACK}-{function}/invocations");
        let answer = self.root().rest("lambda", Method::POST, &path, event);
        serde_json::from_str(&answer).expect("a function answers in JSON")
    }

    pub fn permissions(&self, function: &str) -> Permissions {
        let settings = self.root().function(&format!("{STACK}-{function}"));
        Permissions::of_role(self.root(), settings["Role"].as_str().expect("a role"))
    }

    /// Everything that the functions have logged.
    pub fn function_logs(&self) -> String {
        let folder = self.ministack.scratch.folder("functions");
        let log = |name| fs::read_to_string(folder.join(format!("{name}.log"))).unwrap_or_default();
        FUNCTIONS.map(log).concat()
    }

    pub fn table_items(&self) -> Vec<Value> {
        let mut request = json!({"TableName": self.output("TableName")});
        let mut items = Vec::new();
        loop {
            let mut page = self.root().call("dynamodb", "Scan", &request);
            items.append(page["Items"].as_array_mut().expect("a list of items"));
            match page["LastEvaluatedKey"].take() {
                Value::Null => return items,
                key => request["ExclusiveStartKey"] = key,
            }
        }
    }

    /// The text of the bucket's objects whose keys start with `prefix`.
    pub fn objects(&self, prefix: &str) -> Vec<String> {
        let bucket = self.output("BucketName");
        let get = |path: String| self.root().rest("s3", Method::GET, &path, "");
        let listing = get(format!("/{bucket}?list-type=2&prefix={prefix}"));
        let object = |key: &str| get(format!("/{bucket}/{key}"));
        elements(&listing, "Key").into_iter().map(object).collect()
    }
}

/// Returns the new queue's URL.
fn subscribe(root: &RootClient, topic: &str) -> Value {
    let arn = format!("arn:aws:sqs:{REGION}:{ACCOUNT}:on-call");
    let statement = json!({"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:SendMessage", "Resource": arn});
    let policy = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let mut queue = root.call(
        "sqs",
        "CreateQueue",
        &json!({"QueueName": "on-call", "Attributes": {"Policy": policy}}),
    );
    root.query("sns", "Subscribe", &[("TopicArn", topic), ("Protocol", "sqs"), ("Endpoint", &arn)]);
    queue["QueueUrl"].take()
}

fn api_url(root: &RootClient, id: &str) -> String {
    format!("{}/_aws/execute-api/{id}/$default", root.url)
}

/// Puts the templates in a folder whose `bootstrap` starts the debug binaries. That takes the place
/// of `sam build`, which is a release build.
fn lay_out(clone: &Path, ministack: &Ministack, ecs: &Ecs) {
    let mut copy = std::process::Command::new("cp");
    Outcome::of(copy.arg("-R").arg(workspace_root().join("infra")).arg(clone)).succeeds();
    let functions = ministack.scratch.folder("functions");
    for name in FUNCTIONS {
        fs::copy(binary(&format!("cairn-{name}")), functions.join(name))
            .expect("a function's copy");
    }
    let script = formatdoc! {r#"
        #!/bin/sh
        id=${{CAIRN_URL#*//}}
        export CAIRN_URL='{url}' AWS_ENDPOINT_URL_ECS="{ecs}"
        function="{functions}/${{AWS_LAMBDA_FUNCTION_NAME##*-}}"
        exec "$function" >>"$function.log" 2>&1
        "#,
        url = api_url(&ministack.root, r#"'"${id%%.*}"'"#),
        ecs = ecs.url_for("$AWS_LAMBDA_FUNCTION_NAME"),
        functions = functions.display(),
    };
    let bootstrap = clone.join("bootstrap");
    fs::write(&bootstrap, script).expect("the bootstrap is written");
    fs::set_permissions(bootstrap, fs::Permissions::from_mode(0o755)).expect("it is ours");
}
