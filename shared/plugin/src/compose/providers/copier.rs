//! Copying to the root the locals and variables that a provider configuration reads.

use cairn_stacks::syntax::{Expr, Reference, quote};

use super::Hoisted;
use crate::Diagnostics;
use crate::compose::{Member, Variable, names, paths};
use crate::hcl::{self, Edits};

pub(super) struct Copier<'a, 'p> {
    pub member: &'a Member<'a>,
    pub hoisted: Hoisted,
    pub pending: Vec<&'a Reference>,
    pub problems: &'p mut Diagnostics,
}

impl<'a> Copier<'a, '_> {
    /// The edits that make expressions of the module mean the same in the root.
    pub fn edits(
        &mut self,
        expressions: impl Iterator<Item = &'a Expr>,
        references: Vec<&'a Reference>,
    ) -> Edits {
        let (folder, mut edits) = (names::folder(&self.member.instance.alias), Edits::default());
        expressions.for_each(|expression| {
            paths::repoint_expression(expression, &folder, &mut edits, self.problems)
        });
        for reference in references {
            match (reference.root.as_str(), reference.name(0)) {
                ("path", Some("module")) => edits.replace(reference.prefix(1), quote(&folder)),
                ("path" | "terraform" | "tofu", _) => {}
                ("var" | "local", Some(_)) => {
                    edits.replace(reference.prefix(1), format!("local.{}", self.copy_name(reference)));
                    self.pending.push(reference);
                }
                _ => self.problems.push(
                    reference.span.error(format!("a provider's settings read {}, which would be gone when the plugin is removed", reference.text(2)))
                        .help("take the value from an input, or from another plugin through a connection"),
                ),
            }
        }
        edits
    }

    fn copy_name(&self, reference: &Reference) -> String {
        format!(
            "{}__{}__{}",
            reference.root,
            self.member.instance.alias,
            reference.name(0).unwrap_or_default()
        )
    }

    pub fn finish(mut self) -> Hoisted {
        while let Some(reference) = self.pending.pop() {
            let (copy, name) = (self.copy_name(reference), reference.name(0).unwrap_or_default());
            if self.hoisted.blocks.contains_key(&copy) {
                continue;
            }
            match if reference.root == "var" {
                self.variable(name, &copy)
            } else {
                self.local(name)
            } {
                Some(value) => drop(
                    self.hoisted
                        .blocks
                        .insert(copy.clone(), format!("locals {{\n  {copy} = {value}\n}}")),
                ),
                None => self
                    .problems
                    .push(reference.span.error(format!("{} is not declared", reference.text(1)))),
            }
        }
        self.hoisted
    }

    fn local(&mut self, name: &str) -> Option<String> {
        let value = &hcl::locals(self.member.configuration.top()).get(name)?.value;
        let edits = self.edits([value].into_iter(), value.references.iter().collect());
        Some(hcl::enclosed(&edits.splice(&value.span, str::to_owned)))
    }

    fn variable(&mut self, name: &str, copy: &str) -> Option<String> {
        let declarations = hcl::declarations(self.member.configuration.top(), "variable");
        let declared = |argument| {
            Some(declarations.iter().find(|it| it.name == name)?.get(argument)?.span.text())
        };
        let given = self.member.arguments.get(name).map(String::as_str);
        let gives_way = given == Some("null") && declared("nullable") == Some("false");
        let value = given.filter(|_| !gives_way).or(declared("default"))?;
        let references = Expr::parse("", value).ok()?.references;
        for reference in &references {
            let step = |index| reference.name(index).unwrap_or_default().to_owned();
            match self.member.variables.get(&step(0)).filter(|_| reference.root == "var") {
                Some(variable) => drop(
                    self.hoisted
                        .variables
                        .insert(step(0), Variable { value: None, ..variable.clone() }),
                ),
                None => drop(self.hoisted.outputs.insert((step(0), step(1)))),
            }
        }
        let Some(kind) = declared("type").filter(|_| references.is_empty()) else {
            return Some(hcl::enclosed(value));
        };
        // Only a variable converts a value to its type, and fills in optional attributes.
        let variable = format!(
            "variable \"{copy}\" {{\n  type    = {kind}\n  default = {}\n}}",
            hcl::enclosed(value)
        );
        self.hoisted.blocks.insert(format!("var.{copy}"), variable);
        Some(format!("var.{copy}"))
    }
}
