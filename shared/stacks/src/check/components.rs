//! Validation of one folder's component files.

use super::cycles::Declarations;
use super::inputs::{Receiver, Sender};
use super::references::{lookup, lookup_pair, one_of, unknown, unknown_root};
use crate::config::{Call, Config, Removed};
use crate::module::ProviderNeeds;
use crate::syntax::{Expr, Reference};
use crate::{Diagnostic, Diagnostics, Stack};

pub(super) fn check(stack: &Stack, config: &Config, problems: &mut Diagnostics) {
    let is_ephemeral = |reference: &Reference| match (reference.root.as_str(), reference.name(0)) {
        ("var", Some(name)) => {
            config.variables.get(name).is_some_and(|variable| variable.ephemeral)
        }
        (root, _) => root == "terraform",
    };
    let sender = Sender { locals: &config.locals, is_ephemeral: &is_ephemeral };
    let mut checker = Checker { stack, config, sender, problems };
    checker.values();
    checker.providers();
    for (name, call) in &config.components {
        checker.call(call);
        checker.module_inputs(&format!("component.{name}"), call);
        checker.passed_providers(&format!("component.{name}"), call);
    }
    for (name, call) in &config.stacks {
        checker.call(call);
        checker.stack_inputs(&format!("stack.{name}"), call);
    }
    config.removed.iter().for_each(|removed| checker.removed(removed));
    checker.cycles();
}

struct Checker<'a> {
    stack: &'a Stack,
    config: &'a Config,
    sender: Sender<'a>,
    problems: &'a mut Diagnostics,
}

