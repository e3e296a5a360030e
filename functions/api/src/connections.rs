//! Connects forges, Slack and the sign-on provider. Credentials are tried before they are stored, and no route reads one back.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Query;
use cairn_model::api::{
    ConnectForge, ConnectSlack, ConnectSso, Connected, ConnectionView, Disconnect, Page, Paging,
};
use cairn_model::connection::{ForgeConnection, ForgeKind, SlackConnection, SsoConnection};
use cairn_model::{RemoteKey, SecretValue};
use cairn_ports::{
    FORGE_SECRET_PREFIX, SLACK_SIGNING_PREFIX, SLACK_TOKEN_PREFIX, SSO_SECRET_PREFIX,
    WEBHOOK_SECRET,
};
use cairn_slack::{Action, Message, Slack};
use cairn_store::{Record, SLACK, SSO};

use crate::error::{ApiError, Reply};
use crate::{Api, Caller, State, paging, sso};

/// Each takes a few calls to the forge, and all must fit in one request.
const MAX_REPOSITORIES: usize = 10;

trait Connection: Record<Id = String> {
    fn slots(&self) -> Vec<&str>;
    fn view(&self) -> ConnectionView;
}

impl Connection for ForgeConnection {
    fn slots(&self) -> Vec<&str> {
        vec![&self.slot]
    }

    fn view(&self) -> ConnectionView {
        let (name, kind) = (self.url.to_string(), self.kind.name().to_owned());
        ConnectionView {
            name,
            kind,
            account: self.login.clone(),
            has_delivered: self.has_delivered,
        }
    }
}

impl Connection for SlackConnection {
    fn slots(&self) -> Vec<&str> {
        vec![&self.token_slot, &self.signing_slot]
    }

    fn view(&self) -> ConnectionView {
        let account = format!("{} in {}", self.channel, self.workspace);
        ConnectionView {
            name: SLACK.to_owned(),
            kind: SLACK.to_owned(),
            account,
            has_delivered: self.has_delivered,
        }
    }
}

impl Connection for SsoConnection {
    fn slots(&self) -> Vec<&str> {
        vec![&self.slot]
    }

    fn view(&self) -> ConnectionView {
        let account = format!("{} at {}", self.client_id, self.provider.issuer);
        ConnectionView { name: SSO.to_owned(), kind: SSO.to_owned(), account, has_delivered: true }
    }
}

/// Puts `new` in the place of what `id` has, and returns a view of that.
async fn replace<C: Connection>(
    api: &Api,
    caller: &Caller,
    id: String,
    new: Option<&C>,
) -> anyhow::Result<Option<ConnectionView>> {
    let action = if new.is_some() { "connection.set" } else { "connection.remove" };
    let (old, mut transaction) =
        (api.store.get::<C>(&id).await?, caller.audited(api, action, &id, ""));
    match (new, &old) {
        (Some(new), _) => transaction.put(&id, old.as_ref(), new),
        (None, Some(old)) => transaction.delete(&id, old),
        (None, None) => return Ok(None),
    };
    api.store.commit(transaction).await?;
    for slot in old.iter().flat_map(|old| old.value.slots()) {
        api.vault.discard(slot).await?;
    }
    Ok(old.map(|old| old.value.view()))
}

fn text(secret: &SecretValue) -> Result<&str, ApiError> {
    let text =
        str::from_utf8(secret.expose()).unwrap_or_default().trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        Err(ApiError::invalid("a token, key or secret is empty, or is not UTF-8"))
    } else {
        Ok(text)
    }
}

fn refused(error: anyhow::Error) -> ApiError {
    ApiError::invalid(format!("nothing was stored, because the credentials didn't work: {error:#}"))
}

