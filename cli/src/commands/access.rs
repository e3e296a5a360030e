//! `role`, `token`, `console` and `audit`.

use cairn_model::api::{
    Assignment, AuditFilter, Credentials, NewToken, SignInLink, TokenFilter, TokenView,
};
use cairn_model::audit::Entry;
use jiff::Timestamp;
use serde_json::json;

use crate::args::{RoleCommand, TokenCommand};
use crate::connection::Connection;
use crate::ui::{Ui, table};

fn time(at: Timestamp) -> String {
    at.strftime("%F %TZ").to_string()
}

pub async fn role(cairn: &Connection<'_>, command: RoleCommand) -> anyhow::Result<()> {
    let (path, verb, assignment) = match command {
        RoleCommand::Grant { to, role } => ("/roles/grant", "now has", Assignment { to, role }),
        RoleCommand::Revoke { to, role } => {
            ("/roles/revoke", "no longer has", Assignment { to, role })
        }
        RoleCommand::List => {
            let roles: Vec<Assignment> = cairn.client.all("/roles", &()).await?;
            let rows = roles.iter().map(|it| [it.to.to_string(), it.role.to_string()]);
            return cairn.ui.result(&json!({ "roles": roles }), || table(["WHO", "ROLE"], rows));
        }
    };
    let done: Assignment = cairn.client.post(path, &assignment).await?;
    cairn.ui.result(&done, || format!("{} {verb} the role {}.\n", done.to, done.role))
}

pub async fn token(cairn: &Connection<'_>, command: TokenCommand) -> anyhow::Result<()> {
    let Connection { client, ui, .. } = cairn;
    match command {
        TokenCommand::Create { label, user, limit, expires_in: seconds } => print_token(
            ui,
            &client.post("/tokens", &NewToken { label, user, limit, seconds }).await?,
        ),
        TokenCommand::List { user } => {
            let tokens: Vec<TokenView> = client.all("/tokens", &TokenFilter { user }).await?;
            let rows = tokens.iter().map(|it| {
                let limit = it.limit.as_ref().map_or("-".to_owned(), ToString::to_string);
                [it.id.clone(), it.label.escape_debug().to_string(), limit, time(it.expires_at)]
            });
            ui.result(&json!({ "tokens": tokens }), || {
                table(["ID", "LABEL", "LIMIT", "EXPIRES"], rows)
            })
        }
        TokenCommand::Revoke { id } => {
            let token: TokenView = client.delete(&format!("/tokens/{id}")).await?;
            ui.result(&token, || {
                format!("Revoked the token {:?} of {}.\n", token.label, token.user)
            })
        }
    }
}

pub fn print_token(ui: &Ui, credentials: &Credentials) -> anyhow::Result<()> {
    ui.progress(format_args!(
        "A token of {}, for CAIRN_TOKEN or `cairn login`. It is shown only this once, and lasts until {}.",
        credentials.user.name,
        time(credentials.expires_at)
    ));
    ui.result(credentials, || format!("{}\n", credentials.token))
}

pub async fn console(cairn: &Connection<'_>) -> anyhow::Result<()> {
    let link: SignInLink = cairn.client.post("/sign-in-links", &()).await?;
    let needs = if cairn.is_embedded() { ", while `cairn serve` runs on this folder" } else { "" };
    cairn.ui.progress(format_args!("This link signs you in once, within 15 minutes{needs}."));
    cairn.ui.result(&link, || format!("{}\n", link.url))
}

pub async fn audit(cairn: &Connection<'_>, filter: AuditFilter, most: usize) -> anyhow::Result<()> {
    let entries: Vec<Entry> = cairn.client.list("/audit", &filter, most).await?;
    let rows = entries.iter().map(|it| {
        let [actor, action, subject, detail] = [&it.actor, &it.action, &it.subject, &it.detail]
            .map(|text| text.replace(char::is_control, " "));
        [time(it.at), actor, action, subject, detail]
    });
    let text = || table(["TIME", "ACTOR", "ACTION", "SUBJECT", "DETAIL"], rows);
    cairn.ui.result(&json!({ "entries": entries }), text)
}
