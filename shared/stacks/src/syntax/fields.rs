//! Reading a block's contents while reporting everything that is missing, unknown or of the wrong kind.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{Block, Expr, Shape, Span, is_identifier};
use crate::Diagnostics;

pub(crate) struct Fields<'a> {
    pub block: &'a Block,
    pub problems: &'a mut Diagnostics,
}

impl<'a> Fields<'a> {
    /// Reports the attributes and nested blocks that aren't listed.
    pub fn new(
        block: &'a Block,
        attributes: &[&str],
        blocks: &[&str],
        problems: &'a mut Diagnostics,
    ) -> Self {
        let kind = &block.kind;
        for attribute in
            block.body.attributes.iter().filter(|found| !attributes.contains(&found.name.as_str()))
        {
            let name = &attribute.name;
            let problem = attribute.value.span.error(format!("`{kind}` has no argument `{name}`"));
            problems.push(match (kind.as_str(), name.as_str()) {
                _ if blocks.contains(&name.as_str()) => {
                    problem.help(format!("write it as a block: `{name} {{ … }}`"))
                }
                ("component" | "stack", "count") => problem.help("use `for_each`"),
                ("provider", _) => problem.help("a provider's settings go in its `config` block"),
                _ => problem.suggest(name, attributes),
            });
        }
        for nested in
            block.body.blocks.iter().filter(|found| !blocks.contains(&found.kind.as_str()))
        {
            let name = &nested.kind;
            let problem = nested.span.error(format!("`{kind}` has no block `{name}`"));
            problems.push(match blocks {
                _ if attributes.contains(&name.as_str()) => {
                    problem.help(format!("assign it: `{name} = {{ … }}`"))
                }
                [] => problem.help("remove it"),
                _ => problem.suggest(name, blocks),
            });
        }
        Self { block, problems }
    }

    /// The labels, if there is one valid name for each of `roles`.
    pub fn labels<const N: usize>(&mut self, roles: [&str; N]) -> Option<[String; N]> {
        let labels = <[String; N]>::try_from(self.block.labels.clone()).ok();
        let usage =
            roles.iter().fold(self.block.kind.clone(), |usage, role| format!("{usage} \"{role}\""));
        let problem = match labels
            .as_ref()
            .map(|labels| labels.iter().find(|label| !is_identifier(label)))
        {
            Some(None) => return labels,
            Some(Some(label)) => (self.block.span.error(format!("`{label}` is not a valid name")))
                .help("start with a letter, and use letters, digits, `_` and `-`"),
            None => self
                .block
                .span
                .error("wrong number of labels")
                .help(format!("write `{usage} {{ … }}`")),
        };
        self.problems.push(problem);
        None
    }

    pub fn optional(&self, name: &str) -> Option<Expr> {
        self.block.body.get(name).cloned()
    }

    pub fn required(&mut self, name: &str) -> Option<Expr> {
        let value = self.optional(name);
        if value.is_none() {
            let problem =
                self.block.span.error(format!("`{}` needs the argument `{name}`", self.block.kind));
            self.problems.push(problem.help(format!("add `{name} = …`")));
        }
        value
    }

    /// An argument that is read without evaluating anything.
    pub fn constant<T>(
        &mut self,
        name: &str,
        expected: &str,
        read: impl Fn(&Expr) -> Option<T>,
    ) -> Option<T> {
        let value = self.block.body.get(name)?;
        let constant = read(value);
        if constant.is_none() {
            let problem = value.span.error(format!("`{name}` must be {expected}"));
            self.problems
                .push(problem.help("write the value out: it is read before anything is evaluated"));
        }
        constant
    }

    pub fn string(&mut self, name: &str) -> Option<String> {
        self.constant(name, "a constant string", |value| value.string().map(str::to_owned))
    }

    pub fn required_string(&mut self, name: &str) -> Option<String> {
        self.required(name)?;
        self.string(name)
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.constant(name, "`true` or `false`", |value| match &value.shape {
            Shape::Bool(flag) => Some(*flag),
            Shape::String(text) => text.parse().ok(),
            _ => None,
        })
    }

    pub fn list(&mut self, name: &str) -> Vec<Expr> {
        let items = |value: &Expr| {
            if let Shape::List(items) = &value.shape { Some(items.clone()) } else { None }
        };
        self.constant(name, "a list", items).unwrap_or_default()
    }

    /// A nested block that may appear once.
    pub fn single(&mut self, kind: &'a str) -> Option<&'a Block> {
        let mut blocks = self.block.body.blocks(kind);
        let first = blocks.next();
        for extra in blocks {
            self.problems.push(
                extra.span.error(format!("only one `{kind}` block is allowed")).help("merge them"),
            );
        }
        first
    }
}

/// Adds a declaration, unless its name is taken.
pub(crate) fn declare<K: Ord, V>(
    declared: &mut BTreeMap<K, V>,
    (what, name): (String, K),
    value: V,
    span: impl Fn(&V) -> &Span,
    problems: &mut Diagnostics,
) {
    match declared.entry(name) {
        Entry::Vacant(entry) => drop(entry.insert(value)),
        Entry::Occupied(entry) => {
            let first = span(entry.get());
            let help =
                format!("the first is at {}:{}; rename or remove one", first.file(), first.line());
            problems.push(span(&value).error(format!("`{what}` is declared twice")).help(help));
        }
    }
}
