//! Named users.

use axum::Json;
use axum::extract::{Path, Query};
use cairn_model::UserName;
use cairn_model::access::Role;
use cairn_model::api::{Credentials, NewUser, Page, Paging, TokenKind};
use cairn_model::audit::Entry;
use cairn_model::people::{User, names};
use cairn_store::{Store, Stored, Transaction, UserRecord};
use jiff::SignedDuration;

use crate::error::{ApiError, Reply};
use crate::roles::check_count;
use crate::tokens::{self, Issue};
use crate::{Caller, State, accounts, paging};

const TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(90 * 24);

/// Makes `name` an administrator with a new token, for a caller whom the platform has authorised.
pub async fn bootstrap(store: &Store, name: UserName) -> anyhow::Result<Credentials> {
    let existing = store.get::<UserRecord>(&name).await?;
    let mut user =
        existing.as_ref().map_or_else(|| User::new(name.clone(), []), |it| it.value.user.clone());
    user.grants.insert(Role::Administrator.everywhere());
    let mut transaction = Transaction::default();
    transaction.audit(&Entry::new(store.now(), "the AWS account", "user.bootstrap", name, ""));
    with_one_token(store, transaction, user, existing).await
}

/// Stores the user with a new token in the place of all that they have.
async fn with_one_token(
    store: &Store,
    mut transaction: Transaction,
    user: User,
    existing: Option<Stored<UserRecord>>,
) -> anyhow::Result<Credentials> {
    let (created_at, signed_on_at) = existing
        .as_ref()
        .map_or((store.now(), None), |it| (it.value.created_at, it.value.signed_on_at));
    tokens::revoke_all(store, &mut transaction, &user.name).await?;
    transaction.put(
        &user.name,
        existing.as_ref(),
        &UserRecord { user: user.clone(), created_at, signed_on_at },
    );
    let first = Issue::session(user, Some(created_at), "first token");
    let issue = Issue { kind: TokenKind::Api, lifetime: TOKEN_LIFETIME, ..first };
    let credentials = issue.add_to(&mut transaction, store.now());
    store.commit(transaction).await.map(|()| credentials)
}

pub async fn existing(store: &Store, name: &UserName) -> Result<Stored<UserRecord>, ApiError> {
    store.get(name).await?.ok_or_else(|| {
        ApiError::not_found(format!("there is no user {name}; `cairn user list` lists them"))
    })
}

pub async fn save(
    store: &Store,
    mut transaction: Transaction,
    read: &Stored<UserRecord>,
    user: User,
) -> Reply<User> {
    transaction.put(&user.name, Some(read), &UserRecord { user: user.clone(), ..read.value });
    store.commit(transaction).await?;
    Ok(Json(user))
}

pub async fn list(api: State, caller: Caller, Query(paging): Query<Paging>) -> Reply<Page<User>> {
    caller.require_admin()?;
    let store = &api.store;
    let read = |after, limit| async move {
        Ok(paging::all_of(store.page::<UserRecord>("", after, limit).await?, |it| it.user))
    };
    Ok(Json(paging::fill(paging, read).await?))
}

pub async fn add(api: State, caller: Caller, Json(new): Json<NewUser>) -> Reply<Credentials> {
    caller.require_admin()?;
    let NewUser { name, roles } = new;
    check_count(roles.len())?;
    if api.store.get::<UserRecord>(&name).await?.is_some() {
        return Err(ApiError::conflict(format!(
            "the user {name} exists; `cairn user token {name}` replaces their tokens"
        )));
    }
    let transaction = caller.audited(&api, "user.add", &name, names(&roles));
    Ok(Json(with_one_token(&api.store, transaction, User::new(name, roles), None).await?))
}

pub async fn replace_tokens(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
) -> Reply<Credentials> {
    caller.require_admin()?;
    let (record, transaction) =
        (existing(&api.store, &name).await?, caller.audited(&api, "token.replace", &name, ""));
    Ok(Json(
        with_one_token(&api.store, transaction, record.value.user.clone(), Some(record)).await?,
    ))
}

pub async fn remove(api: State, caller: Caller, Path(name): Path<UserName>) -> Reply<User> {
    caller.require_admin()?;
    let record = existing(&api.store, &name).await?;
    let mut transaction = caller.audited(&api, "user.remove", &name, "");
    tokens::revoke_all(&api.store, &mut transaction, &name).await?;
    transaction.delete(&name, &record);
    for account in record.value.user.accounts.keys() {
        accounts::release(&api.store, &mut transaction, account).await?;
    }
    api.store.commit(transaction).await?;
    Ok(Json(record.value.user))
}
