//! ServiceContext, and the contexts that stacks publish.

use cairn_model::definition::MAX_DEFINITION_BYTES;
use cairn_model::service::{Publisher, ServiceContext};
use cairn_model::{Name, StackName, TargetName};

use super::{PROJECT, RECONCILIATION, check_size, variables, with_spec};
use crate::document::{Kind, Metadata, reference};
use crate::field::Field;
use crate::yaml::Value;

pub(crate) fn service_context(whole: &Field) -> Option<(Name, ServiceContext)> {
    let document = with_spec(whole)?;
    let metadata = Metadata::read(&document);
    let known = ["name", "configuration", "secretRef", "configMapRef", "configMapRefs"];
    let spec = document.require("spec")?.plural_object(&known, &[PROJECT, RECONCILIATION])?;
    let name = spec.get("name").or(metadata.as_ref().map(|it| &it.name)).and_then(Field::parse);
    let namespace = metadata.map(|metadata| metadata.namespace).unwrap_or_default();
    let config_map = |field: &Field| reference(field, Kind::ConfigMap, &namespace);
    let context = ServiceContext {
        configuration: spec.get("configuration").and_then(variables).unwrap_or_default(),
        config_maps: (spec.get("configMapRef").and_then(config_map).into_iter())
            .chain(spec.list("configMapRefs", |item| config_map(&item)))
            .collect(),
        secret: spec.get("secretRef").and_then(|it| reference(it, Kind::Secret, &namespace)),
        publisher: None,
    };
    check_size(whole, serde_json::to_vec(&context), MAX_DEFINITION_BYTES, "split it");
    Some((name?, context))
}

/// A name, `{name, outputs, deployment}`, or a list of those.
pub(super) fn published(field: &Field, stack: &StackName) -> Vec<(Name, ServiceContext)> {
    let one = |field: Field| {
        let mut publisher =
            Publisher { target: TargetName::from(stack.clone()), outputs: Default::default() };
        let name = if field.node.text().is_some() {
            field.parse()?
        } else {
            let object = field.object(&["name", "outputs", "deployment"])?;
            if let Some(none) = object.written("outputs").filter(|it| it.node.is_off()) {
                none.error("is empty; to publish all of them, remove it");
            }
            publisher.outputs.extend(object.list("outputs", |item| item.word()));
            publisher.target.deployment = object.get("deployment").and_then(Field::word);
            object.require("name")?.parse()?
        };
        Some((name, ServiceContext { publisher: Some(publisher), ..ServiceContext::default() }))
    };
    match field.node.value {
        Value::List(_) => field.list(one),
        _ => Vec::from_iter(one(field.clone())),
    }
}
