//! Who may do what. [`authorise`] decides it for the API, the console, Slack and comments alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::people::{Account, User, names};
use crate::{StackName, TargetName, UserName, serde_as_text};

/// Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Viewer,
    Operator,
    Approver,
    Administrator,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Operator, Self::Approver, Self::Administrator];

    pub fn everywhere(self) -> Grant {
        Grant { role: self, scope: Scope::Everything }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Everything,
    Stack(StackName),
    Label(String, String),
}

/// `ROLE`, `ROLE:stack:NAME` or `ROLE:label:KEY=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub role: Role,
    pub scope: Scope,
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let mut parts = text.trim().splitn(3, ':');
            let name = parts.next()?;
            let role =
                Role::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name))?;
            let scope = match (parts.next(), parts.next()) {
                (None, _) => Scope::Everything,
                (Some("stack"), name) => Scope::Stack(name?.parse().ok()?),
                (Some("label"), label) => {
                    let (key, value) = label?.split_once('=')?;
                    Scope::Label(key.to_owned(), value.to_owned())
                }
                _ => return None,
            };
            (text.len() <= 400).then_some(Self { role, scope })
        };
        read().ok_or_else(|| {
            "a role is viewer, operator, approver or administrator, perhaps followed by :stack:NAME \
             or :label:KEY=VALUE"
                .to_owned()
        })
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Everything => self.role.fmt(f),
            Scope::Stack(name) => write!(f, "{}:stack:{name}", self.role),
            Scope::Label(key, value) => write!(f, "{}:label:{key}={value}", self.role),
        }
    }
}

serde_as_text!(Grant);

/// Who can be given a role: `user:NAME` or `group:NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grantee {
    User(UserName),
    Group(String),
}

impl Grantee {
    fn is(&self, user: &User) -> bool {
        match self {
            Self::User(name) => {
                *name == user.name || user.accounts.contains_key(&Account::email(name.as_str()))
            }
            Self::Group(group) => user.groups.contains(group),
        }
    }
}

impl FromStr for Grantee {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("user", name)) => name.parse().map(Self::User).map_err(|it| it.to_string()),
            Some(("group", name)) if (1..=256).contains(&name.len()) => {
                Ok(Self::Group(name.to_owned()))
            }
            _ => Err("write user:NAME or group:NAME".to_owned()),
        }
    }
}

impl fmt::Display for Grantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => write!(f, "user:{name}"),
            Self::Group(name) => write!(f, "group:{name}"),
        }
    }
}

serde_as_text!(Grantee);

/// What a stack's definition says of who may see it and approve its plans.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Permissions {
    pub labels: BTreeMap<String, String>,
    /// Plural's `bindings`, as viewers and as approvers.
    pub readers: BTreeSet<Grantee>,
    pub writers: BTreeSet<Grantee>,
    /// The only ones who may approve. With nobody named, all who have that role.
    pub users: BTreeSet<UserName>,
    pub required: usize,
    pub allow_author: bool,
}

