//! Writing a graph as a root: references, locals, variables and outputs.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::Graph;
use super::layout::{Layout, Site};
use super::node::{Kind, Node};
use super::providers::{Guard, Requirements};
use crate::code::{self, Code, Rewrite};
use crate::config::Variable;
use crate::deploy::values::Values;
use crate::names::{self, Keyed, SEPARATOR};
use crate::state::{EACH_VALUES, SENSITIVE_OUTPUTS};
use crate::syntax::{Expr, Reference, Shape, quote};

pub(super) const MAIN: &str = "main.tf";

/// A Stack's variable may have one of these names. A module's may not.
const RESERVED: [&str; 9] = [
    "source",
    "version",
    "providers",
    "count",
    "for_each",
    "lifecycle",
    "depends_on",
    "locals",
    "provider",
];

pub(super) struct Writer<'a> {
    pub layout: &'a Layout<'a>,
    pub graph: &'a Graph,
    pub code: &'a Code,
    pub requirements: Requirements,
    /// The deployment's `inputs`.
    pub inputs: Option<&'a Expr>,
    pub destroy: bool,
    /// What this round leaves out.
    pub blocked: &'a BTreeMap<&'a Node, &'a Node>,
    pub files: BTreeMap<String, String>,
    /// By module name.
    pub guards: BTreeMap<String, Guard>,
}

fn slot(name: &str) -> String {
    if RESERVED.contains(&name) { format!("{name}{SEPARATOR}") } else { name.to_owned() }
}

/// The expression for a node's value.
pub(super) fn value(node: &Node) -> String {
    match &node.kind {
        Kind::Variable(name) | Kind::Output(name) => {
            format!("module.{}.{}", node.generated(), slot(name))
        }
        Kind::Component(_) | Kind::Retired(_) => format!("module.{}", node.generated()),
        _ => format!("local.{}", node.generated()),
    }
}

