//! Gives roles to users and to the sign-on provider's groups.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Query;
use cairn_model::access::{Grant, Grantee};
use cairn_model::api::{Assignment, Page, Paging};
use cairn_model::definition::MAX_DEFINITION_BYTES;
use cairn_store::{GroupRoles, SSO, UserRecord};

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, paging, users};

/// A user's roles are copied into each run that they approve in advance.
const MAX_ROLES: usize = 100;

pub fn check_count(roles: usize) -> Result<(), ApiError> {
    let advice =
        format!("one user or group can have at most {MAX_ROLES} roles; give them by label");
    if roles <= MAX_ROLES { Ok(()) } else { Err(ApiError::invalid(advice)) }
}

pub async fn list(
    api: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Page<Assignment>> {
    caller.require_admin()?;
    let GroupRoles(groups) = api.store.find(&SSO.to_owned()).await?.unwrap_or_default();
    let users = api.store.list::<UserRecord>("").await?.into_iter();
    let holders = (groups.into_iter().map(|(name, roles)| (Grantee::Group(name), roles)))
        .chain(users.map(|(name, it)| (Grantee::User(name), it.value.user.grants)));
    let mut all = Vec::new();
    for (to, roles) in holders {
        all.extend(
            roles
                .into_iter()
                .map(|role| (format!("{to} {role}"), Assignment { to: to.clone(), role })),
        );
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Json(paging::of(paging, all).await?))
}

pub async fn grant(api: State, caller: Caller, Json(it): Json<Assignment>) -> Reply<Assignment> {
    let add = |roles: &mut BTreeSet<Grant>| {
        roles.insert(it.role.clone());
        check_count(roles.len())
    };
    change(&api, &caller, "role.grant", &it, add).await
}

pub async fn revoke(api: State, caller: Caller, Json(it): Json<Assignment>) -> Reply<Assignment> {
    let missing = || {
        ApiError::not_found(format!(
            "{} has no role {}; `cairn role list` lists them",
            it.to, it.role
        ))
    };
    let remove = |roles: &mut BTreeSet<Grant>| roles.take(&it.role).map(drop).ok_or_else(missing);
    change(&api, &caller, "role.revoke", &it, remove).await
}

async fn change(
    api: &Api,
    caller: &Caller,
    action: &str,
    assignment: &Assignment,
    edit: impl Fn(&mut BTreeSet<Grant>) -> Result<(), ApiError>,
) -> Reply<Assignment> {
    caller.require_admin()?;
    let mut transaction = caller.audited(api, action, &assignment.to, &assignment.role);
    match &assignment.to {
        Grantee::User(name) => {
            let read = users::existing(&api.store, name).await?;
            let mut user = read.value.user.clone();
            edit(&mut user.grants)?;
            _ = users::save(&api.store, transaction, &read, user).await?;
        }
        Grantee::Group(name) => {
            let read = api.store.get::<GroupRoles>(&SSO.to_owned()).await?;
            let mut groups = read.as_ref().map(|it| it.value.clone()).unwrap_or_default();
            edit(groups.0.entry(name.clone()).or_default())?;
            groups.0.retain(|_, roles| !roles.is_empty());
            if transaction.put(&SSO.to_owned(), read.as_ref(), &groups).size().1
                > MAX_DEFINITION_BYTES
            {
                return Err(ApiError::invalid(
                    "the groups have too many roles; give them by label",
                ));
            }
            api.store.commit(transaction).await?;
        }
    }
    Ok(Json(assignment.clone()))
}
