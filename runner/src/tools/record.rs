//! The state of a tool that has none of its own: what its last run reported.

use std::collections::BTreeSet;

use anyhow::Context as _;
use cairn_model::inventory::{Forecast, Inventory, Output, Resource};
use cairn_model::plan::{Action, AttributeChange, Plan, ResourceChange, Shown};
use cairn_model::target::{Setup, StateHome};

use super::{AfterApply, Planned, rules};
use crate::context::Context;

pub struct Record<'a> {
    context: &'a Context,
    stored: Inventory,
    /// As this run's commands have reported it so far.
    pub inventory: Inventory,
}

impl<'a> Record<'a> {
    pub async fn load(context: &'a Context) -> anyhow::Result<(Self, Setup)> {
        let stored = context.state.content().await.map(|json| serde_json::from_slice(&json));
        let inventory: Inventory =
            stored.transpose().context("reading the stored outputs")?.unwrap_or_default();
        inventory
            .outputs
            .values()
            .filter(|it| it.sensitive)
            .for_each(|it| context.masks.add_sensitive(&it.value));
        let tool = context.job.snapshot.stack.settings.tool.kind();
        Ok((
            Self { context, stored: inventory.clone(), inventory },
            Setup::new(tool, None, StateHome::Managed { adopted: None }),
        ))
    }

    pub fn set_resources(&mut self, kind: &str, names: impl IntoIterator<Item = String>) {
        let resource =
            |address| Resource { address, kind: kind.to_owned(), depends_on: Vec::new() };
        self.inventory.resources = names.into_iter().map(resource).collect();
    }

    /// Even a failed apply may have left something.
    pub fn has_nothing_to_destroy(&self) -> bool {
        self.context.job.destroys()
            && !self.context.job.footprint.as_ref().is_some_and(|it| it.occupied)
    }

    /// The plan of a destroy for which the definition, lacking `setting`, has nothing to run.
    pub async fn forget(&self, setting: &str) -> anyhow::Result<Option<Planned>> {
        let plan = Plan {
            resources: vec![ResourceChange::new(
                self.context.job.snapshot.target.to_string(),
                Action::Forget,
                Vec::new(),
            )],
            notes: vec![format!("There is no {setting}, so nothing is undone.")],
            ..Plan::default()
        };
        rules::judged(self.context, plan, Forecast::default()).await
    }

    pub fn output_changes(&mut self) -> Vec<AttributeChange> {
        self.context.masks.mark(&mut self.inventory.outputs);
        let (before, after) = (&self.stored.outputs, &self.inventory.outputs);
        let shown = |output: &Output| {
            if output.sensitive { Shown::Sensitive } else { Shown::Value(output.value.clone()) }
        };
        let change = |name: &String| AttributeChange {
            path: name.clone(),
            before: before.get(name).map(shown),
            after: after.get(name).map(shown),
            forces_replacement: false,
        };
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        names.into_iter().filter(|name| before.get(*name) != after.get(*name)).map(change).collect()
    }

    /// Ends an apply.
    pub async fn save(&mut self) -> anyhow::Result<AfterApply> {
        self.context.masks.mark(&mut self.inventory.outputs);
        self.stored =
            if self.context.job.destroys() { Inventory::default() } else { self.inventory.clone() };
        self.context
            .state
            .save(serde_json::to_vec(&self.stored)?.into())
            .await
            .map(|()| AfterApply::Done)
    }

    pub fn stored(&self) -> Inventory {
        self.stored.clone()
    }
}