impl Default for Permissions {
    fn default() -> Self {
        let (labels, readers, writers, users) = Default::default();
        Self { labels, readers, writers, users, required: 1, allow_author: true }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    View,
    /// Plan, ask for an apply, cancel, retry and pause.
    Operate,
    /// Approve, reject, and run named commands.
    Decide,
    Destroy,
    Resume,
    Reveal,
    /// Definitions, secrets, users, connections and the audit log, which are no one stack's.
    Manage,
}

impl Action {
    fn terms(self) -> (Role, &'static str) {
        match self {
            Self::View => (Role::Viewer, "see"),
            Self::Operate => (Role::Operator, "run or stop"),
            Self::Decide => (Role::Approver, "decide on"),
            Self::Destroy => (Role::Administrator, "destroy"),
            Self::Resume => (Role::Administrator, "resume"),
            Self::Reveal => (Role::Administrator, "see the sensitive outputs of"),
            Self::Manage => (Role::Administrator, "manage"),
        }
    }
}

/// With no stack, the action is on the whole installation. The error says why it is refused.
pub fn authorise(
    user: &User,
    action: Action,
    stack: Option<(&StackName, &Permissions)>,
) -> Result<(), String> {
    let (stack, name, (needed, verb)) =
        (stack.filter(|_| action != Action::Manage), &user.name, action.terms());
    let what = stack.map_or("the installation", |(name, _)| name.as_str());
    let role_by = |grant: &Grant| match (&grant.scope, stack) {
        (Scope::Everything, _) => Some(grant.role),
        (Scope::Stack(scope), Some((name, _))) => (scope == name).then_some(grant.role),
        (Scope::Label(key, value), Some((_, it))) => {
            (it.labels.get(key) == Some(value)).then_some(grant.role)
        }
        (_, None) => None,
    };
    let bound = stack
        .into_iter()
        .flat_map(|(_, it)| [(&it.readers, Role::Viewer), (&it.writers, Role::Approver)]);
    let bound = bound.filter(|(all, _)| all.iter().any(|it| it.is(user))).map(|(_, role)| role);
    let role = user.grants.iter().filter_map(role_by).chain(bound).max();

    let named =
        stack.map(|(_, it)| &it.users).filter(|it| action == Action::Decide && !it.is_empty());
    if let Some(named) = named.filter(|named| role.is_some() && !named.contains(name)) {
        return Err(format!("{name} is not among the approvers of {what}: {}", names(named)));
    }
    // Being named is enough for whoever can see the plan.
    let least = if named.is_some() { Role::Viewer } else { needed };
    if role < Some(least) {
        return Err(format!("{name} may not {verb} {what}; that takes the role {least}"));
    }
    match &user.limit {
        Some(limit) if role_by(limit) < Some(needed) => {
            Err(format!("this token may not {verb} {what}; it is limited to {limit}"))
        }
        _ => Ok(()),
    }
}

impl Permissions {
    /// The error says why `user` has no say.
    pub fn include(&self, user: &User, target: &TargetName) -> Result<(), String> {
        authorise(user, Action::Decide, Some((&target.stack, self)))
    }

    /// The error says why `user` may not approve code by these `authors`.
    pub fn admit(
        &self,
        user: &User,
        target: &TargetName,
        authors: &BTreeSet<Account>,
    ) -> Result<(), String> {
        self.include(user, target)?;
        let (name, rule) =
            (&user.name, format!("a change to {target} can't be approved by its author"));
        if self.allow_author || authors.is_empty() {
            Ok(())
        } else if user.accounts.keys().any(|account| authors.contains(account)) {
            Err(format!("{rule}, {name}"))
        } else if user.email().is_none() {
            Err(format!(
                "{rule}, and Cairn can't tell whether that is {name}; \
                 link their address with `cairn user link {name} email:ADDRESS`"
            ))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    fn allowed(user: &User, permissions: &Permissions) -> Vec<Action> {
        let stack = "net".parse().unwrap();
        let all = [View, Operate, Decide, Destroy, Manage].into_iter();
        all.filter(|it| authorise(user, *it, Some((&stack, permissions))).is_ok()).collect()
    }

    fn user(grants: &[&str]) -> User {
        User::new("user".parse().unwrap(), grants.iter().map(|it| it.parse().unwrap()))
    }

    #[test]
    fn a_role_counts_only_in_its_scope() {
        let net =
            Permissions { labels: [("team".into(), "a".into())].into(), ..Default::default() };
        assert_eq!(
            allowed(&user(&["administrator:stack:network", "approver:label:team=b"]), &net),
            []
        );
        assert_eq!(allowed(&user(&["viewer", "operator:label:team=a"]), &net), [View, Operate]);
        assert_eq!(
            allowed(&user(&["administrator:stack:net"]), &net),
            [View, Operate, Decide, Destroy]
        );
    }

    #[test]
    fn named_approvers_replace_the_role_and_must_still_see_the_stack() {
        let named = |name: &str| Permissions {
            users: [name.parse().unwrap()].into(),
            ..Default::default()
        };
        assert_eq!(allowed(&user(&["viewer"]), &named("user")), [View, Decide]);
        assert_eq!(allowed(&user(&[]), &named("user")), []);
        assert!(!allowed(&user(&["administrator"]), &named("other")).contains(&Decide));
    }

    #[test]
    fn a_binding_grants_and_a_tokens_limit_only_takes_away() {
        let bound =
            Permissions { writers: ["group:sre".parse().unwrap()].into(), ..Default::default() };
        let member = User { groups: ["sre".into()].into(), ..user(&[]) };
        let limited = |limit: &str| User { limit: limit.parse().ok(), ..member.clone() };
        assert_eq!(allowed(&limited("administrator"), &bound), [View, Operate, Decide]);
        assert_eq!(allowed(&limited("operator"), &bound), [View, Operate]);
        assert_eq!(allowed(&limited("approver:stack:other"), &bound), []);
    }
}
