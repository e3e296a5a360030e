//! Writing components as module calls.

use super::layout::Site;
use super::node::Node;
use super::write::{MAIN, Writer, argument, value};
use crate::code;
use crate::config::{Call, Origin};
use crate::module::ProviderNeeds;
use crate::syntax::quote;

impl Writer<'_> {
    pub fn component(&self, node: &Node, name: &str) -> String {
        let site = Site::at(&node.path);
        let call = &self.layout.config(&node.path).components[name];
        let mut text = self.header(node, &site, call, true);

        // References order single resources, and `depends_on` postpones reads, which can replace
        // resources. Naming the upstream modules in the expansion orders whole modules and nothing else.
        let upstream: Vec<_> = self
            .graph
            .nearest(self.graph.needs(node), Node::is_component)
            .into_iter()
            .map(value)
            .collect();
        if let Some(for_each) = &call.for_each {
            let for_each = self.splice(&site, for_each);
            text += &format!(
                "  for_each = {}[0]\n",
                code::list([for_each].into_iter().chain(upstream))
            );
        } else if !upstream.is_empty() {
            let count = upstream.len();
            text += &format!(
                "  lifecycle {{\n    enabled = length({}) == {count}\n  }}\n",
                code::list(upstream)
            );
        }

        if let Some(inputs) = &call.inputs {
            let variables: Vec<_> = match self.layout.stack.module_of(call) {
                Some(module) => module
                    .variables
                    .iter()
                    .map(|(name, input)| (name, input.default.as_ref()))
                    .collect(),
                None => inputs
                    .items()
                    .unwrap_or_default()
                    .iter()
                    .map(|item| (&item.key, None))
                    .collect(),
            };
            for (name, default) in
                variables.into_iter().filter(|(name, _)| crate::syntax::is_identifier(name))
            {
                let default = default.filter(|_| inputs.items().is_none());
                let default = default
                    .map(|default| code::unmarked(&self.splice_with(&site, default, &|_| None)));
                let argument = argument(inputs, name, default, |value| self.splice(&site, value));
                text.extend(argument.map(|argument| format!("  {name} = {argument}\n")));
            }
        }
        text + "}\n"
    }

    /// A call without instances, so that OpenTofu destroys the resources with the module's own
    /// configuration and the providers that the `removed` block names.
    pub fn retired(&self, node: &Node) -> String {
        let component = node.twin();
        // While a provider still reads its outputs, the component stays as it is.
        let Some((site, call)) =
            self.layout.retired[&component].as_ref().filter(|_| !self.graph.contains(&component))
        else {
            return String::new();
        };
        let variables =
            self.layout.stack.module_of(call).into_iter().flat_map(|module| &module.variables);
        let required = variables.filter(|(_, input)| input.default.is_none());
        let unused: String = required.map(|(name, _)| format!("  {name} = each.value\n")).collect();
        format!("{}  for_each = {{}}\n{unused}}}\n", self.header(node, site, call, false))
    }

    fn header(&self, node: &Node, site: &Site, call: &Call, has_instances: bool) -> String {
        let mut text = format!("{}module \"{}\" {{\n", self.code.at(&call.span), node.generated());
        match &call.origin {
            Some(Origin::Remote(remote)) => text += &remote.arguments(),
            Some(Origin::Folder(folder)) => {
                text +=
                    &format!("  source = {}\n", quote(&format!("{}/", self.code.path_to(folder))))
            }
            None => {}
        }
        let stack = self.layout.stack;
        let used = stack
            .folder_of(call)
            .map(|folder| ProviderNeeds::of(&stack.modules, folder))
            .filter(|needs| needs.complete);
        let declares = |name| {
            stack.module_of(call).is_some_and(|module| module.requirements.contains_key(name))
        };
        text += "  providers = {\n";
        for item in &call.providers {
            // OpenTofu would take a provider that the module never mentions for one of `hashicorp/`.
            let wanted = used.as_ref().is_none_or(|used| used.names.contains(&item.key))
                || declares(&item.key);
            let Some(passed) = self.layout.passed(site, &item.value).ok().filter(|_| wanted) else {
                continue;
            };
            let key = passed.key.map(|(site, key)| match has_instances {
                true => format!("[{}]", self.splice(&site, key)),
                false => "[each.key]".into(),
            });
            let provider = self.provider_address(&passed.provider);
            text += &format!(
                "    {}{} = {provider}{}\n",
                self.code.at(&item.value.span),
                item.key,
                key.unwrap_or_default()
            );
        }
        text + &format!("  }}\n{}", self.code.at(&call.span))
    }

    /// Forgets what this round can. Returns the addresses involved.
    pub fn forget(&mut self) -> Vec<String> {
        let (mut text, mut addresses) = (String::new(), Vec::new());
        for instance in &self.layout.forgotten {
            let component = Node::component(instance);
            let postponed =
                self.layout.retired.contains_key(&component) && self.graph.contains(&component);
            if !postponed
                && !self.blocked.contains_key(&component)
                && !self.blocked.contains_key(&component.twin())
            {
                let (from, to) = (instance.module(), instance.forgotten_module());
                text += &format!("moved {{\n  from = {from}\n  to = {to}\n}}\n");
                text += &format!(
                    "removed {{\n  from = {to}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
                );
                addresses.extend([from, to]);
            }
        }
        self.add(MAIN, &text);
        addresses
    }
}
