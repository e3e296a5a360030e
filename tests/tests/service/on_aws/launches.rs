//! How tasks are started on ECS, and what happens when ECS won't.

use cairn_model::api::RunView;
use cairn_model::run::Status::{self, AwaitingApproval, Failed};
use cairn_tests::ecs::Mishap;
use cairn_tests::{Team, wait_for};
use serde_json::{Value, json};

use super::{deployment, installation};
use crate::scenarios::saying;

/// Starts the first run of a team whose stack is on a Cluster with this spec.
fn team_on_cluster(name: &'static str, spec: Value) -> Team<'static> {
    let team = Team::without_webhook(installation(), name);
    team.push(&saying(name));
    let stack = team.stack(name, json!({"clusterRef": {"name": "own"}}));
    team.sync(&[team.document("Cluster", "own", spec), stack], &[]).succeeds();
    team
}

fn create_ecs_cluster(name: &str) {
    deployment().root().call("ecs", "CreateCluster", &json!({"clusterName": name}));
}

/// A launch that came to nothing is tried again by the timer, so this keeps firing it.
fn hurried_run(team: &Team, status: Status) -> RunView {
    wait_for("the run to come to rest", || {
        installation().hurry_timer();
        team.runs(team.name).pop().filter(|run| !run.status.is_in_progress())
    });
    team.run_where(team.name, status, |_| true)
}

#[test]
fn a_task_starts_in_the_installations_network_with_only_an_address_and_a_token() {
    let team = team_on_cluster("defaults", json!({}));
    let run = team.run_where("defaults", AwaitingApproval, |_| true);
    let request = &deployment().ecs.tasks_of(&run.id)[0].request;
    assert_eq!((&request["cluster"], &request["launchType"]), (&json!("cairn"), &json!("FARGATE")));
    let network = &request["networkConfiguration"]["awsvpcConfiguration"];
    assert_eq!(network["assignPublicIp"], "ENABLED");
    assert_eq!(network["subnets"].as_array().unwrap().len(), 2);
    assert!(network["securityGroups"][0].as_str().unwrap().starts_with("sg-"));
    let variables =
        request["overrides"]["containerOverrides"][0]["environment"].as_array().unwrap();
    let names: Vec<_> = variables.iter().map(|variable| &variable["name"]).collect();
    assert_eq!(names, ["CAIRN_URL", "CAIRN_LAUNCH_TOKEN"]);
}

#[test]
fn a_cluster_sets_the_place_size_and_image_of_its_tasks() {
    create_ecs_cluster("test-custom");
    let image = "registry.example.com/team/runner:7";
    deployment().ecs.push_image(image);
    let ecs = json!({"cluster": "test-custom", "subnets": ["subnet-0a"], "securityGroups": ["sg-0b"], "assignPublicIp": false});
    let team =
        team_on_cluster("custom", json!({"image": image, "cpu": 2048, "memory": 8192, "ecs": ecs}));
    let run = team.run_where("custom", AwaitingApproval, |_| true);
    team.on_run("approve", &run).succeeds();

    let [plan, apply] = &deployment().ecs.tasks_of(&run.id)[..] else { panic!("not two tasks") };
    assert_eq!(plan.definition["taskDefinitionArn"], apply.definition["taskDefinitionArn"]);
    assert_eq!(apply.image(), image);
    assert_eq!(apply.definition["containerDefinitions"][0]["stopTimeout"], 120);
    assert_eq!(apply.request["cluster"], "test-custom");
    assert_eq!(
        [&apply.request["overrides"]["cpu"], &apply.request["overrides"]["memory"]],
        ["2048", "8192"]
    );
    assert_eq!(
        apply.request["networkConfiguration"]["awsvpcConfiguration"],
        json!({"subnets": ["subnet-0a"], "securityGroups": ["sg-0b"], "assignPublicIp": "DISABLED"})
    );
}

/// Only the stop events of the image's own task definition can tell Cairn of this.
#[test]
fn an_image_that_cannot_be_pulled_fails_the_run_with_the_reason() {
    let team = team_on_cluster("unpulled", json!({"image": "registry.example.com/never-pushed:1"}));
    let message = hurried_run(&team, Failed).message.unwrap();
    assert!(message.contains("CannotPullContainerError"), "{message}");
}

#[test]
fn a_run_waits_out_a_lack_of_capacity_or_quota() {
    create_ecs_cluster("test-full");
    // The SDK tries a throttled call three times before it gives up.
    let mishaps = [Mishap::NoCapacity, Mishap::OverQuota].into_iter().chain([Mishap::Throttled; 3]);
    deployment().ecs.schedule("test-full", mishaps);
    let team = team_on_cluster("crowded", json!({"ecs": {"cluster": "test-full"}}));
    let run = hurried_run(&team, AwaitingApproval);
    let tasks = deployment().ecs.tasks_of(&run.id);
    let launches: Vec<_> = tasks.iter().map(|task| &task.request["startedBy"]).collect();
    assert_eq!(launches, [&json!(format!("{}_4", run.id))]);
}

#[test]
fn a_launch_whose_answer_is_lost_starts_one_task() {
    create_ecs_cluster("test-lossy");
    deployment().ecs.schedule("test-lossy", [Mishap::AnswerLost]);
    let team = team_on_cluster("lossy", json!({"ecs": {"cluster": "test-lossy"}}));
    let run = team.run_where("lossy", AwaitingApproval, |_| true);
    assert_eq!(deployment().ecs.mishaps_left("test-lossy"), 0);
    assert_eq!(deployment().ecs.tasks_of(&run.id).len(), 1);
}

#[test]
fn an_ecs_cluster_that_is_missing_or_not_allowed_fails_the_run_with_the_cause() {
    create_ecs_cluster("payments");
    for (name, cluster, cause) in
        [("absent", "test-absent", "ClusterNotFound"), ("foreign", "payments", "OtherEcsClusters")]
    {
        let team = team_on_cluster(name, json!({"ecs": {"cluster": cluster}}));
        let message = team.run_where(name, Failed, |_| true).message.unwrap();
        assert!(message.contains(cause), "{message}");
    }
}
