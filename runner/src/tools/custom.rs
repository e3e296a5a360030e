//! A StackDefinition's steps, which talk to Cairn through files that variables name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context as _;
use async_trait::async_trait;
use cairn_model::inventory::{Forecast, Inventory, Output};
use cairn_model::plan::{Action, Plan, ResourceChange};
use cairn_model::target::Setup;
use cairn_model::tool::{Step, Steps, split_at_approval};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::record::Record;
use super::{AfterApply, Planned, Tool, rules, script};
use crate::context::Context;

const CHANGES: &str = "CAIRN_CHANGES";
const OUTPUTS: &str = "CAIRN_OUTPUTS";
const SECRET_OUTPUTS: &str = "CAIRN_SECRET_OUTPUTS";

pub struct Custom<'a> {
    context: &'a Context,
    steps: &'a [Step],
    record: Record<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    address: String,
    action: Action,
}

/// Among the working files, so that what a plan's step writes reaches the apply.
fn file(context: &Context, variable: &str) -> PathBuf {
    context.workspace.tool_files().join(format!("{variable}.json"))
}

impl<'a> Custom<'a> {
    pub async fn prepare(context: &'a Context, steps: &'a Steps) -> anyhow::Result<(Self, Setup)> {
        let Context { job, workspace, processes, .. } = context;
        let variables = workspace.scratch().join("variables.json");
        workspace.write(&variables, serde_json::to_vec(&job.snapshot.stack.settings.variables)?)?;
        processes.set("CAIRN_VARIABLES", variables);
        [CHANGES, OUTPUTS, SECRET_OUTPUTS]
            .into_iter()
            .for_each(|name| processes.set(name, file(context, name)));
        let (record, setup) = Record::load(context).await?;
        Ok((
            Self {
                context,
                steps: if job.destroys() { &steps.delete } else { &steps.apply },
                record,
            },
            setup,
        ))
    }

    fn written<T: DeserializeOwned>(
        &self,
        variable: &str,
        shape: &str,
    ) -> anyhow::Result<Option<T>> {
        let Some(json) = self.context.workspace.read(&file(self.context, variable))? else {
            return Ok(None);
        };
        // The parser's own message could quote a secret.
        serde_json::from_slice(&json)
            .ok()
            .map(Some)
            .with_context(|| format!("a step wrote ${variable}, which must hold {shape}"))
    }

    fn changes(&self) -> anyhow::Result<Option<Vec<Change>>> {
        self.written(CHANGES, r#"a JSON list such as [{"address": "db", "action": "create"}]"#)
    }

    fn steps_to_apply(&self) -> anyhow::Result<&'a [Step]> {
        let has_nothing_to_do = self.changes()?.is_some_and(|changes| changes.is_empty());
        Ok(if has_nothing_to_do { &[] } else { split_at_approval(self.steps).1 })
    }

    /// Where the steps wrote no outputs, the last ones stand.
    fn take_outputs(&mut self) -> anyhow::Result<()> {
        for (variable, sensitive) in [(OUTPUTS, false), (SECRET_OUTPUTS, true)] {
            let Some(values) =
                self.written::<BTreeMap<String, Value>>(variable, "one JSON object")?
            else {
                continue;
            };
            values
                .values()
                .filter(|_| sensitive)
                .for_each(|value| self.context.masks.add_secret_value(value));
            let outputs = &mut self.record.inventory.outputs;
            outputs.retain(|_, output| output.sensitive != sensitive);
            outputs.extend(
                values.into_iter().map(|(name, value)| (name, Output { value, sensitive })),
            );
        }
        self.record.set_resources("custom", [self.context.job.snapshot.target.to_string()]);
        Ok(())
    }
}

#[async_trait(?Send)]
impl Tool for Custom<'_> {
    async fn plan(&mut self) -> anyhow::Result<Option<Planned>> {
        if self.record.has_nothing_to_destroy() {
            return Ok(None);
        }
        if self.context.job.destroys() && self.steps.is_empty() {
            return self.record.forget("deleteSteps").await;
        }
        script::run_steps(self.context, split_at_approval(self.steps).0).await?;
        self.take_outputs()?;
        let (changes, later, outputs) =
            (self.changes()?, self.steps_to_apply()?, self.record.output_changes());
        if later.is_empty() && outputs.is_empty() {
            let is_recorded = !self.record.stored().resources.is_empty();
            // With nothing to run, what is left is to note that the target has come or gone.
            if is_recorded != self.context.job.destroys() {
                return Ok(None);
            }
        }
        let note = match (later, &changes) {
            ([], _) => Some("There is nothing to run; Cairn only records the result.".to_owned()),
            (_, None) => Some("What these commands will change is not known.".to_owned()),
            _ => None,
        };
        let reported = changes
            .into_iter()
            .flatten()
            .map(|it| ResourceChange::new(it.address, it.action, Vec::new()));
        let plan = Plan {
            resources: reported.chain(script::as_changes(later)).collect(),
            outputs,
            notes: Vec::from_iter(note),
            ..Plan::default()
        };
        rules::judged(self.context, plan, Forecast::default()).await
    }

    async fn apply(&mut self) -> anyhow::Result<AfterApply> {
        self.take_outputs()?;
        script::run_steps(self.context, self.steps_to_apply()?).await?;
        self.take_outputs()?;
        self.record.save().await
    }

    async fn conclude(&mut self) -> anyhow::Result<Inventory> {
        Ok(self.record.stored())
    }
}
