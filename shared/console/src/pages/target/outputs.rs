//! A target's outputs, with the sensitive ones hidden until they are asked for.

use cairn_model::inventory::Inventory;
use maud::{Markup, html};

use super::{ROWS_A_PAGE, TargetQuery, page_link};
use crate::Frame;
use crate::widgets::{self, clip};

const LONGEST_OUTPUT: usize = 4 << 10;

pub fn tab(
    frame: &Frame,
    query: &TargetQuery,
    inventory: &Inventory,
    may_reveal: bool,
    is_revealed: bool,
) -> Markup {
    let all = Vec::from_iter(&inventory.outputs);
    let (outputs, pager) = widgets::paged(&all, ROWS_A_PAGE, query.page, page_link(frame, query));
    let rows = html! {
        @for (name, output) in outputs {
            @let text = output.value.as_str().map_or_else(|| format!("{:#}", output.value), String::from);
            tr {
                td.name { (clip(name, 200)) @if output.sensitive { " " span.badge.warn { "sensitive" } } }
                td.wide {
                    @if output.sensitive && !is_revealed { span.quiet { "hidden" } }
                    @else { pre.value { (clip(&text, LONGEST_OUTPUT)) } }
                    @if text.len() > LONGEST_OUTPUT { span.cut { (widgets::prose("`cairn outputs` prints all of it.")) } }
                }
            }
        }
    };
    html! {
        @if all.is_empty() {
            (widgets::empty("No outputs", "Outputs appear here once the code declares some and is applied."))
        } @else { (widgets::table(&["Output", "Value"], rows)) (pager) }
        @if is_revealed {
            div.bar.warn {
                p { "The audit log records that you saw these values." }
                a.button href=(frame.site.link("/target", query)) { "Hide them" }
            }
        } @else if may_reveal && outputs.iter().any(|(_, output)| output.sensitive) {
            div.bar {
                p.quiet { "A reveal is recorded in the audit log." }
                (frame.form("/target/reveal", html! {
                    input type="hidden" name="name" value=(query.name);
                    @if let Some(page) = query.page { input type="hidden" name="page" value=(page); }
                    button { "Reveal sensitive values" }
                }))
            }
        }
    }
}
