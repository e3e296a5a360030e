//! The visitor's API tokens and sessions.

use cairn_model::access::Role;
use cairn_model::api::{Credentials, TokenKind, TokenView};
use maud::{Markup, html};

use crate::Frame;
use crate::frame::Section;
use crate::widgets::{self, plural, prose};

const LIFETIMES_IN_DAYS: [usize; 5] = [1, 7, 30, 90, 365];
const USUAL_DAYS: usize = 30;

pub struct Tokens<'a> {
    pub all: &'a [TokenView],
    /// The id of the session that the page is shown to.
    pub current: &'a str,
    pub may_create: bool,
    /// One that was made just now.
    pub created: Option<&'a Credentials>,
}

pub fn page(frame: &Frame, tokens: &Tokens) -> Markup {
    let rows =
        html! { @for token in tokens.all { (row(frame, token, token.id == tokens.current)) } };
    let body = html! {
        h1 { "Tokens" }
        @if let Some(created) = tokens.created {
            div.card.created role="status" {
                h3 { "Copy your token now. It is shown only this once." }
                pre #token .secret tabindex="0" { (created.token) }
                p.quiet { (prose("Paste it into `cairn login`, or set `CAIRN_TOKEN` to it.")) }
            }
        }
        @if tokens.may_create { div.card { (frame.form("/tokens", fields())) } }
        @else {
            (widgets::notice("idle", "This session began with a link, so it can't make tokens. Use `cairn token create`."))
        }
        h2 { "Your tokens and sessions" }
        (widgets::table(&["Label", "Limit", "Created", "Expires", "Action"], rows))
    };
    frame.page(Section::Tokens, "Tokens", None, body)
}

fn fields() -> Markup {
    html! {
        div.fields {
            label { "What it is for" input name="label" required maxlength="100" autocomplete="off"; }
            label {
                "Role at most"
                select name="role" {
                    option value=(Role::Administrator) { "all of mine" }
                    @for role in [Role::Approver, Role::Operator, Role::Viewer] { option { (role) } }
                }
            }
            label { "Only on" input name="scope" placeholder="everything" aria-describedby="scopes"; }
            label {
                "Expires in"
                select name="days" {
                    @for days in LIFETIMES_IN_DAYS { option value=(days) selected[days == USUAL_DAYS] { (plural(days, "day")) } }
                }
            }
            button.primary { "Create token" }
        }
        p #scopes .quiet.hint {
            (prose("A token never allows more than your own roles. Narrow it with `stack:NAME` or `label:KEY=VALUE`."))
        }
    }
}

fn row(frame: &Frame, token: &TokenView, is_current: bool) -> Markup {
    html! {
        tr {
            td.name {
                (token.label) " "
                @if is_current { span.badge.good { "this session" } }
                @else if token.kind == TokenKind::Session { span.badge.idle { "session" } }
            }
            td.wide { @match &token.limit { Some(limit) => code { (limit) }, None => span.quiet { "your own roles" } } }
            td.when { (widgets::time(token.created_at, frame.now)) }
            td.when { (widgets::time(token.expires_at, frame.now)) }
            td.when {
                (frame.form(&format!("/tokens/{}/revoke", token.id), html! {
                    button.plain aria-label={ "Revoke " (token.label) } { "Revoke" }
                }))
            }
        }
    }
}
