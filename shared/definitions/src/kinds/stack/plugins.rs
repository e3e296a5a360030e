//! The plugins that a stack is made of.

use cairn_model::Name;
use cairn_model::definition::{EnvironmentVariable, Settings, ValueSource};
use cairn_model::plugin::{ConnectionSource, PluginUse, names};
use cairn_model::tool::Tool;

use super::inputs::{key_ref, variables};
use crate::field::{Field, Object};

/// Makes `settings` those of the listed plugins, if there are any.
pub(super) fn read(spec: &Object, namespace: &Name, settings: &mut Settings) {
    let Some(field) = spec.get("plugins") else { return };
    field.ensure((), settings.tool == Tool::Terraform, "are only for type: TERRAFORM or OPENTOFU");
    field.ensure((), !field.node.is_off(), "is empty; to remove them all, delete the stack");
    if let Some(variables) = spec.get("variables") {
        variables.error("can't go with plugins; give each plugin its own inputs");
    }
    if let Some(off) = spec.get("manageState").filter(|it| it.node.is_off()) {
        off.error("can't be false with plugins, whose root has no backend");
    }
    let plugins = field.list(|item| plugin(&item, namespace, &mut settings.environment));
    settings.tool = Tool::Plugins { plugins };
}

fn plugin(
    field: &Field,
    namespace: &Name,
    environment: &mut Vec<EnvironmentVariable>,
) -> Option<PluginUse> {
    let object = field.object(&["name", "path", "inputs", "secrets", "connections"])?;
    let (name, path) = object.require("name").zip(object.require("path"))?;
    let rule =
        "must have up to 60 lowercase letters and digits, with single '-' or '_' between them";
    let alias = name.ensure(name.text()?.to_owned(), names::is_alias(name.text()?), rule)?;
    let entries = |name| object.get(name).and_then(Field::entries).unwrap_or_default();
    for (input, field) in entries("secrets") {
        let name = format!("TF_VAR_{}", names::secret(&alias, input));
        environment.push(EnvironmentVariable {
            name,
            value: ValueSource::Secret(key_ref(&field, namespace)?),
        });
    }
    let connections = entries("connections").into_iter();
    Some(PluginUse {
        alias,
        path: path.ensure(
            path.text()?.to_owned(),
            !path.text()?.starts_with('/'),
            "must be a path from git.folder",
        )?,
        inputs: object.get("inputs").and_then(variables).unwrap_or_default(),
        secrets: entries("secrets").into_iter().map(|(input, _)| input.to_owned()).collect(),
        connections: connections
            .filter_map(|(name, it)| Some((name.to_owned(), connection(&it)?)))
            .collect(),
    })
}

fn connection(field: &Field) -> Option<ConnectionSource> {
    let object = field.object(&["stack", "plugin", "connection", "output"])?;
    let word = |name| object.get(name).and_then(Field::word);
    let target = object.get("stack").map(Field::parse);
    match (target, word("plugin"), word("connection"), word("output")) {
        (None, Some(alias), connection, None) => Some(ConnectionSource::Plugin { alias, connection }),
        (Some(target), Some(alias), Some(connection), None) => {
            Some(ConnectionSource::Output { target: target?, name: names::connection(&alias, &connection) })
        }
        (Some(target), None, None, Some(name)) => Some(ConnectionSource::Output { target: target?, name }),
        _ => field.fail("must be {plugin}, {plugin, connection}, {stack, plugin, connection} or {stack, output}"),
    }
}
