//! Only AWS may publish an event from `aws.ecs`, on the emulator too. So the stand-in also does the
//! bus's part: it asks which deployed rules match, and delivers to the queues that admit them.

use serde_json::{Value, json};

use super::operations::text;
use crate::ministack::{ACCOUNT, REGION, RootClient};

pub fn announce(root: &RootClient, task: &Value) {
    let event = json!({
        "version": "0",
        "id": "00000000-0000-4000-8000-000000000000",
        "source": "aws.ecs",
        "detail-type": "ECS Task State Change",
        "account": ACCOUNT,
        "region": REGION,
        "time": "2027-01-01T00:00:00Z",
        "resources": [task["taskArn"]],
        "detail": task,
    })
    .to_string();
    let rules = root.call("events", "ListRules", &json!({}));
    for rule in list(&rules["Rules"]).filter(|rule| !text(&rule["EventPattern"]).is_empty()) {
        let question = json!({"EventPattern": rule["EventPattern"], "Event": event});
        if root.call("events", "TestEventPattern", &question)["Result"] == true {
            let targets = root.call("events", "ListTargetsByRule", &json!({"Rule": rule["Name"]}));
            list(&targets["Targets"])
                .for_each(|target| deliver(root, rule, &target["Arn"], &event));
        }
    }
}

fn deliver(root: &RootClient, rule: &Value, queue: &Value, event: &str) {
    let name = text(queue).rsplit(':').next();
    let url = &root.call("sqs", "GetQueueUrl", &json!({"QueueName": name}))["QueueUrl"];
    let wanted = json!({"QueueUrl": url, "AttributeNames": ["Policy"]});
    let settings = root.call("sqs", "GetQueueAttributes", &wanted);
    let policy: Value =
        serde_json::from_str(text(&settings["Attributes"]["Policy"])).unwrap_or_default();
    let admits = |statement: &Value| {
        statement["Principal"]["Service"] == "events.amazonaws.com"
            && statement["Action"] == "sqs:SendMessage"
            && statement["Resource"] == *queue
            && statement["Condition"]["ArnEquals"]["aws:SourceArn"] == rule["Arn"]
    };
    if list(&policy["Statement"]).any(admits) {
        root.call("sqs", "SendMessage", &json!({"QueueUrl": url, "MessageBody": event}));
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
