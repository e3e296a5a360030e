//! Reads a deployed role's policies, to check the permissions that the emulator doesn't enforce.

use serde_json::Value;

use crate::ministack::{RootClient, elements};

pub struct Permissions {
    pub statements: Vec<Value>,
}

impl Permissions {
    pub fn of_role(root: &RootClient, arn: &str) -> Self {
        let role = ("RoleName", arn.rsplit('/').next().expect("a role's ARN"));
        let mut answers = Vec::new();
        for name in elements(&root.query("iam", "ListRolePolicies", &[role]), "member") {
            answers.push(root.query("iam", "GetRolePolicy", &[role, ("PolicyName", name)]));
        }
        for arn in elements(&root.query("iam", "ListAttachedRolePolicies", &[role]), "PolicyArn") {
            let version = [("PolicyArn", arn), ("VersionId", "v1")];
            answers.push(root.query("iam", "GetPolicyVersion", &version));
        }
        let documents = answers
            .iter()
            .flat_map(|xml| [elements(xml, "PolicyDocument"), elements(xml, "Document")]);
        let statements = documents.flatten().flat_map(|encoded| {
            let (text, _) = form_urlencoded::parse(encoded.as_bytes()).next().expect("a document");
            let document: Value = serde_json::from_str(&text).expect("a policy is JSON");
            document["Statement"].as_array().expect("a list of statements").clone()
        });
        Self { statements: statements.collect() }
    }

    pub fn allows(&self, action: &str, resource: &str) -> bool {
        self.allows_given(action, resource, &[])
    }

    /// Knows only what the template uses: `Allow`, and conditions that match one value.
    pub fn allows_given(&self, action: &str, resource: &str, context: &[(&str, &str)]) -> bool {
        self.statements.iter().any(|statement| {
            assert_eq!(statement["Effect"], "Allow");
            let operators =
                statement["Condition"].as_object().into_iter().flat_map(|all| all.values());
            let mut conditions = operators.filter_map(Value::as_object).flatten();
            matches(&statement["Action"], action)
                && matches(&statement["Resource"], resource)
                && conditions.all(|(key, patterns)| {
                    context.iter().any(|(name, value)| name == key && matches(patterns, value))
                })
        })
    }
}

/// A policy's field holds one string or a list of them.
pub fn strings(field: &Value) -> Vec<&str> {
    let list = field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice);
    list.iter().map(|entry| entry.as_str().expect("a string")).collect()
}

fn matches(patterns: &Value, text: &str) -> bool {
    strings(patterns).iter().any(|pattern| glob(pattern.as_bytes(), text.as_bytes()))
}

fn glob(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| glob(rest, &text[skipped..])),
        ([wanted, rest @ ..], [found, more @ ..]) => {
            (wanted == found || *wanted == b'?') && glob(rest, more)
        }
        _ => pattern.is_empty() && text.is_empty(),
    }
}
