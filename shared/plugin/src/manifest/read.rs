//! Reading `plugin.yaml` and files of input values.

use std::collections::BTreeMap;
use std::path::Path;

use cairn_definitions::{Field, Object, read_document};
use cairn_stacks::syntax::is_identifier;
use serde_json::Value;

use super::{
    Computed, Condition, Connection, Input, InputKind, KINDS, Manifest, Pattern, problem_at,
};
use crate::files::problem_in;
use crate::{Diagnostics, Values, warning};

const METADATA: [&str; 5] = ["name", "display-name", "description", "version", "picture"];
/// Those after `hooks` describe the plugin to a catalog, and mean nothing here.
#[rustfmt::skip]
const SPEC: [&str; 23] = [
    "type", "inputs", "inputs-envs", "computed-inputs", "global-computed-inputs", "requires",
    "generates", "hooks", "runtime", "docs", "about", "usage", "use-case", "implementation",
    "requirements", "release-notes", "compatibility", "technologies", "repository", "single-use",
    "stk-projects-only", "app-allowed", "justification",
];
#[rustfmt::skip]
const INPUT: [&str; 18] = [
    "name", "label", "type", "required", "default", "help", "pattern", "items", "condition",
    "sensitive", "input", "inputs", "connection-interface-type", "outputs", "global", "description",
    "add-question", "external-items",
];

pub(crate) fn read_manifest(path: &Path, bytes: Vec<u8>) -> Result<Manifest, Diagnostics> {
    let empty = || problem_in(path, "the file is empty").help("`cairn plugin create` writes one");
    read_yaml(path, bytes, manifest)?.ok_or_else(|| empty().into())
}

/// Reads a map of values, and checks those whose input is beyond doubt.
pub(crate) fn read_values(
    path: &Path,
    bytes: Vec<u8>,
    inputs: &[Input],
) -> Result<Values, Diagnostics> {
    let entry = |(name, field): (&str, Field)| {
        let value = match inputs.iter().filter(|input| input.name == name).collect::<Vec<_>>()[..] {
            [] => return field.fail("is not an input of the plugin; check its spelling and case"),
            [input] => {
                let value = as_typed(&field)?;
                input.accept(&value).map_or_else(|problem| field.fail(problem), |_| Some(value))?
            }
            _ => as_typed(&field)?,
        };
        Some((name.to_owned(), value))
    };
    let values =
        |document: &Field| Some(document.entries()?.into_iter().filter_map(entry).collect());
    Ok(read_yaml(path, bytes, values)?.unwrap_or_default())
}

fn read_yaml<T>(
    path: &Path,
    bytes: Vec<u8>,
    read: impl FnOnce(&Field) -> Option<T>,
) -> Result<Option<T>, Diagnostics> {
    read_document(path, bytes, read).map_err(|errors| {
        Diagnostics(
            errors.0.into_iter().map(|error| problem_at(&error.location, error.message)).collect(),
        )
    })
}

/// A scalar stays text, for its input's type to decide what it is.
fn as_typed(field: &Field) -> Option<Value> {
    match field.data()? {
        Value::Bool(_) | Value::Number(_) => field.text().map(Value::from),
        other => Some(other),
    }
}

fn manifest(document: &Field) -> Option<Manifest> {
    let top = document.object(&["schema-version", "kind", "metadata", "spec"])?;
    top.require("schema-version")
        .and_then(|field| field.one_of(&[("v1", ()), ("v2", ()), ("v3", ())]));
    top.require("kind").and_then(|field| field.one_of(&[("plugin", ())]));
    let mut manifest = Manifest::default();
    if let Some(metadata) = top.require("metadata").and_then(|field| field.object(&METADATA)) {
        manifest.name = metadata.require("name").and_then(Field::word).unwrap_or_default();
        manifest.version = metadata.require("version").and_then(Field::word).unwrap_or_default();
    }
    let spec = top.require("spec")?.object(&SPEC)?;
    let kind = spec.require("type")?;
    kind.ensure((), kind.text()? == "infra", "must be infra: only those plugins hold Terraform");
    for list in ["inputs", "inputs-envs"] {
        spec.list(list, |item| add_input(&item, &mut manifest));
    }
    for map in ["computed-inputs", "global-computed-inputs"] {
        for (name, field) in spec.get(map).and_then(Field::entries).unwrap_or_default() {
            let computed = |text: &str| Computed {
                name: name.into(),
                template: text.into(),
                location: field.location(),
            };
            manifest.computed.extend(field.text().map(computed));
        }
    }
    add_connections(spec.get("requires"), &mut manifest.requires);
    add_connections(spec.get("generates"), &mut manifest.generates);
    let ignored = |hooks: &Field| warning(problem_at(&hooks.location(), "hooks are not run"));
    manifest.warnings.extend(spec.get("hooks").map(ignored));
    Some(manifest)
}

