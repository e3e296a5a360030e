//! `user …`.

use cairn_model::access::Role;
use cairn_model::api::{Accounts, Credentials, NewUser};
use cairn_model::people::{User, names};
use serde_json::json;

use super::access::print_token;
use crate::args::UserCommand;
use crate::connection::Connection;
use crate::ui::table;

pub async fn run(cairn: &Connection<'_>, command: UserCommand) -> anyhow::Result<()> {
    let Connection { client, ui, .. } = cairn;
    let credentials: Credentials = match command {
        UserCommand::Add { name, admin, mut roles } => {
            if admin || roles.is_empty() {
                roles.push(if admin { Role::Administrator } else { Role::Operator }.everywhere());
            }
            client.post("/users", &NewUser { name, roles }).await?
        }
        UserCommand::Token { name } => client.post(&format!("/users/{name}/token"), &()).await?,
        UserCommand::Remove { name } => {
            let user: User = client.delete(&format!("/users/{name}")).await?;
            return ui.result(&user, || format!("Removed {name}.\n"));
        }
        UserCommand::Link { name, accounts } => {
            return relink(cairn, &format!("/users/{name}/link"), accounts).await;
        }
        UserCommand::Unlink { name, accounts } => {
            return relink(cairn, &format!("/users/{name}/unlink"), accounts).await;
        }
        UserCommand::List => {
            let users: Vec<User> = client.all("/users", &()).await?;
            return ui.result(&json!({ "users": users }), || users_table(&users));
        }
    };
    print_token(ui, &credentials)
}

async fn relink(cairn: &Connection<'_>, path: &str, accounts: Vec<String>) -> anyhow::Result<()> {
    let user: User = cairn.client.post(path, &Accounts { accounts }).await?;
    cairn.ui.result(&user, || users_table(std::slice::from_ref(&user)))
}

fn users_table(users: &[User]) -> String {
    let row = |user: &User| {
        [
            user.name.to_string(),
            names(&user.grants),
            names(&user.groups),
            names(user.accounts.values()),
        ]
    };
    table(["NAME", "ROLES", "GROUPS", "ACCOUNTS"], users.iter().map(row))
}
