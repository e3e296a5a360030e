//! What `cairn_report.py` writes.

use std::collections::BTreeMap;

use cairn_model::inventory::Output;
use cairn_model::plan::{Action, AttributeChange, Plan, ResourceChange, Shown};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Report {
    changes: Vec<Change>,
    /// Tasks, or items of loops.
    skipped: usize,
    pub hosts: BTreeMap<String, Counts>,
    outputs: BTreeMap<String, Value>,
    has_secret_outputs: bool,
}

#[derive(Deserialize)]
struct Change {
    host: String,
    task: String,
    hunks: Vec<Hunk>,
}

#[derive(Deserialize)]
struct Hunk {
    path: String,
    before: String,
    after: String,
}

#[derive(Deserialize)]
pub struct Counts {
    ok: usize,
    changed: usize,
    skipped: usize,
}

impl Report {
    pub fn outputs(&self) -> BTreeMap<String, Output> {
        let output =
            |value: &Value| Output { value: value.clone(), sensitive: self.has_secret_outputs };
        self.outputs.iter().map(|(name, value)| (name.clone(), output(value))).collect()
    }

    /// Only then are its outputs likely to be those of a real run.
    pub fn shows_nothing_to_do(&self) -> bool {
        self.changes.is_empty() && self.skipped == 0
    }

    pub fn plan(&self) -> Plan {
        let shown = |text: &String| (!text.is_empty()).then(|| Shown::Value(text.as_str().into()));
        let attribute = |it: &Hunk| AttributeChange {
            path: it.path.clone(),
            before: shown(&it.before),
            after: shown(&it.after),
            forces_replacement: false,
        };
        let change = |it: &Change| {
            ResourceChange::new(
                format!("{}: {}", it.host, it.task),
                Action::Update,
                it.hunks.iter().map(attribute).collect(),
            )
        };
        let counts = self.hosts.iter().map(|(host, it)| {
            format!("{host}: {} ok, {} changed, {} skipped", it.ok, it.changed, it.skipped)
        });
        let caveat = "This is a prediction from Ansible's check mode. Tasks with `check_mode: false` have really run, and the apply runs the whole playbook.";
        Plan {
            resources: self.changes.iter().map(change).collect(),
            notes: counts.chain([caveat.to_owned()]).collect(),
            ..Plan::default()
        }
    }
}
