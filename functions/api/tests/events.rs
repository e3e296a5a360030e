//! The samples in `events/`.

use cairn_aws::events::ApiCall;
use serde_json::{Value, json};

const BOOTSTRAP: &str = include_str!("../../../events/api-bootstrap.json");
const LIST_RUNS: &str = include_str!("../../../events/api-list-runs.json");

#[test]
fn the_bootstrap_sample_names_its_user() {
    let call = serde_json::from_str(BOOTSTRAP).unwrap();
    assert!(matches!(call, ApiCall::Bootstrap { user } if user.as_str() == "admin"));
}

#[test]
fn a_bootstrap_with_a_bad_name_says_what_a_name_is() {
    let error = serde_json::from_value::<ApiCall>(json!({"bootstrap": {"user": "two words"}}));
    assert!(error.unwrap_err().to_string().contains("not a valid user name"));
}

#[test]
fn the_http_sample_is_a_request_even_with_a_bootstrap_as_its_body() {
    let mut event: Value = serde_json::from_str(LIST_RUNS).unwrap();
    event["body"] = BOOTSTRAP.into();
    let ApiCall::Http(event) = serde_json::from_value(event).unwrap() else { panic!("not HTTP") };
    let request = lambda_http::request::from_str(&event).unwrap();
    assert_eq!(request.uri().path(), "/api/v1/runs");
    assert_eq!(request.headers()["authorization"], "Bearer sample-token");
}
