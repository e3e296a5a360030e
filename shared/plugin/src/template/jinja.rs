//! Evaluating a template to the pieces of its result.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase,
    ToUpperCamelCase,
};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, Value, ValueKind};
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value as Json;

use super::{Kind, Part, Template};
use crate::datum::Datum;
use crate::files::{MAX_BYTES, too_large};
use crate::{Diagnostic, pattern};

pub(super) const FUEL: u64 = 2_000_000;
const MAX_DEPTH: usize = 64;
/// The function through which a template reports each part that it reaches.
const EMIT: &str = "_cairn_emit";
/// What Jinja sees of a value that isn't known. No input can hold it.
const UNKNOWN: &str = "\0";

/// A stretch of the result, from one part of the template.
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Value(Datum),
    /// The result of `tojson`, which stands for the value itself where code is expected.
    Encoded(Datum, String),
}

/// The names that templates can read.
#[derive(Default)]
pub(crate) struct Scope {
    exact: BTreeMap<String, Datum>,
    /// The same, as Jinja sees them.
    values: BTreeMap<String, Value>,
}

pub(super) fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .build()
        .expect("the delimiters are the usual ones")
}

/// It has no loader, so a template can read no file.
pub(super) fn environment() -> &'static Environment<'static> {
    static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment = Environment::new();
        environment.set_syntax(syntax());
        environment.set_fuel(Some(FUEL));
        environment.set_debug(false);
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("camelcase", |text: &str| text.to_lower_camel_case());
        environment.add_filter("pascalcase", |text: &str| text.to_upper_camel_case());
        environment.add_filter("kebabcase", |text: &str| text.to_kebab_case());
        environment.add_filter("cobolcase", |text: &str| text.to_shouty_kebab_case());
        environment.add_filter("snakecase", |text: &str| text.to_snake_case());
        environment.add_filter("macrocase", |text: &str| text.to_shouty_snake_case());
        environment
    });
    &ENVIRONMENT
}

impl Scope {
    pub fn set(&mut self, name: &str, datum: Datum) {
        let value = match &datum {
            // So that `default` and `is defined` see that it was left out.
            Datum::Json(Json::Null) => Value::UNDEFINED,
            Datum::Json(json) => to_jinja(json),
            Datum::Number(text) => number(text),
            Datum::Reference(_) => UNKNOWN.into(),
        };
        self.values.insert(name.to_owned(), value);
        self.exact.insert(name.to_owned(), datum);
    }

    /// Lets loops go over a list that was left out, while it is still written as null.
    pub fn iterate_as_empty(&mut self, name: &str) {
        self.values.insert(name.to_owned(), Value::from(Vec::<Value>::new()));
    }

    fn context(&self, emit: Value) -> Value {
        let all = Value::from(self.values.clone());
        let groups = ["inputs", "global_inputs", "computed_inputs", "global_computed_inputs"];
        let mut context: BTreeMap<_, _> =
            groups.map(|group| (group.to_owned(), all.clone())).into();
        context.extend(self.values.clone());
        context.insert(EMIT.to_owned(), emit);
        context.into()
    }

    /// Jinja would compute with a stand-in, and so give a wrong result in silence.
    fn check_unknowns(&self, part: &Part) -> Result<(), Diagnostic> {
        let is_unknown = |word: &String| matches!(self.exact.get(word), Some(Datum::Reference(_)));
        let is_allowed = || match part.kind {
            Kind::Name { .. } => !part.is_captured,
            _ => pattern!(r"^(el)?if\s+(not\s+)?[\w.]+(\s+is\s+(not\s+)?defined)?$")
                .is_match(part.code()),
        };
        if part.words.iter().any(is_unknown) && !is_allowed() {
            Err(computes_with_unknown(part))
        } else {
            Ok(())
        }
    }
}

impl Template {
    /// The pieces in order, each with the part that it came from.
    pub fn evaluate(&self, scope: &Scope) -> Result<Vec<(&Part, Piece<'_>)>, Diagnostic> {
        self.parts.iter().try_for_each(|part| scope.check_unknowns(part))?;
        let reached = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&reached);
        let emit = Value::from_function(move |index: usize, values: Rest<Value>| {
            log.lock()
                .expect("no holder panics")
                .push((index, values.first().cloned().unwrap_or_default()));
            ""
        });
        environment()
            .render_str(&self.program(), scope.context(emit))
            .map_err(|error| self.explain(&error))?;
        let reached = std::mem::take(&mut *reached.lock().expect("no holder panics"));
        let mut room = MAX_BYTES;
        let parts =
            reached.into_iter().filter_map(|(index, value)| Some((self.parts.get(index)?, value)));
        parts.map(|(part, value)| Ok((part, piece(part, &value, scope, &mut room)?))).collect()
    }

    /// The template with a call of [`EMIT`] in place of all that it would write, line for line.
    fn program(&self) -> String {
        let (mut program, mut line, mut position) = (String::new(), 0, 0);
        let mut source_line = 0;
        for (index, part) in self.parts.iter().enumerate() {
            let tag = match &part.kind {
                Kind::Text(text) if part.is_captured => {
                    format!("{{{{ {} }}}}", Json::from(text.as_str()))
                }
                Kind::Statement | Kind::Macro => part.span.text().to_owned(),
                _ if part.is_captured => part.span.text().to_owned(),
                Kind::Text(_) | Kind::Connection { .. } => format!("{{{{ {EMIT}({index}) }}}}"),
                Kind::Name { name, or_null: true } => format!("{{{{ {EMIT}({index}, {name}) }}}}"),
                Kind::Name { .. } | Kind::Expression => {
                    format!("{{{{ {EMIT}({index}, ({})) }}}}", part.code())
                }
            };
            source_line +=
                self.source.text()[position..part.span.range.start].matches('\n').count();
            position = part.span.range.start;
            program += &format!("{{# {} #}}{tag}", "\n".repeat(source_line.saturating_sub(line)));
            line = line.max(source_line) + tag.matches('\n').count();
        }
        program
    }
}

