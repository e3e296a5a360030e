//! The runs of a pull request, before its merge and after it.

use std::collections::BTreeMap;

use cairn_model::plan::Counts;
use cairn_model::pull::{Endorsement, Likeness, PullId, PullRequest};
use cairn_model::run::{Run, Status};
use cairn_model::{RolloutId, RunId, TargetName};
use cairn_ports::{Expect, Key};
use serde::{Deserialize, Serialize};

use crate::{Store, Transaction, UserRecord, decode};

/// A run that applies a merged pull request, as much of it as that one's comment lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    pub run: RunId,
    pub target: TargetName,
    pub status: Status,
    pub changes: Counts,
}

impl Landing {
    pub fn of(run: &Run) -> Self {
        Self {
            run: run.id.clone(),
            target: run.target.clone(),
            status: run.status(),
            changes: run.changes(),
        }
    }
}

fn landings(pull: &PullId) -> String {
    format!("landings {pull}")
}

pub(crate) fn index(transaction: &mut Transaction, run: &Run) {
    for pull in run.pulls.iter().filter(|_| !run.purpose.only_plans()) {
        transaction.put_item(
            Key::new(landings(pull), &run.id),
            Expect::Anything,
            &Landing::of(run),
            None,
        );
    }
}

impl Store {
    /// Each target's newest.
    pub async fn landings(&self, pull: &PullId) -> anyhow::Result<BTreeMap<TargetName, Landing>> {
        let mut newest = BTreeMap::new();
        for item in self.items(&landings(pull), "").await? {
            let landing: Landing = decode(&item)?.value;
            // A repeat of code that is applied, or waits, says less than the run that it repeats.
            let is_repeat = matches!(landing.status, Status::Skipped | Status::Superseded);
            if !(is_repeat && newest.contains_key(&landing.target)) {
                newest.insert(landing.target.clone(), landing);
            }
        }
        Ok(newest)
    }

    /// The rollout's runs that have been opened.
    pub async fn opened_runs(&self, rollout: &RolloutId) -> anyhow::Result<Vec<Run>> {
        let runs = self.list::<Run>(&format!("{rollout}-")).await?;
        Ok(runs.into_iter().map(|(_, run)| run.value).collect())
    }

    /// The approvals that stand for each of `previews`. One that was given before the last push
    /// still does where that left the target's sources and changes as they were.
    pub async fn endorsements(
        &self,
        pull: &PullRequest,
        previews: &[Run],
    ) -> anyhow::Result<BTreeMap<TargetName, Endorsement>> {
        let current: BTreeMap<_, _> = previews
            .iter()
            .filter_map(|run| Some((&run.target, (run, Likeness::of(run)?))))
            .collect();
        let mut all = BTreeMap::new();
        for (name, rollout) in &pull.approvals {
            let Some(UserRecord { user, .. }) = self.find(name).await? else { continue };
            for seen in self.opened_runs(rollout).await? {
                let Some(&(preview, of)) = current.get(&seen.target) else { continue };
                let is_admitted = preview.work.as_ref().is_some_and(|work| {
                    work.permissions.admit(&user, &seen.target, &pull.authors).is_ok()
                });
                if is_admitted
                    && seen.status() == Status::Planned
                    && Likeness::of(&seen) == Some(of)
                {
                    let first = || Endorsement { by: Vec::new(), preview: preview.id.clone(), of };
                    all.entry(seen.target).or_insert_with(first).by.push(user.clone());
                }
            }
        }
        Ok(all)
    }
}
