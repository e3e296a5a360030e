//! What of a custom workflow is only a setting of `init` or `plan`.

use cairn_definitions::Field;

use super::{entries, lost};
use crate::draft::Draft;

/// Atlantis hands arguments to a shell, and Cairn reads Liquid in values.
const NOT_LITERAL: [char; 7] = ['$', '`', '"', '\'', '\\', '{', '['];

pub(super) fn carry_over(workflow: &Field, draft: &mut Draft) {
    for (stage, field) in entries(workflow) {
        if !matches!(stage, "plan" | "apply") {
            draft.losses.push(lost(&field, "Cairn has no such stage"));
            continue;
        }
        // A step that is only a word is the tool's command as it is.
        let steps = entries(&field)
            .into_iter()
            .flat_map(|(_, steps)| steps.list(Some))
            .filter(|it| !it.is_text());
        for (name, step) in steps.flat_map(|step| entries(&step)) {
            match (stage, name) {
                ("plan", "init" | "plan") => {
                    entries(&step).iter().for_each(|(_, it)| arguments(it, draft))
                }
                ("plan", "env") => variable(&step, draft),
                (_, "run") => draft
                    .losses
                    .push(lost(&step, "if it is still needed, add it to configuration.hooks")),
                _ => draft.losses.push(lost(&step, "Cairn applies the saved plan as it is")),
            }
        }
    }
}

fn variable(step: &Field, draft: &mut Draft) {
    let fields = entries(step);
    let get = |name| fields.iter().find(|(key, _)| *key == name)?.1.text();
    match (get("name"), get("value").filter(|it| !it.contains("{{") && !it.contains("{%"))) {
        (Some(name), Some(value)) => set(&mut draft.environment, name, value),
        _ => draft.losses.push(lost(step, "its value is computed")),
    }
}

fn arguments(list: &Field, draft: &mut Draft) {
    let items = list.list(|item| Some((item.text()?, item)));
    let mut words = items
        .iter()
        .flat_map(|(text, item)| text.split_whitespace().map(move |it| (it, item)))
        .peekable();
    while let Some((word, item)) = words.next() {
        let (option, value) = match word.split_once('=') {
            Some((option, value)) => (option, Some(value)),
            None => (word, words.next_if(|(next, _)| !next.starts_with('-')).map(|(next, _)| next)),
        };
        match (
            option.trim_start_matches('-'),
            value.filter(|it| !it.contains(NOT_LITERAL) && !it.starts_with('/')),
        ) {
            ("var-file", Some(path)) => draft.var_files.push(path.to_owned()),
            ("backend-config", Some(entry)) => draft.backend_config.push(entry.to_owned()),
            ("var", Some(entry)) if let Some((name, value)) = entry.split_once('=') => {
                set(&mut draft.variables, name, value)
            }
            ("input" | "no-color" | "reconfigure" | "lock" | "lock-timeout", _) => {}
            ("var-file" | "backend-config" | "var", _) => draft
                .losses
                .push(lost(item, "its value is computed, or no plain text or relative path")),
            _ => draft.losses.push(lost(item, "Cairn has no setting for this argument")),
        }
    }
}

/// The last value wins, as it does for the tool.
fn set(values: &mut Vec<(String, String)>, name: &str, value: &str) {
    values.retain(|(own, _)| own != name);
    values.push((name.to_owned(), value.to_owned()));
}