impl<'a> Checker<'a> {
    fn references<'r>(
        &mut self,
        references: impl IntoIterator<Item = &'r Reference>,
        has_each: bool,
    ) {
        for reference in references {
            if let Err(problem) = self.reference(reference, has_each) {
                self.problems.push(problem);
            }
        }
    }

    fn expressions<'r>(&mut self, expressions: impl IntoIterator<Item = &'r Expr>, has_each: bool) {
        self.references(
            expressions.into_iter().flat_map(|expression| &expression.references),
            has_each,
        );
    }

    fn reference(&self, reference: &Reference, has_each: bool) -> Result<(), Diagnostic> {
        let config = self.config;
        match reference.root.as_str() {
            "var" => lookup(reference, 0, "variable", &config.variables).map(drop),
            "local" => lookup(reference, 0, "local", &config.locals).map(drop),
            "component" => {
                let call = lookup(reference, 0, "component", &config.components)?;
                output(
                    reference,
                    call,
                    self.stack.module_of(call).map(|module| module.outputs.iter().collect()),
                )
            }
            "stack" => {
                let call = lookup(reference, 0, "stack", &config.stacks)?;
                output(
                    reference,
                    call,
                    self.stack.config_of(call).map(|nested| nested.outputs.keys().collect()),
                )
            }
            "provider" => lookup_pair(reference, "provider", &config.providers).map(drop),
            "each" if has_each => one_of(reference, 0, "attribute", &["key", "value"]),
            "each" => Err(reference
                .span
                .error("`each` has no value here")
                .help("it needs a `for_each` on this block")),
            "terraform" => one_of(reference, 0, "attribute", &["applying"]),
            "path" => Err((reference.span.error("a Stack has no `path`"))
                .help("paths are relative to this file's folder")),
            _ => Err(unknown_root(
                reference,
                &["var", "local", "component", "stack", "provider", "each"],
            )),
        }
    }

    fn values(&mut self) {
        let config = self.config;
        self.expressions(config.locals.values(), false);
        for (name, output) in &config.outputs {
            self.expressions(&output.value, false);
            if let Some(value) = output.value.as_ref().filter(|_| !output.declaration.ephemeral) {
                self.sender.refuse_ephemeral(value, &format!("output `{name}`"), self.problems);
            }
        }
        for variable in config.variables.values() {
            for reference in variable.default.iter().flat_map(|default| &default.references) {
                self.problems.push(
                    reference
                        .span
                        .error("a default can't refer to anything")
                        .help("use a local instead"),
                );
            }
            let checks =
                variable.validations.iter().flat_map(|(condition, message)| [condition, message]);
            for reference in checks.flat_map(|expression| &expression.references) {
                match reference.root.as_str() {
                    "var" => self.references([reference], false),
                    _ => self.problems.push(unknown_root(reference, &["var"])),
                }
            }
        }
    }

    fn providers(&mut self) {
        for ((kind, _), provider) in &self.config.providers {
            if !self.config.requirements.contains_key(kind) {
                let problem = provider
                    .span
                    .error(format!("provider `{kind}` is not in `required_providers`"));
                self.problems.push(problem.suggest(kind, self.config.requirements.keys()));
            }
            self.expressions(&provider.for_each, false);
            self.references(
                provider.config.iter().flat_map(|config| config.references()),
                provider.for_each.is_some(),
            );
        }
    }

    fn call(&mut self, call: &Call) {
        self.expressions(&call.for_each, false);
        self.expressions(
            call.expressions().skip(call.for_each.iter().len()),
            call.for_each.is_some(),
        );
        for entry in &call.depends_on {
            if !entry
                .reference()
                .is_some_and(|reference| matches!(&*reference.root, "component" | "stack"))
            {
                let problem = entry.span.error("`depends_on` lists components and stacks only");
                self.problems.push(problem.help("write `component.NAME` or `stack.NAME`"));
            }
        }
    }

    fn module_inputs(&mut self, name: &str, call: &'a Call) {
        if let Some((folder, module)) = self.stack.folder_of(call).zip(self.stack.module_of(call)) {
            self.sender.check(
                name,
                &call.span,
                call.inputs.as_ref(),
                &Receiver::module(folder, module),
                self.problems,
            );
        }
    }

    fn stack_inputs(&mut self, name: &str, call: &'a Call) {
        if let Some(nested) = self.stack.config_of(call) {
            self.sender.check(
                name,
                &call.span,
                call.inputs.as_ref(),
                &Receiver::stack(nested),
                self.problems,
            );
        }
    }

    /// OpenTofu would give a provider that isn't passed an empty configuration, and so the environment's account.
    fn passed_providers(&mut self, name: &str, call: &Call) {
        for passed in &call.providers {
            let reference = passed
                .value
                .reference()
                .filter(|found| matches!(&*found.root, "provider" | "local" | "var"));
            let Some(reference) = reference else {
                let problem =
                    passed.value.span.error(format!("`{}` must be given one provider", passed.key));
                self.problems
                    .push(problem.help(
                        "write `provider.TYPE.NAME`; to choose one, give it `for_each` keys",
                    ));
                continue;
            };
            let provider = lookup_pair(reference, "provider", &self.config.providers).ok();
            if let Some(provider) = provider.filter(|_| reference.root == "provider")
                && reference.steps.len() != 2 + provider.for_each.iter().len()
            {
                let (has, form) =
                    if provider.for_each.is_some() { ("has", "[KEY]") } else { ("has no", "") };
                let problem =
                    reference.span.error(format!("`{}` {has} `for_each`", reference.text(2)));
                self.problems.push(problem.help(format!("write `{}{form}`", reference.text(2))));
            }
        }
        let Some(folder) = self.stack.folder_of(call) else { return };
        for needed in ProviderNeeds::of(&self.stack.modules, folder).names {
            if !call.providers.iter().any(|passed| passed.key == needed) {
                let kind = needed.split('.').next().unwrap_or_default();
                let problem = call.span.error(format!(
                    "{name} doesn't pass the provider `{needed}`, which its module uses"
                ));
                self.problems.push(
                    problem.help(format!("add `{needed} = provider.{kind}.NAME` to `providers`")),
                );
            }
        }
    }

    fn removed(&mut self, removed: &'a Removed) {
        let call = &removed.call;
        self.call(call);
        self.expressions(removed.keys(), call.for_each.is_some());
        let mut refuse =
            |message: &str, help: &str| self.problems.push(call.span.error(message).help(help));
        let uses_each = removed
            .keys()
            .flat_map(|key| &key.references)
            .any(|reference| reference.root == "each");
        if call.for_each.is_some() && !uses_each {
            refuse("`from` doesn't use this block's `for_each`", "end it in `[each.key]`");
        }
        let declared = match (&removed.stacks[..], &removed.component) {
            ([], Some(component)) => self.config.components.contains_key(&component.name),
            ([stack], None) => self.config.stacks.contains_key(&stack.name),
            _ => false,
        };
        if declared && removed.keys().next().is_none() {
            refuse(
                "what this block removes is still declared",
                "delete the block that declares it, or this one",
            );
        }
        match removed.component {
            Some(_) if call.inputs.is_some() => {
                refuse("a removed component takes no `inputs`", "remove them")
            }
            None if !call.providers.is_empty() => {
                refuse("a removed stack takes no `providers`", "remove them")
            }
            Some(_) if removed.destroy => self.passed_providers("the removed component", call),
            Some(_) => {}
            None => self.stack_inputs("the removed stack", call),
        }
    }

    fn cycles(&mut self) {
        let config = self.config;
        let mut declarations = Declarations::default();
        for (name, value) in &config.locals {
            declarations.add(format!("local.{name}"), &value.span, &value.references);
        }
        for (kind, calls) in [("component", &config.components), ("stack", &config.stacks)] {
            for (name, call) in calls {
                let references = call.expressions().flat_map(|expression| &expression.references);
                declarations.add(format!("{kind}.{name}"), &call.span, references);
            }
        }
        for ((kind, name), provider) in &config.providers {
            let settings = provider.config.iter().flat_map(|config| config.references());
            let references =
                provider.for_each.iter().flat_map(|for_each| &for_each.references).chain(settings);
            declarations.add(format!("provider.{kind}.{name}"), &provider.span, references);
        }
        declarations.report_cycles(self.problems);
    }
}

/// Checks the output that `reference` reads from `call`, if it names one and the outputs are known.
fn output(
    reference: &Reference,
    call: &Call,
    outputs: Option<Vec<&String>>,
) -> Result<(), Diagnostic> {
    let Some(outputs) = outputs else { return Ok(()) };
    let is_output = |name: &str| outputs.iter().any(|output| *output == name);
    if call.for_each.is_some() && reference.steps.len() == 2 && reference.steps[1].index.is_none() {
        let Some(name) = reference.name(1).filter(|name| is_output(name)) else { return Ok(()) };
        let problem = reference
            .span
            .error(format!("`{}` has `for_each`, so it needs a key", reference.text(1)));
        return Err(problem.help(format!("write `{}[KEY].{name}`", reference.text(1))));
    }
    let step = 1 + call.for_each.iter().len();
    match reference.name(step) {
        Some(name) if !is_output(name) => Err(unknown(reference, step, "output", &outputs)),
        _ => Ok(()),
    }
}
