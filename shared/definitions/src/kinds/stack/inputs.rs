//! What a stack's runs are given: environment, files and variables.

use std::collections::BTreeMap;

use cairn_model::Name;
use cairn_model::definition::{EnvironmentVariable, FileMount, KeyRef, ValueSource, is_valid_key};
use serde_json::{Map, Number, Value as Json};

use crate::field::Unsupported::Ignored;
use crate::field::{Field, Object};
use crate::kinds::data::KEY_RULE;
use crate::yaml::Value;

const OWN_PREFIX: &str = "CAIRN_";
const KERNEL_FOLDERS: [&str; 3] = ["dev", "proc", "sys"];

pub(super) fn environment(spec: &Object, namespace: &Name) -> Vec<EnvironmentVariable> {
    let mut lines = BTreeMap::new();
    spec.list("environment", |item| {
        let variable = item.object(&["name", "value", "secretKeyRef", "configMapRef"])?;
        let name = variable.require("name").and_then(|field| {
            let name = variable_name(field)?;
            match lines.insert(name, field.location().line) {
                Some(line) => field.fail(format_args!("repeats {name} from line {line}; keep one")),
                None => Some(name.to_owned()),
            }
        });
        let value = value_source(&variable, namespace)?;
        Some(EnvironmentVariable { name: name?, value })
    })
}

fn variable_name<'a>(field: &Field<'a>) -> Option<&'a str> {
    let name = field.text()?;
    // Terraform's variable names may hold dashes, and so may TF_VAR_ names.
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    // The text isn't quoted, because it may be `NAME=secret`.
    field.ensure(
        (),
        is_valid,
        "must have only letters, digits, '_', '-' and '.', and start with a letter or '_'",
    )?;
    let problem =
        format_args!("can't be {name}: names that start with {OWN_PREFIX} are Cairn's own");
    field.ensure(name, !name.starts_with(OWN_PREFIX), problem)
}

fn value_source(variable: &Object, namespace: &Name) -> Option<ValueSource> {
    match (variable.get("value"), variable.get("secretKeyRef"), variable.get("configMapRef")) {
        (None, Some(field), None) => key_ref(field, namespace).map(ValueSource::Secret),
        (None, None, Some(field)) => key_ref(field, namespace).map(ValueSource::ConfigMap),
        (_, None, None) => {
            let Some(field) = variable.written("value") else {
                return variable.missing("value", "needs a value, secretKeyRef or configMapRef");
            };
            let text = field.text()?;
            let value = ValueSource::Literal(text.to_owned());
            field.ensure(value, !text.contains('\0'), "can't hold a NUL character")
        }
        (_, _, Some(field)) | (_, Some(field), _) => {
            field.fail("is a second source for one variable; keep one")
        }
    }
}

pub(crate) fn key_ref(field: &Field, namespace: &Name) -> Option<KeyRef> {
    let optional = Ignored("optional", "a run whose Secret or ConfigMap is missing is refused");
    let reference = field.plural_object(&["name", "key", "namespace"], &[optional])?;
    let name = local_name(&reference, namespace);
    let field = reference.require("key")?;
    let key = field.text()?;
    let key = field.ensure(key.to_owned(), is_valid_key(key), KEY_RULE)?;
    Some(KeyRef { name: name?, key })
}

/// The name in a reference that can't leave the stack's namespace.
pub(crate) fn local_name(reference: &Object, namespace: &Name) -> Option<Name> {
    if let Some(stated) = reference.get("namespace") {
        let problem = format_args!("must be {namespace}: a stack reads only its own namespace");
        stated.ensure((), stated.text()? == namespace.as_str(), problem);
    }
    reference.require("name")?.parse()
}

pub(super) fn file_mount(field: &Field, namespace: &Name) -> Option<FileMount> {
    let mount = field.object(&["mountPath", "secretRef"])?;
    let mount_path = mount.require("mountPath").and_then(mount_path);
    let secret =
        local_name(&mount.require("secretRef")?.object(&["name", "namespace"])?, namespace);
    Some(FileMount { mount_path: mount_path?, secret: secret? })
}

fn mount_path(field: &Field) -> Option<String> {
    let text = field.text()?;
    let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_valid = text.starts_with('/')
        && !text.contains(char::is_control)
        && !parts.contains(&"..")
        && parts.first().is_some_and(|top| !KERNEL_FOLDERS.contains(top));
    let rule =
        "must be an absolute folder such as /secrets, with no '..', and not /, /dev, /proc or /sys";
    field.ensure(format!("/{}", parts.join("/")), is_valid, rule)
}

pub(crate) fn variables(field: &Field) -> Option<Map<String, Json>> {
    let entry = |(name, field): (&str, Field)| Some((name.to_owned(), json(&field)?));
    Some(field.entries()?.into_iter().filter_map(entry).collect())
}

pub(crate) fn json(field: &Field) -> Option<Json> {
    match &field.node.value {
        _ if field.node.is_null() => Some(Json::Null),
        Value::Plain(text) => Some(plain_scalar(text)),
        Value::List(_) => Some(field.list(|item| json(&item)).into()),
        Value::Map(_) => variables(field).map(Json::Object),
        Value::Quoted(_) | Value::Tagged => field.text().map(Json::from),
    }
}

/// A number only if it would be printed as it was typed. `1.30`, `8.0` and `0123` stay text,
/// which the tool still converts for a variable of type `number`.
fn plain_scalar(text: &str) -> Json {
    let is_as_typed = |number: &Number| number.to_string() == text && !text.ends_with(".0");
    match text {
        "true" | "True" | "TRUE" => Json::Bool(true),
        "false" | "False" | "FALSE" => Json::Bool(false),
        _ => text.parse().ok().filter(is_as_typed).map_or_else(|| text.into(), Json::Number),
    }
}
