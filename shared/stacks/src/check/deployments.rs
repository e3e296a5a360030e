//! Validation of the deployment files.

use std::collections::BTreeMap;

use super::cycles::Declarations;
use super::inputs::{Receiver, Sender};
use super::references::{lookup, lookup_pair, one_of, unknown_root};
use crate::deploy::{Closure, Deployments, Rule, RuleKind, StoreContent, StoreRead};
use crate::syntax::{Expr, Reference};
use crate::{Diagnostic, Diagnostics, Stack};

const ROOTS: [&str; 6] =
    ["local", "identity_token", "store", "upstream_input", "deployment", "context"];

pub(super) fn check(stack: &Stack, problems: &mut Diagnostics) {
    let all = &stack.deployments;
    let inputs = || all.deployments.values().flat_map(|deployment| &deployment.inputs);
    let published = || all.published.values().map(|published| &published.value);
    let rules = || all.rules.values().flat_map(Rule::expressions);
    let references = || {
        all.locals
            .values()
            .chain(inputs())
            .chain(published())
            .chain(rules())
            .flat_map(|e| &e.references)
    };
    problems.0.extend(references().filter_map(|found| reference(all, found).err()));
    stable_reads(references(), problems);

    let mut limit = |expressions: Vec<&Expr>, what: &str, allowed: &[&str], help: &str| {
        for found in Closure::of(&all.locals, expressions).references {
            if ROOTS.contains(&found.root.as_str()) && !allowed.contains(&found.root.as_str()) {
                problems.push(
                    found
                        .span
                        .error(format!("{what} can't read `{}`", found.text(usize::MAX)))
                        .help(help),
                );
            }
        }
    };
    let from_outside = ["identity_token", "store", "upstream_input"];
    limit(
        inputs().collect(),
        "a deployment's inputs",
        &from_outside,
        "deployments are independent of each other",
    );
    limit(
        published().collect(),
        "a published value",
        &["deployment"],
        "publish an output of a deployment",
    );
    limit(
        rules().collect(),
        "a rule",
        &["context", "deployment", "upstream_input"],
        "rules never see secrets",
    );
    publications(stack, problems);
    groups(all, problems);

    let mut declarations = Declarations::default();
    for (name, value) in &all.locals {
        declarations.add(format!("local.{name}"), &value.span, &value.references);
    }
    declarations.report_cycles(problems);

    if !stack.config().partial {
        let is_ephemeral = |found: &Reference| {
            found.root == "identity_token"
                || StoreRead::of(found).is_some_and(|read| read.store.0 == "varset" && !read.stable)
        };
        let (sender, receiver) = (
            Sender { locals: &all.locals, is_ephemeral: &is_ephemeral },
            Receiver::stack(stack.config()),
        );
        for (name, deployment) in &all.deployments {
            sender.check(
                &format!("deployment.{name}"),
                &deployment.span,
                deployment.inputs.as_ref(),
                &receiver,
                problems,
            );
        }
    }
}

fn reference(all: &Deployments, reference: &Reference) -> Result<(), Diagnostic> {
    match reference.root.as_str() {
        "local" => lookup(reference, 0, "local", &all.locals).map(drop),
        "deployment" => lookup(reference, 0, "deployment", &all.deployments).map(drop),
        "context" => context(reference),
        "identity_token" => {
            lookup(reference, 0, "identity token", &all.tokens)?;
            one_of(reference, 1, "attribute", &["jwt", "jwt_filename"])
        }
        "upstream_input" => {
            lookup(reference, 0, "upstream input", &all.upstreams)?;
            reference
                .name(1)
                .map_or_else(|| one_of(reference, 1, "published value", &[]), |_| Ok(()))
        }
        "store" => {
            match (&lookup_pair(reference, "store", &all.stores)?.content, StoreRead::of(reference))
            {
                (Some(StoreContent::File(values)), _) => {
                    lookup(reference, 2, "key", values).map(drop)
                }
                (_, None) => {
                    one_of(reference, 2 + usize::from(reference.name(2).is_some()), "key", &[])
                }
                _ => Ok(()),
            }
        }
        "var" => Err((reference.span.error("a deployment file has no variables"))
            .help("use a `locals` block")),
        _ => Err(unknown_root(reference, &ROOTS)),
    }
}

/// Checks the attributes that a reference reads from a rule's `context`.
pub(super) fn context(reference: &Reference) -> Result<(), Diagnostic> {
    let mut path = String::new();
    for step in 0.. {
        let names: &[&str] = match path.as_str() {
            "" => &["operation", "success", "errors", "warnings", "plan"],
            ".plan" => {
                &["mode", "applyable", "changes", "component_changes", "replans", "deployment"]
            }
            ".plan.changes" => {
                &["add", "change", "import", "remove", "move", "forget", "defer", "total"]
            }
            ".plan.deployment" => &["deployment_name"],
            _ => break,
        };
        let Some(name) = reference.name(step) else { break };
        one_of(reference, step, "attribute", names)?;
        path = format!("{path}.{name}");
    }
    Ok(())
}

fn stable_reads<'a>(references: impl Iterator<Item = &'a Reference>, problems: &mut Diagnostics) {
    let mut first = BTreeMap::new();
    for (reference, read) in
        references.filter_map(|reference| Some((reference, StoreRead::of(reference)?)))
    {
        if *first.entry((read.store, read.key)).or_insert(read.stable) != read.stable {
            let problem = reference
                .span
                .error(format!("`{}` is read both with and without `stable`", read.key));
            problems.push(problem.help("a value is either kept in state or not: read it one way"));
        }
    }
}

fn publications(stack: &Stack, problems: &mut Diagnostics) {
    let all = &stack.deployments;
    for published in all.published.values() {
        let closure = Closure::of(&all.locals, [&published.value]);
        if closure
            .locals
            .values()
            .copied()
            .chain([&published.value])
            .any(|value| !value.paths.is_empty())
        {
            let problem = published.span.error("a published value can't read files");
            problems.push(problem.help("read the file in an `output`, and publish that"));
        }
        for found in closure
            .to("deployment")
            .filter(|found| found.name(1).is_some() && !stack.config().partial)
        {
            match lookup(found, 1, "output", &stack.config().outputs) {
                Ok(output) if output.declaration.ephemeral => {
                    problems.push(
                        found
                            .span
                            .error("an ephemeral output can't be published")
                            .help("publish another"),
                    );
                }
                result => problems.0.extend(result.err()),
            }
        }
    }
}

fn groups(all: &Deployments, problems: &mut Diagnostics) {
    for (name, span) in all.deployments.values().flat_map(|deployment| &deployment.group) {
        if !all.groups.contains_key(name) {
            problems.push(
                span.error(format!("unknown deployment group `{name}`"))
                    .suggest(name, all.groups.keys()),
            );
        }
    }
    for (name, span) in all.groups.values().flat_map(|group| &group.rules) {
        if !all.rules.contains_key(&(RuleKind::GroupCheck, name.clone())) {
            let known = all
                .rules
                .keys()
                .filter(|(kind, _)| *kind == RuleKind::GroupCheck)
                .map(|(_, name)| name);
            problems.push(
                span.error(format!("unknown rule `deployment_auto_approve.{name}`"))
                    .suggest(name, known),
            );
        }
    }
}
