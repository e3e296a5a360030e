//! A module's `variable` and `output` blocks, with their overrides.

use std::collections::HashMap;

use cairn_stacks::syntax::{Attribute, Block, Expr, Span};

use super::Document;

pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    /// The block that declares it, then those that override it.
    blocks: Vec<(&'a Document, &'a Block)>,
}

/// The blocks of `kind`, in the order of their first appearance.
pub(crate) fn declarations<'a>(module: &'a [Document], kind: &'a str) -> Vec<Declaration<'a>> {
    let (mut all, mut positions) = (Vec::new(), HashMap::new());
    for document in module {
        for block in document.body.blocks(kind) {
            let [name] = &block.labels[..] else { continue };
            let position = *positions.entry(name).or_insert_with(|| {
                all.push(Declaration { name, blocks: Vec::new() });
                all.len() - 1
            });
            all[position].blocks.push((document, block));
        }
    }
    all
}

impl<'a> Declaration<'a> {
    pub fn document(&self) -> &'a Document {
        self.blocks[0].0
    }

    pub fn span(&self) -> &'a Span {
        &self.blocks[0].1.span
    }

    /// Every setting of an argument, the one that counts last.
    pub fn settings(&self, name: &str) -> impl Iterator<Item = (&'a Document, &'a Attribute)> {
        self.blocks.iter().filter_map(move |(document, block)| {
            Some((
                *document,
                block.body.attributes.iter().find(|attribute| attribute.name == name)?,
            ))
        })
    }

    pub fn get(&self, name: &str) -> Option<&'a Expr> {
        self.settings(name).last().map(|(_, attribute)| &attribute.value)
    }

    /// Whatever isn't plainly false counts as true.
    pub fn is(&self, flag: &str) -> bool {
        self.get(flag).is_some_and(|value| value.string().unwrap_or(value.span.text()) != "false")
    }

    pub fn is_secret(&self) -> bool {
        self.is("sensitive") || self.is("ephemeral")
    }
}
