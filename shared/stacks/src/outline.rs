//! What a scheduler needs to know about a Stack. None of it evaluates HCL.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Stack;
use crate::deploy::{Closure, Deployment, Deployments, RuleKind, StoreContent, StoreRead};
use crate::syntax::Expr;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// Sorted by name.
    pub deployments: Vec<DeploymentOutline>,
    /// By published name.
    pub publications: BTreeMap<String, Publication>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeploymentOutline {
    pub name: String,
    pub destroy: bool,
    pub group: Group,
    /// The text of the deployment files that decides its result, rules included.
    pub text: String,
    /// The part of `text` that decides automatic approval. Empty when no rule can approve its plans.
    pub approval_rules: String,
    pub tokens: Vec<IdentityToken>,
    pub stores: Vec<VarsetStore>,
    pub upstream_values: BTreeSet<UpstreamValue>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// `NAME_default` for a deployment that names no group.
    pub name: String,
    /// Absent means unlimited.
    pub failure_tolerance: Option<u32>,
    pub eager_plan: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdentityToken {
    pub name: String,
    pub audiences: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct VarsetStore {
    /// The block's label.
    pub name: String,
    pub varset: Varset,
    pub category: Category,
    pub keys: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Varset {
    Name(String),
    Id(String),
}

impl Varset {
    /// The Cairn secret that stands in for the varset. `-` replaces what a secret's name can't hold.
    pub fn secret_name(&self) -> String {
        let (Self::Name(name) | Self::Id(name)) = self;
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
        let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        joined.trim_start_matches(['.', '_', '-']).to_owned()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Terraform,
    Env,
}

/// A value that another Stack publishes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UpstreamValue {
    pub stack: String,
    pub name: String,
}

/// A `publish_output`, with all that a downstream run needs to evaluate it besides the outputs' values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    pub expression: String,
    pub locals: BTreeMap<String, String>,
    /// The names of the outputs that it reads, by deployment.
    pub outputs: BTreeMap<String, BTreeSet<String>>,
}

impl Stack {
    pub fn outline(&self) -> Outline {
        let all = &self.deployments;
        Outline {
            deployments: all
                .deployments
                .iter()
                .map(|(name, deployment)| all.outline(name, deployment))
                .collect(),
            publications: all
                .published
                .iter()
                .map(|(name, it)| (name.clone(), self.publication(&it.value)))
                .collect(),
        }
    }

    fn publication(&self, value: &Expr) -> Publication {
        let closure = Closure::of(&self.deployments.locals, [value]);
        let stored =
            self.config().outputs.iter().filter(|(_, output)| !output.declaration.ephemeral);
        let mut outputs = BTreeMap::<_, BTreeSet<_>>::new();
        for reference in closure.to("deployment") {
            let read = stored
                .clone()
                .map(|(name, _)| name)
                .filter(|name| reference.name(1).is_none_or(|one| one == *name));
            outputs
                .entry(reference.name(0).unwrap_or_default().to_owned())
                .or_default()
                .extend(read.cloned());
        }
        let locals = closure
            .locals
            .iter()
            .map(|(name, value)| ((*name).to_owned(), value.span.text().to_owned()));
        Publication { expression: value.span.text().to_owned(), locals: locals.collect(), outputs }
    }
}

impl Deployments {
    fn outline(&self, name: &str, deployment: &Deployment) -> DeploymentOutline {
        let group = self.group_of(deployment);
        let rules = self.rules_of(deployment);
        let checks = rules.iter().flat_map(|(_, rule)| rule.expressions());
        let closure = Closure::of(&self.locals, deployment.inputs.iter().chain(checks));
        let blocks = group
            .map(|(_, group)| &group.span)
            .into_iter()
            .chain(rules.iter().map(|(_, rule)| &rule.span));
        let text = self
            .text([&deployment.span].into_iter().chain(blocks).map(|span| span.text()), &closure);

        let approving = || {
            rules.iter().filter(|((kind, _), _)| *kind != RuleKind::Replan).map(|(_, rule)| *rule)
        };
        let approval_closure =
            Closure::of(&self.locals, approving().flat_map(|rule| rule.expressions()));
        let tokens = closure.names("identity_token").into_iter();
        let upstream_values =
            closure.references.iter().filter_map(|reference| self.upstream_value(reference));
        DeploymentOutline {
            name: name.to_owned(),
            destroy: deployment.destroy,
            group: Group {
                name: group.map_or_else(|| format!("{name}_default"), |(name, _)| name.clone()),
                failure_tolerance: group.and_then(|(_, group)| group.failure_tolerance),
                eager_plan: group.is_none_or(|(_, group)| group.eager_plan),
            },
            text,
            approval_rules: self.text(approving().map(|rule| rule.span.text()), &approval_closure),
            tokens: tokens
                .map(|name| IdentityToken {
                    name: name.to_owned(),
                    audiences: self.tokens[name].audiences.clone(),
                })
                .collect(),
            stores: self.varsets(&closure),
            upstream_values: upstream_values.collect(),
        }
    }

    /// `blocks`, followed by what `closure` reads. Constants appear as resolved, because they may come from locals.
    fn text<'a>(&self, blocks: impl Iterator<Item = &'a str>, closure: &Closure) -> String {
        let mut parts: Vec<String> = blocks.map(str::to_owned).collect();
        parts.extend(
            closure
                .locals
                .iter()
                .map(|(name, value)| format!("local.{name} = {}", value.span.text())),
        );
        for name in closure.names("identity_token") {
            parts.push(format!(
                "identity_token.{name} = {}",
                serde_json::json!(self.tokens[name].audiences)
            ));
        }
        for name in closure.names("upstream_input") {
            parts.push(format!("upstream_input.{name} = {}", self.upstreams[name].stack));
        }
        parts.extend(
            self.varsets(closure)
                .iter()
                .map(|store| format!("store = {}", serde_json::json!(store))),
        );
        let from_files = closure.to("store").filter_map(|reference| {
            Some(format!(
                "{} = {}",
                reference.text(3),
                self.file_value(&StoreRead::of(reference)?)?.span.text()
            ))
        });
        parts.extend(from_files.collect::<BTreeSet<_>>());
        parts.join("\n")
    }

    fn varsets(&self, closure: &Closure) -> Vec<VarsetStore> {
        let mut stores = BTreeMap::new();
        for read in closure.to("store").filter_map(StoreRead::of) {
            if let Some(StoreContent::Varset(varset, category)) = &self.stores[&read.store].content
            {
                let (name, varset, category) = (read.store.1, varset.clone(), *category);
                let store = stores.entry(name.clone()).or_insert(VarsetStore {
                    name,
                    varset,
                    category,
                    keys: [].into(),
                });
                store.keys.insert(read.key.to_owned());
            }
        }
        stores.into_values().collect()
    }
}
