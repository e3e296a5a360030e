//! Users, roles, tokens and the audit log.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::UserName;
use crate::access::{Grant, Grantee};
use crate::people::User;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    pub roles: Vec<Grant>,
}

/// Each reads `slack:MEMBER_ID`, `email:ADDRESS`, `sso:SUBJECT`, or a forge's kind or host, a colon and a login.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accounts {
    pub accounts: Vec<String>,
}

/// The only time that a token is shown.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Credentials {
    pub user: User,
    pub token: String,
    pub id: String,
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    pub to: Grantee,
    pub role: Grant,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What it is for.
    pub label: String,
    /// Whose it is, if not the caller's.
    pub user: Option<UserName>,
    /// The most that it allows. It never allows more than its user may do.
    pub limit: Option<Grant>,
    pub seconds: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Api,
    /// In a browser's cookie.
    Session,
    /// Traded once for a session.
    Link,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TokenView {
    pub id: String,
    pub user: UserName,
    pub kind: TokenKind,
    pub label: String,
    pub limit: Option<Grant>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TokenFilter {
    /// The caller, if none.
    pub user: Option<UserName>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Me {
    pub user: User,
    /// The one that this request came with.
    pub token: Option<TokenView>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    pub url: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AuditFilter {
    /// Text that the actor, the action, the subject or the detail has.
    pub search: Option<String>,
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
}
