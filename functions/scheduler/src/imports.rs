//! Fixes the upstream values that a run reads, at the moment it is opened.

use std::collections::BTreeMap;

use cairn_model::imports::{Import, Reads, Upstream, UpstreamOutputs};
use cairn_model::inventory::Forecast;
use cairn_model::job::Report;
use cairn_model::rollout::Member;
use cairn_model::run::{Purpose, Run, Status, Work};
use cairn_model::snapshot::Snapshot;
use cairn_model::target::Target;
use cairn_model::{Digest, TargetName};
use cairn_store::keys;

use crate::Scheduler;

/// The runs of a member's upstreams in its own rollout.
pub type Predecessors = BTreeMap<TargetName, Run>;

/// Why a value isn't there.
enum Lack {
    NotYet(String),
    NoSuchOutput(String),
}

impl Scheduler {
    /// Completes the work's snapshot, or says how the run ends without the values.
    pub(crate) async fn with_upstream_values(
        &self,
        member: &Member,
        target: &Target,
        before: &Predecessors,
        work: Work,
    ) -> anyhow::Result<Result<Work, (Status, String)>> {
        if member.imports.is_empty() {
            return Ok(Ok(work));
        }
        // What an upstream only planned may feed a plan, and never an apply.
        let before = if member.purpose.only_plans() { before } else { &Predecessors::new() };
        let outputs = match (
            self.upstream_outputs(&member.imports, before).await?,
            member.purpose,
            &target.footprint,
        ) {
            (Ok(outputs), ..) => outputs,
            // The last applied snapshot still has the values that it was applied with.
            (Err(_), Purpose::Destroy, Some(footprint)) => {
                return Ok(Ok(Work {
                    snapshot: footprint.snapshot,
                    reads: footprint.reads.clone(),
                    ..work
                }));
            }
            (Err(_), Purpose::Destroy | Purpose::Refresh | Purpose::Reimport, None) => {
                return Ok(Err((Status::Unchanged, "it was never applied".to_owned())));
            }
            (Err(Lack::NotYet(reason)), purpose, _) if purpose.only_plans() => {
                return Ok(Err((Status::Deferred, reason)));
            }
            (Err(Lack::NotYet(reason) | Lack::NoSuchOutput(reason)), ..) => {
                return Ok(Err((Status::Failed, reason)));
            }
        };
        // Keyed, because a plain hash would let a weak sensitive output be guessed.
        let json = serde_json::to_vec(&outputs)?;
        let upstream = self.vault.keyed_digest("upstream outputs", &json).await?;
        let work = Work {
            inputs: Some(Digest::of_json(&(&member.imports, upstream))),
            reads: outputs.into_keys().collect(),
            ..work
        };
        let surveyed: Snapshot = self.store.document(&work.snapshot).await?;
        let snapshot =
            Snapshot { imports: member.imports.clone(), upstream: Some(upstream), ..surveyed };
        self.store.blobs().put(&keys::upstream_outputs(&upstream), json.into()).await?;
        Ok(Ok(Work { snapshot: self.store.put_document(&snapshot).await?, ..work }))
    }

    /// Only the outputs that are read, so that the others reach no downstream task.
    async fn upstream_outputs(
        &self,
        imports: &[Import],
        before: &Predecessors,
    ) -> anyhow::Result<Result<UpstreamOutputs, Lack>> {
        let mut all = UpstreamOutputs::new();
        for (name, reads) in imports
            .iter()
            .flat_map(Import::sources)
            .filter_map(|(name, reads)| Some((name, reads?)))
        {
            let Some(forecast) = self.forecast(&name, before.get(&name)).await? else {
                return Ok(Err(Lack::NotYet(format!(
                    "it reads {} from {name}, which is not applied yet",
                    listed(&reads)
                ))));
            };
            if let Some(lack) = lack(&name, &reads, &forecast) {
                return Ok(Err(lack));
            }
            let Upstream { outputs, names, reference } = all.entry(name).or_default();
            if reads.wants_names && reads.optional.iter().any(|it| !forecast.known.contains_key(it))
            {
                names.extend(forecast.known.keys().cloned());
            }
            outputs.extend(forecast.known.into_iter().filter(|(output, _)| reads.includes(output)));
            *reference = forecast.reference;
        }
        Ok(Ok(all))
    }

    /// What the upstream's plan in this rollout foresees, and without one what was last applied.
    async fn forecast(
        &self,
        name: &TargetName,
        run: Option<&Run>,
    ) -> anyhow::Result<Option<Forecast>> {
        match run.filter(|run| run.purpose.only_plans()) {
            Some(run) if run.status() == Status::Deferred => Ok(Some(Forecast::default())),
            Some(run) if run.attempts > 0 => {
                Ok(match self.store.required_json(&keys::report(&run.attempt())).await? {
                    Report::Planned { forecast } => forecast,
                    Report::Converged { inventory, .. } => Some(inventory.into()),
                    _ => None,
                })
            }
            _ => {
                Ok(self.store.inventory(&self.store.target(name).await?).await?.map(Forecast::from))
            }
        }
    }
}

fn listed(reads: &Reads) -> String {
    let names = Vec::from_iter(reads.required.union(&reads.optional).cloned());
    if names.is_empty() { "outputs".to_owned() } else { names.join(", ") }
}

fn lack(upstream: &TargetName, reads: &Reads, forecast: &Forecast) -> Option<Lack> {
    let not_yet = |what: &str| {
        Some(Lack::NotYet(format!(
            "it reads {what} from {upstream}, known only once that is applied"
        )))
    };
    if let Some(output) = forecast.unknown.iter().find(|output| reads.includes(output)) {
        return not_yet(output);
    }
    let is_absent = |output: &&String| !forecast.known.contains_key(*output);
    if !forecast.is_complete
        && (reads.all || reads.required.union(&reads.optional).any(|it| is_absent(&it)))
    {
        return not_yet(&listed(reads));
    }
    reads.required.iter().find(is_absent).map(|output| {
        let known =
            Vec::from_iter(forecast.known.keys().chain(&forecast.unknown).cloned()).join(", ");
        Lack::NoSuchOutput(format!(
            "it reads imports.{}.{output}, but {upstream} has no such output; it has: {known}",
            upstream.stack
        ))
    })
}
