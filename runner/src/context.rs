//! What a tool has to work with during one attempt.

use anyhow::Context as _;
use cairn_model::job::{IdentityRequest, Job, Transfer};
use cairn_model::run::Purpose;
use tokio_util::sync::CancellationToken;

use crate::api::JobApi;
use crate::confinement::Confinement;
use crate::imports::Imports;
use crate::log::Log;
use crate::masks::Masks;
use crate::process::Processes;
use crate::state::ManagedState;
use crate::workspace::Workspace;
use crate::{Host, environment};

/// The error of work that was interrupted on request, and ended cleanly.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub struct Stopped;

/// The error of an apply after which the stored state may not tell the whole truth.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OutcomeUnknown(pub String);

pub struct Context {
    pub job: Job,
    pub imports: Imports,
    pub api: JobApi,
    pub log: Log,
    pub masks: Masks,
    pub workspace: Workspace,
    pub processes: Processes,
    pub state: ManagedState,
}

impl Context {
    /// Lays out the source, or the working files of an approved plan, and fetches the state.
    pub async fn open(
        api: JobApi,
        mut job: Job,
        host: Host,
        log: Log,
        masks: Masks,
        stop: CancellationToken,
    ) -> anyhow::Result<Self> {
        let imports = Imports::fill_job(&mut job, &masks)?;
        let workspace =
            stop.run_until_cancelled(Workspace::create(&host, &job)).await.ok_or(Stopped)??;
        let files = if job.approved {
            Transfer::ReadWorkingFiles { round: job.round }
        } else {
            Transfer::ReadSource
        };
        let (archive, state) = tokio::try_join!(
            api.download(files),
            ManagedState::fetch(api.clone(), job.state.clone())
        )?;
        workspace.unpack(&archive, job.approved).context("unpacking the run's files")?;
        let environment = environment::prepare(&host, &job, &workspace)?;
        let bounds = host.preview_bounds.as_ref().filter(|_| job.purpose == Purpose::Preview);
        let confinement = bounds
            .map(|bounds| {
                Confinement::new(bounds, workspace.root(), job.snapshot.stack.settings.tool.kind())
            })
            .transpose()?;
        let processes = Processes::new(environment, host.tool_uid, confinement, stop);
        Ok(Self { job, imports, api, log, masks, workspace, processes, state })
    }

    /// A fresh token for the phase that the run is in.
    pub async fn identity_token(&self, request: &IdentityRequest) -> anyhow::Result<String> {
        let token = self.api.identity_token(request).await?;
        self.masks.add_secret(token.as_bytes());
        Ok(token)
    }

    pub async fn close(self) -> anyhow::Result<()> {
        self.processes.end_all().await
    }
}
