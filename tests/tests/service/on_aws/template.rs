//! What the template grants and guards, where the emulator would let a mistake pass.

use cairn_tests::Outcome;
use cairn_tests::deployment::{Deployment, FUNCTIONS, STACK};
use cairn_tests::iam::{Permissions, strings};
use cairn_tests::ministack::{ACCOUNT, Ministack, REGION, elements};
use cairn_tests::tools::{hermetic, tool, workspace_root};
use reqwest::Method;
use serde_json::{Value, json};

use super::deployment;

fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}")
}

fn object(key: &str) -> String {
    format!("arn:aws:s3:::{}/{key}", deployment().output("BucketName"))
}

fn table() -> String {
    arn("dynamodb", &format!("table/{}", deployment().output("TableName")))
}

/// The functions whose roles allow the action.
fn who_may(action: &str, resource: &str) -> Vec<&'static str> {
    let may = |function: &&str| deployment().permissions(function).allows(action, resource);
    FUNCTIONS.into_iter().filter(may).collect()
}

#[test]
fn every_template_passes_the_linter() {
    let home = tempfile::tempdir().unwrap();
    let parts = std::fs::read_dir(workspace_root().join("infra/parts")).unwrap();
    let parts = parts.map(|entry| entry.unwrap().path());
    for template in parts.chain([workspace_root().join("infra/template.yaml")]) {
        let mut validate = hermetic(tool("sam"), home.path());
        validate.args(["validate", "--lint", "--template-file"]).arg(template);
        Outcome::of(&mut validate).succeeds().says("is a valid SAM Template");
    }
}

