//! `plugin propose`.

use std::path::Path;

use anyhow::ensure;
use cairn_model::api::{ProposeStack, Proposed, ProposedFile};
use cairn_model::{GitUrl, RepoPath, SecretValue, StackName};
use clap::Args;

use super::render::Filling;
use crate::connection;
use crate::project::Project;
use crate::ui::Ui;

#[derive(Args)]
pub struct Propose {
    #[command(flatten)]
    filling: Filling,
    /// The new stack's name
    #[arg(long)]
    name: StackName,
    /// Its folder in the repository [default: its name]
    #[arg(long, value_name = "PATH")]
    folder: Option<RepoPath>,
    /// Give it the repository, cluster, identity, environment and approvers of this stack
    #[arg(long, value_name = "STACK")]
    like: Option<StackName>,
    /// [default: this folder's remote]
    #[arg(long, value_name = "URL", conflicts_with = "like")]
    repository: Option<GitUrl>,
}

impl Propose {
    pub async fn run(self, dir: &Path, ui: &Ui) -> anyhow::Result<()> {
        let Self { filling, name, folder, like, repository } = self;
        let (manifest, rendered) = filling.render(dir, ui)?;
        rendered.warnings.0.iter().for_each(|warning| ui.warn(warning));
        let instead = "list the plugin in a stack's definition instead";
        ensure!(
            manifest.requires.is_empty(),
            "nothing would give a rendered plugin its connections; {instead}"
        );
        let file = |(path, file): (String, cairn_plugin::File)| {
            ensure!(
                !file.is_private,
                "{path} would put a password in the repository; {instead}, with a Secret"
            );
            let content = SecretValue::new(file.bytes);
            Ok((path.parse()?, ProposedFile { content, is_executable: file.is_executable }))
        };
        let request = ProposeStack {
            folder: folder.map_or_else(|| name.as_str().parse(), Ok)?,
            name,
            like,
            repository: repository.or_else(|| cairn_source::origin(dir)),
            description: format!("{} {}", manifest.name, manifest.version),
            files: rendered.files.0.into_iter().map(file).collect::<anyhow::Result<_>>()?,
        };
        let send = async |cairn: &connection::Connection<'_>| {
            cairn.client.post("/proposals", &request).await
        };
        let proposed: Proposed = connection::with(&Project::open(dir)?, ui, send).await?;
        ui.result(&proposed, || format!("Opened {}\n", proposed.url))
    }
}
