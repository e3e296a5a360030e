//! Links to the stored objects of the calling task's run, and to no others.

use anyhow::Context;
use axum::Json;
use cairn_model::job::{Link, Transfer};
use cairn_model::run::Run;
use cairn_model::snapshot::Snapshot;
use cairn_model::target::StateVersion;
use cairn_ports::Access;
use cairn_store::keys;

use super::Task;
use crate::error::{ApiError, Reply};
use crate::{Api, State};

pub async fn link(api: State, Task(run): Task, Json(transfer): Json<Transfer>) -> Reply<Link> {
    let (key, access) = locate(&api, &run, transfer).await?;
    Ok(Json(Link { url: api.store.blobs().link(&key, access).await? }))
}

async fn locate(api: &Api, run: &Run, transfer: Transfer) -> Result<(String, Access), ApiError> {
    // What a person was shown, or has approved, can't be replaced afterwards.
    let is_unapproved =
        |round: usize| run.rounds.get(round.wrapping_sub(1)).is_none_or(|it| it.approval.is_none());
    Ok(match transfer {
        Transfer::ReadSource => {
            let work = run.work.as_ref().context("a run without work has a task")?;
            (
                keys::source(&api.store.document::<Snapshot>(&work.snapshot).await?.files),
                Access::Read,
            )
        }
        Transfer::ReadState { version } => (keys::state(&run.target, &version), Access::Read),
        Transfer::ReadWorkingFiles { round } => (keys::working_files(&run.id, round), Access::Read),
        Transfer::WriteReport => (keys::report(&run.attempt()), Access::Write),
        Transfer::WritePlan { round } if round > run.rounds.len() => {
            (keys::plan(&run.id, round), Access::Write)
        }
        Transfer::WriteWorkingFiles { round } if is_unapproved(round) => {
            (keys::working_files(&run.id, round), Access::Write)
        }
        Transfer::WritePlan { round } | Transfer::WriteWorkingFiles { round } => {
            return Err(ApiError::forbidden(format!(
                "round {round} of run {} can no longer be changed",
                run.id
            )));
        }
        Transfer::WriteState { number } => {
            let target = api.store.target(&run.target).await?;
            if target.lock.as_ref() != Some(&run.id)
                || target.state.is_some_and(|state| number <= state.number)
            {
                return Err(ApiError::forbidden(format!(
                    "run {} may not write version {number} of the state",
                    run.id
                )));
            }
            (
                keys::state(&run.target, &StateVersion { number, written_by: run.id.clone() }),
                Access::Write,
            )
        }
    })
}
