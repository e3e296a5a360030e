//! Links users to the accounts by which forges, Slack and commits know them.

use axum::Json;
use axum::extract::Path;
use cairn_model::UserName;
use cairn_model::api::Accounts;
use cairn_model::connection::{ForgeConnection, ForgeKind};
use cairn_model::people::{Account, User};
use cairn_store::{AccountRecord, Store, Stored, TokenRecord, Transaction, UserRecord};

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, users};

/// Lets a user be removed in one transaction.
const MAX_ACCOUNTS: usize = 20;

pub async fn link(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
    Json(request): Json<Accounts>,
) -> Reply<User> {
    caller.require_admin("link accounts")?;
    let read = users::existing(&api.store, &name).await?;
    let (mut user, mut transaction) = (read.value.user.clone(), Transaction::default());
    if user.accounts.len() + request.accounts.len() > MAX_ACCOUNTS {
        return Err(ApiError::invalid(format!("a user can have at most {MAX_ACCOUNTS} accounts")));
    }
    for typed in request.accounts {
        let account = resolve(&api, &typed).await?;
        let key = account.as_str().to_owned();
        if let Some(AccountRecord(owner)) =
            api.store.find(&key).await?.filter(|it: &AccountRecord| it.0 != name)
        {
            return Err(ApiError::conflict(format!(
                "{typed} is linked to {owner}; `cairn user unlink {owner} {typed}` frees it"
            )));
        }
        if user.accounts.insert(account, typed).is_none() {
            transaction.put(&key, None, &AccountRecord(name.clone()));
        }
    }
    save(&api.store, transaction, &read, user).await
}

pub async fn unlink(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
    Json(request): Json<Accounts>,
) -> Reply<User> {
    caller.require_admin("unlink accounts")?;
    let read = users::existing(&api.store, &name).await?;
    let (mut user, mut transaction) = (read.value.user.clone(), Transaction::default());
    for typed in request.accounts {
        let (account, _) =
            (user.accounts.extract_if(.., |_, label| label.eq_ignore_ascii_case(&typed)).next())
                .ok_or_else(|| {
                    ApiError::not_found(format!(
                        "{name} has no account {typed}; `cairn user list` lists them"
                    ))
                })?;
        release(&api.store, &mut transaction, &account).await?;
    }
    save(&api.store, transaction, &read, user).await
}

pub async fn release(
    store: &Store,
    transaction: &mut Transaction,
    account: &Account,
) -> anyhow::Result<()> {
    let key = account.as_str().to_owned();
    if let Some(read) = store.get::<AccountRecord>(&key).await? {
        transaction.delete(&key, &read);
    }
    Ok(())
}

/// The token's record has a copy of the user, which spares each request a read.
async fn save(
    store: &Store,
    mut transaction: Transaction,
    read: &Stored<UserRecord>,
    user: User,
) -> Reply<User> {
    let token = read.value.token;
    transaction.put(&token, store.get(&token).await?.as_ref(), &TokenRecord(user.clone()));
    transaction.put(&user.name, Some(read), &UserRecord { user: user.clone(), token });
    store.commit(transaction).await?;
    Ok(Json(user))
}

async fn resolve(api: &Api, typed: &str) -> Result<Account, ApiError> {
    let invalid = |fix: &str| ApiError::invalid(format!("{typed:?} is not an account; {fix}"));
    let (service, name) = (typed
        .rsplit_once(':')
        .filter(|(_, name)| !name.is_empty() && name.len() <= 254))
    .ok_or_else(|| {
        invalid("write github:LOGIN, gitlab:LOGIN, gitea:LOGIN, slack:MEMBER_ID or email:ADDRESS")
    })?;
    let is_member_id = name.len() >= 9
        && name.starts_with(['U', 'W'])
        && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    match service.to_lowercase().as_str() {
        "email" if name.contains('@') => Ok(Account::email(name)),
        "email" => Err(invalid("an address has an @")),
        "slack" if is_member_id => Ok(Account::slack(name)),
        "slack" => Err(invalid("use the member ID from their Slack profile, such as U012ABCDEF")),
        forge => {
            let mut all = api.store.list::<ForgeConnection>("").await?;
            all.retain(|(id, it)| {
                ForgeKind::named(forge) == Some(it.value.kind) || id.trim_end_matches('/') == forge
            });
            let connection = match &all[..] {
                [(_, only)] => &only.value,
                [] => {
                    return Err(invalid(
                        "no such forge is connected, and `cairn connections` lists those that are",
                    ));
                }
                _ => return Err(invalid("several such forges are connected, so write HOST:LOGIN")),
            };
            let login = name.trim_start_matches('@');
            let person = async { api.forges().at(connection).await?.person(Some(login)).await };
            let person = person.await.map_err(|error| {
                ApiError::invalid(format!("{typed} can't be looked up: {error:#}"))
            })?;
            Ok(Account::on_forge(&connection.id(), person.id))
        }
    }
}
