//! The commands about users, roles and tokens.

use cairn_model::UserName;
use cairn_model::access::{Grant, Grantee};
use clap::Subcommand;
use jiff::{Span, SpanRelativeTo};

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user, and print their token
    Add {
        name: UserName,
        /// Short for --role administrator
        #[arg(long)]
        admin: bool,
        /// As for `cairn role grant` [default: operator]
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<Grant>,
    },
    /// Revoke all of a user's tokens and sessions, and print a new token
    Token { name: UserName },
    /// Remove a user, and revoke their tokens
    Remove { name: UserName },
    /// Say which accounts are a user's, so that they can approve from there
    Link {
        name: UserName,
        /// github:LOGIN, gitlab:LOGIN, gitea:LOGIN, slack:MEMBER_ID, sso:SUBJECT, or email:ADDRESS of their commits
        #[arg(value_name = "ACCOUNT", required = true)]
        accounts: Vec<String>,
    },
    /// Undo that
    Unlink {
        name: UserName,
        #[arg(value_name = "ACCOUNT", required = true)]
        accounts: Vec<String>,
    },
    /// List the users
    List,
}

#[derive(Subcommand)]
pub enum RoleCommand {
    /// Give a role
    Grant {
        /// user:NAME, or group:NAME of the sign-on provider
        to: Grantee,
        /// viewer, operator, approver or administrator, perhaps with :stack:NAME or :label:KEY=VALUE
        role: Grant,
    },
    /// Take it away
    Revoke { to: Grantee, role: Grant },
    /// List who has which
    List,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make an API token, and print it
    Create {
        /// What it is for
        label: String,
        /// Whose it is [default: yours]
        #[arg(long)]
        user: Option<UserName>,
        /// The most that it allows, such as operator:stack:NAME [default: all that its user may do]
        #[arg(long, value_name = "ROLE")]
        limit: Option<Grant>,
        #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = seconds)]
        expires_in: u32,
    },
    /// List tokens and sessions
    List {
        #[arg(long)]
        user: Option<UserName>,
    },
    /// Revoke one
    Revoke { id: String },
}

fn seconds(typed: &str) -> Result<u32, &'static str> {
    let duration =
        typed.parse::<Span>().and_then(|it| it.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration
        .ok()
        .and_then(|it| it.as_secs().try_into().ok())
        .ok_or("write a time such as 12h or 30d")
}
