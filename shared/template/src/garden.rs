//! The one kind of Garden's `${…}` expressions that Cairn understands, as Liquid.

use serde_json::Value;

/// The error names an expression of another kind.
pub fn from_garden(value: &mut Value) -> Result<(), String> {
    match value {
        Value::String(text) => *text = translate(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(from_garden)?,
        Value::Object(fields) => {
            if let Some(key) = ["$merge", "$concat", "$if", "$forEach"]
                .into_iter()
                .find(|key| fields.contains_key(*key))
            {
                return Err(format!(
                    "has Garden's {key}, which Cairn doesn't evaluate; write the result out"
                ));
            }
            fields.values_mut().try_for_each(from_garden)?;
        }
        _ => {}
    }
    Ok(())
}

fn translate(text: &str) -> Result<String, String> {
    let (mut plain, mut template, mut rest) = (String::new(), String::new(), text);
    let guarded = |text: &str| {
        if text.contains('{') {
            format!("{{% raw %}}{text}{{% endraw %}}")
        } else {
            text.to_owned()
        }
    };
    while let Some((before, after)) = rest.split_once("${") {
        plain += before;
        if before.ends_with('$') {
            plain.push('{');
            rest = after;
            continue;
        }
        let (expression, after) = after.split_once('}').unwrap_or((after, ""));
        let is_name = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        let path = match expression.trim().split('.').collect::<Vec<_>>()[..] {
            ["actions", "deploy", name, "outputs", ref keys @ ..]
                if keys.iter().chain([&name]).all(is_name) =>
            {
                [name].iter().chain(keys).map(|part| format!("[\"{part}\"]")).collect::<String>()
            }
            _ => {
                return Err(format!(
                    "has the Garden expression ${{{expression}}}; Cairn knows only ${{actions.deploy.NAME.outputs.KEY}}"
                ));
            }
        };
        template += &format!("{}{{{{ imports{path} }}}}", guarded(&std::mem::take(&mut plain)));
        rest = after;
    }
    plain += rest;
    Ok(if template.is_empty() { plain } else { template + &guarded(&plain) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_output_is_read_and_all_around_it_stays_text() {
        let template =
            translate("{{ a }} $${b} ${ actions.deploy.db.outputs.ip-address }:5432").unwrap();
        let data = json!({"imports": {"db": {"ip-address": "10.0.0.1"}}});
        assert_eq!(crate::render(&template, &data), Ok(json!("{{ a }} ${b} 10.0.0.1:5432")));
        assert_eq!(translate("{{ a }}").unwrap(), "{{ a }}");
    }

    #[test]
    fn another_expression_is_named() {
        assert!(translate("a-${environment.name}").unwrap_err().contains("${environment.name}"));
        assert!(translate("${actions.deploy.a.outputs.b || 1}").is_err());
    }
}
