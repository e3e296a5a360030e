//! Finding cycles among declarations.

use std::collections::{BTreeMap, BTreeSet};

use crate::Diagnostics;
use crate::syntax::{Reference, Span};

/// Declarations by the name that refers to them, with their own references.
#[derive(Default)]
pub(super) struct Declarations<'a>(BTreeMap<String, (&'a Span, BTreeSet<String>)>);

impl<'a> Declarations<'a> {
    pub fn add<'r>(
        &mut self,
        name: String,
        span: &'a Span,
        references: impl IntoIterator<Item = &'r Reference>,
    ) {
        let names = references.into_iter().map(|reference| {
            let steps = if reference.root == "provider" { 2 } else { 1 };
            (0..steps)
                .filter_map(|step| reference.name(step))
                .fold(reference.root.clone(), |all, name| all + "." + name)
        });
        self.0.insert(name, (span, names.collect()));
    }

    /// Depth first with a stack of its own, because a chain of locals can be any length.
    pub fn report_cycles(&self, problems: &mut Diagnostics) {
        let mut seen = BTreeSet::new();
        for (start, (_, references)) in &self.0 {
            if !seen.insert(start) {
                continue;
            }
            let mut path = vec![(start, references.iter())];
            let mut open = BTreeMap::from([(start, 0)]);
            while let Some((name, references)) = path.last_mut() {
                let Some(next) = references.next() else {
                    open.remove(name);
                    path.pop();
                    continue;
                };
                let Some((span, references)) = self.0.get(next) else { continue };
                if let Some(&position) = open.get(next) {
                    let names: Vec<_> =
                        path[position..].iter().map(|(name, _)| name.as_str()).collect();
                    let problem = span.error(format!("cycle: {} → {next}", names.join(" → ")));
                    problems.push(problem.help("remove one of these references"));
                } else if seen.insert(next) {
                    open.insert(next, path.len());
                    path.push((next, references.iter()));
                }
            }
        }
    }
}