#[test]
fn each_function_may_read_its_event_sources() {
    let path = "/2015-03-31/event-source-mappings";
    let listing: Value =
        serde_json::from_str(&deployment().root().rest("lambda", Method::GET, path, "")).unwrap();
    let mappings = listing["EventSourceMappings"].as_array().unwrap();
    assert_eq!(mappings.len(), 5);
    for mapping in mappings {
        let source = mapping["EventSourceArn"].as_str().unwrap();
        let function = mapping["FunctionArn"].as_str().unwrap().rsplit('-').next().unwrap();
        if source.starts_with("arn:aws:sqs:") {
            assert_eq!(mapping["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]));
            for action in
                ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes", "ChangeMessageVisibility"]
            {
                assert_eq!(who_may(&format!("sqs:{action}"), source), [function], "{action}");
            }
        } else {
            for action in ["DescribeStream", "GetRecords", "GetShardIterator", "ListStreams"] {
                assert_eq!(who_may(&format!("dynamodb:{action}"), source), [function], "{action}");
            }
        }
    }
}

#[test]
fn only_the_webhook_and_the_dispatcher_send_to_queues() {
    let senders = |queue| who_may("sqs:SendMessage", &arn("sqs", &format!("{STACK}-{queue}")));
    assert_eq!(senders("sources"), ["dispatcher", "webhook"]);
    assert_eq!(senders("scheduler"), ["dispatcher"]);
    assert_eq!(senders("harvester"), ["dispatcher"]);
    assert_eq!(senders("notifier"), ["dispatcher"]);
}

#[test]
fn whoever_reads_objects_can_tell_a_missing_one_from_a_forbidden_one() {
    let bucket = object("").trim_end_matches('/').to_owned();
    let listers = who_may("s3:ListBucket", &bucket);
    for key in ["reports/any", "documents/any"] {
        assert!(
            who_may("s3:GetObject", &object(key)).iter().all(|it| listers.contains(it)),
            "{key}"
        );
    }
}

#[test]
fn the_notifier_reads_masked_plans_and_nothing_that_holds_secrets() {
    assert_eq!(who_may("s3:GetObject", &object("runs/any/plan-1.json")), ["api", "notifier"]);
    for key in ["runs/any/files-1.tar.zst", "state/any", "reports/any", "inputs/any", "sources/any"]
    {
        assert!(!who_may("s3:GetObject", &object(key)).contains(&"notifier"), "{key}");
    }
}

#[test]
fn only_the_api_writes_state_and_nobody_deletes_it() {
    assert_eq!(who_may("s3:PutObject", &object("state/any")), ["api"]);
    assert!(who_may("s3:DeleteObject", &object("state/any")).is_empty());
}

#[test]
fn each_secret_is_readable_only_by_the_functions_that_use_it() {
    let readers = |name| {
        who_may(
            "secretsmanager:GetSecretValue",
            &arn("secretsmanager", &format!("secret:{name}-AbC123")),
        )
    };
    assert_eq!(readers("cairn/installation-key"), ["api", "scheduler"]);
    assert_eq!(readers("cairn/webhook-secret"), ["api", "webhook"]);
    assert_eq!(readers("cairn/user/any"), ["api", "scheduler"]);
    assert_eq!(readers("cairn/connection/forge/any"), ["api", "notifier", "scheduler"]);
    assert_eq!(readers("cairn/connection/slack-token/any"), ["api", "notifier"]);
    assert_eq!(readers("cairn/connection/slack-signing/any"), ["api", "approval"]);
    assert!(readers("another/user/any").is_empty());
}

#[test]
fn the_dispatcher_can_delete_only_outbox_items() {
    let dispatcher = deployment().permissions("dispatcher");
    let may_delete = |partition| {
        dispatcher.allows_given(
            "dynamodb:DeleteItem",
            &table(),
            &[("dynamodb:LeadingKeys", partition)],
        )
    };
    assert!(may_delete("outbox") && !may_delete("targets"));
    assert!(dispatcher.allows("dynamodb:Query", &format!("{}/index/due", table())));
    assert_eq!(
        who_may("dynamodb:PutItem", &table()),
        ["api", "approval", "harvester", "notifier", "scheduler"]
    );
}

#[test]
fn no_role_has_a_wildcard_action_or_a_needless_wildcard_resource() {
    let without_resources = ["dynamodb:ListStreams", "ecs:DescribeTaskDefinition"];
    for function in FUNCTIONS {
        let permissions = deployment().permissions(function);
        assert!(
            permissions
                .allows("logs:PutLogEvents", &arn("logs", "log-group:/cairn/cairn:log-stream:any"))
        );
        for statement in permissions.statements {
            let anywhere = strings(&statement["Resource"]).contains(&"*");
            for action in strings(&statement["Action"]) {
                assert!(!action.contains('*'), "{function}: {action}");
                assert!(!anywhere || without_resources.contains(&action), "{function}: {action}");
            }
        }
    }
}

#[test]
fn a_task_has_no_role_and_ecs_can_pull_its_image_and_keep_its_log() {
    let wanted = json!({"taskDefinition": format!("{STACK}_runner")});
    let definition =
        &deployment().root().call("ecs", "DescribeTaskDefinition", &wanted)["taskDefinition"];
    assert_eq!(definition["taskRoleArn"].as_str().unwrap_or_default(), "");
    let ecs =
        Permissions::of_role(deployment().root(), definition["executionRoleArn"].as_str().unwrap());
    let (_, image) = deployment().output("RunnerImage").split_once('/').unwrap();
    let repository = arn("ecr", &format!("repository/{}", image.trim_end_matches(":latest")));
    for action in ["ecr:GetAuthorizationToken", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"] {
        assert!(ecs.allows(action, &repository), "{action}");
    }
    assert!(
        ecs.allows("logs:CreateLogStream", &arn("logs", "log-group:/cairn/cairn:log-stream:task"))
    );
    assert!(who_may("ecs:StopTask", &arn("ecs", "task/somebody-elses/1")).is_empty());
}

#[test]
fn each_queue_has_dead_letters_that_raise_an_alarm() {
    let root = deployment().root();
    let alarms = root.query("monitoring", "DescribeAlarms", &[]);
    for queue in
        ["sources", "scheduler", "harvester", "notifier"].map(|name| format!("{STACK}-{name}"))
    {
        let url = &root.call("sqs", "GetQueueUrl", &json!({"QueueName": queue}))["QueueUrl"];
        let settings = root.call(
            "sqs",
            "GetQueueAttributes",
            &json!({"QueueUrl": url, "AttributeNames": ["All"]}),
        );
        let dead_letters = format!("{queue}-dead-letters");
        assert!(settings["Attributes"]["RedrivePolicy"].as_str().unwrap().contains(&dead_letters));
    }
    let watched = elements(&alarms, "MetricName");
    assert_eq!(watched.iter().filter(|it| **it == "ApproximateNumberOfMessagesVisible").count(), 4);
}

#[test]
fn the_table_and_the_bucket_are_recoverable_and_outlive_the_stack() {
    let stack = [("StackName", STACK), ("TemplateStage", "Processed")];
    let answer = deployment().root().query("cloudformation", "GetTemplate", &stack);
    let template: Value =
        serde_json::from_str(&elements(&answer, "TemplateBody")[0].replace("&quot;", "\""))
            .unwrap();
    let resources = &template["Resources"];
    for name in ["Table", "Bucket", "InstallationKey", "WebhookSecret"] {
        assert_eq!(resources[name]["DeletionPolicy"], "RetainExceptOnCreate", "{name}");
        assert_eq!(resources[name]["UpdateReplacePolicy"], "Retain", "{name}");
    }
    let (table, bucket) = (&resources["Table"]["Properties"], &resources["Bucket"]["Properties"]);
    assert_eq!(table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"], true);
    assert_eq!(table["SSESpecification"]["SSEEnabled"], true);
    assert_eq!(bucket["VersioningConfiguration"]["Status"], "Enabled");
    assert!(bucket["BucketEncryption"].is_object());
}

#[test]
fn an_installation_can_use_its_owners_keys_and_vpc() {
    let ministack = Ministack::start();
    let kind = json!({"KeySpec": "RSA_2048", "KeyUsage": "SIGN_VERIFY"});
    let keys = [(); 2].map(|()| ministack.root.call("kms", "CreateKey", &kind));
    let [current, previous] =
        keys.each_ref().map(|key| key["KeyMetadata"]["Arn"].as_str().unwrap());
    let vpc = ministack.root.query("ec2", "CreateVpc", &[("CidrBlock", "10.1.0.0/16")]);
    let parameters = [
        format!("SigningKeyArn={current}"),
        format!("PreviousSigningKeyArn={previous}"),
        format!("VpcId={}", elements(&vpc, "vpcId")[0]),
        "SubnetIds=subnet-0a,subnet-0b".to_owned(),
    ];
    let own = Deployment::start(ministack, &parameters);

    let key_set = cairn_tests::http_client().get(format!("{}/.well-known/jwks.json", own.url()));
    let key_set: Value = key_set.send().unwrap().json().unwrap();
    assert_eq!(key_set["keys"].as_array().map(Vec::len), Some(2), "{key_set}");
    let api = own.permissions("api");
    assert!(api.allows("kms:Sign", current) && !api.allows("kms:Sign", previous));
    let scheduler = own.root().function(&format!("{STACK}-scheduler"));
    assert_eq!(scheduler["Environment"]["Variables"]["CAIRN_SUBNETS"], "subnet-0a,subnet-0b");
    assert!(!own.root().query("ec2", "DescribeVpcs", &[]).contains("10.213.0.0/20"));
    assert!(deployment().root().query("ec2", "DescribeVpcs", &[]).contains("10.213.0.0/20"));
}