impl Writer<'_> {
    pub fn add(&mut self, file: &str, text: &str) {
        self.files.entry(file.to_owned()).or_default().push_str(text);
    }

    pub fn nodes(&mut self) {
        let mut typed = BTreeMap::<_, String>::new();
        for node in self.graph.nodes() {
            let text = match &node.kind {
                Kind::Component(name) => self.component(node, name),
                Kind::Retired(_) => self.retired(node),
                Kind::Provider(name) => self.provider(node, name),
                Kind::Local(name) => {
                    let value = &self.layout.config(&node.path).locals[name];
                    code::local(&node.generated(), &self.splice(&Site::at(&node.path), value))
                }
                Kind::Variable(name) | Kind::Output(name) => {
                    let argument = self.typed(node, name);
                    typed.entry(node.generated()).or_default().push_str(&argument);
                    continue;
                }
                Kind::ProviderKeys(_) | Kind::StackKeys(_) | Kind::Removal(_) => {
                    self.each_values(node)
                }
            };
            self.add(MAIN, &text);
        }
        for (name, arguments) in typed {
            self.add(
                MAIN,
                &format!("module \"{name}\" {{\n  source = \"./{name}\"\n{arguments}}}\n"),
            );
        }
    }

    pub fn splice(&self, site: &Site, expression: &Expr) -> String {
        self.splice_with(site, expression, &|reference| self.rewrite(site, reference))
    }

    pub fn splice_with(
        &self,
        site: &Site,
        expression: &Expr,
        rewrite: &dyn Fn(&Reference) -> Rewrite,
    ) -> String {
        self.code.splice(expression, &self.layout.config(&site.path).folder, rewrite)
    }

    pub fn rewrite(&self, site: &Site, reference: &Reference) -> Rewrite {
        match (reference.root.as_str(), &site.each) {
            // A provider is no value. `providers` follows such references by itself.
            ("provider", _) => Some((usize::MAX, "null".into())),
            ("var" | "local" | "component", _) => Some(
                self.layout
                    .targets(site, reference)
                    .first()
                    .map_or((usize::MAX, "null".into()), |it| (1, value(it))),
            ),
            ("stack", _) => Some((1, self.stack_value(&site.path, reference.name(0)?))),
            ("each", Some((values, key))) => {
                let key = key.as_deref().map_or("each.key".into(), quote);
                Some((
                    1,
                    if reference.name(0)? == "key" {
                        format!("({key})")
                    } else {
                        format!("{}[{key}]", value(values))
                    },
                ))
            }
            _ => None,
        }
    }

    fn stack_value(&self, path: &[Keyed], name: &str) -> String {
        let mut instances = self.layout.instances(path, name).into_iter().map(|nested| {
            let names = self.layout.config(&nested).outputs.keys();
            let outputs = code::object(
                names.map(|name| (name, value(&Node::new(&nested, Kind::Output(name.clone()))))),
            );
            (nested.last().and_then(|stack| stack.key.clone()).unwrap_or_default(), outputs)
        });
        let keys = Node::new(path, Kind::StackKeys(name.to_owned()));
        match self.layout.for_each(&keys) {
            None => format!("({})", instances.next().map_or("{}".into(), |(_, outputs)| outputs)),
            Some(_) if self.layout.answers.contains_key(&keys) => {
                format!("({})", code::object(instances))
            }
            // Whatever reads it is excluded, but is still validated: give it a value of unknown type.
            Some(_) => "jsondecode(timestamp())".into(),
        }
    }

    /// Passes a variable or output through a module's variable, which converts and validates it.
    /// Returns the module's argument.
    fn typed(&mut self, node: &Node, name: &str) -> String {
        let config = self.layout.config(&node.path);
        let (declared, argument) = match (&node.kind, config.outputs.get(name)) {
            (Kind::Output(_), Some(output)) => (
                &output.declaration,
                output.value.as_ref().map(|value| self.splice(&Site::at(&node.path), value)),
            ),
            _ => (&config.variables[name], self.input(&node.path, name, &config.variables[name])),
        };
        let text = self.declaration(&config.folder, &slot(name), declared);
        self.add(&format!("{}/{MAIN}", node.generated()), &text);
        argument.map(|argument| format!("  {} = {argument}\n", slot(name))).unwrap_or_default()
    }

    fn input(&self, path: &[Keyed], name: &str, variable: &Variable) -> Option<String> {
        let default = variable.default.as_ref().map(|_| "null".to_owned());
        match &self.layout.scopes[path].caller {
            Some((site, call)) => {
                argument(call.inputs.as_ref()?, name, default, |value| self.splice(site, value))
            }
            None => {
                let values = Values { stack: self.layout.stack, code: self.code };
                argument(self.inputs?, name, default, |value| values.splice(value))
            }
        }
    }

    fn declaration(&self, folder: &str, name: &str, declared: &Variable) -> String {
        let Variable { span, sensitive, ephemeral, .. } = declared;
        let rewrite =
            |reference: &Reference| Some((1, format!("var.{}", slot(reference.name(0)?))));
        let splice = |expression| self.code.splice(expression, folder, &rewrite);
        let mut text = format!("{}variable \"{name}\" {{\n", self.code.at(span));
        text += &format!("  sensitive = {sensitive}\n  ephemeral = {ephemeral}\n");
        if let Some(constraint) = &declared.constraint {
            text += &format!("  type = {}\n", self.code.verbatim(constraint));
        }
        if let Some(default) = &declared.default {
            // In a Stack, passing null selects the default.
            text += &format!(
                "  default = {}\n  nullable = {}\n",
                splice(default),
                matches!(default.shape, Shape::Null)
            );
        }
        for (condition, message) in &declared.validations {
            let (condition, message) = (splice(condition), splice(message));
            text += &format!(
                "  validation {{\n    condition = {condition}\n    error_message = {message}\n  }}\n"
            );
        }
        text + &format!(
            "}}\n{}output \"{name}\" {{\n  value = var.{name}\n  ephemeral = {ephemeral}\n}}\n",
            self.code.at(span)
        )
    }

    /// A map from each served key to its `each.value`.
    fn each_values(&self, node: &Node) -> String {
        let Some(for_each) = self.layout.for_each(node) else { return String::new() };
        let for_each = self.splice(&Site::at(&node.path), for_each);
        let remembered = self.layout.state.each_values.get(&node.generated());
        let current: BTreeSet<_> = self
            .layout
            .answers
            .get(node)
            .into_iter()
            .flatten()
            .filter_map(|row| row.first())
            .collect();
        let mut parts = Vec::new();
        for key in self
            .layout
            .served_keys(node)
            .iter()
            .filter(|key| self.destroy || !current.contains(key))
        {
            parts.push(match remembered.and_then(|values| values.get(key)) {
                Some(value) => code::object([(key, code::stored(value))]),
                // A run that ended early recorded nothing, but in a set each value is its key.
                None => {
                    format!("{{for k in [{}] : k => k if can(setunion({for_each}))}}", quote(key))
                }
            });
        }
        parts.push(format!("{{for k, v in {for_each} : k => v}}"));
        code::local(&node.generated(), &format!("merge({})", parts.join(", ")))
    }

    /// A resource whose planned input answers a question. An output would vanish from a plan with exclusions.
    pub fn probe(&mut self, question: &Node) {
        let site = Site::at(&question.path);
        let for_each = self
            .layout
            .for_each(question)
            .map_or("{\"\" = null}".into(), |it| self.splice(&site, it));
        let mut row = vec!["each.key".to_owned()];
        if let Kind::Removal(index) = question.kind {
            let keys = self.layout.config(&site.path).removed[index].keys();
            row.extend(keys.map(|key| format!("tostring({})", self.splice(&site, key))));
        }
        let rows = format!("[for each in {} : {}]", entries(&for_each), code::list(row));
        self.add(
            MAIN,
            &format!(
                "resource \"terraform_data\" \"{}\" {{\n  input = {rows}\n}}\n",
                question.generated()
            ),
        );
    }

    /// All are marked sensitive, because OpenTofu refuses an unmarked one that turns out to be.
    pub fn outputs(&mut self) {
        let output = |name: &str, value: &str| {
            format!("output \"{name}\" {{\n  value = {value}\n  sensitive = true\n}}\n")
        };
        let (mut text, mut flags, mut each_values) = (String::new(), Vec::new(), Vec::new());
        for node in self.graph.nodes() {
            let blocked = self.blocked.contains_key(node);
            match &node.kind {
                Kind::Output(name) if node.path.is_empty() && !blocked => {
                    let generated = names::generated(&[], "output", name);
                    text += &self.code.at(&self.layout.config(&[]).outputs[name].declaration.span);
                    text += &output(&generated, &value(node));
                    flags.push((generated, code::is_sensitive(&value(node))));
                }
                Kind::ProviderKeys(_) | Kind::StackKeys(_) if blocked => {
                    let known = self.layout.state.each_values.get(&node.generated());
                    each_values.extend(known.map(|known| {
                        (node.generated(), crate::syntax::literal(&serde_json::json!(known)))
                    }));
                }
                Kind::ProviderKeys(_) | Kind::StackKeys(_) => {
                    let entry = format!("{{value = v, sensitive = {}}}", code::is_sensitive("v"));
                    each_values.push((
                        node.generated(),
                        format!("{{for k, v in ephemeralasnull({}) : k => {entry}}}", value(node)),
                    ));
                }
                _ => {}
            }
        }
        for (name, entries) in [(SENSITIVE_OUTPUTS, flags), (EACH_VALUES, each_values)] {
            if !entries.is_empty() {
                text += &output(name, &code::object(entries));
            }
        }
        self.add(MAIN, &text);
    }
}

/// The elements of a collection as objects with `key` and `value`.
pub(super) fn entries(collection: &str) -> String {
    format!("[for k, v in {collection} : {{key = k, value = v}}]")
}

/// One variable's share of `inputs`. Unlike `try`, `merge` keeps unknown, sensitive and ephemeral parts apart.
pub(super) fn argument(
    inputs: &Expr,
    name: &str,
    default: Option<String>,
    splice: impl Fn(&Expr) -> String,
) -> Option<String> {
    match (inputs.items(), default) {
        (Some(_), _) => inputs.item(name).map(splice),
        (None, Some(default)) => {
            Some(format!("merge({}, {}).{name}", code::object([(name, default)]), splice(inputs)))
        }
        (None, None) => Some(format!("{}.{name}", splice(inputs))),
    }
}
