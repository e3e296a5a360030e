//! The resources in a target's state, as a diagram and as a list, a module at a time.

use cairn_model::inventory::Resource;
use maud::{Markup, html};

use super::{ROWS_A_PAGE, Tab, TargetQuery, page_link};
use crate::graph::state::{self, Fold};
use crate::widgets::{self, clip, plural};
use crate::{Frame, address};

const DEPENDENCIES_LISTED: usize = 4;

pub fn tab(frame: &Frame, query: &TargetQuery, all: &[Resource]) -> Markup {
    if all.is_empty() {
        return widgets::empty(
            "No resources",
            "They appear here after `cairn apply` has created some.",
        );
    }
    let scope = query.module.as_deref().unwrap_or_default();
    let in_module = |module: &str| TargetQuery {
        tab: Some(Tab::Resources),
        module: Some(module.to_owned()).filter(|it| !it.is_empty()),
        ..TargetQuery::of(&query.name)
    };
    let link = |query: TargetQuery| frame.site.link("/target", &query);
    let open = |fold: &Fold| match *fold {
        Fold::Module(module) => link(in_module(module)),
        Fold::Type(kind) => link(TargetQuery { kind: Some(kind.to_owned()), ..in_module(scope) }),
        Fold::Resource(address) => {
            link(TargetQuery { q: Some(address.to_owned()), page: None, ..query.clone() }) + "#list"
        }
        Fold::Others => "#list".to_owned(),
    };
    let keyless = all.iter().map(|it| (it, address::without_keys(&it.address)));
    let within = Vec::from_iter(keyless.filter(|(it, address)| {
        address::within(address, scope).is_some()
            && query.kind.as_ref().is_none_or(|kind| it.kind == *kind)
    }));
    let search = query.q.as_deref();
    let found = Vec::from_iter(within.iter().filter_map(|(it, address)| {
        (widgets::matches(address, search) || widgets::matches(&it.address, search)).then_some(it)
    }));
    let (listed, pager) = widgets::paged(&found, ROWS_A_PAGE, query.page, |page| {
        page_link(frame, query)(page) + "#list"
    });
    let rows = html! {
        @for resource in listed {
            tr {
                td.wide { code { (clip(&resource.address, 500)) } }
                td.wide.quiet {
                    @for it in resource.depends_on.iter().take(DEPENDENCIES_LISTED) { div { code { (clip(it, 500)) } } }
                    (widgets::and_more(resource.depends_on.len(), DEPENDENCIES_LISTED))
                }
            }
        }
    };
    let scope_address = format!("{scope}.");
    html! {
        div.bar {
            nav.trail aria-label="Modules" {
                a href=(link(in_module(""))) { "All resources" }
                @for module in address::containers(&scope_address) {
                    @let parent = address::containers(module).last().unwrap_or_default();
                    a href=(link(in_module(module))) { (address::within(module, parent).unwrap_or(module)) }
                }
                @if let Some(kind) = &query.kind { span { (kind) } }
            }
            span.quiet { (plural(within.len(), "resource")) ". Arrows lead to what depends on a box; stacked boxes open." }
        }
        @if !within.is_empty() { (state::diagram(&Vec::from_iter(within.iter().map(|(it, _)| *it)), scope, open)) }
        form #list .bar role="search" action=(frame.site.path("/target")) {
            input type="hidden" name="name" value=(query.name);
            input type="hidden" name="tab" value="resources";
            @for (name, value) in [("module", &query.module), ("kind", &query.kind)] {
                @if let Some(value) = value { input type="hidden" name=(name) value=(value); }
            }
            (widgets::search_box("Find a resource", search))
        }
        section #resources data-live {
            @if found.is_empty() { (widgets::empty("No resource matches", "Search for part of an address.")) }
            @else { (widgets::table(&["Resource", "Depends on"], rows)) (pager) }
        }
    }
}
