//! Speaks to the cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, bail};
use cairn_model::Digest;
use cairn_model::service::Service;
use serde_json::{Value, json};
use tokio::process::Command;

use super::access;
use super::object::{self, Id, group_of};
use crate::context::Context;
use crate::tools::script;

/// Objects as the server has them.
pub type Live = BTreeMap<Id, Value>;

#[derive(Clone)]
pub struct Kubectl<'a> {
    context: &'a Context,
    program: PathBuf,
    pub server: String,
    pub version: String,
    /// By group and kind.
    kinds: BTreeMap<(String, String), Kind>,
    /// Why `kinds` may lack some.
    gap: Option<String>,
}

#[derive(Clone)]
pub struct Kind {
    /// The one that the server prefers.
    pub api_version: String,
    pub is_namespaced: bool,
}

pub async fn program(context: &Context) -> anyhow::Result<PathBuf> {
    script::program(context, "kubectl", "version").await
}

impl<'a> Kubectl<'a> {
    pub async fn connect(context: &'a Context, service: &Service) -> anyhow::Result<Self> {
        let program = program(context).await?;
        let server = access::open(context, service, &program).await?;
        let (version, kinds, gap) = Default::default();
        let mut kubectl = Self { context, program, server, version, kinds, gap };
        let (mut table, mut errors) = (String::new(), String::new());
        let (version, listed) = tokio::join!(
            kubectl.output(&["get", "--raw=/version"]),
            // It fails, and still lists the rest, when one aggregated API is down.
            context.processes.run(
                kubectl.command(&["api-resources", "--no-headers"]),
                |line| table.push_str(line),
                |line| errors.push_str(line),
            )
        );
        let version =
            version.with_context(|| format!("reaching the cluster at {}", kubectl.server))?;
        let version: Value =
            serde_json::from_str(&version).context("reading the cluster's version")?;
        kubectl.version = version["gitVersion"].as_str().unwrap_or_default().to_owned();
        kubectl.gap = (!listed?.success()).then_some(errors);
        for line in table.lines() {
            if let [.., api_version, namespaced, kind] = Vec::from_iter(line.split_whitespace())[..]
            {
                let key = (group_of(api_version).to_owned(), kind.to_owned());
                let is_namespaced = namespaced == "true";
                kubectl
                    .kinds
                    .insert(key, Kind { api_version: api_version.to_owned(), is_namespaced });
            }
        }
        Ok(kubectl)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command =
            self.context.processes.command(&self.program, &self.context.workspace.scratch());
        command.args(args);
        command
    }

    pub async fn output(&self, args: &[&str]) -> anyhow::Result<String> {
        self.context.processes.output(self.command(args)).await
    }

    /// `None` when the cluster is known not to have it.
    pub fn kind(&self, id: &Id) -> anyhow::Result<Option<&Kind>> {
        match (self.kinds.get(&(id.group.clone(), id.kind.clone())), &self.gap) {
            (None, Some(gap)) => bail!("the cluster can't say whether it has {id}: {}", gap.trim()),
            (kind, _) => Ok(kind),
        }
    }

    /// As Helm's `Capabilities` has them.
    pub fn api_versions(&self) -> impl Iterator<Item = String> {
        self.kinds.iter().flat_map(|((_, kind), Kind { api_version, .. })| {
            [api_version.clone(), format!("{api_version}/{kind}")]
        })
    }

    /// Enough to name an object, if its kind exists.
    pub fn reference(&self, id: &Id) -> anyhow::Result<Option<Value>> {
        let metadata = json!({ "name": id.name, "namespace": id.namespace });
        let named = |kind: &Kind| json!({ "apiVersion": kind.api_version, "kind": id.kind, "metadata": metadata });
        Ok(self.kind(id)?.map(named))
    }

    /// Runs a command on these objects, and nothing when there are none.
    pub async fn on(&self, manifests: &[&Value], args: &[&str]) -> anyhow::Result<String> {
        if manifests.is_empty() {
            return Ok(String::new());
        }
        let list = object::list(manifests.iter().copied()).to_string();
        // Not among the working files, and of its own for commands that run side by side.
        let file = format!("objects-{}.json", Digest::of(&list).short());
        self.context.workspace.write(&self.context.workspace.scratch().join(&file), list)?;
        let output = self.output(&[args, &["--filename", &file]].concat()).await;
        output.map_err(|error| match error.is::<crate::context::Stopped>() {
            true => error,
            false => anyhow::anyhow!(error.to_string().replace(&format!(" \"{file}\""), "")),
        })
    }

    pub async fn get(&self, manifests: &[&Value]) -> anyhow::Result<Live> {
        by_id(&self.on(manifests, &["get", "--ignore-not-found", "--output=json"]).await?)
    }

    pub async fn get_by_id(&self, ids: impl IntoIterator<Item = &Id>) -> anyhow::Result<Live> {
        let references = ids.into_iter().filter_map(|id| self.reference(id).transpose());
        self.get(&Vec::from_iter(&references.collect::<anyhow::Result<Vec<_>>>()?)).await
    }

    /// What the objects would become.
    pub async fn dry_run(&self, manifests: &[&Value], manager: &str) -> anyhow::Result<Live> {
        by_id(&self.apply_with(manifests, manager, &["--dry-run=server", "--output=json"]).await?)
    }

    pub async fn apply(&self, manifests: &[&Value], manager: &str) -> anyhow::Result<()> {
        let report = self.apply_with(manifests, manager, &[]).await?;
        report.lines().for_each(|line| self.context.log.line(line));
        Ok(())
    }

    async fn apply_with(
        &self,
        manifests: &[&Value],
        manager: &str,
        more: &[&str],
    ) -> anyhow::Result<String> {
        // Conflicts are forced because the plan has shown each field that changes.
        let args = ["apply", "--server-side", "--force-conflicts", "--field-manager", manager];
        self.on(manifests, &[&args, more].concat()).await
    }
}

fn by_id(json: &str) -> anyhow::Result<Live> {
    let mut live = Live::new();
    for answer in serde_json::Deserializer::from_str(json).into_iter::<Value>() {
        let mut answer = answer.context("reading kubectl's answer")?;
        let items = match answer["kind"] == "List" {
            true => serde_json::from_value(answer["items"].take())?,
            false => vec![answer],
        };
        live.extend(items.into_iter().filter_map(|item| Some((Id::of(&item)?, item))));
    }
    Ok(live)
}
