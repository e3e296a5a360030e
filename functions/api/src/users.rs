//! Named users, each with one token, of which only the hash is kept.

use axum::Json;
use axum::extract::Path;
use cairn_model::api::{Credentials, NewUser, UserList};
use cairn_model::people::User;
use cairn_model::{Digest, UserName};
use cairn_store::{Store, Stored, TokenRecord, Transaction, UserRecord, random_hex};

use crate::error::{ApiError, Reply};
use crate::{Caller, State, accounts};

/// Makes `name` an administrator with a new token, for a caller whom the platform has authorised.
pub async fn bootstrap(store: &Store, name: UserName) -> anyhow::Result<Credentials> {
    let existing = store.get::<UserRecord>(&name).await?;
    let accounts = existing.as_ref().map(|it| it.value.user.accounts.clone()).unwrap_or_default();
    issue_token(store, User { name, admin: true, accounts }, existing).await
}

async fn issue_token(
    store: &Store,
    user: User,
    existing: Option<Stored<UserRecord>>,
) -> anyhow::Result<Credentials> {
    let token = format!("cairn_{}", random_hex::<32>());
    let record = UserRecord { user: user.clone(), token: Digest::of(&token) };
    let mut transaction = revoking(store, existing.as_ref()).await?;
    transaction.put(&user.name, existing.as_ref(), &record).put(
        &record.token,
        None,
        &TokenRecord(user.clone()),
    );
    store.commit(transaction).await?;
    Ok(Credentials { user, token })
}

async fn revoking(store: &Store, user: Option<&Stored<UserRecord>>) -> anyhow::Result<Transaction> {
    let mut transaction = Transaction::default();
    if let Some(user) = user
        && let Some(token) = store.get::<TokenRecord>(&user.value.token).await?
    {
        transaction.delete(&user.value.token, &token);
    }
    Ok(transaction)
}

pub async fn existing(store: &Store, name: &UserName) -> Result<Stored<UserRecord>, ApiError> {
    store.get(name).await?.ok_or_else(|| {
        ApiError::not_found(format!("there is no user {name}; `cairn user list` lists them"))
    })
}

pub async fn list(api: State, caller: Caller) -> Reply<UserList> {
    caller.require_admin("list users")?;
    let users = api.store.list::<UserRecord>("").await?;
    Ok(Json(UserList { users: users.into_iter().map(|(_, record)| record.value.user).collect() }))
}

pub async fn add(api: State, caller: Caller, Json(user): Json<NewUser>) -> Reply<Credentials> {
    caller.require_admin("add users")?;
    if api.store.get::<UserRecord>(&user.name).await?.is_some() {
        let name = user.name;
        return Err(ApiError::conflict(format!(
            "the user {name} exists; `cairn user token {name}` replaces their token"
        )));
    }
    Ok(Json(issue_token(&api.store, User::new(user.name, user.admin), None).await?))
}

pub async fn replace_token(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
) -> Reply<Credentials> {
    if caller.user.name != name {
        caller.require_admin("replace another user's token")?;
    }
    let record = existing(&api.store, &name).await?;
    Ok(Json(issue_token(&api.store, record.value.user.clone(), Some(record)).await?))
}

pub async fn remove(api: State, caller: Caller, Path(name): Path<UserName>) -> Reply<User> {
    caller.require_admin("remove users")?;
    let record = existing(&api.store, &name).await?;
    let mut transaction = revoking(&api.store, Some(&record)).await?;
    transaction.delete(&name, &record);
    for account in record.value.user.accounts.keys() {
        accounts::release(&api.store, &mut transaction, account).await?;
    }
    api.store.commit(transaction).await?;
    Ok(Json(record.value.user))
}
