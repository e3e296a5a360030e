//! Writing provider configurations, and the guards that keep unknown values away from them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layout::Site;
use super::node::{Kind, Node};
use super::write::{MAIN, Writer, entries};
use crate::Stack;
use crate::code::{self, Code};
use crate::config::{ProviderName, Requirement};
use crate::names::generated;
use crate::syntax::{Block, Body, Expr, Reference, Shape, quote};

/// A module call whose `count` is unknown whenever a provider's setting is. The provider waits for it,
/// so the plan fails before the provider can fall back on a default such as the environment's region.
#[derive(Debug, Clone)]
pub(super) struct Guard {
    pub provider: Node,
    pub setting: String,
}

/// The providers of all stacks, by source, under names that are unique in one root.
pub(crate) struct Requirements(BTreeMap<String, (String, Vec<Requirement>)>);

impl Requirements {
    pub fn of(stack: &Stack) -> Self {
        let mut all = BTreeMap::<_, (String, Vec<_>)>::new();
        let nested = stack.configs.values().filter(|config| config.folder != stack.folder);
        for (name, requirement) in
            [stack.config()].into_iter().chain(nested).flat_map(|config| &config.requirements)
        {
            let taken = all.values().any(|(taken, _)| taken == name);
            let name = if taken { format!("{name}-{}", all.len()) } else { name.clone() };
            all.entry(requirement.source.clone())
                .or_insert((name, Vec::new()))
                .1
                .push(requirement.clone());
        }
        Self(all)
    }

    pub fn has(&self, source: &str) -> bool {
        self.0.contains_key(source)
    }

    pub fn block(&self, code: &Code) -> String {
        let mut text = String::from("terraform {\n  required_providers {\n");
        for (source, (name, requirements)) in &self.0 {
            let versions: Vec<_> = requirements
                .iter()
                .filter_map(|requirement| requirement.version.as_deref())
                .collect();
            let version = if versions.is_empty() {
                String::new()
            } else {
                format!(", version = {}", quote(&versions.join(", ")))
            };
            text += &format!(
                "    {}{name} = {{ source = {}{version} }}\n",
                code.at(&requirements[0].span),
                quote(source)
            );
        }
        text + "  }\n}\n"
    }
}

type Splice<'s> = &'s dyn Fn(&Expr) -> String;

