//! HCL's JSON syntax, converted to the native one so that everything else handles one syntax.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Source, is_identifier, quote, template};
use crate::Diagnostic;

const MAX_DEPTH: usize = 48;

/// Attributes whose strings are expressions, not templates.
const BARE: [&str; 4] = ["type", "from", "depends_on", "providers"];

/// How many labels a property has if it is a block. JSON itself can't tell blocks from objects.
fn labels(path: &str, parent: Option<&str>, name: &str) -> Option<usize> {
    let is_stack_file = crate::is_component_file(path);
    match (parent, name) {
        _ if !is_stack_file && !path.ends_with(".tf.json") && !path.ends_with(".tofu.json") => None,
        (None, "language") => None,
        (None, "provider") => Some(if is_stack_file { 2 } else { 1 }),
        (None, "resource" | "data" | "ephemeral") => Some(2),
        (None, "component" | "stack" | "variable" | "output" | "module" | "check") => Some(1),
        (None, _)
        | (Some("provider"), "config")
        | (Some("variable"), "validation")
        | (Some("removed"), "lifecycle")
        | (Some("terraform"), "required_providers") => Some(0),
        _ => None,
    }
}

pub fn to_native(path: &str, text: &str) -> Result<Source, Diagnostic> {
    let original = Source::new(path, text.to_owned());
    let top: &RawValue = serde_json::from_str(original.text()).map_err(|error| Diagnostic {
        line: Some(error.line()),
        ..Diagnostic::in_file(path, format!("syntax error: {error}"))
    })?;
    let mut writer = Writer { original: &original, path, text: String::new(), lines: Vec::new() };
    writer.body(top, None)?;
    Ok(Source::converted(path, writer.text, writer.lines))
}

struct Writer<'a> {
    original: &'a Source,
    path: &'a str,
    text: String,
    lines: Vec<(usize, usize)>,
}

fn object(value: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(value.get()).ok()
}

fn array(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

impl Writer<'_> {
    fn place(&self, value: &RawValue) -> super::Span {
        let offset = value.get().as_ptr().addr() - self.original.text().as_ptr().addr();
        self.original.span(offset..offset)
    }

    fn write(&mut self, from: &RawValue, text: &str) {
        self.lines.push((self.text.len(), self.place(from).line()));
        self.text.push_str(text);
    }

    fn properties<'v>(
        &self,
        value: &'v RawValue,
    ) -> Result<BTreeMap<String, &'v RawValue>, Diagnostic> {
        let mut properties =
            object(value).ok_or_else(|| self.place(value).error("expected a JSON object"))?;
        properties.remove("//");
        Ok(properties)
    }

    fn body(&mut self, value: &RawValue, parent: Option<&str>) -> Result<(), Diagnostic> {
        for (name, value) in self.properties(value)? {
            if !is_identifier(&name) {
                return Err(self.place(value).error(format!("`{name}` is not a valid name")));
            }
            if let Some(labels) = labels(self.path, parent, &name) {
                self.blocks(value, &name, &name, labels)?;
            } else {
                let bare = match parent {
                    None => name == "language" && crate::is_component_file(self.path),
                    Some("locals" | "config") => false,
                    Some("resource" | "data" | "ephemeral") => name == "provider",
                    _ => BARE.contains(&name.as_str()),
                };
                self.write(value, &format!("{name} = "));
                self.expression(value, bare, 0)?;
                self.text.push('\n');
            }
        }
        Ok(())
    }

    fn blocks(
        &mut self,
        value: &RawValue,
        kind: &str,
        header: &str,
        labels: usize,
    ) -> Result<(), Diagnostic> {
        for value in array(value).unwrap_or_else(|| vec![value]) {
            if labels == 0 {
                self.write(value, &format!("{header} {{\n"));
                self.body(value, Some(kind))?;
                self.text.push_str("}\n");
                continue;
            }
            for (label, value) in self.properties(value)? {
                self.blocks(value, kind, &format!("{header} {}", quote(&label)), labels - 1)?;
            }
        }
        Ok(())
    }

    fn expression(&mut self, value: &RawValue, bare: bool, depth: usize) -> Result<(), Diagnostic> {
        if depth > MAX_DEPTH {
            return Err(self
                .place(value)
                .error(format!("the value is nested more than {MAX_DEPTH} levels deep")));
        }
        if let Some(entries) = object(value) {
            self.write(value, "{\n");
            for (key, value) in entries {
                self.write(value, &format!("{} = ", self.string(value, &key, false)?));
                self.expression(value, bare || key == "configuration_aliases", depth + 1)?;
                self.text.push('\n');
            }
            self.text.push('}');
        } else if let Some(items) = array(value) {
            self.write(value, "[");
            for item in items {
                self.expression(item, bare, depth + 1)?;
                self.text.push(',');
            }
            self.text.push(']');
        } else if let Ok(text) = serde_json::from_str::<String>(value.get()) {
            self.write(value, &self.string(value, &text, bare)?);
        } else {
            self.write(value, value.get());
        }
        Ok(())
    }

    fn string(&self, value: &RawValue, text: &str, bare: bool) -> Result<String, Diagnostic> {
        let is_expression = |text: &&str| super::Expr::parse("", text).is_ok();
        let interpolated =
            text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).filter(is_expression);
        match interpolated.or(Some(text).filter(|text| bare && is_expression(text))) {
            Some(expression) => Ok(format!("({expression}\n)")),
            None if is_expression(&template(text).as_str()) => Ok(template(text)),
            None => {
                Err(self.place(value).error("syntax error: the string is not a valid template"))
            }
        }
    }
}