fn piece<'a>(
    part: &'a Part,
    value: &Value,
    scope: &Scope,
    room: &mut usize,
) -> Result<Piece<'a>, Diagnostic> {
    let exact = match &part.kind {
        Kind::Text(text) => return Ok(Piece::Text(text)),
        Kind::Connection { name, field } => {
            let reference = format!("var.{}.{field}", crate::render::connection_variable(name));
            return Ok(Piece::Value(Datum::Reference(reference)));
        }
        // The usual way to separate a loop's items.
        Kind::Expression if pattern!(r#"^["'],\s*["']\s+if\s"#).is_match(part.code()) => {
            let separator = [",", ", ", ""].into_iter().find(|text| value.as_str() == Some(text));
            if let Some(separator) = separator {
                return Ok(Piece::Text(separator));
            }
            None
        }
        // Unless a loop or a `set` has given the name another meaning.
        Kind::Name { name, .. } if scope.values.get(name) == Some(value) => scope.exact.get(name),
        _ => None,
    };
    if value.is_undefined() && exact.is_none() {
        let problem = part.span.error(format!("{} is not defined", part.code()));
        return match &part.kind {
            Kind::Name { name, .. } => Err(problem.suggest(name, scope.exact.keys())),
            // `A if B` has no value when B is false.
            _ if part.mentions("if") && !part.mentions("else") => Ok(Piece::Text("")),
            _ => Err(problem.help("check its names against the inputs of plugin.yaml")),
        };
    }
    let json = to_json(value, 0, room).ok_or_else(|| Diagnostic {
        line: Some(part.span.line()),
        ..too_large(part.span.file())
    })?;
    if let Some(exact) = exact {
        return Ok(Piece::Value(exact.clone()));
    }
    let text = Datum::Json(json.clone()).text();
    if text.contains(UNKNOWN) || (!json.is_string() && text.contains("\\u0000")) {
        return Err(computes_with_unknown(part));
    }
    let is_encoded = pattern!(r"\|\s*tojson(\([^()]*\))?(\s*\|\s*safe)?$").is_match(part.code());
    Ok(match is_encoded.then(|| serde_json::from_str(&text)) {
        Some(Ok(decoded)) => Piece::Encoded(Datum::Json(decoded), text),
        _ => Piece::Value(Datum::Json(json)),
    })
}

fn computes_with_unknown(part: &Part) -> Diagnostic {
    part.span
        .error("Jinja can't compute with a secret, which only Terraform gets to see")
        .help("write it alone, as {{ NAME }}, and use Terraform's functions on that")
}

fn number(text: &str) -> Value {
    text.parse::<i64>().map_or_else(|_| text.parse::<f64>().unwrap_or_default().into(), Value::from)
}

fn to_jinja(json: &Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(value) => (*value).into(),
        Json::Number(value) => {
            value.as_u64().map_or_else(|| number(&value.to_string()), Value::from)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(to_jinja).collect::<Vec<_>>().into(),
        Json::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), to_jinja(value)))
            .collect::<BTreeMap<_, _>>()
            .into(),
    }
}

/// `None` once the values have used up `room`. Jinja's sequences are lazy, so they can be any size.
fn to_json(value: &Value, depth: usize, room: &mut usize) -> Option<Json> {
    *room =
        room.checked_sub(value.as_str().map_or(0, str::len) + 8).filter(|_| depth <= MAX_DEPTH)?;
    let mut nested = |value: &Value| to_json(value, depth + 1, room);
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => Some(Json::Null),
        ValueKind::Bool => Some(value.is_true().into()),
        ValueKind::Number => {
            Some(value.to_string().parse().map_or_else(|_| value.to_string().into(), Json::Number))
        }
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter().ok()?.map(|item| nested(&item)).collect()
        }
        ValueKind::Map => {
            let entry = |key: Value| {
                Some((Datum::Json(nested(&key)?).text(), nested(&value.get_item(&key).ok()?)?))
            };
            value.try_iter().ok()?.map(entry).collect()
        }
        _ => Some(value.to_string().into()),
    }
}
