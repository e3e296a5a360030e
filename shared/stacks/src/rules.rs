//! Approval and replan rules, evaluated by OpenTofu in a root without providers.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::definition;
use cairn_model::plan::Verdict;
use serde_json::Value;

use crate::code::{self, Code, Rewrite, Root};
use crate::deploy::values::{Upstreams, Values};
use crate::deploy::{Check, Closure, RuleKind};
use crate::syntax::{Expr, Reference, literal, template};
use crate::{
    Context, Diagnostic, Diagnostics, Names, Stack, ToolDiagnostic, check, context, files,
};

/// The rules of one target.
#[derive(Default)]
pub struct Rules<'a> {
    folder: String,
    stack: Option<(&'a Stack, &'a Upstreams)>,
    /// Any one of these is enough to approve a plan, or to plan again.
    rules: Vec<Rule>,
    checks: Vec<Check>,
    /// The checks that OpenTofu couldn't evaluate, by position, with its message.
    broken: BTreeMap<usize, String>,
}

struct Rule {
    name: String,
    replans: bool,
    checks: std::ops::Range<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The `replan` rule that fired.
    pub replan: Option<String>,
}

/// Both sides of `context.plan.deployment == deployment.NAME` are built alike, and hold the name.
pub(crate) fn rewrite(reference: &Reference) -> Rewrite {
    match reference.root.as_str() {
        "context" => Some((0, "local.context".into())),
        "deployment" => {
            Some((1, format!("({})", literal(&context::deployment(reference.name(0)?)))))
        }
        _ => None,
    }
}

/// Checks the rules of a stack's definition without evaluating them.
pub fn validate_rules(rules: &[definition::Rule]) -> Diagnostics {
    Rules::new("").with_defined(rules).err().unwrap_or_default()
}