pub async fn connect_forge(
    api: State,
    caller: Caller,
    Json(request): Json<ConnectForge>,
) -> Reply<Connected> {
    caller.require_admin()?;
    let ConnectForge { kind, url, app_id, secret, repositories } = request;
    if repositories.len() > MAX_REPOSITORIES || (app_id.is_some() && kind != ForgeKind::Github) {
        return Err(ApiError::invalid(format!(
            "name at most {MAX_REPOSITORIES} repositories at a time, and an App only for GitHub"
        )));
    }
    let (forges, secret) = (api.forges(), text(&secret)?);
    let app = app_id.map(|id| forges.app(&url, id, secret)).transpose().map_err(refused)?;
    let forge = forges.with_token(kind, &url, secret.to_owned())?;
    let login = match &app {
        Some(app) => app.login().await,
        None => forge.person(None).await.map(|person| person.login),
    };
    let login = login.map_err(refused)?;
    let slot = api.vault.keep(FORGE_SECRET_PREFIX, secret).await?;
    let connection = ForgeConnection { kind, url, app_id, login, slot, has_delivered: false };
    replace(&api, &caller, connection.id().to_string(), Some(&connection)).await?;

    let (address, signing) =
        (api.webhook_url(kind), api.vault.installation_secret(WEBHOOK_SECRET).await?);
    let mut failures = Vec::new();
    match app {
        Some(app) => failures.extend(app.hook(&address, &signing).await.err()),
        None => {
            for repository in &repositories {
                let path = repository.trim_matches('/').trim_end_matches(".git");
                failures.extend(forge.hook(path, &address, &signing).await.err());
            }
        }
    }
    let warning = |error| {
        format!(
            "the webhook could not be set up or tried: {error:#}. `cairn webhook` prints what to enter by hand"
        )
    };
    Ok(Json(Connected {
        connection: connection.view(),
        warnings: failures.into_iter().map(warning).collect(),
    }))
}

pub async fn connect_slack(
    api: State,
    caller: Caller,
    Json(request): Json<ConnectSlack>,
) -> Reply<Connected> {
    caller.require_admin()?;
    let (token, signing_secret) = (text(&request.token)?, text(&request.signing_secret)?);
    let slack = Slack::new(request.api.clone(), token.to_owned())?;
    let workspace = slack.workspace().await.map_err(refused)?;
    let greeting =
        Message::new("Cairn is connected").text("Press the button to show that clicks reach it.");
    slack.post(&request.channel, &greeting.buttons(&[Action::Confirm])).await.map_err(refused)?;
    let connection = SlackConnection {
        api: request.api,
        workspace,
        channel: request.channel,
        token_slot: api.vault.keep(SLACK_TOKEN_PREFIX, token).await?,
        signing_slot: api.vault.keep(SLACK_SIGNING_PREFIX, signing_secret).await?,
        has_delivered: false,
    };
    replace(&api, &caller, SLACK.to_owned(), Some(&connection)).await?;
    Ok(Json(Connected { connection: connection.view(), warnings: Vec::new() }))
}

pub async fn connect_sso(
    api: State,
    caller: Caller,
    Json(request): Json<ConnectSso>,
) -> Reply<Connected> {
    caller.require_admin()?;
    let ConnectSso { issuer, client_id, client_secret, groups_claim } = request;
    let provider = sso::discover(&issuer).await.map_err(|error| {
        ApiError::invalid(format!("{issuer} is no OpenID Connect provider: {error:#}"))
    })?;
    let slot = api.vault.keep(SSO_SECRET_PREFIX, text(&client_secret)?).await?;
    let connection = SsoConnection { provider, client_id, groups_claim, slot };
    replace(&api, &caller, SSO.to_owned(), Some(&connection)).await?;
    let redirect =
        format!("the client's redirect URI must be {}{}", api.installation.url, sso::CALLBACK_PATH);
    Ok(Json(Connected { connection: connection.view(), warnings: vec![redirect] }))
}

pub async fn list(
    api: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Page<ConnectionView>> {
    caller.require_admin()?;
    let forges =
        api.store.list::<ForgeConnection>("").await?.into_iter().map(|(_, it)| it.value.view());
    let slack = api.store.slack().await?.map(|it| it.value.view());
    let all = forges.chain(slack).chain(sso::connection(&api).await?.map(|it| it.view()));
    let by_name: BTreeMap<_, _> = all.map(|it| (it.name.clone(), it)).collect();
    Ok(Json(paging::of(paging, by_name.into_iter().collect()).await?))
}

pub async fn remove(
    api: State,
    caller: Caller,
    Json(Disconnect { name }): Json<Disconnect>,
) -> Reply<ConnectionView> {
    caller.require_admin()?;
    let removed = match name.as_str() {
        SLACK => replace::<SlackConnection>(&api, &caller, name.clone(), None).await?,
        SSO => replace::<SsoConnection>(&api, &caller, name.clone(), None).await?,
        "" => None,
        url => {
            replace::<ForgeConnection>(&api, &caller, RemoteKey::of(url).to_string(), None).await?
        }
    };
    removed.map(Json).ok_or_else(|| {
        ApiError::not_found(format!(
            "there is no connection {name}; `cairn connections` lists them"
        ))
    })
}
