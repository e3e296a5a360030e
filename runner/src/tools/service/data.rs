//! What a service's templates are given, in Plural's shapes.

use cairn_model::imports::{Import, Upstream};
use cairn_model::run::Purpose;
use cairn_model::service::{Publisher, Service, ServiceContext};
use cairn_model::{Digest, Hasher, ObjectRef};
use cairn_template::{Options, Renderer, as_text};
use serde_json::{Map, Value, json};

use crate::context::Context;

pub fn renderer(context: &Context, service: &Service, version: Option<&str>) -> Renderer {
    let job = &context.job;
    let mut sources = Sources { context, secrets: Vec::new() };
    let mut configuration: Map<_, _> =
        service.configuration.iter().map(|(key, text)| (key.clone(), json!(text))).collect();
    let secret = service.configuration_secret.as_ref().map(|it| job.snapshot.stack.reference(it));
    configuration.extend(sources.secret(secret.as_ref()));
    let contexts = service.resolved.contexts.iter();
    let contexts: Map<_, _> =
        contexts.map(|(name, it)| (name.to_string(), sources.context(it))).collect();
    let data = json!({
        "configuration": configuration,
        "contexts": contexts,
        "imports": sources.imports(),
        "cluster": cluster(service, version),
        "service": own(service),
    });
    sources.secrets.iter().for_each(|secret| context.masks.add_secret(secret.as_bytes()));

    // A pull request's templates must not be able to work out the real passwords.
    let use_of_key = if job.purpose == Purpose::Preview { "preview" } else { "templates" };
    let seed = Hasher::default().field(use_of_key).field(job.state_key.expose()).finish();
    let options = Options {
        lenient: service.is_lenient,
        seed: seed.as_ref().try_into().expect("a digest has 32 bytes"),
        now: jiff::Timestamp::now(),
        secrets: sources.secrets,
        root: Some(context.workspace.workdir().to_owned()),
    };
    Renderer::new(&data, options)
}

struct Sources<'a> {
    context: &'a Context,
    secrets: Vec<String>,
}

impl Sources<'_> {
    fn secret(&mut self, name: Option<&ObjectRef>) -> Map<String, Value> {
        let data = name.and_then(|name| self.context.job.service_secrets.get(name));
        let entry = |(key, value): (&String, &cairn_model::SecretValue)| {
            let text = String::from_utf8_lossy(value.expose()).into_owned();
            self.secrets.push(text.clone());
            (key.clone(), text.into())
        };
        data.into_iter().flatten().map(entry).collect()
    }

    fn outputs(&mut self, upstream: &Upstream) -> Map<String, Value> {
        for output in upstream.outputs.values().filter(|it| it.sensitive) {
            self.secrets.push(as_text(output.value.clone()));
            _ = cairn_template::replace_texts::<()>(&mut output.value.clone(), &mut |text| {
                self.secrets.push(text.to_owned());
                Ok(None)
            });
        }
        upstream.outputs.iter().map(|(name, it)| (name.clone(), it.value.clone())).collect()
    }

    fn context(&mut self, defined: &ServiceContext) -> Value {
        let mut values = defined.configuration.clone();
        values.extend(self.secret(defined.secret.as_ref()));
        if let Some(Publisher { target, outputs }) = &defined.publisher {
            let upstreams = self.context.job.upstream.iter();
            for (_, upstream) in upstreams.filter(|(name, _)| name.is_selected_by(target)) {
                let all = self.outputs(upstream).into_iter();
                values.extend(all.filter(|(name, _)| outputs.is_empty() || outputs.contains(name)));
            }
        }
        values.into()
    }

    /// Each value is text, and JSON text where the output is anything else.
    fn imports(&mut self) -> Value {
        let (job, mut stacks) = (&self.context.job, Map::new());
        for import in &job.snapshot.imports {
            let Import::Outputs { target, .. } = import else { continue };
            let Some(upstream) = job.upstream.get(target) else { continue };
            // No template reads these. They are there to be suggested.
            let mut values: Map<_, _> =
                upstream.names.iter().map(|name| (name.clone(), Value::Null)).collect();
            let given = self.outputs(upstream).into_iter().filter(|(_, value)| !value.is_null());
            values.extend(given.map(|(name, value)| (name, as_text(value).into())));
            stacks.entry(target.stack.to_string()).or_insert(values.into());
        }
        stacks.into()
    }
}

/// Plural has each field under three spellings: `CurrentVersion`, `currentVersion`, `currentversion`.
fn in_each_case<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let mut spelt = Map::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let camel = name[..1].to_lowercase() + &name[1..];
        spelt.extend([name.to_owned(), camel, name.to_lowercase()].map(|it| (it, value.clone())));
    }
    spelt.into()
}

fn cluster(service: &Service, current_version: Option<&str>) -> Value {
    let (resolved, defined) = (&service.resolved, &service.resolved.cluster);
    let current_version = current_version.map(|it| it.trim_start_matches('v'));
    in_each_case([
        ("ID", json!(Digest::of(&resolved.cluster_handle).short())),
        ("Self", json!(false)),
        ("Handle", json!(resolved.cluster_handle)),
        ("Name", json!(resolved.cluster_name)),
        ("Version", json!(defined.version)),
        ("CurrentVersion", json!(current_version.or(defined.version.as_deref()))),
        ("Tags", json!(defined.tags)),
        ("Metadata", json!(defined.metadata)),
        ("Distro", json!(if defined.eks.is_some() { "EKS" } else { "GENERIC" })),
    ])
}

fn own(service: &Service) -> Value {
    let helm = service.helm.as_ref().map(|helm| {
        let values = json!(helm.values).to_string();
        in_each_case([("Values", json!(values)), ("ValuesFiles", json!(helm.values_files))])
    });
    in_each_case([
        ("Name", json!(service.name)),
        ("Namespace", json!(service.namespace)),
        ("Helm", json!(helm)),
    ])
}
