//! Checking `inputs` against the variables that receive them.

use std::collections::BTreeMap;

use crate::config::{Config, Locals};
use crate::diagnostic::nearest;
use crate::module::Module;
use crate::syntax::{Expr, Reference, Shape, Span};
use crate::{Diagnostic, Diagnostics};

/// How many expressions one question may look at. Past it the answer is "can't tell", and OpenTofu decides.
const BUDGET: usize = 2_000;

/// The variables of a module or a stack.
pub(super) struct Receiver<'a> {
    what: String,
    variables: BTreeMap<&'a str, Slot>,
}

struct Slot {
    required: bool,
    ephemeral: bool,
}

impl<'a> Receiver<'a> {
    pub fn module(folder: &str, module: &'a Module) -> Self {
        let variables = module.variables.iter().map(|(name, input)| {
            (name.as_str(), Slot { required: input.default.is_none(), ephemeral: input.ephemeral })
        });
        Self { what: format!("the module in `{folder}`"), variables: variables.collect() }
    }

    pub fn stack(config: &'a Config) -> Self {
        let variables = config.variables.iter().map(|(name, variable)| {
            (
                name.as_str(),
                Slot { required: variable.default.is_none(), ephemeral: variable.ephemeral },
            )
        });
        Self { what: "the stack".into(), variables: variables.collect() }
    }
}

/// Where `inputs` are written.
pub(super) struct Sender<'a> {
    pub locals: &'a Locals,
    pub is_ephemeral: &'a dyn Fn(&Reference) -> bool,
}

impl<'a> Sender<'a> {
    pub fn check(
        &self,
        name: &str,
        at: &Span,
        inputs: Option<&'a Expr>,
        to: &Receiver,
        problems: &mut Diagnostics,
    ) {
        let what = &to.what;
        // An object that several callers share may hold more than this one needs.
        for item in inputs.and_then(Expr::items).unwrap_or_default() {
            if !to.variables.contains_key(item.key.as_str()) {
                let problem =
                    item.value.span.error(format!("{what} has no variable `{}`", item.key));
                // HashiCorp's own examples pass surplus inputs. A misspelt one would silently leave a default.
                let unset = to
                    .variables
                    .keys()
                    .filter(|name| inputs.and_then(|inputs| inputs.item(name)).is_none());
                let tolerated = nearest(&item.key, unset.copied()).is_none();
                problems.push(Diagnostic {
                    tolerated,
                    ..problem.suggest(&item.key, to.variables.keys())
                });
            }
        }
        let mut entries = BTreeMap::new();
        let complete = inputs.is_none_or(|inputs| self.entries(inputs, &mut entries));
        for (variable, slot) in &to.variables {
            match entries.get(variable) {
                None if complete && slot.required => {
                    let problem = at.error(format!(
                        "{name} lacks the input `{variable}`, which {what} requires"
                    ));
                    problems.push(problem.help(format!("add `{variable} = …` to `inputs`")));
                }
                Some(value) if !slot.ephemeral => {
                    self.refuse_ephemeral(value, &format!("variable `{variable}`"), problems)
                }
                _ => {}
            }
        }
    }

    pub fn refuse_ephemeral(&self, value: &'a Expr, receiver: &str, problems: &mut Diagnostics) {
        if let Some(reference) = self.ephemeral(value) {
            let text = reference.text(usize::MAX);
            let problem = value.span.error(format!("`{text}` is ephemeral, and {receiver} is not"));
            let stable = if reference.root == "store" {
                ", or read the key through `.stable` to keep it in state"
            } else {
                ""
            };
            problems.push(problem.help(format!("set `ephemeral = true` on {receiver}{stable}")));
        }
    }

    /// The part of a local that `reference` names, if the local is written out that far.
    fn follow(&self, reference: &Reference) -> Option<&'a Expr> {
        let local = self.locals.get(reference.name(0).filter(|_| reference.root == "local")?)?;
        reference.steps[1..].iter().try_fold(local, |value, step| value.item(step.name.as_ref()?))
    }

    /// Collects the entries that `object` certainly has, and says whether they are all it has.
    fn entries(&self, object: &'a Expr, found: &mut BTreeMap<&'a str, &'a Expr>) -> bool {
        let (mut pending, mut complete) = (vec![object], true);
        for _ in 0..BUDGET {
            let Some(object) = pending.pop() else { return complete };
            match (&object.shape, object.reference().and_then(|reference| self.follow(reference))) {
                (Shape::Object(items), _) => {
                    found.extend(items.iter().map(|item| (item.key.as_str(), &item.value)))
                }
                (Shape::Merge(parts), _) => pending.extend(parts.iter().rev()),
                (_, Some(local)) => pending.push(local),
                _ => {
                    // It may replace any entry before it.
                    found.clear();
                    complete = false;
                }
            }
        }
        false
    }

    /// An ephemeral reference that certainly ends up in `value`.
    fn ephemeral(&self, value: &'a Expr) -> Option<&'a Reference> {
        let mut pending = vec![value];
        for _ in 0..BUDGET {
            let value = pending.pop()?;
            match (&value.shape, value.reference()) {
                (_, Some(reference)) if (self.is_ephemeral)(reference) => return Some(reference),
                (_, Some(reference)) => pending.extend(self.follow(reference)),
                (Shape::List(parts) | Shape::Template(parts), _) => pending.extend(parts),
                (Shape::Object(items), _) => pending.extend(items.iter().map(|item| &item.value)),
                _ => {}
            }
        }
        None
    }
}
