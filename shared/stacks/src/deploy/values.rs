//! The values of deployment files, as the locals and variables of a generated root.

use std::collections::BTreeMap;

use cairn_model::inventory::Output;

use super::{Closure, Deployments, StoreContent, StoreRead};
use crate::code::{self, Code, Rewrite};
use crate::names::{SEPARATOR, join};
use crate::outline::{Publication, UpstreamValue};
use crate::syntax::{Expr, Reference, literal};
use crate::{Diagnostic, Stack};

/// A published value that a deployment reads, still to be evaluated.
#[derive(Debug, Clone)]
pub struct Upstream {
    pub publication: Publication,
    /// The outputs of the publishing Stack, by deployment and name.
    pub outputs: BTreeMap<String, BTreeMap<String, Output>>,
}

pub type Upstreams = BTreeMap<UpstreamValue, Upstream>;

/// A root variable, which the runner supplies to each plan and each apply.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secret {
    /// A fresh identity token, or the path of a file that holds one.
    Token { name: String, audiences: Vec<String>, as_file: bool },
    /// A stable value is kept in plans and state. Any other is ephemeral.
    Stored { secret: String, key: String, stable: bool },
}

impl Secret {
    /// It has no `-`, because a shell between Cairn and OpenTofu may drop such a `TF_VAR_`.
    pub fn variable(&self) -> String {
        let joined = match self {
            Self::Token { name, as_file, .. } => {
                join([(if *as_file { "tokenfile" } else { "token" }, name.as_str())])
            }
            Self::Stored { secret, key, stable } => {
                join([(if *stable { "stable" } else { "store" }, secret.as_str()), ("key", key)])
            }
        };
        joined.replace(SEPARATOR, "__").replace('-', "_2d")
    }

    fn declaration(&self) -> String {
        let ephemeral = !matches!(self, Self::Stored { stable: true, .. });
        let name = self.variable();
        format!(
            "variable \"{name}\" {{\n  type = string\n  sensitive = true\n  ephemeral = {ephemeral}\n}}\n"
        )
    }
}

impl Deployments {
    /// The secret that `reference` reads, and how many of its steps name it.
    pub fn secret(&self, reference: &Reference) -> Option<(usize, Secret)> {
        if reference.root == "identity_token" {
            let (name, token) = self.tokens.get_key_value(reference.name(0)?)?;
            let as_file = reference.name(1)? == "jwt_filename";
            return Some((
                2,
                Secret::Token { name: name.clone(), audiences: token.audiences.clone(), as_file },
            ));
        }
        let read = StoreRead::of(reference)?;
        let StoreContent::Varset(varset, _) = self.stores.get(&read.store)?.content.as_ref()?
        else {
            return None;
        };
        let secret = Secret::Stored {
            secret: varset.secret_name(),
            key: read.key.into(),
            stable: read.stable,
        };
        Some((read.steps(), secret))
    }

    pub fn secrets(&self, closure: &Closure) -> std::collections::BTreeSet<Secret> {
        closure.references.iter().filter_map(|reference| Some(self.secret(reference)?.1)).collect()
    }

    pub fn upstream_value(&self, reference: &Reference) -> Option<UpstreamValue> {
        let upstream = self
            .upstreams
            .get(reference.name(0).filter(|_| reference.root == "upstream_input")?)?;
        Some(UpstreamValue { stack: upstream.stack.clone(), name: reference.name(1)?.to_owned() })
    }
}

/// Writes expressions of the deployment files.
pub(crate) struct Values<'a> {
    pub stack: &'a Stack,
    pub code: &'a Code,
}

impl Values<'_> {
    pub fn splice(&self, expression: &Expr) -> String {
        self.code.splice(expression, &self.stack.folder, &|reference| self.rewrite(reference))
    }

    fn rewrite(&self, reference: &Reference) -> Rewrite {
        let all = &self.stack.deployments;
        if let Some((steps, secret)) = all.secret(reference) {
            return Some((steps, format!("var.{}", secret.variable())));
        }
        match reference.root.as_str() {
            "local" => Some((1, format!("local.{}", join([("shared", reference.name(0)?)])))),
            "store" => {
                Some((3, code::unmarked(&self.splice(all.file_value(&StoreRead::of(reference)?)?))))
            }
            "upstream_input" => {
                Some((2, format!("local.{}", upstream_name(&all.upstream_value(reference)?, None))))
            }
            _ => crate::rules::rewrite(reference),
        }
    }

    /// Declares everything that the expressions of `closure` refer to.
    pub fn declarations(
        &self,
        closure: &Closure,
        upstreams: &Upstreams,
    ) -> Result<String, Diagnostic> {
        let all = &self.stack.deployments;
        let mut text: String = all.secrets(closure).iter().map(Secret::declaration).collect();
        for (name, value) in &closure.locals {
            text += &code::local(&join([("shared", *name)]), &self.splice(value));
        }
        let read = closure
            .references
            .iter()
            .filter_map(|reference| Some((all.upstream_value(reference)?, *reference)));
        for (value, reference) in read.collect::<BTreeMap<_, _>>() {
            let unpublished = |why: String| {
                let problem = reference.span.error(format!("stack `{}` {why}", value.stack));
                problem.help(format!(
                    "give it a `publish_output \"{}\"`, and apply it first",
                    value.name
                ))
            };
            let upstream = upstreams
                .get(&value)
                .ok_or_else(|| unpublished(format!("doesn't publish `{}`", value.name)))?;
            if let Some(name) = upstream
                .publication
                .outputs
                .keys()
                .find(|name| !upstream.outputs.contains_key(*name))
            {
                return Err(unpublished(format!(
                    "has no outputs yet from its deployment `{name}`"
                )));
            }
            text += &self.publication(&value, upstream, reference)?;
        }
        Ok(text)
    }

    /// Errors in it point at the line that reads it, because the upstream's files aren't here.
    fn publication(
        &self,
        value: &UpstreamValue,
        upstream: &Upstream,
        reader: &Reference,
    ) -> Result<String, Diagnostic> {
        let Publication { expression, locals, outputs } = &upstream.publication;
        let rewrite = |reference: &Reference| {
            let name = reference.name(0)?;
            if reference.root == "local" {
                return Some((1, format!("local.{}", upstream_name(value, Some(name)))));
            }
            // State leaves out an output whose value is null.
            let stored = |output| {
                upstream.outputs[name].get(output).map_or(literal(&().into()), code::stored)
            };
            Some((
                1,
                format!(
                    "({})",
                    code::object(outputs.get(name)?.iter().map(|output| (output, stored(output))))
                ),
            ))
        };
        let mut text = self.code.at(&reader.span);
        for (local, expression) in locals
            .iter()
            .map(|(name, text)| (Some(name.as_str()), text))
            .chain([(None, expression)])
        {
            let spliced = self.code.splice(
                &Expr::parse(&value.stack, expression)?,
                &self.stack.folder,
                &rewrite,
            );
            text += &code::local(&upstream_name(value, local), &code::unmarked(&spliced));
        }
        Ok(text)
    }
}

fn upstream_name(value: &UpstreamValue, local: Option<&str>) -> String {
    join(
        [("upstream", value.stack.as_str()), ("key", &value.name)]
            .into_iter()
            .chain(local.map(|name| ("local", name))),
    )
}
