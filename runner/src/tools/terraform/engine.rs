//! Finds the program that a run is pinned to. It is that program or none.

use std::path::PathBuf;

use anyhow::Context as _;
use cairn_model::definition::Engine;
use cairn_stacks::LOCK_FILE;
use serde::Deserialize;

use super::home::LOCAL_STATE;
use crate::context::Context;

#[derive(Clone)]
pub struct Program {
    pub engine: Engine,
    pub path: PathBuf,
}

pub struct Pin {
    pub engine: Option<Engine>,
    pub version: Option<String>,
}

fn command_name(engine: Engine) -> &'static str {
    match engine {
        Engine::Opentofu => "tofu",
        Engine::Terraform => "terraform",
    }
}

impl Pin {
    /// The definition decides; then a version file in the root or above it; then the engine that
    /// the target last ran on, with or without Cairn, since moving between them rewrites state.
    pub fn of_root(context: &Context) -> anyhow::Result<Self> {
        let Context { job, workspace, .. } = context;
        let settings = &job.snapshot.stack.settings;
        if settings.version.is_some() {
            return Ok(Self { engine: settings.engine, version: settings.version.clone() });
        }
        let source = workspace.source();
        for folder in
            workspace.workdir().ancestors().take_while(|folder| folder.starts_with(&source))
        {
            for (engine, file) in
                [(Engine::Opentofu, ".opentofu-version"), (Engine::Terraform, ".terraform-version")]
            {
                if let Some(text) = workspace
                    .read(&folder.join(file))?
                    .filter(|_| settings.engine.is_none_or(|it| it == engine))
                {
                    let text = String::from_utf8_lossy(&text);
                    let version = text
                        .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
                        .trim_start_matches('v');
                    // Version managers also take words such as `latest`, which pin only the engine.
                    let is_exact = version.starts_with(|c: char| c.is_ascii_digit());
                    return Ok(Self {
                        engine: Some(engine),
                        version: is_exact.then(|| version.to_owned()),
                    });
                }
            }
        }
        let last_used = job
            .footprint
            .as_ref()
            .filter(|footprint| footprint.occupied)
            .and_then(|footprint| footprint.setup.engine);
        let engine = settings.engine.or(last_used);
        Ok(Self { engine: engine.or(engine_of_own_files(context)?), version: None })
    }
}

/// Terraform, if it is installed and the root's state or lock file names only its registry.
fn engine_of_own_files(context: &Context) -> anyhow::Result<Option<Engine>> {
    let Context { workspace, processes, .. } = context;
    let mut text = String::new();
    for name in [LOCAL_STATE, LOCK_FILE] {
        text += &String::from_utf8_lossy(
            &workspace.read(&workspace.workdir().join(name))?.unwrap_or_default(),
        );
    }
    let is_terraforms =
        text.contains("registry.terraform.io/") && !text.contains("registry.opentofu.org/");
    let is_installed = !processes.find(command_name(Engine::Terraform)).is_empty();
    Ok((is_terraforms && is_installed).then_some(Engine::Terraform))
}

pub async fn select(context: &Context, pin: Pin) -> anyhow::Result<Program> {
    let engines =
        pin.engine.map_or(vec![Engine::Opentofu, Engine::Terraform], |engine| vec![engine]);
    let mut others = Vec::new();
    for &engine in &engines {
        let name = command_name(engine);
        let mut paths = pin
            .version
            .iter()
            .flat_map(|version| context.processes.find(&format!("{name}-{version}")))
            .collect::<Vec<_>>();
        paths.extend(context.processes.find(name));
        for path in paths {
            let program = Program { engine, path };
            let Some(wanted) = &pin.version else { return Ok(program) };
            let found = version(context, &program).await?;
            // `1.10` takes any 1.10.x.
            if found
                .strip_prefix(wanted.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            {
                return Ok(program);
            }
            others.push(format!("{engine} {found}"));
        }
    }
    others.dedup();
    let wanted = engines.iter().map(Engine::to_string).collect::<Vec<_>>().join(" or ");
    let wanted = [Some(wanted), pin.version].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let found =
        if others.is_empty() { String::new() } else { format!(" (found {})", others.join(", ")) };
    anyhow::bail!(
        "this run needs {wanted}, which is not installed where it runs{found}. Put `{}` on PATH, on AWS through an image in \
         configuration.image, or change what the stack asks for: its type, configuration.version or version file",
        command_name(engines[0])
    )
}

async fn version(context: &Context, program: &Program) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Version {
        terraform_version: String,
    }
    let mut command = context.processes.command(&program.path, context.workspace.workdir());
    command.args(["version", "-json"]).env("CHECKPOINT_DISABLE", "1");
    let asking = || format!("asking {} for its version", program.path.display());
    let json = context.processes.output(command).await.with_context(asking)?;
    Ok(serde_json::from_str::<Version>(&json).with_context(asking)?.terraform_version)
}
