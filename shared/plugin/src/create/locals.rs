//! Constant locals become inputs, with their placeholders where their values were.

use std::ops::Range;

use cairn_stacks::syntax::{Attribute, Expr};

use super::{Extraction, kind_of};
use crate::datum::Datum;
use crate::hcl::{self, Document, constant};
use crate::{Input, InputKind, pattern};

pub(super) fn extract(root: &[Document], extraction: &mut Extraction) {
    let in_effect = hcl::locals(root);
    for document in root {
        for local in document.body.blocks("locals").flat_map(|block| &block.body.attributes) {
            let found = match secret(local) {
                Some(secret) => Ok(secret),
                None if document.is_json() => Err("is in a JSON file"),
                None if !std::ptr::eq(in_effect[local.name.as_str()], local) => {
                    Err("is overridden")
                }
                None => plain(local, extraction),
            };
            match found {
                Ok((range, input)) => {
                    let input = Input {
                        name: local.name.clone(),
                        label: local.name.clone(),
                        is_required: true,
                        ..input
                    };
                    if input.is_secret {
                        extraction.note(local.span.error(format!(
                            "local.{} is sensitive, so its value is left out and must be given",
                            local.name
                        )));
                    }
                    let placeholder = extraction.add(input, document, "local", &local.span);
                    extraction.edit(document).replace(range, placeholder);
                }
                Err(reason) => {
                    extraction.skip(&local.span, &format!("local.{}", local.name), reason)
                }
            }
        }
    }
}

fn plain(
    local: &Attribute,
    extraction: &Extraction,
) -> Result<(Range<usize>, Input), &'static str> {
    let value = constant(&local.value)?;
    if value == Datum::NULL {
        return Err("is null");
    }
    let kind = kind_of(&value);
    extraction.check_kind(kind)?;
    Ok((local.value.span.range.clone(), Input { kind, default: Some(value), ..Input::default() }))
}

/// The constant in `sensitive(…)`.
fn secret(local: &Attribute) -> Option<(Range<usize>, Input)> {
    let span = &local.value.span;
    let argument = pattern!(r"(?s)^sensitive\((.*?)(?:,\s*)?\)$").captures(span.text())?.get(1)?;
    let kind = match kind_of(&constant(&Expr::parse("", argument.as_str()).ok()?).ok()?) {
        InputKind::Text => InputKind::Password,
        kind => kind,
    };
    let range = span.range.start + argument.start()..span.range.start + argument.end();
    Some((range, Input { kind, is_secret: true, ..Input::default() }))
}
