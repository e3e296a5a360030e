//! What a deployment reads from outside its files: tokens, secrets and other Stacks' values.

use anyhow::Context as _;
use cairn_model::imports::Import;
use cairn_model::job::{IdentityRequest, Job};
use cairn_stacks::outline::UpstreamValue;
use cairn_stacks::{Secret, Stack, Upstream, Upstreams};

use crate::context::Context;

/// Sets the root's variables for the phase that the run is in. In the environment, they are in no stored file.
pub async fn supply(context: &Context, stack: &Stack, deployment: &str) -> anyhow::Result<()> {
    // A plan says what is sensitive only if it succeeds, and its errors can quote the values.
    context.masks.add_sensitive(&stack.sensitive_literals(deployment).into());
    for secret in stack.secrets(deployment)? {
        let variable = secret.variable();
        let value = match secret {
            Secret::Token { audiences, as_file, .. } => {
                let token =
                    context.identity_token(&IdentityRequest { audiences, renewed: false }).await?;
                if as_file {
                    let file = context.workspace.scratch().join(&variable);
                    context.workspace.write(&file, token)?;
                    file.display().to_string()
                } else {
                    token
                }
            }
            Secret::Stored { secret, key, .. } => stored(&context.job, &secret, &key)?,
        };
        context.processes.set(&format!("TF_VAR_{variable}"), value);
    }
    Ok(())
}

fn stored(job: &Job, secret: &str, key: &str) -> anyhow::Result<String> {
    let data = job.stores.iter().find(|(name, _)| name.as_str() == secret).map(|(_, data)| data);
    let value = data.and_then(|data| data.get(key)).with_context(|| {
        format!("a `store` block reads the key {key} of the secret {secret}, which has none; add it with `cairn secret set`")
    })?;
    let text = str::from_utf8(value.expose()).ok().filter(|text| !text.contains('\0'));
    Ok(text
        .with_context(|| format!("the key {key} of the secret {secret} is not text"))?
        .to_owned())
}

pub fn upstreams(job: &Job) -> anyhow::Result<Upstreams> {
    let mut upstreams = Upstreams::new();
    for import in &job.snapshot.imports {
        let Import::Published { stack, name, publication } = import else { continue };
        let of_stack = job.upstream.iter().filter(|(target, _)| target.stack == *stack);
        let outputs = of_stack
            .filter_map(|(target, it)| Some((target.deployment.clone()?, it.outputs.clone())))
            .collect();
        let publication = serde_json::from_value(publication.recipe.clone())?;
        upstreams.insert(
            UpstreamValue { stack: stack.to_string(), name: name.clone() },
            Upstream { publication, outputs },
        );
    }
    Ok(upstreams)
}
