use cairn_model::run::Status::AwaitingApproval;
use cairn_tests::ministack::{REGION, RootClient, elements};
use cairn_tests::{Installation, Team};
use indoc::formatdoc;
use reqwest::Method;
use serde_json::json;

pub fn applies_a_bucket_and_a_vpc(installation: &Installation, cloud: &RootClient, bucket: &str) {
    let team = Team::new(installation, "cloud");
    let commit = team.push(&formatdoc! {r#"
        provider "aws" {{
          region                      = "{REGION}"
          s3_use_path_style           = true
          skip_credentials_validation = true
          skip_metadata_api_check     = true
          skip_requesting_account_id  = true
        }}
        resource "aws_s3_bucket" "assets" {{
          bucket = "{bucket}"
        }}
        resource "aws_vpc" "main" {{
          cidr_block = "10.42.0.0/16"
        }}
        output "vpc" {{
          value = aws_vpc.main.id
        }}
    "#});
    let variables = [
        ("AWS_ENDPOINT_URL", cloud.url.as_str()),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];
    team.define(json!({"environment": variables.map(|(name, value)| json!({"name": name, "value": value}))}));
    let has_bucket = || elements(&cloud.rest("s3", Method::GET, "/", ""), "Name").contains(&bucket);

    let run = team.run_of(&commit, AwaitingApproval);
    assert_eq!(run.changes.add, 2);
    assert!(!has_bucket());

    team.on_run("approve", &run).succeeds();
    assert!(has_bucket());
    let outputs = team.outputs();
    let vpc = cloud.query("ec2", "DescribeVpcs", &[("VpcId.1", outputs["vpc"].as_str().unwrap())]);
    assert!(elements(&vpc, "cidrBlock").contains(&"10.42.0.0/16"), "{vpc}");
}