fn add_input(field: &Field, manifest: &mut Manifest) -> Option<()> {
    let object = field.object(&INPUT)?;
    let connections = match object.require("type")?.text()? {
        "required-connection" => &mut manifest.requires,
        "generated-connection" => &mut manifest.generates,
        _ => {
            object.require("name")?;
            let input = input(field, &manifest.inputs)?;
            let clashes = |other: &Input| {
                other.name == input.name && (other.condition.is_none() || input.condition.is_none())
            };
            if manifest.inputs.iter().any(clashes) {
                return field.fail(format_args!("repeats the name {}; keep one", input.name));
            }
            manifest.inputs.push(input);
            return Some(());
        }
    };
    let (name, kind) = (object.require("name")?, object.require("connection-interface-type")?);
    add_connection(name, kind, outputs(&object), connections)
}

fn input(field: &Field, earlier: &[Input]) -> Option<Input> {
    let object = field.object(&INPUT)?;
    let text = |key| object.get(key).and_then(Field::text).map(str::to_owned);
    let flag = |key| object.get(key).and_then(Field::boolean);
    let pattern = |field: &Field| match Pattern::new(field.text()?) {
        Ok(pattern) => Some(pattern),
        Err(error) => field.fail(format_args!("is not a regular expression: {error}")),
    };
    let name = object.get("name").and_then(identifier).unwrap_or_default();
    let kind = object.require("type")?.one_of(&KINDS)?;
    let mut children = object.list("inputs", |child| input(&child, &[]));
    children.extend(object.get("input").and_then(|child| input(child, &[])));
    let mut input = Input {
        label: text("label").unwrap_or_else(|| name.clone()),
        name,
        kind,
        help: text("help"),
        items: object.list("items", |item| item.text().map(str::to_owned)),
        is_required: flag("required").unwrap_or(true),
        is_secret: kind == InputKind::Password
            || flag("sensitive") == Some(true)
            || children.iter().any(|child| child.is_secret),
        default: None,
        pattern: object.get("pattern").and_then(pattern),
        condition: object.get("condition").and_then(|field| Condition::read(field, earlier)),
        children,
        line: Some(field.location().line),
    };
    if let Some(default) = object.get("default") {
        input.default =
            input.accept(&as_typed(default)?).map_or_else(|problem| default.fail(problem), Some);
    }
    Some(input)
}

/// Schema v1 lists types, which are their own names. Schema v2 lists objects.
fn add_connections(section: Option<&Field>, connections: &mut Vec<Connection>) -> Option<()> {
    let section =
        section?.object(&["connections", "connection-interface", "plugins", "actions", "links"])?;
    section.list("connection-interface", |kind| {
        add_connection(&kind, &kind, BTreeMap::new(), connections)
    });
    section.list("connections", |item| {
        let object = item.object(&["type", "alias", "outputs"])?;
        let kind = object.require("type")?;
        add_connection(object.get("alias").unwrap_or(kind), kind, outputs(&object), connections)
    });
    Some(())
}

fn add_connection(
    name: &Field,
    kind: &Field,
    outputs: BTreeMap<String, String>,
    connections: &mut Vec<Connection>,
) -> Option<()> {
    let connection = Connection {
        name: identifier(name)?,
        kind: kind.word()?,
        outputs,
        location: name.location(),
    };
    let is_new = connections.iter().all(|other| other.name != connection.name);
    connections.push(name.ensure(connection, is_new, "repeats a connection's name; keep one")?);
    Some(())
}

fn outputs(connection: &Object) -> BTreeMap<String, String> {
    let outputs = connection.list("outputs", |item| {
        let output = item.object(&["from", "to"])?;
        Some((identifier(output.require("to")?)?, identifier(output.require("from")?)?))
    });
    outputs.into_iter().collect()
}

fn identifier(field: &Field) -> Option<String> {
    let name = field.text()?;
    field.ensure(
        name.to_owned(),
        is_identifier(name),
        "must have only letters, digits, '_' and '-', and start with a letter or '_'",
    )
}
