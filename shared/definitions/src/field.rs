//! Reading typed values from a document. A getter that returns `None` has reported why.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use crate::diagnostic::{Location, Report, excerpt, nearest};
use crate::yaml::{Node, Value};

/// A value, with its place for messages.
#[derive(Clone)]
pub struct Field<'a> {
    pub(crate) node: &'a Node,
    /// Such as `spec.git.ref`, and empty for the document itself.
    path: String,
    line: usize,
    file: &'a Path,
    report: &'a Report,
    /// In a Secret even a key may be a stray piece of a value, so none is quoted.
    is_secret: bool,
}

/// A Plural field that Cairn doesn't implement.
pub(crate) enum Unsupported {
    /// Its name, and why leaving it out is harmless.
    Ignored(&'static str, &'static str),
    /// Its name, and what to do instead.
    Refused(&'static str, &'static str),
}

impl Unsupported {
    fn name(&self) -> &'static str {
        let (Self::Ignored(name, _) | Self::Refused(name, _)) = self;
        name
    }
}

impl<'a> Field<'a> {
    pub(crate) fn document(
        node: &'a Node,
        file: &'a Path,
        report: &'a Report,
        is_secret: bool,
    ) -> Self {
        Self { node, path: String::new(), line: node.line, file, report, is_secret }
    }

    pub fn location(&self) -> Location {
        Location { file: self.file.to_owned(), line: self.line }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn is_null(&self) -> bool {
        self.node.is_null()
    }

    pub fn is_text(&self) -> bool {
        self.node.text().is_some()
    }

    /// Reports `problem`, which continues a sentence that starts with the field's name.
    pub fn error(&self, problem: impl Display) {
        let subject = if self.path.is_empty() { "the document" } else { &self.path };
        self.report.error(self.location(), format!("{subject} {problem}"));
    }

    pub fn fail<T>(&self, problem: impl Display) -> Option<T> {
        self.error(problem);
        None
    }

    /// `value`, provided that `condition` holds.
    pub fn ensure<T>(&self, value: T, condition: bool, problem: impl Display) -> Option<T> {
        if condition { Some(value) } else { self.fail(problem) }
    }

    pub fn note(&self, message: String) {
        self.report.note(self.location(), message);
    }

    pub fn ignore(&self, reason: &str) {
        // Without its indexes, the field reads the same wherever it appears.
        let path: String = self.path.split(['[', ']']).step_by(2).collect();
        self.note(format!("{path} is ignored: {reason}"));
    }

    /// A scalar exactly as it was typed, whatever YAML would take it for.
    pub fn text(&self) -> Option<&'a str> {
        match self.node.text() {
            _ if self.node.is_blank() => self
                .fail("has no value; write \"\" for none, and quote one that starts with # or &"),
            Some(text) => Some(text),
            None => self.wrong_type("text"),
        }
    }

