//! Compares a value before and after, leaf by leaf.

use std::collections::BTreeSet;

use cairn_model::plan::{AttributeChange, Shown};
use serde_json::Value;

/// A value with its two masks, in which `true` marks a leaf or a whole subtree.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub value: &'a Value,
    pub sensitive: &'a Value,
    pub unknown: &'a Value,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step<'a> {
    Index(usize),
    Key(&'a str),
}

fn steps(value: &Value) -> Vec<Step<'_>> {
    match value {
        Value::Object(fields) => fields.keys().map(|key| Step::Key(key)).collect(),
        Value::Array(items) => (0..items.len()).map(Step::Index).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Side<'a> {
    fn child(self, step: Step<'_>) -> Self {
        let at = |value: &'a Value| match step {
            Step::Index(index) => &value[index],
            Step::Key(key) => &value[key],
        };
        Self { value: at(self.value), sensitive: at(self.sensitive), unknown: at(self.unknown) }
    }

    fn is_leaf(self) -> bool {
        *self.unknown == true
            || !(self.value.is_null() || self.value.is_object() || self.value.is_array())
    }

    fn has_sensitive(self) -> bool {
        let mut found = false;
        self.each_sensitive(&mut |_| found = true);
        found
    }

    pub fn each_sensitive(self, visit: &mut impl FnMut(&Value)) {
        if *self.sensitive == true {
            return visit(self.value);
        }
        steps(self.sensitive).into_iter().for_each(|step| self.child(step).each_sensitive(visit));
    }
}

pub fn marks_anything(mask: &Value) -> bool {
    match mask {
        Value::Object(fields) => fields.values().any(marks_anything),
        Value::Array(items) => items.iter().any(marks_anything),
        mark => *mark == true,
    }
}

pub fn attributes<'a>(
    (before, after): (Side<'a>, Side<'a>),
    replace_paths: &'a [Vec<Value>],
) -> Vec<AttributeChange> {
    let mut walk = Walk { path: Vec::new(), replace_paths, changes: Vec::new() };
    walk.compare(before, after);
    walk.changes
}

/// At least one line, even for an output whose only change is to its sensitivity.
pub fn output<'a>(name: &'a str, (before, after): (Side<'a>, Side<'a>)) -> Vec<AttributeChange> {
    let mut walk = Walk { path: vec![Step::Key(name)], replace_paths: &[], changes: Vec::new() };
    walk.compare(before, after);
    if walk.changes.is_empty() {
        walk.record(None, None);
    }
    walk.changes
}

struct Walk<'a> {
    path: Vec<Step<'a>>,
    replace_paths: &'a [Vec<Value>],
    changes: Vec<AttributeChange>,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, before: Side<'a>, after: Side<'a>) {
        if before.value == after.value && !marks_anything(after.unknown) {
            return;
        }
        let children: BTreeSet<Step<'a>> =
            [before.value, after.value, after.unknown].into_iter().flat_map(steps).collect();
        let is_hidden = *before.sensitive == true || *after.sensitive == true;
        if !(is_hidden || before.is_leaf() || after.is_leaf() || children.is_empty()) {
            for step in children {
                self.path.push(step);
                self.compare(before.child(step), after.child(step));
                self.path.pop();
            }
            return;
        }
        // What is sensitive on either side is hidden on both, since one often gives the other away.
        let is_hidden = before.has_sensitive() || after.has_sensitive();
        let shown = |side: Side<'_>| match side.value {
            _ if *side.unknown == true => Some(Shown::Unknown),
            Value::Null => None,
            _ if is_hidden => Some(Shown::Sensitive),
            value => Some(Shown::Value(value.clone())),
        };
        self.record(shown(before), shown(after));
    }

    fn record(&mut self, before: Option<Shown>, after: Option<Shown>) {
        let is_step = |(step, wanted): (&Step<'_>, &Value)| match step {
            Step::Index(index) => wanted == index,
            Step::Key(key) => wanted == key,
        };
        let forces_replacement =
            self.replace_paths.iter().any(|wanted| self.path.iter().zip(wanted).all(is_step));
        let is_name = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        let parts = self.path.iter().map(|step| match step {
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) if is_name(key) => format!(".{key}"),
            Step::Key(key) => format!("[{}]", Value::from(*key)),
        });
        let path = parts.collect::<String>().trim_start_matches('.').to_owned();
        self.changes.push(AttributeChange { path, before, after, forces_replacement });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: [Value; 2], after: [Value; 3], replace_paths: &[Vec<Value>]) -> Vec<String> {
        let before = Side { value: &before[0], sensitive: &before[1], unknown: &Value::Null };
        let after = Side { value: &after[0], sensitive: &after[1], unknown: &after[2] };
        attributes((before, after), replace_paths).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn only_changed_leaves_are_listed_with_their_paths() {
        let before =
            [json!({"id": "1", "same": 1, "tags": {"a b": "x"}, "ports": [80, 443]}), json!({})];
        let after = [
            json!({"same": 1, "tags": {"a b": "y"}, "ports": [80]}),
            json!({}),
            json!({"id": true, "tags": {}}),
        ];
        let expected = [
            r#"~ id = "1" -> (known after apply)"#,
            "- ports[1] = 443",
            r#"~ tags["a b"] = "x" -> "y"  # forces replacement"#,
        ];
        assert_eq!(lines(before, after, &[vec![json!("tags")]]), expected);
    }

    #[test]
    fn a_sensitive_part_stays_hidden_when_its_whole_becomes_unknown_or_public() {
        let before = [
            json!({"block": {"key": "hush"}, "word": "hush"}),
            json!({"block": {"key": true}, "word": true}),
        ];
        let after = [json!({"word": "hush2"}), json!({}), json!({"block": true})];
        assert_eq!(
            lines(before, after, &[]),
            ["~ block = (sensitive) -> (known after apply)", "~ word = (sensitive) -> (sensitive)"]
        );
    }
}
