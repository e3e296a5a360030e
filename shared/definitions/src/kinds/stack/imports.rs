//! What a stack comes after, and which outputs its templates read.

use cairn_model::definition::{Stack, ValueSource};
use cairn_model::imports::{Dependency, Reads};
use cairn_model::plugin::ConnectionSource;
use cairn_model::{StackName, TargetName};
use cairn_template::{Read, check, reads, replace_texts};
use serde_json::Value;

use crate::field::{Field, Object};

pub(super) fn dependencies(spec: &Object, stack: &Stack) -> Vec<Dependency> {
    let mut imported = Vec::new();
    let mut all = spec.list("imports", |item| {
        let on = target(&item)?;
        item.ensure(
            (),
            !imported.contains(&on.stack),
            format_args!("imports {} again; keep one", on.stack),
        )?;
        imported.push(on.stack.clone());
        Some(Dependency { on, reads: Some(Reads::default()) })
    });
    let mut scan = |field: &str, name: &str, value: &Value| {
        if let (Err(problem), Some(field)) = (note_reads(value, &mut all, false), spec.get(field)) {
            field.error(format_args!("has {name}, which {problem}"));
        }
    };
    stack.settings.variables.iter().for_each(|(name, value)| scan("variables", name, value));
    let plugins = stack.settings.tool.plugins();
    plugins.iter().flat_map(|it| &it.inputs).for_each(|(name, value)| scan("plugins", name, value));
    for (field, variables) in [
        ("environment", &stack.settings.environment),
        ("pullRequests", &stack.previews.environment),
    ] {
        for variable in variables {
            if let ValueSource::Literal(text) = &variable.value {
                scan(field, &variable.name, &text.as_str().into());
            }
        }
    }
    for source in plugins.iter().flat_map(|it| it.connections.values()) {
        if let ConnectionSource::Output { target, name } = source {
            let reads = Reads { required: [name.clone()].into(), ..Reads::default() };
            all.push(Dependency { on: target.clone(), reads: Some(reads) });
        }
    }
    all.extend(spec.list("dependsOn", |item| Some(Dependency { on: target(&item)?, reads: None })));
    all
}

/// `NAME`, `NAME:DEPLOYMENT`, or `{stackRef, deployment}`.
fn target(field: &Field) -> Option<TargetName> {
    if field.node.text().is_some() {
        return field.parse();
    }
    let item = field.object(&["stackRef", "deployment"])?;
    Some(TargetName {
        stack: stack_name(item.require("stackRef")?)?,
        deployment: item.get("deployment").and_then(Field::word),
    })
}

/// Stacks' names are unique across namespaces, so a reference's namespace adds nothing.
pub(crate) fn stack_name(reference: &Field) -> Option<StackName> {
    reference.object(&["name", "namespace", "kind", "apiVersion"])?.require("name")?.parse()
}

/// Adds what the templates in `value` read to the imports that they name.
pub(crate) fn note_reads(
    value: &Value,
    imports: &mut Vec<Dependency>,
    may_add: bool,
) -> Result<(), String> {
    replace_texts(&mut value.clone(), &mut |text| {
        let found = reads(text);
        if !found.is_empty() {
            check(text).map_err(|error| format!("is not valid Liquid: {error}"))?;
        }
        for Read { stack, output, is_optional } in found {
            let is_named =
                |it: &Dependency| stack.as_ref().is_none_or(|name| it.on.stack.as_str() == name);
            if let Some(name) = stack.as_ref().filter(|_| !imports.iter().any(is_named)) {
                let on = name.parse().ok().filter(|_| may_add);
                let on = on.ok_or(format!(
                    "reads imports.{name}; add {{stackRef: {{name: {name}}}}} to imports"
                ))?;
                imports.push(Dependency { on, reads: Some(Reads::default()) });
            }
            for reads in
                imports.iter_mut().filter(|it| is_named(it)).filter_map(|it| it.reads.as_mut())
            {
                match output.clone() {
                    None => reads.all = true,
                    Some(output) if is_optional => _ = reads.optional.insert(output),
                    Some(output) => _ = reads.required.insert(output),
                }
            }
        }
        Ok(None)
    })
}
