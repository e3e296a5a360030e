//! What a round has to leave out, and why.
//!
//! A plan is first tried whole. Its errors then say exactly what isn't known yet, so a deployment
//! that defers nothing pays for no extra process.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::plan::Deferral;

use super::graph::Graph;
use super::layout::Layout;
use super::node::{Kind, Node};
use super::write::{MAIN, value};
use super::{Destroying, Draft, Translation};
use crate::names;
use crate::syntax::Expr;
use crate::{Diagnostic, ToolDiagnostic};

impl Translation {
    /// Learns from the errors of a draft's plan. Returns whether another draft is worth trying.
    pub fn defer(&mut self, draft: &Draft, errors: &[ToolDiagnostic]) -> bool {
        let mut errors: Vec<_> =
            errors.iter().filter(|error| error.is_about_unknown_value()).collect();
        if self.destroy && !errors.is_empty() {
            // A destroy has no later round. What state can't supply matters only if a provider needs it.
            errors
                .retain(|error| called(error).is_some_and(|name| draft.guards.contains_key(name)));
            let next = match self.destroying {
                Destroying::Refreshed if !draft.guards.is_empty() => {
                    Some(Destroying::CheckingGuards)
                }
                Destroying::Refreshed | Destroying::CheckingGuards if errors.is_empty() => {
                    Some(Destroying::FromState)
                }
                _ => None,
            };
            if let Some(next) = next {
                self.destroying = next;
                return true;
            }
        }
        let before = self.unknown.len();
        for error in errors {
            self.learn(draft, error);
        }
        self.unknown.len() > before
    }

    fn learn(&mut self, draft: &Draft, error: &ToolDiagnostic) -> Option<()> {
        let (file, line) = error.place.as_ref()?;
        let call = called(error);
        let argument =
            ["for_each", "count", "enabled"].into_iter().find(|name| error.summary.contains(name));
        if file != MAIN {
            let steps = config_steps(&suggested_exclusion(&error.detail)?)?;
            let component = component(steps.get(1).filter(|_| steps[0] == "module")?)?;
            // For a module call, OpenTofu suggests the module that contains it.
            let part = steps[2..].iter().cloned().chain(call.map(|name| format!("module.{name}")));
            let part = part.collect::<Vec<_>>().join(".");
            let (file, line) = draft.root.origin(file, *line)?;
            let reason =
                format!("the `{}` of {part} ({file}:{line}) is not known until apply", argument?);
            self.unknown.insert((component, Some(part)), reason);
        } else if let Some(guard) = draft.guards.get(call?) {
            let reason =
                format!("`{}` of {} is not known until apply", guard.setting, guard.provider);
            // Guards fail in any order, and the reason shouldn't change with it.
            let known =
                self.unknown.entry((guard.provider.clone(), None)).or_insert(reason.clone());
            *known = reason.min(known.clone());
        } else {
            let what = argument.map_or("the key of a provider it uses".into(), |argument| {
                format!("its `{argument}`")
            });
            self.unknown
                .insert((component(call?)?, None), format!("{what} is not known until apply"));
        }
        Some(())
    }

    /// What is unknown about a node itself: the part of a component that it concerns, if any, and the reason.
    pub(super) fn unknown_in(
        &self,
        node: &Node,
    ) -> impl Iterator<Item = (Option<&String>, &String)> {
        let from_node = self.unknown.range((node.clone(), None)..);
        from_node
            .take_while(move |((owner, _), _)| owner == node)
            .map(|((_, part), reason)| (part.as_ref(), reason))
    }

    fn reason(&self, node: &Node, cause: &Node) -> String {
        let reasons: Vec<_> = self.unknown_in(cause).map(|(_, reason)| reason.as_str()).collect();
        match reasons[..] {
            _ if cause.is_component() && cause != node => {
                format!("it waits for {cause}, which is deferred")
            }
            [] => format!("the `for_each` of {cause} is not evaluated yet"),
            _ => reasons.join("; "),
        }
    }

    /// The addresses to exclude, and what to tell the user.
    pub(super) fn deferrals(
        &self,
        layout: &Layout,
        graph: &Graph,
        blocked: &BTreeMap<&Node, &Node>,
    ) -> Result<(BTreeSet<String>, Vec<Deferral>), Diagnostic> {
        let (mut excludes, mut deferred) = (BTreeSet::new(), BTreeMap::new());
        for node in blocked.keys().copied() {
            let inherited = graph.needs(node).find_map(|need| blocked.get(need).copied());
            if node.is_module() || matches!(node.kind, Kind::StackKeys(_)) {
                deferred.insert(node.to_string(), self.reason(node, inherited.unwrap_or(node)));
            }
            if node.is_module() {
                let parts = self
                    .unknown_in(node)
                    .map(|(part, _)| Some(format!("{}.{}", value(node), part?)));
                let parts = parts.collect::<Option<Vec<_>>>().filter(|_| inherited.is_none());
                excludes.extend(parts.unwrap_or_else(|| vec![value(node)]));
            }
        }
        for node in graph
            .nodes()
            .filter(|node| node.is_component() && !self.destroy && !blocked.contains_key(node))
        {
            if layout.retired.contains_key(node) {
                deferred.insert(
                    node.to_string(),
                    "it is removed after the components that still need its outputs".into(),
                );
            } else if layout.scopes[&node.path].retired {
                let message = format!(
                    "a removed stack needs the outputs of {node}, which has no resources left"
                );
                let problem = Diagnostic::in_file(&layout.config(&node.path).folder, message);
                return Err(problem.help("restore the stack, apply it, and remove it again"));
            }
        }
        Ok((
            excludes,
            deferred.into_iter().map(|(address, reason)| Deferral { address, reason }).collect(),
        ))
    }
}

/// The name of the module call that an error is in.
fn called(error: &ToolDiagnostic) -> Option<&str> {
    error.block.as_deref()?.strip_prefix("module \"")?.strip_suffix('"')
}

fn component(module: &str) -> Option<Node> {
    let (path, tag, component) = names::parse(module, "component")?;
    (tag == "component").then(|| Node::new(&path, Kind::Component(component.name)))
}

/// The address in OpenTofu's advice, without its quoting for a shell.
fn suggested_exclusion(detail: &str) -> Option<String> {
    let (_, rest) = detail.split_once("-exclude=")?;
    let mut characters = rest.rsplit_once(" to first apply")?.0.chars();
    let (mut address, mut quoted) = (String::new(), false);
    while let Some(character) = characters.next() {
        match character {
            '\'' => quoted = !quoted,
            '\\' if !quoted => address.extend(characters.next()),
            _ => address.push(character),
        }
    }
    Some(address)
}

/// The parts of an address without instance keys: `-exclude` applies to all instances anyway.
fn config_steps(address: &str) -> Option<Vec<String>> {
    let parsed = Expr::parse("", address).ok()?;
    let reference = parsed.reference()?;
    let names = reference
        .steps
        .iter()
        .filter(|step| step.index.is_none())
        .filter_map(|step| step.name.clone());
    Some([reference.root.clone()].into_iter().chain(names).collect())
}
