//! Which stack instances exist in a deployment, and what becomes of those that only its state knows.

use std::collections::{BTreeMap, BTreeSet};

use super::node::{Kind, Node};
use crate::config::{Call, Config, Removed};
use crate::names::{Instance, Keyed, StackPath, shown_path};
use crate::{Diagnostic, Diagnostics, Stack, State};

/// Evaluated `for_each` arguments. Each row starts with a key; a `removed` block's go on with the keys of `from`.
pub(super) type Answers = BTreeMap<Node, Vec<Vec<String>>>;

/// One instance of a stack.
pub(super) struct Scope<'a> {
    pub config: &'a Config,
    /// Absent for the top stack.
    pub caller: Option<(Site, &'a Call)>,
    /// It is here only so that what it made can be removed.
    pub retired: bool,
}

/// Where an expression is evaluated.
#[derive(Debug, Clone)]
pub(super) struct Site {
    pub path: StackPath,
    /// The node that holds the values of `each`, unless OpenTofu's own `each` serves, and any fixed key.
    pub each: Option<(Node, Option<String>)>,
}

impl Site {
    pub fn at(path: &[Keyed]) -> Self {
        Self { path: path.to_vec(), each: None }
    }
}

pub(super) struct Layout<'a> {
    pub stack: &'a Stack,
    pub state: &'a State,
    pub answers: &'a Answers,
    pub scopes: BTreeMap<StackPath, Scope<'a>>,
    /// Components that are no longer wanted, with the block that says how to destroy them, if any does.
    pub retired: BTreeMap<Node, Option<(Site, &'a Call)>>,
    pub forgotten: BTreeSet<&'a Instance>,
    /// The unevaluated `removed` blocks that may claim a component.
    pub undecided: BTreeMap<Node, BTreeSet<Node>>,
}

