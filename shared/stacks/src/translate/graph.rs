//! The nodes that a root holds, and the order among them.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::Layout;
use super::node::{Kind, Node};
use crate::Diagnostic;

/// Each node with what it needs.
pub(super) struct Graph(BTreeMap<Node, BTreeSet<Node>>);

impl Graph {
    /// `wanted`, and all that it needs.
    pub fn of(layout: &Layout, wanted: impl IntoIterator<Item = Node>) -> Result<Self, Diagnostic> {
        let mut pending: Vec<_> = wanted.into_iter().collect();
        let mut nodes = BTreeMap::new();
        while let Some(node) = pending.pop() {
            if let std::collections::btree_map::Entry::Vacant(entry) = nodes.entry(node) {
                let needs = layout.needs(entry.key())?;
                pending.extend(entry.insert(needs).iter().cloned());
            }
        }
        Ok(Self(nodes))
    }

    /// What a deployment's plan holds. A destroy leaves out what was never made, as that may be unplannable.
    pub fn of_deployment(layout: &Layout, destroy: bool) -> Result<Self, Diagnostic> {
        let mut wanted: Vec<_> = layout.retired.keys().map(Node::twin).collect();
        for (instance, providers) in &layout.state.instances {
            wanted.extend(
                Some(Node::component(instance)).filter(|node| !layout.retired.contains_key(node)),
            );
            wanted.extend(providers.iter().filter_map(|used| layout.provider_in_state(used)));
        }
        for (path, scope) in layout.scopes.iter().filter(|(_, scope)| !scope.retired && !destroy) {
            let config = scope.config;
            let variables = config.variables.iter().filter(|(_, variable)| !variable.is_provider());
            let keyed = config.stacks.iter().filter(|(_, call)| call.for_each.is_some());
            let outputs = config
                .outputs
                .iter()
                .filter(|(_, output)| path.is_empty() && !output.declaration.ephemeral);
            let kinds = (config.components.keys().cloned().map(Kind::Component))
                .chain(variables.map(|(name, _)| Kind::Variable(name.clone())))
                .chain(keyed.map(|(name, _)| Kind::StackKeys(name.clone())))
                .chain(outputs.map(|(name, _)| Kind::Output(name.clone())));
            wanted.extend(kinds.map(|kind| Node::new(path, kind)));
        }
        Self::of(layout, wanted)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.0.keys()
    }

    pub fn contains(&self, node: &Node) -> bool {
        self.0.contains_key(node)
    }

    pub fn needs(&self, node: &Node) -> impl Iterator<Item = &Node> {
        self.0.get(node).into_iter().flatten()
    }

    /// The nearest nodes of interest among `start` and all that it needs.
    pub fn nearest<'g>(
        &'g self,
        start: impl IntoIterator<Item = &'g Node>,
        of_interest: impl Fn(&Node) -> bool,
    ) -> BTreeSet<&'g Node> {
        let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut pending: Vec<_> = start.into_iter().collect();
        while let Some(node) = pending.pop() {
            if of_interest(node) {
                found.insert(node);
            } else if seen.insert(node) {
                pending.extend(self.needs(node));
            }
        }
        found
    }

    /// Every node that is or needs one of `causes`, with a cause for each.
    pub fn downstream<'g>(
        &'g self,
        causes: impl IntoIterator<Item = &'g Node>,
    ) -> BTreeMap<&'g Node, &'g Node> {
        let mut found: BTreeMap<_, _> = causes.into_iter().map(|cause| (cause, cause)).collect();
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (node, needs) in self.0.iter().filter(|_| !found.is_empty()) {
            needs.iter().for_each(|need| users.entry(need).or_default().push(node));
        }
        let mut pending: std::collections::VecDeque<_> = found.keys().copied().collect();
        while let Some(node) = pending.pop_front() {
            for user in users.get(node).into_iter().flatten() {
                if !found.contains_key(user) {
                    found.insert(user, found[node]);
                    pending.push_back(user);
                }
            }
        }
        found
    }
}
