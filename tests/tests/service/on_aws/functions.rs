//! The deployed functions, called directly.

use cairn_model::run::Status::AwaitingApproval;
use cairn_tests::tools::sample_event;
use cairn_tests::{Team, http_client, wait_for};
use serde_json::{Value, json};

use super::{deployment, installation};
use crate::scenarios::saying;

#[test]
fn the_sample_events_are_answered() {
    let answer = |function, sample| {
        deployment().invoke(function, &sample_event(&format!("{function}-{sample}")))
    };
    assert_eq!(answer("webhook", "github-push")["statusCode"], 401, "its secret is another");
    assert_eq!(answer("api", "list-runs")["statusCode"], 401, "its token is made up");
    assert_eq!(answer("approval", "click")["statusCode"], 401, "its signature is made up");
    assert_eq!(answer("dispatcher", "stream"), Value::Null);
    assert_eq!(answer("dispatcher", "timer"), Value::Null);
    for (function, sample) in [
        ("scheduler", "pushed"),
        ("notifier", "pull"),
        ("harvester", "reported"),
        ("harvester", "task-stopped"),
    ] {
        assert_eq!(answer(function, sample), json!({"batchItemFailures": []}), "{sample}");
    }
}

#[test]
fn a_message_that_fails_is_reported_apart_from_the_rest_of_its_batch() {
    let record = |sample, id: &str| {
        let mut record =
            serde_json::from_str::<Value>(&sample_event(sample)).unwrap()["Records"][0].take();
        record["messageId"] = id.into();
        record
    };
    let mut unreadable = record("harvester-reported", "unreadable");
    unreadable["body"] = "{".into();
    let records =
        [unreadable, record("harvester-reported", "good"), record("scheduler-launch", "misrouted")];
    let answer = deployment().invoke("harvester", &json!({"Records": records}).to_string());
    let failed = ["unreadable", "misrouted"].map(|id| json!({"itemIdentifier": id}));
    assert_eq!(answer, json!({"batchItemFailures": failed}));
}

#[test]
fn a_message_that_failed_comes_back_long_before_its_visibility_timeout() {
    let queue = &deployment().root().call(
        "sqs",
        "GetQueueUrl",
        &json!({"QueueName": "cairn-scheduler"}),
    )["QueueUrl"];
    let unknown = "0000000000000z-0";
    let message = json!({"type": "launch", "attempt": {"run": unknown, "number": 1}});
    deployment().root().call(
        "sqs",
        "SendMessage",
        &json!({"QueueUrl": queue, "MessageBody": message.to_string()}),
    );
    wait_for("a second delivery", || {
        let log = installation().log();
        let failures = log.lines().filter(|line| {
            line.contains("ERROR") && line.contains(&format!(r#""run":"{unknown}""#))
        });
        (failures.count() > 1).then_some(())
    });
}

#[test]
fn an_http_request_cannot_make_an_administrator() {
    let request = http_client().post(format!("{}/", installation().url));
    let response = request.json(&json!({"bootstrap": {"user": "uninvited"}})).send().unwrap();
    assert!(!response.text().unwrap().contains("cairn_"), "no token comes back");
    assert!(!installation().get::<Value>("users").to_string().contains("uninvited"));
}

#[test]
fn the_issuer_publishes_the_key_that_kms_holds() {
    let get = |url: &str| http_client().get(url).send().unwrap().json::<Value>().unwrap();
    let discovery = get(&format!("{}/.well-known/openid-configuration", installation().url));
    assert_eq!(discovery["issuer"], installation().url);
    let keys = get(discovery["jwks_uri"].as_str().unwrap());
    assert_eq!(keys["keys"][0]["n"].as_str().map(str::len), Some(342), "2,048 bits: {keys}");
}

#[test]
fn the_functions_log_json_that_names_the_run() {
    let team = Team::without_webhook(installation(), "logged");
    let commit = team.push(&saying("logged"));
    team.define(json!({}));
    let run = team.run_of(&commit, AwaitingApproval);
    let log = installation().log();
    let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries: Vec<Value> = lines.map(|line| serde_json::from_str(line).expect(line)).collect();
    let spans = entries.iter().filter_map(|entry| entry["spans"].as_array()).flatten();
    assert!(spans.into_iter().any(|span| span["run"] == run.id.to_string()), "{log}");
}
