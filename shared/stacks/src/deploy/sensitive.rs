//! Sensitive values that are written out in a Stack's files.

use super::{Closure, Deployments, StoreRead};
use crate::Stack;
use crate::syntax::{Expr, Shape};

impl Stack {
    /// The strings that the files give to the deployment's sensitive variables.
    pub fn sensitive_literals(&self, deployment: &str) -> Vec<String> {
        let all = &self.deployments;
        let inputs = all.deployments.get(deployment).and_then(|it| it.inputs.as_ref());
        let mut found = Vec::new();
        for (name, variable) in self.config().variables.iter().filter(|(_, it)| it.sensitive) {
            let given = inputs.map(|inputs| all.entries(inputs, name)).unwrap_or_default();
            let closure = Closure::of(&all.locals, given.iter().copied());
            let stored = closure.to("store").filter_map(|it| all.file_value(&StoreRead::of(it)?));
            let values = given.iter().chain(closure.locals.values()).copied();
            values.chain(stored).chain(&variable.default).for_each(|it| strings(it, &mut found));
        }
        found
    }
}

impl Deployments {
    /// What `object` may hold under `key`. Validation has ruled out cycles among locals.
    fn entries<'a>(&'a self, object: &'a Expr, key: &str) -> Vec<&'a Expr> {
        match &object.shape {
            Shape::Object(items) => {
                items.iter().filter(|item| item.key == key).map(|item| &item.value).collect()
            }
            Shape::Merge(parts) => parts.iter().flat_map(|part| self.entries(part, key)).collect(),
            Shape::Reference => {
                let local = object.references.first().filter(|it| it.root == "local");
                let value = local.and_then(|it| self.locals.get(it.name(0)?));
                value.map(|value| self.entries(value, key)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }
}

fn strings(expression: &Expr, found: &mut Vec<String>) {
    match &expression.shape {
        Shape::String(text) => found.push(text.clone()),
        Shape::List(parts) | Shape::Merge(parts) => parts.iter().for_each(|it| strings(it, found)),
        Shape::Object(items) => items.iter().for_each(|item| strings(&item.value, found)),
        _ => {}
    }
}
