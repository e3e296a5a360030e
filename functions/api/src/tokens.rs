//! API tokens, sessions and sign-in links. Each reads `cairn_ID_SECRET`, and only its hash is kept.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use cairn_model::access::Grant;
use cairn_model::api::{
    Credentials, Me, NewToken, Page, Paging, SignInLink, TokenFilter, TokenKind, TokenView,
};
use cairn_model::audit::Entry;
use cairn_model::people::User;
use cairn_model::{Digest, UserName};
use cairn_store::{Store, Stored, TokenRecord, Transaction, is_conflict, random_hex};
use jiff::{SignedDuration, Timestamp};

use crate::auth::unauthorized;
use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, paging, users};

const LONGEST: SignedDuration = SignedDuration::from_hours(366 * 24);
const SESSION: SignedDuration = SignedDuration::from_hours(12);
const LINK: SignedDuration = SignedDuration::from_mins(15);
/// Of each kind, for one user. So one transaction can revoke them all.
const MOST_OF_A_KIND: usize = 20;

/// A token that is about to be made.
pub struct Issue {
    pub user: User,
    pub user_created_at: Option<Timestamp>,
    pub kind: TokenKind,
    pub label: String,
    pub limit: Option<Grant>,
    pub lifetime: SignedDuration,
    pub parent: Option<String>,
}

fn prefix(user: &UserName) -> String {
    Digest::of(user.as_str()).short()
}

async fn of_user(
    store: &Store,
    user: &UserName,
) -> anyhow::Result<Vec<(String, Stored<TokenRecord>)>> {
    let mut tokens = store.list::<TokenRecord>(&prefix(user)).await?;
    tokens.retain(|(_, it)| it.value.view.user == *user);
    Ok(tokens)
}

pub async fn revoke_all(
    store: &Store,
    transaction: &mut Transaction,
    user: &UserName,
) -> anyhow::Result<()> {
    of_user(store, user).await?.iter().for_each(|(id, read)| _ = transaction.delete(id, read));
    Ok(())
}

impl Issue {
    pub fn session(user: User, user_created_at: Option<Timestamp>, label: &str) -> Self {
        let (kind, limit) = (TokenKind::Session, user.limit.clone());
        Self {
            user,
            user_created_at,
            kind,
            label: label.to_owned(),
            limit,
            lifetime: SESSION,
            parent: None,
        }
    }

    /// For the caller, with no more than they have.
    fn derived(caller: &Caller, label: &str) -> Self {
        let own = caller.token.as_ref();
        let session =
            Self::session(caller.user.clone(), own.and_then(|it| it.user_created_at), label);
        Self { parent: own.and_then(|it| it.parent.clone()), ..session }
    }

    pub fn add_to(self, transaction: &mut Transaction, now: Timestamp) -> Credentials {
        let Self { user, user_created_at, kind, label, limit, lifetime, parent } = self;
        let (id, expires_at) = (prefix(&user.name) + &random_hex::<4>(), now + lifetime);
        // The secret is 256 random bits, so a plain hash is as good as a slow one.
        let token = format!("cairn_{id}_{}", random_hex::<32>());
        let view = TokenView {
            id: id.clone(),
            user: user.name.clone(),
            kind,
            label,
            limit,
            created_at: now,
            expires_at,
        };
        transaction.put(
            &id,
            None,
            &TokenRecord { view, digest: Digest::of(&token), user_created_at, parent },
        );
        Credentials { user, token, id, expires_at }
    }

    /// Also clears away the user's expired tokens, and their oldest session where they have too many.
    pub async fn commit(
        self,
        api: &Api,
        mut transaction: Transaction,
    ) -> Result<Credentials, ApiError> {
        let (now, mut tokens) = (api.store.now(), of_user(&api.store, &self.user.name).await?);
        tokens.retain(|(_, it)| it.value.view.kind == self.kind);
        tokens.sort_by_key(|(_, it)| std::cmp::Reverse(it.value.view.expires_at));
        for (index, (id, read)) in tokens.iter().enumerate() {
            let (is_live, is_surplus) =
                (now < read.value.view.expires_at, index + 1 >= MOST_OF_A_KIND);
            if is_live && is_surplus && self.kind == TokenKind::Api {
                return Err(ApiError::conflict(format!(
                    "{} has {MOST_OF_A_KIND} tokens already; revoke one",
                    self.user.name
                )));
            } else if !is_live || is_surplus {
                transaction.delete(id, read);
            }
        }
        let credentials = self.add_to(&mut transaction, now);
        api.store.commit(transaction).await?;
        Ok(credentials)
    }
}

pub fn not_valid() -> ApiError {
    unauthorized(
        "the token is not valid, or has expired; run `cairn login`, or ask an administrator for another",
    )
}

async fn find(api: &Api, id: &str) -> anyhow::Result<Option<Stored<TokenRecord>>> {
    let is_id = (1..=64).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_hexdigit());
    if is_id { api.store.get(&id.to_owned()).await } else { Ok(None) }
}

