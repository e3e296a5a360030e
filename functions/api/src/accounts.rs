//! Links users to the accounts by which forges, Slack and commits know them.

use axum::Json;
use axum::extract::Path;
use cairn_model::UserName;
use cairn_model::api::Accounts;
use cairn_model::connection::{ForgeConnection, ForgeKind};
use cairn_model::people::{Account, User, names};
use cairn_store::{AccountRecord, Store, Transaction};

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, sso, users};

/// Lets a user be removed in one transaction.
const MAX_ACCOUNTS: usize = 20;

pub async fn link(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
    Json(request): Json<Accounts>,
) -> Reply<User> {
    caller.require_admin()?;
    let read = users::existing(&api.store, &name).await?;
    let (mut user, mut transaction) = (
        read.value.user.clone(),
        caller.audited(&api, "user.link", &name, names(&request.accounts)),
    );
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
    users::save(&api.store, transaction, &read, user).await
}

pub async fn unlink(
    api: State,
    caller: Caller,
    Path(name): Path<UserName>,
    Json(request): Json<Accounts>,
) -> Reply<User> {
    caller.require_admin()?;
    let read = users::existing(&api.store, &name).await?;
    let (mut user, mut transaction) = (
        read.value.user.clone(),
        caller.audited(&api, "user.unlink", &name, names(&request.accounts)),
    );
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
    users::save(&api.store, transaction, &read, user).await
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

async fn resolve(api: &Api, typed: &str) -> Result<Account, ApiError> {
    let invalid = |fix: &str| ApiError::invalid(format!("{typed:?} is not an account; {fix}"));
    if let Some(subject) = typed.strip_prefix("sso:").filter(|it| it.len() <= 255) {
        let connection =
            sso::connection(api).await?.ok_or_else(|| invalid("sign-on isn't set up"))?;
        return Ok(Account::signed_on(&connection.provider.issuer, subject));
    }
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
