//! Who is calling, and what they may do.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use cairn_model::access::{Action, Permissions, Role, authorise};
use cairn_model::api::TokenKind;
use cairn_model::audit::Entry;
use cairn_model::people::User;
use cairn_model::{Digest, HostId, StackName, UserName};
use cairn_store::{StackRecord, TokenRecord, Transaction};
use futures::{StreamExt, TryStreamExt};

use crate::error::ApiError;
use crate::{Api, tokens};

/// A person. The embedded CLI puts one in a request's extensions, which no network request can do:
/// whoever can open the data folder has no need of a token.
#[derive(Debug, Clone)]
pub struct Caller {
    pub user: User,
    pub token: Option<TokenRecord>,
    /// The process that is to start the tasks of what this caller starts or approves.
    pub host: Option<HostId>,
    /// Of those of its variables that tools take as input.
    pub ambient: Option<Digest>,
}

impl Caller {
    /// Whoever can open the data folder.
    pub fn owner(name: UserName) -> Self {
        let user = User::new(name, [Role::Administrator.everywhere()]);
        Self { user, token: None, host: None, ambient: None }
    }

    pub(crate) async fn of_token(
        api: &Api,
        token: &str,
        kind: TokenKind,
    ) -> Result<Self, ApiError> {
        let token = tokens::valid(api, token, kind).await?.value;
        let mut caller = Self::owner(token.view.user.clone());
        if token.user_created_at.is_some() {
            let record = api.store.acting_user(&token.view.user).await?;
            let record = record.filter(|it| Some(it.created_at) == token.user_created_at);
            caller.user = record.ok_or_else(tokens::not_valid)?.user;
        }
        caller.user.limit = token.view.limit.clone();
        Ok(Self { token: Some(token), ..caller })
    }

    pub(crate) fn require_admin(&self) -> Result<(), ApiError> {
        authorise(&self.user, Action::Manage, None).map_err(ApiError::forbidden)
    }

    pub(crate) fn may_everywhere(&self, action: Action) -> bool {
        authorise(&self.user, action, None).is_ok()
    }

    /// By the stack's present definition.
    pub(crate) async fn require(
        &self,
        api: &Api,
        action: Action,
        stack: &StackName,
    ) -> Result<(), ApiError> {
        self.verdict(api, action, stack).await?.map_err(ApiError::forbidden)
    }

    pub(crate) async fn may(
        &self,
        api: &Api,
        action: Action,
        stack: &StackName,
    ) -> anyhow::Result<bool> {
        Ok(self.verdict(api, action, stack).await?.is_ok())
    }

    async fn verdict(
        &self,
        api: &Api,
        action: Action,
        stack: &StackName,
    ) -> anyhow::Result<Result<(), String>> {
        // Only a decision can be withheld from who has the role everywhere.
        if action != Action::Decide && self.may_everywhere(action) {
            return Ok(Ok(()));
        }
        let record = api.store.find::<StackRecord>(stack).await?;
        let permissions: Permissions = record.map(|it| it.stack.permissions).unwrap_or_default();
        Ok(authorise(&self.user, action, Some((stack, &permissions))))
    }

    /// Whether each of these stacks may be seen.
    pub(crate) async fn sight(
        &self,
        api: &Api,
        mut stacks: Vec<StackName>,
    ) -> anyhow::Result<BTreeMap<StackName, bool>> {
        stacks.sort();
        stacks.dedup();
        let checks = futures::stream::iter(stacks).map(|stack| async move {
            let may = self.may(api, Action::View, &stack).await?;
            Ok((stack, may))
        });
        checks.buffered(32).try_collect().await
    }

    pub(crate) fn entry(
        &self,
        api: &Api,
        action: &str,
        subject: impl ToString,
        detail: impl ToString,
    ) -> Entry {
        Entry::new(api.store.now(), &self.user.name, action, subject, detail)
    }

    /// A transaction that already has its entry in the audit log.
    pub(crate) fn audited(
        &self,
        api: &Api,
        action: &str,
        subject: impl ToString,
        detail: impl ToString,
    ) -> Transaction {
        let mut transaction = Transaction::default();
        transaction.audit(&self.entry(api, action, subject, detail));
        transaction
    }
}

pub fn unauthorized(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, message)
}

pub fn bearer_token(parts: &Parts) -> Result<&str, ApiError> {
    let header = parts
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    token.ok_or_else(|| unauthorized("this needs a token: run `cairn login`, or set CAIRN_TOKEN"))
}

impl FromRequestParts<Arc<Api>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        match parts.extensions.get::<Self>() {
            Some(local) => Ok(local.clone()),
            None => Self::of_token(api, bearer_token(parts)?, TokenKind::Api).await,
        }
    }
}
