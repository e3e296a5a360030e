//! Tells apart ECS's ways of saying "not now", "never" and "who knows".

use aws_sdk_ecs::error::ProvideErrorMetadata;
use aws_sdk_ecs::types::Failure;
use cairn_ports::LaunchError;

/// RunTask answered 200 and started nothing. The reasons are free text, and on Fargate nearly all
/// are about capacity or quota, so an unknown one is worth another attempt.
pub fn from_failures(failures: &[Failure]) -> LaunchError {
    let reason = failures.iter().find_map(Failure::reason).unwrap_or("it gave no reason");
    let text = format!("ECS didn't start the task: {reason}");
    match reason {
        "ATTRIBUTE" | "INACTIVE" | "MISSING" => LaunchError::Refused(text),
        _ => LaunchError::Busy(text),
    }
}

/// `action` completes "ECS refused to …".
pub fn from_error<E>(action: &str, error: E) -> LaunchError
where
    E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
{
    let (code, message) = (error.code().unwrap_or_default(), error.message().unwrap_or_default());
    let text = format!("ECS refused to {action}: {code}: {message}");
    match code {
        "ThrottlingException" | "LimitExceededException" => LaunchError::Busy(text),
        _ if message.contains("reached the limit") => LaunchError::Busy(text),
        "AccessDeniedException" => LaunchError::Refused(format!(
            "{text} (to use an ECS cluster of your own, set the template's OtherEcsClusters)"
        )),
        "BlockedException"
        | "ClientException"
        | "ClusterNotFoundException"
        | "InvalidParameterException"
        | "PlatformTaskDefinitionIncompatibilityException"
        | "PlatformUnknownException"
        | "UnsupportedFeatureException" => LaunchError::Refused(text),
        _ => anyhow::Error::new(error).context(format!("asking ECS to {action}")).into(),
    }
}
