//! What a root takes in that matters before the tool has said anything.

use anyhow::bail;
use cairn_model::Digest;
use cairn_model::definition::Engine;
use cairn_source::Backend;
use serde_json::Value;

use crate::context::Context;

pub async fn inspect(context: &Context, engine: Engine) -> anyhow::Result<()> {
    let Context { job, workspace, masks, processes, .. } = context;
    let inputs =
        cairn_source::inputs(workspace.workdir(), engine, &job.snapshot.stack.settings.var_files)?;

    // A plan says what is sensitive only if it succeeds, and its errors can quote the values.
    inputs.sensitive_values.iter().for_each(|value| masks.add_sensitive(value));
    for name in &inputs.sensitive_variables {
        job.snapshot.stack.settings.variables.get(name).inspect(|it| masks.add_sensitive(it));
        if let Some(text) = processes.variable(&format!("TF_VAR_{name}")) {
            let text = text.to_string_lossy();
            masks.add_sensitive(&serde_json::from_str(&text).unwrap_or(Value::Null));
            masks.add_sensitive(&text.into());
        }
    }

    for path in
        inputs.remote_states.iter().filter_map(Backend::local_path).filter(|_| !job.destroys())
    {
        if let Ok(Some(content)) = workspace.read(&workspace.workdir().join(&path))
            && let Some(owner) = context.api.successor_of_state(Digest::of(content)).await?
        {
            bail!(
                "a terraform_remote_state block reads {path}, which is out of date: Cairn has since applied {owner}, and keeps its state. \
                 Give {owner} a remote backend and read that, or pass the values as variables"
            );
        }
    }
    Ok(())
}
