//! `user …`.

use cairn_model::api::{Credentials, User, UserList};

use crate::args::UserCommand;
use crate::connection::Connection;
use crate::ui::table;

pub async fn run(cairn: &Connection<'_>, command: UserCommand) -> anyhow::Result<()> {
    let Connection { client, ui, .. } = cairn;
    let credentials: Credentials = match command {
        UserCommand::Add { name, admin } => client.post("/users", &User { name, admin }).await?,
        UserCommand::Token { name } => client.post(&format!("/users/{name}/token"), &()).await?,
        UserCommand::Remove { name } => {
            let user: User = client.delete(&format!("/users/{name}")).await?;
            return ui.result(&user, || format!("Removed {name}.\n"));
        }
        UserCommand::List => {
            let list: UserList = client.get("/users").await?;
            let row = |user: &User| {
                [
                    user.name.to_string(),
                    if user.admin { "administrator" } else { "user" }.to_owned(),
                ]
            };
            return ui.result(&list, || table(["NAME", "ROLE"], list.users.iter().map(row)));
        }
    };
    ui.progress(format_args!(
        "The token of {}, for CAIRN_TOKEN. It is shown only this once.",
        credentials.user.name
    ));
    ui.result(&credentials, || format!("{}\n", credentials.token))
}
