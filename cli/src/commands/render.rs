//! `render`.

use std::fs;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use cairn_model::TargetName;
use cairn_model::api::{ApprovalMode, RolloutView, StartRollout, Started};
use cairn_model::plan::Plan;
use cairn_model::run::{Purpose, Status};
use cairn_template::{Options, Renderer};
use serde_json::{Value, json};

use crate::Exit;
use crate::args::Render;
use crate::connection::{self, Connection};
use crate::project::Project;
use crate::ui::Ui;

pub async fn render(project: &Project, args: Render, ui: &Ui) -> anyhow::Result<Exit> {
    let is_file = project.resolve(&args.what).is_file()
        || args.what.extension().is_some_and(|it| it.eq_ignore_ascii_case("liquid"));
    let (text, notes) = if is_file || args.data.is_some() {
        file(project, &args)?
    } else {
        ensure!(!args.lenient, "--lenient is for a file; a service's apiVersion decides for it");
        let name = args.what.to_string_lossy().parse()?;
        connection::with(project, ui, async |cairn| service(cairn, name).await).await?
    };
    notes.iter().for_each(|note| ui.warn(note));
    ui.result(&json!({ "text": text, "notes": notes }), || text.clone())?;
    Ok(Exit::Done)
}

fn read(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))
}

fn file(project: &Project, args: &Render) -> anyhow::Result<(String, Vec<String>)> {
    let data = match args.data.as_ref().map(|it| project.resolve(it)) {
        Some(path) => {
            let parsed = serde_json::from_str(read(&path)?.trim_start_matches('\u{feff}'));
            Value::Object(
                parsed.with_context(|| format!("{} must hold one JSON object", path.display()))?,
            )
        }
        None => json!({}),
    };
    let path = project.resolve(&args.what);
    let options = Options {
        lenient: args.lenient,
        now: jiff::Timestamp::now(),
        root: std::path::absolute(&path)?.parent().map(Path::to_owned),
        ..Options::default()
    };
    let rendered = Renderer::new(&data, options).render(&path.to_string_lossy(), &read(&path)?)?;
    let mut notes: Vec<_> = rendered.missing.iter().map(ToString::to_string).collect();
    if !rendered.secrets.is_empty() {
        notes.push(
            "its random values come from a seed that everybody has; use none of them".to_owned(),
        );
    }
    Ok((rendered.text, notes))
}

/// As a run, since only a run is given the secrets and the upstream outputs.
async fn service(
    cairn: &Connection<'_>,
    name: TargetName,
) -> anyhow::Result<(String, Vec<String>)> {
    cairn.sync_folder().await?;
    let request = StartRollout::new(Purpose::Render, vec![name], ApprovalMode::Ask);
    let Started { rollout } = cairn.client.post("/rollouts", &request).await?;
    let RolloutView { error, runs, .. } = loop {
        let view = cairn.client.rollout(&rollout).await?;
        if view.at_rest {
            break view;
        }
        cairn.client.transport().pause().await;
    };
    let run = runs.first().with_context(|| error.unwrap_or("it is deleted".to_owned()))?;
    if run.status != Status::Planned {
        bail!("{}: {}", run.target, run.message.clone().unwrap_or_else(|| run.status.to_string()));
    }
    let plan: Plan = cairn.client.get(&format!("/runs/{}/plans/1", run.id)).await?;
    Ok((plan.manifests.unwrap_or_default(), plan.notes))
}
