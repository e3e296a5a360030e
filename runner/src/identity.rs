//! Lets a tool assume the definition's AWS role for the phase that the run is in.

use std::convert::Infallible;
use std::time::Duration;

use cairn_model::job::{IdentityRequest, Job};
use cairn_model::run::Purpose;

use crate::context::Context;
use crate::environment::Environment;

const AWS_AUDIENCE: &str = "aws.workload.identity";
/// A renewed token lasts an hour, which leaves time for a renewal to fail.
const RENEW_EVERY: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy)]
pub enum Phase {
    Plan,
    Apply,
}

/// AWS SDKs prefer keys and profiles to a web identity, and would ignore the roles.
pub fn clear_the_way(job: &Job, environment: &mut Environment) {
    if job.snapshot.stack.settings.aws_roles.is_some() {
        let rivals =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"];
        environment.retain(|name, _| !rivals.iter().any(|rival| name == rival));
    }
}

/// Does `work` with the phase's role and a token file that stays fresh.
pub async fn assuming<T>(
    context: &Context,
    phase: Phase,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let Some(roles) = &context.job.snapshot.stack.settings.aws_roles else { return work.await };
    let file = context.workspace.scratch().join("aws-token");
    let renew = async || {
        let token = context
            .identity_token(&IdentityRequest {
                audiences: vec![AWS_AUDIENCE.to_owned()],
                renewed: true,
            })
            .await?;
        context.workspace.write(&file, token)
    };
    renew().await?;
    context.processes.set("AWS_WEB_IDENTITY_TOKEN_FILE", &file);
    context.processes.set("AWS_ROLE_SESSION_NAME", format!("cairn-{}", context.job.attempt.run));
    context.processes.set(
        "AWS_ROLE_ARN",
        match phase {
            Phase::Plan if context.job.purpose == Purpose::Preview => {
                roles.preview.as_ref().unwrap_or(&roles.plan)
            }
            Phase::Plan => &roles.plan,
            Phase::Apply => &roles.apply,
        },
    );
    let on_failure =
        |error| context.log.line(format!("The identity token could not be renewed: {error:#}"));
    alongside(work, RENEW_EVERY, async || renew().await.unwrap_or_else(on_failure)).await
}

async fn alongside<T>(
    work: impl Future<Output = T>,
    interval: Duration,
    chore: impl AsyncFn(),
) -> T {
    let chores = async {
        loop {
            tokio::time::sleep(interval).await;
            chore().await;
        }
    };
    tokio::select! {
        result = work => result,
        never = chores => match never as Infallible {},
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::sync::Notify;

    use super::*;

    #[tokio::test]
    async fn renewals_go_on_for_as_long_as_the_work_does() {
        let (renewals, renewed) = (Cell::new(0), Notify::new());
        let long_apply = async {
            while renewals.get() < 3 {
                renewed.notified().await;
            }
            "applied"
        };
        let renew = async || {
            renewals.set(renewals.get() + 1);
            renewed.notify_one();
        };
        assert_eq!(alongside(long_apply, Duration::from_millis(1), renew).await, "applied");
    }
}
