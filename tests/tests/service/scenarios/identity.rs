use std::fs;

use cairn_model::run::Status::Applied;
use cairn_tests::{Installation, Team};
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::{hook, running};

/// Checks a token as a cloud would, from the issuer's address alone. Returns its claims.
pub fn verified(installation: &Installation, token: &str) -> Value {
    let get = |url: &str| cairn_tests::http_client().get(url).send().unwrap();
    let discovery: Value =
        get(&format!("{}/.well-known/openid-configuration", installation.url)).json().unwrap();
    let keys: JwkSet = get(discovery["jwks_uri"].as_str().unwrap()).json().unwrap();
    let key = keys.find(&jsonwebtoken::decode_header(token).unwrap().kid.unwrap()).unwrap();
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_issuer(&[&installation.url]);
    validation.set_audience(&["aws.workload.identity"]);
    jsonwebtoken::decode(token, &DecodingKey::from_jwk(key).unwrap(), &validation).unwrap().claims
}

pub fn each_phase_gets_its_own_role_and_a_token_that_verifies(installation: &Installation) {
    let team = Team::new(installation, "federated");
    let role = |phase| format!("arn:aws:iam::123456789012:role/{phase}");
    let record = |phase| {
        format!(
            "echo $AWS_ROLE_ARN $(cat $AWS_WEB_IDENTITY_TOKEN_FILE) | tee {:?}",
            team.shared(phase)
        )
    };
    let commit = team.push(&running(&record("apply")));
    let identity = json!({"aws": {"planRole": role("plan"), "applyRole": role("apply")}});
    team.define(
        json!({"approval": false, "identity": identity, "configuration": hook(&record("plan"))}),
    );
    let run = team.run_of(&commit, Applied);

    for phase in ["plan", "apply"] {
        let seen = fs::read_to_string(team.shared(phase)).unwrap();
        let (assumed, token) = seen.trim().split_once(' ').unwrap();
        assert_eq!(assumed, role(phase));
        let subject = "organization:cairn:project:default:stack:federated:deployment:default";
        assert_eq!(verified(installation, token)["sub"], format!("{subject}:operation:{phase}"));
        team.on_run("logs", &run).says(assumed).never_says(token);
    }
}
