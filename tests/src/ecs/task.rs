use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Service;
use super::events::announce;
use super::operations::text;
use crate::Background;
use crate::tools::{binary, hermetic, tool};

/// As in the runner's Dockerfile.
const IMAGE_TOOL_UID: &str = "10001";
const GLANCE: Duration = Duration::from_millis(25);
const DEFAULT_STOP_TIMEOUT_SECONDS: u64 = 30;
/// The exit status that ECS reports for a container that was killed.
const KILLED: i32 = 137;

#[derive(Clone)]
pub struct Task {
    /// The RunTask request.
    pub request: Value,
    pub definition: Value,
    /// As DescribeTasks and events show it.
    pub description: Value,
    /// What the container printed, once it has stopped.
    pub output: String,
}

impl Task {
    pub(super) fn new(arn: String, request: &Value, definition: Value) -> Self {
        let description = json!({
            "taskArn": arn,
            "taskDefinitionArn": definition["taskDefinitionArn"],
            "startedBy": request["startedBy"],
            "overrides": request["overrides"],
            "lastStatus": "PROVISIONING",
            "desiredStatus": "RUNNING",
            "containers": [{"name": definition["containerDefinitions"][0]["name"]}],
            "version": 1,
        });
        Self { request: request.clone(), definition, description, output: String::new() }
    }

    pub fn image(&self) -> &str {
        text(&self.container()["image"])
    }

    pub(super) fn ask_to_stop(&mut self, reason: &str) {
        self.begin_stopping("UserInitiated", reason);
    }

    fn container(&self) -> &Value {
        &self.definition["containerDefinitions"][0]
    }

    fn is_stopping(&self) -> bool {
        self.description["desiredStatus"] == "STOPPED"
    }

    /// The first cause is the one that stays.
    fn begin_stopping(&mut self, code: &str, reason: &str) {
        if !self.is_stopping() {
            self.description["stopCode"] = code.into();
            self.description["stoppedReason"] = reason.into();
            self.set("desiredStatus", "STOPPED");
        }
    }

    /// Returns the new description.
    fn set(&mut self, field: &str, value: &str) -> Value {
        self.description[field] = value.into();
        self.description["version"] =
            (self.description["version"].as_u64().unwrap_or(0) + 1).into();
        self.description.clone()
    }

    fn command(&self, service: &Service) -> Command {
        let mut command = hermetic(binary("cairn-runner"), &service.folder);
        // With no task role, a task has no AWS keys.
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command.env("CAIRN_WORK_DIR", service.folder.join("work"));
        if can_change_user() {
            command.env("CAIRN_TOOL_UID", IMAGE_TOOL_UID);
        }
        let overrides = &self.request["overrides"]["containerOverrides"][0];
        assert_eq!(overrides["name"], self.container()["name"]);
        for variables in [&self.container()["environment"], &overrides["environment"]] {
            for variable in variables.as_array().into_iter().flatten() {
                command.env(text(&variable["name"]), text(&variable["value"]));
            }
        }
        command
    }
}

/// The image runs tools as another user. Here that takes root, and tools that others can reach.
fn can_change_user() -> bool {
    let is_open =
        |path: &std::path::Path| path.metadata().is_ok_and(|it| it.mode() & 0o005 == 0o005);
    rustix::process::geteuid().is_root() && tool("tofu").ancestors().all(is_open)
}

/// Takes a task from its start to its last event.
pub(super) fn supervise(service: &Service, index: usize) {
    let task = service.books().tasks[index].clone();
    let mut earlier = task.description.clone();
    if service.books().images.contains(task.image()) {
        earlier = service.books().tasks[index].set("lastStatus", "RUNNING");
        run_container(service, index, &task);
    } else {
        let reason = format!("CannotPullContainerError: {}: not found", task.image());
        service.books().tasks[index].begin_stopping("TaskFailedToStart", &reason);
    }
    let stopped = service.books().tasks[index].set("lastStatus", "STOPPED");
    // Events can repeat and can arrive out of order, so here they always do.
    for description in [&stopped, &earlier, &stopped] {
        announce(&service.root, description);
    }
}

fn run_container(service: &Service, index: usize, task: &Task) {
    let mut container = Background::start(&mut task.command(service));
    let grace = task.container()["stopTimeout"].as_u64().unwrap_or(DEFAULT_STOP_TIMEOUT_SECONDS);
    let mut deadline = None;
    while container.is_running() {
        std::thread::sleep(GLANCE);
        let task = service.books().tasks[index].clone();
        if deadline.is_none() && task.is_stopping() {
            // This event has a stop code, though the container is still running.
            announce(&service.root, &task.description);
            container.signal(Signal::TERM);
            deadline = Some(Instant::now() + Duration::from_secs(grace));
        } else if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            container.kill_tree();
        }
    }
    let outcome = container.so_far();
    drop(container);
    let task = &mut service.books().tasks[index];
    task.begin_stopping("EssentialContainerExited", "Essential container in task exited");
    task.description["containers"][0]["exitCode"] = outcome.code.unwrap_or(KILLED).into();
    task.output = outcome.stdout + &outcome.stderr;
}