pub async fn valid(
    api: &Api,
    token: &str,
    kind: TokenKind,
) -> Result<Stored<TokenRecord>, ApiError> {
    let found = find(api, token.split('_').nth(1).unwrap_or_default()).await?;
    let holds = |TokenRecord { view, digest, .. }: &TokenRecord| {
        *digest == Digest::of(token) && view.kind == kind && api.store.now() < view.expires_at
    };
    let found = found.filter(|it| holds(&it.value)).ok_or_else(not_valid)?;
    if let Some(parent) = &found.value.parent {
        let parent = find(api, parent).await?;
        parent.filter(|it| api.store.now() < it.value.view.expires_at).ok_or_else(not_valid)?;
    }
    Ok(found)
}

pub async fn me(_: State, caller: Caller) -> Reply<Me> {
    Ok(Json(Me { user: caller.user, token: caller.token.map(|it| it.view) }))
}

pub async fn create(api: State, caller: Caller, Json(new): Json<NewToken>) -> Reply<Credentials> {
    let NewToken { label, user, limit, seconds } = new;
    let mut lifetime = SignedDuration::from_secs(seconds.into());
    if lifetime.is_zero() || lifetime > LONGEST || !(1..=100).contains(&label.len()) {
        return Err(ApiError::invalid(
            "a token lasts up to 366 days, and has a label of up to 100 bytes",
        ));
    }
    if caller.user.limit.is_some() {
        return Err(ApiError::forbidden(
            "a limited token, or a session from a link, can't make tokens; use single sign-on or \
             `cairn token create` with an unlimited token, or ask an administrator",
        ));
    }
    let mut issue = Issue::derived(&caller, &label);
    if let Some(name) =
        user.filter(|name| *name != caller.user.name || issue.user_created_at.is_none())
    {
        caller.require_admin()?;
        let record = users::existing(&api.store, &name).await?.value;
        (issue.user, issue.user_created_at) = (record.user, Some(record.created_at));
    }
    // Or no token would ever really expire.
    if let Some(own) = caller.token.as_ref().filter(|it| it.view.kind == TokenKind::Api)
        && caller.require_admin().is_err()
    {
        lifetime = lifetime.min(own.view.expires_at.duration_since(api.store.now()));
    }
    let scope = limit.as_ref().map(|it| format!(", limited to {it}")).unwrap_or_default();
    let transaction =
        caller.audited(&api, "token.create", &issue.user.name, format!("{label}{scope}"));
    Ok(Json(
        Issue { kind: TokenKind::Api, limit, lifetime, ..issue }.commit(&api, transaction).await?,
    ))
}

pub async fn list(
    api: State,
    caller: Caller,
    Query(filter): Query<TokenFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<TokenView>> {
    let user = filter.user.unwrap_or_else(|| caller.user.name.clone());
    if user != caller.user.name {
        caller.require_admin()?;
    }
    let tokens = of_user(&api.store, &user).await?.into_iter().map(|(id, it)| (id, it.value.view));
    let live = tokens.filter(|(_, it)| api.store.now() < it.expires_at);
    Ok(Json(paging::of(paging, live.collect()).await?))
}

pub async fn revoke(api: State, caller: Caller, Path(id): Path<String>) -> Reply<TokenView> {
    let missing = || ApiError::not_found("there is no such token; `cairn token list` lists them");
    let read = find(&api, &id).await?.ok_or_else(missing)?;
    let view = read.value.view.clone();
    let is_itself = caller.token.as_ref().is_some_and(|own| own.view.id == id);
    if !is_itself && (view.user != caller.user.name || caller.user.limit.is_some()) {
        caller.require_admin()?;
    }
    let mut transaction = caller.audited(&api, "token.revoke", &view.user, &view.label);
    transaction.delete(&id, &read);
    api.store.commit(transaction).await?;
    Ok(Json(view))
}

pub async fn sign_in_link(api: State, caller: Caller) -> Reply<SignInLink> {
    let mut issue =
        Issue { kind: TokenKind::Link, lifetime: LINK, ..Issue::derived(&caller, "sign-in link") };
    // The token behind it may make nothing that outlasts it: neither a session, nor tokens from that.
    if caller.user.limit.is_some() || caller.require_admin().is_err() {
        issue.parent = caller.token.as_ref().map(|it| it.view.id.clone());
        issue.limit.get_or_insert(cairn_model::access::Role::Administrator.everywhere());
    }
    let code = issue.commit(&api, Transaction::default()).await?.token;
    Ok(Json(SignInLink { url: format!("{}/sign-in?code={code}", api.installation.url) }))
}

/// Trades a sign-in link's code, once, for a session.
pub async fn redeem(api: &Api, code: &str) -> Result<Credentials, ApiError> {
    let spent =
        || unauthorized("this link has been used or has expired; `cairn console` prints another");
    let link = match valid(api, code, TokenKind::Link).await {
        Err(error) if error.status == StatusCode::UNAUTHORIZED => return Err(spent()),
        found => found?,
    };
    let caller = Caller::of_token(api, code, TokenKind::Link).await?;
    let mut transaction = Transaction::default();
    transaction.delete(&link.value.view.id, &link);
    transaction.audit(&Entry::new(
        api.store.now(),
        &caller.user.name,
        "user.sign-in",
        &caller.user.name,
        "by a link",
    ));
    match api.store.commit(transaction).await {
        Err(error) if is_conflict(&error) => return Err(spent()),
        committed => committed?,
    }
    Issue::derived(&caller, "signed in by a link").commit(api, Transaction::default()).await
}
