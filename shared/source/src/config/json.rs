//! Facts from HCL's JSON syntax.

use serde_json::{Map, Value};

use super::{Facts, FileKind, native, without_byte_order_mark};

/// The key of a comment.
const COMMENT: &str = "//";

pub(crate) type Body = Map<String, Value>;

pub(crate) fn parse(text: &str) -> serde_json::Result<Body> {
    serde_json::from_str(without_byte_order_mark(text))
}

/// The blocks called `name` in `body`, each with its labels.
pub(crate) fn blocks<'a>(
    body: &'a Body,
    name: &str,
    label_count: usize,
) -> Vec<(Vec<&'a str>, &'a Body)> {
    let mut found: Vec<_> = objects(body.get(name)).map(|body| (Vec::new(), body)).collect();
    for _ in 0..label_count {
        let mut deeper = Vec::new();
        for (labels, level) in found {
            for (label, value) in level {
                let labels = [labels.as_slice(), &[label.as_str()]].concat();
                deeper.extend(objects(Some(value)).map(|body| (labels.clone(), body)));
            }
        }
        found = deeper;
    }
    found
}

/// Any level of a block may be one object or a list of them.
fn objects(value: Option<&Value>) -> impl Iterator<Item = &Body> {
    let items = match value {
        Some(Value::Array(items)) => items.as_slice(),
        other => other.map(std::slice::from_ref).unwrap_or_default(),
    };
    items.iter().filter_map(Value::as_object)
}

pub(super) fn gather(file: &Body, kind: FileKind, facts: &mut Facts) {
    if kind.is_variables() {
        file.values().for_each(|value| facts.mention_in(value));
        return;
    }
    for (labels, body) in blocks(file, "resource", 2) {
        facts.declare("resource", &labels);
        facts.has_provisioner |= body.contains_key("provisioner");
    }
    let checks = blocks(file, "check", 1).into_iter().map(|(_, body)| body);
    for (labels, _) in checks.chain([file]).flat_map(|scope| blocks(scope, "data", 2)) {
        facts.data_source(labels[0]);
    }
    for name in super::CALLS {
        for (labels, body) in blocks(file, name, usize::from(name != "removed")) {
            facts.declare(name, &labels);
            facts.has_provisioner |= body.contains_key("provisioner");
            if let Some(source) = body.get("source") {
                facts.call(
                    source.as_str().filter(|source| !source.contains("${")),
                    body.get("version").and_then(|it| it.as_str()),
                );
            }
        }
    }
    for value in values(file) {
        each_string(value, &mut |text| {
            if text.contains("${") {
                native::gather_template(text, facts);
            } else {
                facts.mention(text);
            }
        });
    }
}

impl Facts {
    /// Notes the paths in data whose strings are plain text.
    pub fn mention_in(&mut self, value: &Value) {
        each_string(value, &mut |text| self.mention(text));
    }
}

fn values(body: &Body) -> impl Iterator<Item = &Value> {
    body.iter().filter(|(key, _)| *key != COMMENT).map(|(_, value)| value)
}

fn each_string(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, visit)),
        Value::Object(body) => values(body).for_each(|item| each_string(item, visit)),
        _ => {}
    }
}