/// A `removed` block that claims an instance.
struct Claim<'a> {
    removed: &'a Removed,
    site: Site,
    /// The length of the path of the stack that it removes, if it removes a stack.
    depth: Option<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(
        stack: &'a Stack,
        state: &'a State,
        answers: &'a Answers,
    ) -> Result<Self, Diagnostics> {
        let (scopes, retired, forgotten, undecided) = Default::default();
        let mut layout = Self { stack, state, answers, scopes, retired, forgotten, undecided };
        let mut problems = Diagnostics::default();
        layout.add(Vec::new(), Scope { config: stack.config(), caller: None, retired: false });
        for instance in state.instances.keys() {
            problems.0.extend(layout.place(instance).err());
        }
        for address in &state.strays {
            let problem = Diagnostic::in_file(
                &stack.folder,
                format!("the state holds `{address}`, outside any component"),
            );
            problems.push(
                problem.help(
                    "move it to `module.COMPONENT.…` in the state, or remove it from the state",
                ),
            );
        }
        problems.finish().map(|_| layout)
    }

    fn add(&mut self, path: StackPath, scope: Scope<'a>) {
        let (config, retired) = (scope.config, scope.retired);
        self.scopes.insert(path.clone(), scope);
        for (name, call) in &config.stacks {
            for key in self.keys(&path, name, call) {
                self.add_nested(&path, Keyed { name: name.clone(), key }, call, retired);
            }
        }
    }

    /// The keys that a `stack` block has now, as far as they are known.
    pub fn keys(&self, path: &[Keyed], name: &str, call: &Call) -> Vec<Option<String>> {
        let rows = self.answers.get(&Node::new(path, Kind::StackKeys(name.into())));
        match call.for_each {
            Some(_) => rows.into_iter().flatten().map(|row| row.first().cloned()).collect(),
            None => vec![None],
        }
    }

    fn add_nested(&mut self, parent: &[Keyed], stack: Keyed, call: &'a Call, retired: bool) {
        let keys = Node::new(parent, Kind::StackKeys(stack.name.clone()));
        let site =
            Site { path: parent.to_vec(), each: stack.key.clone().map(|key| (keys, Some(key))) };
        self.add_called([parent, &[stack]].concat(), site, call, retired);
    }

    fn add_called(&mut self, path: StackPath, site: Site, call: &'a Call, retired: bool) {
        if let Some(config) = self.stack.config_of(call) {
            self.add(path, Scope { config, caller: Some((site, call)), retired });
        }
    }

    /// Decides the fate of an instance in state.
    fn place(&mut self, instance: &'a Instance) -> Result<(), Diagnostic> {
        let Instance { path, component } = instance;
        let node = Node::component(instance);
        let mut claims = Vec::new();
        for depth in 0..=path.len() {
            if !self.scopes.contains_key(&path[..depth]) {
                self.revive(&path[..depth], &claims);
            }
            claims.extend(self.claims(instance, depth));
        }
        let scope = self.scopes.get(path);
        let declared = scope.and_then(|scope| scope.config.components.get(&component.name));
        let live = declared.is_some() && scope.is_some_and(|scope| !scope.retired);
        let own_claim = claims.iter().find(|claim| claim.depth.is_none());
        let forgotten = self.state.half_forgotten.contains(instance)
            || claims.iter().any(|claim| !claim.removed.destroy);
        if forgotten {
            self.forgotten.insert(instance);
        }
        let how = match (own_claim, declared) {
            _ if live => return Ok(()),
            _ if forgotten || self.undecided.contains_key(&node) => None,
            (Some(claim), _) => Some((claim.site.clone(), &claim.removed.call)),
            (None, Some(call)) => Some((Site::at(path), call)),
            (None, None) => return Err(self.unclaimed(instance)),
        };
        let known = self.retired.entry(node).or_default();
        *known = known.take().or(how);
        Ok(())
    }

    /// Brings back a stack instance that a `removed` block claims, or whose key was dropped.
    fn revive(&mut self, path: &[Keyed], claims: &[Claim<'a>]) {
        let Some((stack, parent)) = path.split_last() else { return };
        let declared =
            self.scopes.get(parent).and_then(|parent| parent.config.stacks.get(&stack.name));
        if let Some(claim) = claims.iter().find(|claim| claim.depth == Some(path.len())) {
            self.add_called(path.to_vec(), claim.site.clone(), &claim.removed.call, true);
        } else if let Some(call) =
            declared.filter(|call| call.for_each.is_some() && stack.key.is_some())
        {
            self.add_nested(parent, stack.clone(), call, true);
        }
    }

    /// The claims on `instance` of the `removed` blocks in the stack `depth` steps down its path.
    fn claims(&mut self, instance: &Instance, depth: usize) -> Vec<Claim<'a>> {
        let (path, below) = instance.path.split_at(depth);
        let Some(config) = self.scopes.get(path).map(|scope| scope.config) else {
            return Vec::new();
        };
        let mut claims = Vec::new();
        for (index, removed) in config.removed.iter().enumerate() {
            let reaches = match removed.component {
                Some(_) => removed.stacks.len() == below.len(),
                None => removed.stacks.len() <= below.len(),
            };
            let steps = || removed.selectors().zip(below.iter().chain([&instance.component]));
            if !reaches || steps().any(|(selector, step)| selector.name != step.name) {
                continue;
            }
            let node = Node::new(path, Kind::Removal(index));
            let constant = removed
                .keys()
                .map(|key| key.string().map(str::to_owned))
                .collect::<Option<Vec<_>>>();
            let constant = constant.map(|keys| vec![[vec![String::new()], keys].concat()]);
            let Some(rows) = constant.as_ref().or(self.answers.get(&node)) else {
                self.undecided.entry(Node::component(instance)).or_default().insert(node);
                continue;
            };
            let wanted = || {
                steps()
                    .filter(|(selector, _)| selector.key.is_some())
                    .map(|(_, step)| step.key.as_ref())
            };
            if let Some(row) = rows.iter().find(|row| row.iter().skip(1).map(Some).eq(wanted())) {
                let each = removed.call.for_each.as_ref().map(|_| (node, row.first().cloned()));
                let depth = removed.component.is_none().then_some(depth + removed.stacks.len());
                claims.push(Claim { removed, site: Site { path: path.to_vec(), each }, depth });
            }
        }
        claims
    }

    fn unclaimed(&self, instance: &Instance) -> Diagnostic {
        let missing = (1..=instance.path.len())
            .find(|depth| !self.scopes.contains_key(&instance.path[..*depth]));
        let (gone, needs) = match missing {
            Some(depth) => {
                (shown_path(&instance.path[..depth]).trim_end_matches('.').to_owned(), "inputs")
            }
            None => (Node::component(instance).to_string(), "providers"),
        };
        let message = format!(
            "`{gone}` still has resources, but is neither declared nor in a `removed` block"
        );
        Diagnostic::in_file(&self.stack.folder, message).help(format!(
            "restore it, or add a `removed` block with `from = {gone}` and its `source` and `{needs}`; \
             with `lifecycle {{ destroy = false }}` the resources are kept"
        ))
    }
}