    /// Text that is neither empty nor holds whitespace.
    pub fn word(&self) -> Option<String> {
        let text = self.text()?;
        let is_word =
            !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control());
        self.ensure(text.to_owned(), is_word, "must not be empty or hold spaces")
    }

    /// The value as plain data, by the rules of a stack's `variables`.
    pub fn data(&self) -> Option<serde_json::Value> {
        crate::kinds::json(self)
    }

    pub fn parse<T: FromStr<Err: Display>>(&self) -> Option<T> {
        match self.text()?.parse() {
            Ok(value) => Some(value),
            Err(_) if self.is_secret => {
                self.fail("is not valid; use letters, digits, '.', '_' and '-'")
            }
            Err(error) => self.fail(format_args!("is not valid: {error}")),
        }
    }

    /// Takes Kubernetes' spellings too.
    pub fn boolean(&self) -> Option<bool> {
        match self.node.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Some(true),
            Some("false" | "no" | "off") => Some(false),
            _ => self.fail("must be true or false"),
        }
    }

    pub fn integer(&self, range: RangeInclusive<u32>) -> Option<u32> {
        let number = self.node.text().and_then(|text| text.parse().ok());
        number.filter(|number| range.contains(number)).or_else(|| {
            self.fail(format_args!(
                "must be a whole number from {} to {}",
                range.start(),
                range.end()
            ))
        })
    }

    pub fn seconds(&self) -> Option<u32> {
        let duration = self.text()?.parse::<jiff::SignedDuration>().ok();
        let seconds = duration.and_then(|duration| u32::try_from(duration.as_secs()).ok());
        (seconds.filter(|seconds| *seconds >= 1))
            .or_else(|| self.fail("must be a duration of at least 1s, such as 30s, 5m or 1h30m"))
    }

    pub fn one_of<T: Copy>(&self, choices: &[(&'static str, T)]) -> Option<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, value)| *value);
        chosen.or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            self.fail(format_args!("can't be {:?}; use one of {}", excerpt(text), names.join(", ")))
        })
    }

    /// Reads every item of a list, keeping those that are valid.
    pub fn list<T>(&self, read: impl FnMut(Self) -> Option<T>) -> Vec<T> {
        let Value::List(items) = &self.node.value else {
            return self.wrong_type("a list, each item starting with `- `").unwrap_or_default();
        };
        let item = |(index, node): (usize, &'a std::rc::Rc<Node>)| Self {
            node,
            path: format!("{}[{index}]", self.path),
            line: node.line,
            ..*self
        };
        items.iter().enumerate().map(item).filter_map(read).collect()
    }

    /// The entries of a map whose keys are the user's own.
    pub fn entries(&self) -> Option<Vec<(&'a str, Self)>> {
        self.entries_naming(|_| false)
    }

    /// Like [`Self::entries`], where messages may name the known keys even in a Secret.
    pub fn entries_naming(&self, is_known: impl Fn(&str) -> bool) -> Option<Vec<(&'a str, Self)>> {
        let Value::Map(entries) = &self.node.value else {
            return self.wrong_type("a map of `key: value` lines");
        };
        let mut lines = HashMap::new();
        let mut fields = Vec::new();
        for (key, node) in entries {
            let Some(name) = key.text() else {
                return self
                    .fail("has a key that isn't text; if this is a template, render it first");
            };
            let shown = if self.is_secret && !is_known(name) { "(key)" } else { excerpt(name) };
            let dot = if self.path.is_empty() { "" } else { "." };
            let path = format!("{}{dot}{}", self.path, shown.escape_debug());
            let field = Self { node, path, line: key.line, ..*self };
            match lines.insert(name, key.line) {
                Some(first) => field.error(format_args!("is also set on line {first}; keep one")),
                None => fields.push((name, field)),
            }
        }
        Some(fields)
    }

    /// A map with no other keys than `known`.
    pub fn object(&self, known: &[&'static str]) -> Option<Object<'a>> {
        self.plural_object(known, &[])
    }

    /// A map with no other keys than `known` and `unsupported`.
    pub(crate) fn plural_object(
        &self,
        known: &[&'static str],
        unsupported: &[Unsupported],
    ) -> Option<Object<'a>> {
        let mut object = Object { whole: self.clone(), fields: Vec::new(), misspelt: Vec::new() };
        for (name, field) in self.entries_naming(|name| known.contains(&name))? {
            match unsupported.iter().find(|unsupported| unsupported.name() == name) {
                _ if known.contains(&name) => object.fields.push((name, field)),
                Some(_) if field.node.is_off() => {}
                Some(Unsupported::Ignored(_, reason)) => field.ignore(reason),
                Some(Unsupported::Refused(_, fix)) => field.refuse(fix),
                None => {
                    let names =
                        known.iter().copied().chain(unsupported.iter().map(Unsupported::name));
                    let (distance, nearest) = nearest(name, names).unwrap_or_default();
                    if distance <= name.len().div_ceil(3) {
                        field.error(format_args!("is not a known field; did you mean {nearest}?"));
                        object.misspelt.push(nearest);
                    } else {
                        let known = known.join(", ");
                        field.error(format_args!(
                            "is not a known field; the fields here are {known}"
                        ));
                    }
                }
            }
        }
        Some(object)
    }

    pub fn refuse(&self, fix: &str) {
        self.error(format_args!("is not supported, and can't safely be ignored; {fix}"));
    }

    pub fn wrong_type<T>(&self, expected: &str) -> Option<T> {
        match &self.node.value {
            Value::Tagged => self.fail("has a YAML tag; quote a value that starts with !"),
            Value::Map(entries) if entries.iter().any(|(key, _)| key.text().is_none()) => {
                self.fail("holds {{ }}; render the template first, or quote the value")
            }
            _ => self.fail(format_args!("must be {expected}")),
        }
    }
}

/// A map whose keys have been checked.
pub struct Object<'a> {
    whole: Field<'a>,
    fields: Vec<(&'a str, Field<'a>)>,
    /// The fields that unknown keys were taken to mean.
    misspelt: Vec<&'static str>,
}

impl<'a> Object<'a> {
    /// A field that is null counts as absent.
    pub fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.written(name).filter(|field| !field.node.is_null())
    }

    /// The field even if it is null.
    pub fn written(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|(key, _)| *key == name).map(|(_, field)| field)
    }

    pub fn require(&self, name: &str) -> Option<&Field<'a>> {
        self.get(name).or_else(|| self.missing(name, format_args!("needs the field {name}")))
    }

    /// Reports that a field is absent, unless its misspelling was reported already.
    pub fn missing<T>(&self, name: &str, problem: impl Display) -> Option<T> {
        if self.misspelt.contains(&name) { None } else { self.whole.fail(problem) }
    }

    /// Empty when the field is absent.
    pub fn list<T>(&self, name: &str, read: impl FnMut(Field<'a>) -> Option<T>) -> Vec<T> {
        self.get(name).map(|field| field.list(read)).unwrap_or_default()
    }
}