impl<'a> Rules<'a> {
    /// No rules yet, for the stack in `folder`.
    pub fn new(folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    /// The rules that a Stack's deployment files hold for one deployment.
    pub fn of_deployment(
        stack: &'a Stack,
        name: &str,
        upstreams: &'a Upstreams,
    ) -> Result<Self, Diagnostic> {
        let (all, deployment) = (&stack.deployments, stack.deployment(name)?);
        let mut rules = Self { stack: Some((stack, upstreams)), ..Self::new(&stack.folder) };
        let mut grouped = Vec::new();
        for ((kind, name), rule) in all.rules_of(deployment) {
            match kind {
                RuleKind::GroupCheck => grouped.extend(rule.checks.iter().cloned()),
                _ => rules.add(name, *kind == RuleKind::Replan, rule.checks.clone()),
            }
        }
        if let Some((group, _)) = all.group_of(deployment) {
            rules.add(&format!("deployment_group.{group}"), false, grouped);
        }
        Ok(rules)
    }

    /// Adds the rules of a stack's definition.
    pub fn with_defined(mut self, rules: &[definition::Rule]) -> Result<Self, Diagnostics> {
        let mut problems = Diagnostics::default();
        for rule in rules {
            let mut parse = |part: &str, text: &str| {
                let origin = format!("rule `{}`, {part}", rule.name);
                let parsed = Expr::parse(&origin, text).and_then(|parsed| {
                    parsed
                        .references
                        .iter()
                        .try_for_each(check::defined_rule_reference)
                        .map(|()| parsed)
                });
                parsed.map_err(|problem| problems.push(Diagnostic { line: None, ..problem })).ok()
            };
            let checks = rule.checks.iter().filter_map(|check| {
                let (condition, reason) = parse("condition", &check.condition)
                    .zip(parse("reason", &template(&check.reason)))?;
                Some(Check { condition, reason })
            });
            let checks = checks.collect();
            self.add(&rule.name, false, checks);
        }
        problems.finish().map(|_| self)
    }

    /// A rule without checks approves nothing.
    fn add(&mut self, name: &str, replans: bool, checks: Vec<Check>) {
        if !checks.is_empty() {
            let start = self.checks.len();
            self.checks.extend(checks);
            self.rules.push(Rule {
                name: name.to_owned(),
                replans,
                checks: start..self.checks.len(),
            });
        }
    }

    /// Drops the rules that approve, for when their verdict wouldn't be used.
    pub fn only_replans(mut self) -> Self {
        self.rules.retain(|rule| rule.replans);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn pending(&self) -> impl Iterator<Item = (usize, &Check)> {
        let positions = self.rules.iter().flat_map(|rule| rule.checks.clone());
        positions
            .filter(|position| !self.broken.contains_key(position))
            .map(|position| (position, &self.checks[position]))
    }

    /// A root to apply without `init`. Its local state then holds the results.
    pub fn root(&self, context: &Context) -> Result<Root, Diagnostic> {
        let code = Code::new(files::child(&self.folder, ".cairn-rules"));
        let values =
            self.stack.map(|(stack, upstreams)| (Values { stack, code: &code }, upstreams));
        let splice = |expression| match &values {
            Some((values, _)) => values.splice(expression),
            None => code.splice(expression, &self.folder, &rewrite),
        };
        let mut main = code::local("context", &literal(&context.to_json()));
        if let Some((values, upstreams)) = &values {
            let expressions =
                self.pending().flat_map(|(_, check)| [&check.condition, &check.reason]);
            main += &values.declarations(
                &Closure::of(&values.stack.deployments.locals, expressions),
                upstreams,
            )?;
        }
        for (position, check) in self.pending() {
            let (condition, name) = (splice(&check.condition), output_name(position));
            let mut reason = format!("tostring({})", splice(&check.reason));
            if values.is_some() {
                // Only a Stack's rules can read a sensitive value, and an older Terraform lacks the function.
                reason = format!("[for r in [{reason}] : r if !issensitive(r)][0]");
            }
            let value =
                format!("{{\n    result = {condition}\n    reason = try({reason}, null)\n  }}");
            main += &format!("output \"{name}\" {{\n  sensitive = true\n  value = {value}\n}}\n");
        }
        Ok(code.finish([("main.tf".into(), main)].into()))
    }

    /// Learns from the errors of applying `root` which checks are broken. Returns whether others remain to try.
    pub fn set_aside(&mut self, root: &Root, errors: &[ToolDiagnostic]) -> bool {
        let pending: BTreeSet<_> = self.pending().map(|(position, _)| position).collect();
        let message = |error: &ToolDiagnostic| {
            error.mapped(root, &Names::default()).to_string().replace("\n  help: ", ": ")
        };
        let errors = || errors.iter().filter(|error| error.is_error);
        let mut found = false;
        for error in errors() {
            let context = error.block.as_deref().unwrap_or_default();
            if let Some(position) =
                pending.iter().find(|it| context == format!("output \"{}\"", output_name(**it)))
            {
                self.broken.entry(*position).or_insert_with(|| message(error));
                found = true;
            }
        }
        if !found {
            let message = errors().next().map_or("OpenTofu failed".into(), message);
            self.broken.extend(pending.into_iter().map(|position| (position, message.clone())));
        }
        self.pending().next().is_some()
    }

    /// Reads the results from the root's state. Only exactly `true` passes.
    pub fn outcome(&self, state: &Value) -> Outcome {
        let mut outcome = Outcome::default();
        for rule in &self.rules {
            let failures: Vec<_> =
                rule.checks.clone().filter_map(|position| self.failure(position, state)).collect();
            if !rule.replans {
                outcome.verdict.rules.insert(rule.name.clone(), failures.is_empty());
            }
            let fired =
                if rule.replans { &mut outcome.replan } else { &mut outcome.verdict.approved_by };
            if failures.is_empty() {
                fired.get_or_insert_with(|| rule.name.clone());
            } else if !rule.replans {
                outcome
                    .verdict
                    .reasons
                    .extend(failures.iter().map(|failure| format!("{}: {failure}", rule.name)));
            }
        }
        if outcome.verdict.approved_by.is_some() {
            outcome.verdict.reasons.clear();
        }
        outcome
    }

    fn failure(&self, position: usize, state: &Value) -> Option<String> {
        if let Some(error) = self.broken.get(&position) {
            return Some(format!("the check can't be evaluated: {error}"));
        }
        let value = &state["outputs"][output_name(position)]["value"];
        let reason = value["reason"]
            .as_str()
            .unwrap_or("its reason is sensitive or can't be evaluated")
            .trim_end();
        match value["result"].as_bool() {
            Some(true) => None,
            Some(false) => Some(reason.to_owned()),
            None => Some(format!("the condition is neither true nor false ({reason})")),
        }
    }
}

fn output_name(position: usize) -> String {
    format!("check-{position}")
}
