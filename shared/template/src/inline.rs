//! Templates inside the values of a definition.

use serde_json::Value;

use crate::error::Error;
use crate::renderer::Options;
use crate::run::{Inputs, Run};
use crate::syntax::{self, Dialect};
use crate::value::to_json;

/// Only such an argument of a CustomStackRun is a template, so that `--format {{.Id}}` passes as it is.
pub fn reads_context(text: &str) -> bool {
    text.split("{{").skip(1).any(|rest| rest.trim_start_matches(['-', ' ']).starts_with("context"))
}

pub fn check(template: &str) -> Result<(), String> {
    syntax::parse("", template, Dialect::Inline).map(drop).map_err(|it| located(template, it))
}

/// A template that is one whole expression gives that value, with its type. Any other gives text.
pub fn render(template: &str, data: &Value) -> Result<Value, String> {
    let run = Run::new(Inputs::new(data, Options::default(), Dialect::Inline), "");
    let rendered = syntax::parse("", template, Dialect::Inline).and_then(|parsed| {
        match syntax::whole_expression(template) {
            Some(chain) => run.with_runtime(|it| Ok(to_json(&chain.evaluate_to_print(it)?))),
            None => run.render(&parsed).map(|output| output.text.into()),
        }
    });
    rendered.map_err(|error| located(template, error))
}

fn located(template: &str, error: Error) -> String {
    match template.trim_end().contains('\n') {
        true => format!("line {}: {}", error.line, error.message),
        false => error.message,
    }
}

/// As a variable of the environment, or an argument, holds it.
pub fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Replaces each string in `value`, at any depth, for which `replace` has something.
pub fn replace_texts<E>(
    value: &mut Value,
    replace: &mut impl FnMut(&str) -> Result<Option<Value>, E>,
) -> Result<(), E> {
    match value {
        Value::String(text) => replace(text)?.into_iter().for_each(|new| *value = new),
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| replace_texts(item, replace))?
        }
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| replace_texts(field, replace))?
        }
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rendered(template: &str) -> Result<Value, String> {
        let net = json!({"zones": ["a", "b"], "size": 3, "tags": {"b": 1.5, "a": null}, "text": "{{ 1 }} ${x}", "none": null});
        render(template, &json!({"imports": {"net-1": net}}))
    }

    #[test]
    fn one_whole_expression_keeps_its_type() {
        assert_eq!(rendered("{{ imports.net-1.zones }}"), Ok(json!(["a", "b"])));
        assert_eq!(rendered("{{- imports['net-1'].tags -}}\n"), Ok(json!({"a": null, "b": 1.5})));
        assert_eq!(rendered("{{ imports.net-1.none | default: 7 | plus: 1 }}"), Ok(json!(8)));
        assert_eq!(rendered("{{ imports.net-1.size }}{{ imports.net-1.size }}"), Ok(json!("33")));
    }

    #[test]
    fn a_value_is_never_read_as_a_template() {
        assert_eq!(rendered("<{{ imports.net-1.text }}>"), Ok(json!("<{{ 1 }} ${x}>")));
    }

    #[test]
    fn a_mistake_is_an_error_and_no_panic() {
        assert!(rendered("{{ imports.net-1.tags.c }}").unwrap_err().contains("net-1.tags.c"));
        assert!(rendered("{{ imports.net-1.size | plus: 99999999999999999999999 }}").is_err());
        assert!(check("{{ imports.net | nonsense }}").unwrap_err().contains("nonsense"));
    }

    #[test]
    fn what_would_differ_between_plan_and_apply_is_refused() {
        for template in ["{{ 8 | randAlphaNum }}", "{{ 'a' | bcrypt }}", "{{ 0 | ago }}"] {
            assert!(check(template).unwrap_err().contains("between plan and apply"), "{template}");
        }
        assert!(rendered("{{ '2006' | date: 'now' }}").unwrap_err().contains("between plan"));
        assert_eq!(rendered("{{ '2006' | date: 0 }}"), Ok(json!("1970")));
    }
}
