//! Checking the names in a reference.

use std::collections::BTreeMap;

use crate::Diagnostic;
use crate::syntax::Reference;

/// What step number `step` names among `declared`.
pub(super) fn lookup<'a, V>(
    reference: &Reference,
    step: usize,
    what: &str,
    declared: &'a BTreeMap<String, V>,
) -> Result<&'a V, Diagnostic> {
    let found = reference.name(step).and_then(|name| declared.get(name));
    found.ok_or_else(|| unknown(reference, step, what, declared.keys()))
}

/// What the first two steps name among `declared`.
pub(super) fn lookup_pair<'a, V>(
    reference: &Reference,
    what: &str,
    declared: &'a BTreeMap<(String, String), V>,
) -> Result<&'a V, Diagnostic> {
    let [kind, name] = [0, 1].map(|step| reference.name(step).unwrap_or_default().to_owned());
    let wanted = format!("{kind}.{name}");
    declared.get(&(kind, name)).ok_or_else(|| {
        let problem = reference.span.error(format!("unknown {what} `{}`", reference.text(2)));
        problem.suggest(&wanted, declared.keys().map(|(kind, name)| format!("{kind}.{name}")))
    })
}

pub(super) fn one_of(
    reference: &Reference,
    step: usize,
    what: &str,
    names: &[&str],
) -> Result<(), Diagnostic> {
    match reference.name(step) {
        Some(name) if names.contains(&name) => Ok(()),
        _ => Err(unknown(reference, step, what, names)),
    }
}

pub(super) fn unknown(
    reference: &Reference,
    step: usize,
    what: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Diagnostic {
    match reference.name(step) {
        Some(name) => reference
            .span
            .error(format!("unknown {what} `{}`", reference.text(step + 1)))
            .suggest(name, known),
        None => {
            let prefix = reference.text(step);
            let problem = reference.span.error(format!("`{prefix}` can't be used as a whole"));
            problem.help(format!("name one {what}: `{prefix}.NAME`"))
        }
    }
}

pub(super) fn unknown_root(reference: &Reference, roots: &[&str]) -> Diagnostic {
    reference
        .span
        .error(format!("unknown reference `{}`", reference.text(1)))
        .suggest(&reference.root, roots)
}
