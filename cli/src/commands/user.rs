//! `user …`.

use cairn_model::api::{Accounts, Credentials, NewUser, UserList};
use cairn_model::people::User;

use crate::args::UserCommand;
use crate::connection::Connection;
use crate::ui::table;

pub async fn run(cairn: &Connection<'_>, command: UserCommand) -> anyhow::Result<()> {
    let Connection { client, ui, .. } = cairn;
    let credentials: Credentials = match command {
        UserCommand::Add { name, admin } => client.post("/users", &NewUser { name, admin }).await?,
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
            let list: UserList = client.get("/users").await?;
            return ui.result(&list, || users_table(&list.users));
        }
    };
    ui.progress(format_args!(
        "The token of {}, for CAIRN_TOKEN. It is shown only this once.",
        credentials.user.name
    ));
    ui.result(&credentials, || format!("{}\n", credentials.token))
}

async fn relink(cairn: &Connection<'_>, path: &str, accounts: Vec<String>) -> anyhow::Result<()> {
    let user: User = cairn.client.post(path, &Accounts { accounts }).await?;
    cairn.ui.result(&user, || users_table(std::slice::from_ref(&user)))
}

fn users_table(users: &[User]) -> String {
    let row = |user: &User| {
        let role = if user.admin { "administrator" } else { "user" };
        [
            user.name.to_string(),
            role.to_owned(),
            Vec::from_iter(user.accounts.values().cloned()).join(" "),
        ]
    };
    table(["NAME", "ROLE", "ACCOUNTS"], users.iter().map(row))
}
