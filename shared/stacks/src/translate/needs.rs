//! What each node needs.

use std::collections::BTreeSet;

use super::layout::{Layout, Site};
use super::node::{Kind, Node};
use crate::Diagnostic;
use crate::config::{Call, Config};
use crate::names::{self, Keyed, StackPath};
use crate::state::ProviderUse;
use crate::syntax::{Expr, Reference};

/// How many locals and variables a provider may be handed through.
const MAX_HANDOVERS: usize = 64;

/// A provider configuration, and the expression that picks one of its instances.
pub(super) struct Passed<'a> {
    pub provider: Node,
    pub key: Option<(Site, &'a Expr)>,
}

impl<'a> Layout<'a> {
    pub fn config(&self, path: &[Keyed]) -> &'a Config {
        self.scopes[path].config
    }

    pub fn needs(&self, node: &Node) -> Result<BTreeSet<Node>, Diagnostic> {
        let (path, here) = (&node.path, Site::at(&node.path));
        let mut needs = BTreeSet::new();
        match &node.kind {
            Kind::Component(name) => {
                let call = &self.config(path).components[name];
                needs.extend(self.read(&here, call.for_each.iter().chain(&call.inputs)));
                needs.extend(self.waits(&here, call));
                for item in &call.providers {
                    let Passed { provider, key } = self.passed(&here, &item.value)?;
                    needs.extend(
                        key.into_iter()
                            .flat_map(|(site, key)| self.read(&site, [key]))
                            .chain([provider]),
                    );
                }
                for (site, call) in self.callers(path) {
                    needs.extend(
                        self.waits(site, call)
                            .into_iter()
                            .chain(site.each.clone().map(|(keys, _)| keys)),
                    );
                }
                needs.extend(self.undecided.get(node).into_iter().flatten().cloned());
            }
            Kind::Retired(_) => {
                let component = node.twin();
                if let Some((site, call)) = &self.retired[&component] {
                    for item in &call.providers {
                        needs.insert(self.passed(site, &item.value)?.provider);
                    }
                }
                let instances = self
                    .state
                    .instances
                    .iter()
                    .filter(|(instance, _)| Node::component(instance) == component);
                needs.extend(
                    instances
                        .flat_map(|(_, uses)| uses)
                        .filter_map(|used| self.provider_in_state(used)),
                );
                needs.extend(self.callers(path).filter_map(|(site, _)| Some(site.each.clone()?.0)));
                needs.extend(self.undecided.get(&component).into_iter().flatten().cloned());
            }
            Kind::Provider(name) => {
                let site = self.provider_site(node);
                let settings = self.config(path).providers[name]
                    .config
                    .iter()
                    .flat_map(|config| config.references());
                needs.extend(settings.flat_map(|reference| self.targets(&site, reference)));
                needs.extend(site.each.map(|(keys, _)| keys));
            }
            Kind::Local(name) => needs.extend(self.read(&here, [&self.config(path).locals[name]])),
            Kind::Output(name) => {
                needs.extend(self.read(&here, &self.config(path).outputs[name].value))
            }
            Kind::Variable(name) => {
                let checks = self.config(path).variables[name]
                    .validations
                    .iter()
                    .flat_map(|(test, message)| [test, message]);
                needs.extend(self.read(&here, checks));
                if let Some((site, Call { inputs: Some(inputs), .. })) = &self.scopes[path].caller {
                    needs.extend(self.read(
                        site,
                        if inputs.items().is_some() { inputs.item(name) } else { Some(inputs) },
                    ));
                }
            }
            Kind::ProviderKeys(_) | Kind::StackKeys(_) => {
                needs.extend(self.read(&here, self.for_each(node)))
            }
            Kind::Removal(index) => {
                needs.extend(self.read(
                    &here,
                    self.config(path).removed[*index].keys().chain(self.for_each(node)),
                ));
            }
        }
        needs.remove(node);
        Ok(needs)
    }

    /// The `for_each` that a question asks about.
    pub fn for_each(&self, question: &Node) -> Option<&'a Expr> {
        let config = self.config(&question.path);
        match &question.kind {
            Kind::ProviderKeys(name) => config.providers[name].for_each.as_ref(),
            Kind::StackKeys(name) => config.stacks[name].for_each.as_ref(),
            Kind::Removal(index) => config.removed[*index].call.for_each.as_ref(),
            _ => None,
        }
    }

    /// The keys that a question's node has to serve: those it has now, and dropped ones that state still uses.
    pub fn served_keys(&self, question: &Node) -> BTreeSet<String> {
        let current =
            self.answers.get(question).into_iter().flatten().filter_map(|row| row.first());
        let by_stacks =
            self.scopes.values().filter_map(|scope| scope.caller.as_ref()?.0.each.as_ref());
        let by_stacks =
            by_stacks.filter(|(node, _)| node == question).filter_map(|(_, key)| key.as_ref());
        let by_resources = self.state.instances.values().flatten().filter(|used| {
            let each = self
                .provider_in_state(used)
                .and_then(|provider| self.provider_site(&provider).each);
            each.is_some_and(|(node, _)| node == *question)
        });
        current
            .chain(by_stacks)
            .chain(by_resources.filter_map(|used| used.key.as_ref()))
            .cloned()
            .collect()
    }

    pub fn provider_site(&self, provider: &Node) -> Site {
        let Kind::Provider(name) = &provider.kind else { return Site::at(&provider.path) };
        let keys = Node::new(&provider.path, Kind::ProviderKeys(name.clone()));
        Site { path: provider.path.clone(), each: self.for_each(&keys).map(|_| (keys, None)) }
    }

    /// The calls that lead to the stack instance at `path`.
    fn callers(&self, path: &'_ [Keyed]) -> impl Iterator<Item = &(Site, &'a Call)> {
        (1..=path.len()).filter_map(|depth| self.scopes.get(&path[..depth])?.caller.as_ref())
    }

    fn read<'e>(&self, site: &Site, expressions: impl IntoIterator<Item = &'e Expr>) -> Vec<Node> {
        let references = expressions.into_iter().flat_map(|expression| &expression.references);
        references.flat_map(|reference| self.targets(site, reference)).collect()
    }

    /// The nodes whose values a reference reads.
    pub fn targets(&self, site: &Site, reference: &Reference) -> Vec<Node> {
        let (path, name) = (&site.path, reference.name(0).unwrap_or_default().to_owned());
        let config = self.config(path);
        match reference.root.as_str() {
            "var" if !config.variables[&name].is_provider() => {
                vec![Node::new(path, Kind::Variable(name))]
            }
            "local" => vec![Node::new(path, Kind::Local(name))],
            "component" => vec![Node::new(path, Kind::Component(name))],
            "each" => site.each.iter().map(|(keys, _)| keys.clone()).collect(),
            "stack" => {
                let outputs = self.instances(path, &name).into_iter().flat_map(|nested| {
                    let names = self.config(&nested).outputs.keys();
                    names.map(move |output| Node::new(&nested, Kind::Output(output.clone())))
                });
                let keys = Node::new(path, Kind::StackKeys(name.clone()));
                outputs.chain(self.for_each(&keys).map(|_| keys)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The current instances of a `stack` block.
    pub fn instances(&self, path: &[Keyed], name: &str) -> Vec<StackPath> {
        let keys = self.keys(path, name, &self.config(path).stacks[name]).into_iter();
        let paths = keys.map(|key| [path, &[Keyed { name: name.to_owned(), key }]].concat());
        paths.filter(|path| self.scopes.contains_key(path)).collect()
    }

    /// What the `depends_on` of `call` lists. A stack stands for every component in it.
    fn waits(&self, site: &Site, call: &Call) -> Vec<Node> {
        let (mut found, mut stacks) = (Vec::new(), Vec::new());
        for reference in call.depends_on.iter().filter_map(Expr::reference) {
            match (reference.root.as_str(), reference.name(0)) {
                ("stack", Some(name)) => stacks.push((site.path.clone(), name)),
                _ => found.extend(self.targets(site, reference)),
            }
        }
        while let Some((path, name)) = stacks.pop() {
            let keys = Node::new(&path, Kind::StackKeys(name.to_owned()));
            found.extend(self.for_each(&keys).map(|_| keys));
            for nested in self.instances(&path, name) {
                let config = self.config(&nested);
                found.extend(
                    config
                        .components
                        .keys()
                        .map(|name| Node::new(&nested, Kind::Component(name.clone()))),
                );
                stacks.extend(config.stacks.keys().map(|name| (nested.clone(), name.as_str())));
            }
        }
        found
    }

    /// Follows an entry of `providers` through locals and the variables of nested stacks.
    pub fn passed(&self, site: &Site, entry: &'a Expr) -> Result<Passed<'a>, Diagnostic> {
        let (mut site, mut value, mut key) = (site.clone(), Some(entry), None);
        for _ in 0..MAX_HANDOVERS {
            let Some(reference) = value.and_then(Expr::reference) else { break };
            let (scope, name) = (&self.scopes[&site.path], reference.name(0).unwrap_or_default());
            let mut rest = reference
                .steps
                .iter()
                .skip(1 + usize::from(reference.root == "provider"))
                .peekable();
            let (next_site, mut next) = match (reference.root.as_str(), &scope.caller) {
                ("local", _) => (Site::at(&site.path), scope.config.locals.get(name)),
                ("var", Some((caller, call))) => {
                    (caller.clone(), call.inputs.as_ref().and_then(|inputs| inputs.item(name)))
                }
                _ => (site.clone(), None),
            };
            while let Some(item) = rest.peek().and_then(|step| next?.item(step.name.as_ref()?)) {
                (next, _) = (Some(item), rest.next());
            }
            key = rest
                .next()
                .and_then(|step| step.index.as_ref())
                .map(|index| (site.clone(), index))
                .or(key);
            if reference.root == "provider" {
                let name = (name.to_owned(), reference.name(1).unwrap_or_default().to_owned());
                if scope.config.providers[&name].for_each.is_some() != key.is_some() {
                    break;
                }
                return Ok(Passed { provider: Node::new(&site.path, Kind::Provider(name)), key });
            }
            (site, value) = (next_site, next);
        }
        let problem =
            entry.span.error(format!("can't tell which provider `{}` is", entry.span.text()));
        Err(problem.help("hand it on by plain references that end in `provider.TYPE.NAME` or `provider.TYPE.NAME[KEY]`"))
    }

    /// The configuration that a resource in state was last applied with, if it is still declared.
    pub fn provider_in_state(&self, used: &ProviderUse) -> Option<Node> {
        let (path, _, alias) = names::parse(&used.alias, "provider")?;
        let config = self.scopes.get(&path)?.config;
        let is_it = |(kind, name): &&(String, String)| {
            *name == alias.name && config.requirements[kind].source == used.source
        };
        config
            .providers
            .keys()
            .find(is_it)
            .map(|name| Node::new(&path, Kind::Provider(name.clone())))
    }
}
