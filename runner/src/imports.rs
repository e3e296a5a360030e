//! Puts upstream outputs into the templates of a definition.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::anyhow;
use cairn_model::SecretValue;
use cairn_model::definition::ValueSource;
use cairn_model::imports::Import;
use cairn_model::job::Job;
use cairn_model::plan::Shown;
use cairn_template::{as_text, reads, render, replace_texts};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::masks::Masks;

pub struct Imports {
    data: Value,
    /// Each sensitive output, as its stack and name.
    sensitive: Vec<(String, String)>,
    masks: Masks,
    /// The variables that hold imported values.
    pub filled: BTreeSet<String>,
    /// Those among them that were made from sensitive ones.
    pub secret: BTreeSet<String>,
}

/// What went into a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Literal,
    Imported,
    Sensitive,
}

impl Imports {
    pub fn fill_job(job: &mut Job, masks: &Masks) -> anyhow::Result<Self> {
        let mut imports = Self::of(job, masks);
        let settings = &mut job.snapshot.stack.settings;
        for (name, value) in &mut settings.variables {
            let origin = imports.fill(name, value)?;
            imports.filled.extend((origin >= Origin::Imported).then(|| name.clone()));
            imports.secret.extend((origin == Origin::Sensitive).then(|| name.clone()));
        }
        // What comes from a Secret or a ConfigMap is no template.
        for defined in &settings.environment {
            let ValueSource::Literal(text) = &defined.value else { continue };
            let mut value = text.as_str().into();
            imports.fill(&defined.name, &mut value)?;
            if let Some(variable) = job.environment.iter_mut().find(|it| it.name == defined.name) {
                variable.value = SecretValue::new(as_text(value));
            }
        }
        Ok(imports)
    }

    fn of(job: &Job, masks: &Masks) -> Self {
        let (mut stacks, mut sensitive) = (Map::new(), Vec::new());
        for import in &job.snapshot.imports {
            let Import::Outputs { target, reads } = import else { continue };
            let mut values: Map<_, _> =
                reads.optional.iter().map(|name| (name.clone(), Value::Null)).collect();
            for (name, output) in job.upstream.get(target).into_iter().flat_map(|it| &it.outputs) {
                values.insert(name.clone(), output.value.clone());
                if output.sensitive {
                    masks.add_secret_value(&output.value);
                    sensitive.push((target.stack.to_string(), name.clone()));
                }
            }
            stacks.insert(target.stack.to_string(), values.into());
        }
        let (filled, secret) = Default::default();
        Self { data: json!({ "imports": stacks }), sensitive, masks: masks.clone(), filled, secret }
    }

    /// Renders each template in `value`. What is made from a sensitive output is a secret too.
    pub fn fill(&self, name: &str, value: &mut Value) -> anyhow::Result<Origin> {
        let mut origin = Origin::Literal;
        replace_texts(value, &mut |text| {
            let found = reads(text);
            if found.is_empty() {
                return anyhow::Ok(None);
            }
            let may_be =
                |part: &Option<String>, name| part.as_ref().is_none_or(|part| part == name);
            let is_sensitive = self.sensitive.iter().any(|(stack, output)| {
                found.iter().any(|read| may_be(&read.stack, stack) && may_be(&read.output, output))
            });
            let rendered = render(text, &self.data).map_err(|error| match is_sensitive {
                // Liquid's message quotes its input, which filters may have changed past masking.
                true => anyhow!("{name}: {text:?} can't be rendered; the reason is hidden, as it reads a sensitive output"),
                false => anyhow!("{name}: {text:?} can't be rendered: {error}"),
            })?;
            if is_sensitive {
                self.masks.add_secret_value(&rendered);
            }
            origin = origin.max(if is_sensitive { Origin::Sensitive } else { Origin::Imported });
            Ok(Some(rendered))
        })?;
        Ok(origin)
    }
}

/// The environment is left out, since people type tokens there that nothing marks.
pub fn shown_inputs(Context { job, imports, masks, .. }: &Context) -> BTreeMap<String, Shown> {
    let shown = |value: &Value, is_sensitive: bool| {
        let is_hidden =
            is_sensitive || masks.holds_secret(value) || !masks.found_in(value).is_empty();
        if is_hidden { Shown::Sensitive } else { Shown::Value(value.clone()) }
    };
    let settings = &job.snapshot.stack.settings;
    let mut inputs = BTreeMap::new();
    for (name, value) in &settings.variables {
        inputs.insert(format!("variables.{name}"), shown(value, imports.secret.contains(name)));
    }
    for plugin in settings.tool.plugins() {
        let given = plugin.inputs.iter();
        inputs.extend(
            given.map(|(name, it)| (format!("plugins.{}.{name}", plugin.alias), shown(it, false))),
        );
    }
    for (name, text) in settings.tool.service().into_iter().flat_map(|it| &it.configuration) {
        inputs.insert(format!("configuration.{name}"), shown(&json!(text), false));
    }
    for (target, upstream) in &job.upstream {
        for (name, output) in &upstream.outputs {
            inputs
                .insert(format!("imports.{target}.{name}"), shown(&output.value, output.sensitive));
        }
    }
    inputs
}