impl Writer<'_> {
    fn provider_type(&self, node: &Node) -> &str {
        let Kind::Provider((kind, _)) = &node.kind else { return "" };
        &self.requirements.0[&self.layout.config(&node.path).requirements[kind].source].0
    }

    pub(super) fn provider_address(&self, node: &Node) -> String {
        format!("{}.{}", self.provider_type(node), node.generated())
    }

    pub(super) fn provider(&mut self, node: &Node, name: &ProviderName) -> String {
        let provider = &self.layout.config(&node.path).providers[name];
        let (site, none) = (self.layout.provider_site(node), Body::default());
        let settings = provider.config.as_ref().map_or(&none, |config| &config.body);
        let keys = site.each.as_ref().map(|(keys, _)| {
            code::list(self.layout.served_keys(keys).iter().map(|key| quote(key)))
        });
        let (mut text, guards) = self.guard(node, &site, settings, keys.as_deref());

        let rewrite = |reference: &Reference| {
            let (steps, value) = self.rewrite(&site, reference)?;
            let waits = self.reads_component(&site, [reference]);
            Some((steps, if waits { format!("[{value}, {guards}][0]") } else { value }))
        };
        let splice = |expression: &Expr| self.splice_with(&site, expression, &rewrite);
        let (kind, alias) = (self.provider_type(node), node.generated());
        if provider.span.file().ends_with(".json") {
            // Only the provider's schema can tell which of these objects are blocks, so they stay JSON.
            let settings = settings
                .attributes
                .iter()
                .map(|setting| (setting.name.clone(), as_json(&setting.value, &splice)));
            let for_each =
                keys.map(|keys| ("for_each".into(), json!(format!("${{toset({keys})}}"))));
            let block: serde_json::Map<_, _> =
                settings.chain(for_each).chain([("alias".into(), json!(alias))]).collect();
            let file = format!(
                "{}{}",
                self.code.at(&provider.span),
                json!({ "provider": { kind: block } })
            );
            self.add(&format!("{}.tf.json", self.provider_address(node)), &file);
        } else {
            text += &format!(
                "{}provider \"{kind}\" {{\n  alias = \"{alias}\"\n",
                self.code.at(&provider.span)
            );
            text.extend(keys.map(|keys| format!("  for_each = toset({keys})\n")));
            text += &format!("{}}}\n", self.body(settings, &splice));
        }
        text
    }

    fn reads_component<'r>(
        &self,
        site: &Site,
        references: impl IntoIterator<Item = &'r Reference>,
    ) -> bool {
        let targets: Vec<_> = references
            .into_iter()
            .flat_map(|reference| self.layout.targets(site, reference))
            .collect();
        !self.graph.nearest(&targets, Node::is_component).is_empty()
    }

    /// Guards each setting that comes from a component. Returns the calls, and references to them.
    fn guard(
        &mut self,
        node: &Node,
        site: &Site,
        settings: &Body,
        keys: Option<&str>,
    ) -> (String, String) {
        let splice = |expression: &Expr| self.splice(site, expression);
        let attributes = settings
            .attributes
            .iter()
            .filter(|setting| self.reads_component(site, &setting.value.references));
        let blocks =
            settings.blocks.iter().filter(|block| self.reads_component(site, block.references()));
        let guarded: Vec<_> = (attributes.map(|setting| (&setting.name, splice(&setting.value))))
            .chain(blocks.map(|block| {
                (block.labels.first().unwrap_or(&block.kind), block_values(block, &splice))
            }))
            .collect();
        let (mut calls, mut references) = (String::new(), Vec::new());
        for (setting, value) in guarded {
            let name = generated(&[], "guard", &self.guards.len().to_string());
            let values = match keys {
                Some(keys) => format!("[for each in [for k in {keys} : {{key = k}}] : {value}]"),
                None => value,
            };
            calls += &format!(
                "module \"{name}\" {{\n  source = \"./guard\"\n  count = can({values}) ? 0 : 1\n}}\n"
            );
            references.push(format!("module.{name}"));
            self.guards.insert(name, Guard { provider: node.clone(), setting: setting.clone() });
            self.add(&format!("guard/{MAIN}"), "");
        }
        (calls, references.join(", "))
    }

    fn body(&self, body: &Body, splice: Splice) -> String {
        let attributes = body.attributes.iter().map(|attribute| match attribute.name.as_str() {
            "iterator" => format!("  iterator = {}\n", self.code.verbatim(&attribute.value)),
            name => format!("  {name} = {}\n", splice(&attribute.value)),
        });
        let blocks = body.blocks.iter().map(|block| {
            let labels: String =
                block.labels.iter().map(|label| format!(" {}", quote(label))).collect();
            format!(
                "  {}{}{labels} {{\n{}  }}\n",
                self.code.at(&block.span),
                block.kind,
                self.body(&block.body, splice)
            )
        });
        attributes.chain(blocks).collect()
    }
}

/// An expression that holds every value in a block.
fn block_values(block: &Block, splice: Splice) -> String {
    let nested = block.body.blocks.iter().map(|nested| block_values(nested, splice));
    match block.iterator().zip(block.body.get("for_each")) {
        Some((iterator, for_each)) => {
            format!("[for {iterator} in {} : {}]", entries(&splice(for_each)), code::list(nested))
        }
        None => code::list(
            block.body.attributes.iter().map(|attribute| splice(&attribute.value)).chain(nested),
        ),
    }
}

fn as_json(value: &Expr, splice: Splice) -> Value {
    match &value.shape {
        Shape::Object(items) => {
            items.iter().map(|item| (item.key.clone(), as_json(&item.value, splice))).collect()
        }
        Shape::List(items) => items.iter().map(|item| as_json(item, splice)).collect(),
        _ => json!(format!("${{{}}}", code::unmarked(&splice(value)))),
    }
}
