use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Mishap, Refusal, Service, Task};
use crate::iam::{Permissions, strings};
use crate::ministack::{ACCOUNT, REGION};

const MAX_OVERRIDE_CHARACTERS: usize = 8192;

type Answer = Result<Value, Refusal>;

pub fn perform(service: &Arc<Service>, function: &str, operation: &str, request: &Value) -> Answer {
    let role = service.root.function(function)["Role"].take();
    let call = Call { service, request, caller: Permissions::of_role(&service.root, text(&role)) };
    match operation {
        "RunTask" => call.run_task(),
        "DescribeTasks" => call.describe_tasks(),
        "StopTask" => call.stop_task(),
        "DescribeTaskDefinition" => {
            call.require("ecs:DescribeTaskDefinition", "*")?;
            call.forward(operation, request)
        }
        "RegisterTaskDefinition" => {
            let definition = arn(&format!("task-definition/{}:*", text(&request["family"])));
            call.require("ecs:RegisterTaskDefinition", &definition)?;
            call.require_roles(request)?;
            call.forward(operation, request)
        }
        other => Err(Refusal::new("UnknownOperationException", other)),
    }
}

struct Call<'a> {
    service: &'a Arc<Service>,
    request: &'a Value,
    caller: Permissions,
}

impl Call<'_> {
    fn run_task(&self) -> Answer {
        let (request, cluster) = (self.request, self.cluster());
        let wanted = json!({"taskDefinition": request["taskDefinition"]});
        let definition = self.forward("DescribeTaskDefinition", &wanted)?["taskDefinition"].take();
        self.require("ecs:RunTask", text(&definition["taskDefinitionArn"]))?;
        self.require_roles(&definition)?;
        if self.forward("DescribeClusters", &json!({"clusters": [cluster]}))?["clusters"][0]
            .is_null()
        {
            return Err(Refusal::new("ClusterNotFoundException", "Cluster not found."));
        }
        validate(request)?;

        let mut books = self.service.books();
        let token = (cluster.to_owned(), text(&request["clientToken"]).to_owned());
        if let Some((first_request, first_answer)) = books.tokens.get(&token) {
            if first_request == request {
                return Ok(first_answer.clone());
            }
            let mut conflict = Refusal::new("ConflictException", "The parameters differ.");
            conflict.1["resourceIds"] = json!([first_answer["tasks"][0]["taskArn"]]);
            return Err(conflict);
        }
        let mishap = books.mishaps.get_mut(cluster).and_then(|mishaps| mishaps.pop_front());
        let failure = |reason| json!({"tasks": [], "failures": [{"reason": reason}]});
        let answer = match mishap {
            Some(Mishap::Throttled) => {
                return Err(Refusal::new("ThrottlingException", "Rate exceeded"));
            }
            Some(Mishap::NoCapacity) => failure("Capacity is unavailable at this time."),
            Some(Mishap::OverQuota) => {
                failure("You've reached the limit on the number of vCPUs you can run concurrently")
            }
            Some(Mishap::AnswerLost) | None => {
                let index = books.tasks.len();
                let task =
                    Task::new(arn(&format!("task/{cluster}/{index:032x}")), request, definition);
                let answer = json!({"tasks": [task.description], "failures": []});
                books.tasks.push(task);
                let service = self.service.clone();
                std::thread::spawn(move || super::task::supervise(&service, index));
                answer
            }
        };
        books.tokens.insert(token, (request.clone(), answer.clone()));
        match mishap {
            Some(Mishap::AnswerLost) => Err(Refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                json!({"__type": "ServerException"}),
            )),
            _ => Ok(answer),
        }
    }

    fn describe_tasks(&self) -> Answer {
        let (mut tasks, mut failures) = (Vec::new(), Vec::new());
        for arn in strings(&self.request["tasks"]) {
            self.require("ecs:DescribeTasks", arn)?;
            match self.with_task(arn, |_| ()) {
                Some(description) => tasks.push(description),
                None => failures.push(json!({"arn": arn, "reason": "MISSING"})),
            }
        }
        Ok(json!({"tasks": tasks, "failures": failures}))
    }

    fn stop_task(&self) -> Answer {
        let arn = text(&self.request["task"]);
        self.require("ecs:StopTask", arn)?;
        match self.with_task(arn, |task| task.ask_to_stop(text(&self.request["reason"]))) {
            Some(description) => Ok(json!({"task": description})),
            None => Err(invalid("The referenced task was not found.")),
        }
    }

    /// A task is found only in the cluster that the call names.
    fn with_task(&self, arn: &str, change: impl FnOnce(&mut Task)) -> Option<Value> {
        let mut books = self.service.books();
        let mut in_cluster =
            books.tasks.iter_mut().filter(|task| task.request["cluster"] == self.cluster());
        let task = in_cluster.find(|task| task.description["taskArn"] == arn)?;
        change(task);
        Some(task.description.clone())
    }

    fn cluster(&self) -> &str {
        self.request["cluster"].as_str().unwrap_or("default")
    }

    fn require(&self, action: &str, resource: &str) -> Result<(), Refusal> {
        let cluster = arn(&format!("cluster/{}", self.cluster()));
        if self.caller.allows_given(action, resource, &[("ecs:cluster", &cluster)]) {
            return Ok(());
        }
        let message = format!("not authorized to perform: {action} on resource: {resource}");
        Err(Refusal::new("AccessDeniedException", message))
    }

    fn require_roles(&self, definition: &Value) -> Result<(), Refusal> {
        let roles = [text(&definition["executionRoleArn"]), text(&definition["taskRoleArn"])];
        roles
            .iter()
            .filter(|role| !role.is_empty())
            .try_for_each(|role| self.require("iam:PassRole", role))
    }

    /// The emulator does keep clusters and task definitions.
    fn forward(&self, operation: &str, request: &Value) -> Answer {
        match self.service.root.try_call("ecs", operation, request) {
            (200, answer) => Ok(answer),
            (status, error) => Err(Refusal(status.try_into().expect("a status"), error)),
        }
    }
}

fn validate(request: &Value) -> Result<(), Refusal> {
    let started_by = text(&request["startedBy"]);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_/".contains(c);
    if request["overrides"].to_string().len() > MAX_OVERRIDE_CHARACTERS {
        Err(invalid("Container Overrides length must be at most 8192"))
    } else if started_by.len() > 128 || !started_by.chars().all(is_plain) {
        Err(invalid("Invalid startedBy."))
    } else if !(1..=64).contains(&text(&request["clientToken"]).len()) {
        Err(invalid("Invalid clientToken."))
    } else if request["networkConfiguration"]["awsvpcConfiguration"]["subnets"][0].is_null() {
        Err(invalid(
            "Network Configuration must be provided when networkMode 'awsvpc' is specified.",
        ))
    } else {
        Ok(())
    }
}

fn invalid(message: &str) -> Refusal {
    Refusal::new("InvalidParameterException", message)
}

fn arn(resource: &str) -> String {
    format!("arn:aws:ecs:{REGION}:{ACCOUNT}:{resource}")
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
