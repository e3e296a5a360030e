//! What surrounds every page.

use std::time::Duration;

use cairn_model::run::Round;
use cairn_model::{Digest, UserName};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};
use serde::Serialize;

use crate::{Site, assets};

pub struct Frame {
    pub site: Site,
    pub now: Timestamp,
    /// `None` before sign-in.
    pub visitor: Option<Visitor>,
}

pub struct Visitor {
    pub name: UserName,
    pub may_audit: bool,
    /// Every form that changes something carries it.
    pub csrf_token: String,
}

/// Has the browser ask for the page again, and swap those `data-live` regions that changed.
pub struct Live {
    /// The browser sends it back, so that an unchanged page need not be made.
    pub version: String,
    pub pause: Duration,
}

impl Live {
    /// The minute counts too, since pages say how long ago things happened.
    pub fn of(frame: &Frame, data: &impl Serialize, is_busy: bool) -> Self {
        let version = Digest::of_json(&(data, frame.now.as_second() / 60)).short();
        Self { version, pause: Duration::from_secs(if is_busy { 1 } else { 5 }) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Overview,
    Runs,
    Audit,
    Tokens,
    None,
}

impl Frame {
    pub(crate) fn page(
        &self,
        section: Section,
        title: &str,
        live: Option<&Live>,
        body: Markup,
    ) -> Markup {
        let pause = live.map(|live| live.pause.as_millis());
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) " · Cairn" }
                    link rel="icon" href=(self.site.asset(&assets::ICON));
                    link rel="stylesheet" href=(self.site.asset(&assets::STYLE));
                    script type="module" src=(self.site.asset(&assets::SCRIPT)) {}
                }
                body {
                    a.skip href="#main" { "Skip to content" }
                    (self.header(section))
                    p #connection .notice.warn role="status" hidden {}
                    main #main tabindex="-1" data-version=[live.map(|it| &it.version)] data-pause=[pause] {
                        (body)
                    }
                }
            }
        }
    }

    fn header(&self, current: Section) -> Markup {
        let entry = |section, path, label| {
            html! {
                a href=(self.site.path(path)) aria-current=[(section == current).then_some("page")] { (label) }
            }
        };
        html! {
            header.top {
                a.brand href=(self.site.path("/")) {
                    img src=(self.site.asset(&assets::ICON)) alt="" width="22" height="22";
                    "Cairn"
                }
                @if let Some(visitor) = &self.visitor {
                    nav aria-label="Main" {
                        (entry(Section::Overview, "/", "Overview"))
                        (entry(Section::Runs, "/runs", "Runs"))
                        @if visitor.may_audit { (entry(Section::Audit, "/audit", "Audit log")) }
                        (entry(Section::Tokens, "/tokens", "Tokens"))
                    }
                    span.visitor { (visitor.name) }
                    (self.form("/sign-out", html! { button.plain { "Sign out" } }))
                }
            }
        }
    }

    pub(crate) fn has_voted(&self, round: &Round) -> bool {
        self.visitor.as_ref().is_some_and(|visitor| round.votes.contains(&visitor.name))
    }

    /// A form that posts to `path`.
    pub(crate) fn form(&self, path: &str, content: Markup) -> Markup {
        html! {
            form method="post" action=(self.site.path(path)) {
                @if let Some(visitor) = &self.visitor {
                    input type="hidden" name="csrf" value=(visitor.csrf_token);
                }
                (content)
            }
        }
    }
}
