//! RunTask can't override a task's image, so each custom image gets a task definition.

use anyhow::Context;
use aws_sdk_ecs::Client;
use aws_sdk_ecs::error::ProvideErrorMetadata;
use aws_sdk_ecs::types::TaskDefinition;
use cairn_model::Digest;
use cairn_ports::LaunchError;

use super::refusal;

/// The ARN of a definition that is like `base` but for its image, registered if need be.
pub async fn for_image(client: &Client, base: &str, image: &str) -> Result<String, LaunchError> {
    let family = family(base, image)?;
    let definition = match describe(client, &family).await? {
        Some(definition) => definition,
        None => {
            let base = describe(client, base).await?.context(format!("{base} doesn't exist"))?;
            register(client, base, &family, image).await?
        }
    };
    Ok(definition.task_definition_arn.context("ECS sent a task definition with no ARN")?)
}

/// Starts with the base's family, which the role and the event rule match. The digest covers the
/// base's revision, so that an upgrade of the installation reaches custom images too.
fn family(base: &str, image: &str) -> anyhow::Result<String> {
    let name = base.rsplit_once('/').and_then(|(_, name)| name.split_once(':'));
    let (family, _) = name.with_context(|| format!("{base} is not a task definition's ARN"))?;
    Ok(format!("{family}_{}", Digest::of(format!("{base} {image}"))))
}

async fn describe(client: &Client, name: &str) -> Result<Option<TaskDefinition>, LaunchError> {
    match client.describe_task_definition().task_definition(name).send().await {
        Ok(answer) => Ok(answer.task_definition),
        // All that ECS says of an unknown family.
        Err(error) if error.code() == Some("ClientException") => Ok(None),
        Err(error) => Err(refusal::from_error("read the task definition", error)),
    }
}

async fn register(
    client: &Client,
    base: TaskDefinition,
    family: &str,
    image: &str,
) -> Result<TaskDefinition, LaunchError> {
    let mut containers = base.container_definitions.unwrap_or_default();
    for container in &mut containers {
        container.image = Some(image.to_owned());
    }
    let request = client
        .register_task_definition()
        .family(family)
        .set_container_definitions(Some(containers))
        .set_cpu(base.cpu)
        .set_memory(base.memory)
        .set_execution_role_arn(base.execution_role_arn)
        .set_network_mode(base.network_mode)
        .set_requires_compatibilities(base.requires_compatibilities)
        .set_runtime_platform(base.runtime_platform);
    let answer = request.send().await;
    let answer = answer.map_err(|error| refusal::from_error("register the image", error))?;
    Ok(answer.task_definition.context("ECS registered no task definition")?)
}
