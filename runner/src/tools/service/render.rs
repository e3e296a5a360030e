//! Turns a service's files into objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use cairn_model::service::{Helm, Kustomize, Service};
use cairn_template::Renderer;
use serde_json::json;
use walkdir::WalkDir;

use super::helm::{self, Release};
use super::kubectl::{self, Kubectl};
use super::object::{self, Object};
use super::{Applied, data};
use crate::context::Context;

/// Among the working files when something was downloaded that no fingerprint covers.
pub const UNPINNED: &str = "unpinned";
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const MOST_MISSING_NOTES: usize = 20;

#[derive(Default)]
pub struct Rendering {
    pub objects: Vec<Object>,
    pub release: Option<Release>,
    pub notes: Vec<String>,
}

impl Rendering {
    pub fn as_applied(applied: &Applied) -> Self {
        let settled = applied.objects.iter().filter(|it| !applied.unsettled.contains(&it.id));
        Self {
            objects: settled.cloned().collect(),
            release: applied.release.clone(),
            notes: Vec::new(),
        }
    }
}

pub async fn render(
    context: &Context,
    service: &Service,
    cluster: Option<&Kubectl<'_>>,
) -> anyhow::Result<Rendering> {
    let renderer = data::renderer(context, service, cluster.map(|it| it.version.as_str()));
    let mut files =
        Files { context, service, renderer, notes: Vec::new(), missing: BTreeSet::new() };
    let folder = context.workspace.workdir();
    let has =
        |name: &str| folder.join(name).is_file() || folder.join(format!("{name}.liquid")).is_file();
    let (objects, release) = match (&service.helm, &service.kustomize) {
        (Some(settings), _) => helm::render(&mut files, settings, cluster).await?,
        (_, Some(settings)) => (files.kustomized(settings).await?, None),
        _ if KUSTOMIZATIONS.into_iter().any(has) => {
            (files.kustomized(&Kustomize::default()).await?, None)
        }
        _ if has("Chart.yaml") => helm::render(&mut files, &Helm::default(), cluster).await?,
        _ => (files.raw()?, None),
    };
    let secret_values: Vec<_> = objects.iter().flat_map(Object::secret_values).collect();
    context.masks.add_sensitive(&json!(secret_values));

    let Files { mut notes, missing, .. } = files;
    let more = missing.len().saturating_sub(MOST_MISSING_NOTES);
    notes.extend(missing.into_iter().take(MOST_MISSING_NOTES));
    notes.extend((more > 0).then(|| format!("{more} more missing values printed nothing.")));
    Ok(Rendering { objects, release, notes })
}

pub struct Files<'a> {
    pub context: &'a Context,
    pub service: &'a Service,
    pub notes: Vec<String>,
    renderer: Renderer,
    missing: BTreeSet<String>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|it| extensions.iter().any(|one| it.eq_ignore_ascii_case(one)))
}

pub fn is_template(path: &Path) -> bool {
    has_extension(path, &["liquid"])
}

/// Sorted, and without hidden folders such as `.github`.
fn files_under(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries: Vec<_> = entries.filter_entry(is_shown).collect::<Result<_, _>>()?;
    Ok(entries.into_iter().filter(|it| it.file_type().is_file()).map(|it| it.into_path()).collect())
}

impl Files<'_> {
    /// Its real path, if it exists. It must be one of the run's own files.
    pub fn locate(&self, path: &Path) -> anyhow::Result<Option<PathBuf>> {
        let Ok(real) = path.canonicalize() else { return Ok(None) };
        let workspace = &self.context.workspace;
        let is_inside =
            [workspace.source(), workspace.tool_files()].iter().any(|it| real.starts_with(it));
        ensure!(is_inside, "{} leaves the repository", self.name(path));
        Ok(Some(real))
    }

    /// As its author knows it.
    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(self.context.workspace.source()).unwrap_or(path).display().to_string()
    }

    /// A file's text, rendered if it is a template.
    pub fn text(&mut self, path: &Path) -> anyhow::Result<String> {
        let name = self.name(path);
        let bytes = self.context.workspace.read(path)?.unwrap_or_default();
        let text = String::from_utf8(bytes).ok();
        let text =
            text.with_context(|| format!("{name} is not UTF-8; save it in that encoding"))?;
        if !is_template(path) || !self.service.is_templated {
            return Ok(text);
        }
        let rendered = self.renderer.render(&name, &text)?;
        rendered.secrets.iter().for_each(|it| self.context.masks.add_secret(it.as_bytes()));
        self.missing.extend(rendered.missing.iter().map(|it| {
            format!("{}:{}: {} is missing, and printed nothing.", it.file, it.line, it.path)
        }));
        Ok(rendered.text)
    }

    pub fn note_unpinned(&self) -> anyhow::Result<()> {
        self.context.workspace.write(&self.context.workspace.tool_files().join(UNPINNED), "")
    }

    fn raw(&mut self) -> anyhow::Result<Vec<Object>> {
        let (mut objects, mut places) = (Vec::new(), BTreeMap::new());
        for path in files_under(self.context.workspace.workdir())? {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            // As in Helm, such a file is only for others to include.
            let is_partial = file_name.starts_with('_') && is_template(&path);
            if is_partial || !has_extension(&path, &["yaml", "yml", "json", "liquid"]) {
                continue;
            }
            let mut name = self.name(&path);
            if file_name == "Chart.yaml" || KUSTOMIZATIONS.contains(&&*file_name) {
                bail!(
                    "{name} is in a folder of plain manifests; name its folder in helm.chart or kustomize.path"
                );
            }
            let text = self.text(&path)?;
            name += if is_template(&path) { ", once rendered" } else { "" };
            for object in object::parse(&name, &text)? {
                // A definition that is kept beside its manifests.
                if object.id.group == "cairn" {
                    continue;
                }
                if let Some(first) = places.insert(object.id.clone(), name.clone()) {
                    bail!("{name}: {} is also in {first}; keep one", object.id);
                }
                objects.push(object);
            }
        }
        Ok(objects)
    }

    async fn kustomized(&mut self, settings: &Kustomize) -> anyhow::Result<Vec<Object>> {
        let Context { workspace, processes, .. } = self.context;
        let top = self.locate(&workspace.workdir().join(&settings.path))?;
        let top =
            top.with_context(|| format!("kustomize.path {:?} doesn't exist", settings.path))?;
        let (mut pending, mut seen) = (vec![top.clone()], BTreeSet::new());
        while let Some(folder) = pending.pop() {
            for path in files_under(&folder)?.into_iter().filter(|it| is_template(it)) {
                if seen.insert(path.clone()) {
                    workspace.write(&path.with_extension(""), self.text(&path)?)?;
                }
            }
            pending.extend(self.bases(&folder)?.into_iter().filter(|it| seen.insert(it.clone())));
        }
        let mut command = processes.command(kubectl::program(self.context).await?, &top);
        command.arg("kustomize").args(settings.enables_helm.then_some("--enable-helm"));
        let yaml = processes.output(command).await.context("kustomize failed")?;
        object::parse("kustomize's output", &yaml)
    }

    /// The folders that a kustomization builds on.
    fn bases(&mut self, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let file = KUSTOMIZATIONS.iter().map(|name| folder.join(name)).find(|it| it.is_file());
        let Some(file) = file else { return Ok(Vec::new()) };
        let mut bases = Vec::new();
        for document in object::documents(&self.name(&file), &self.text(&file)?)? {
            let lists = ["resources", "bases", "components"].map(|key| document[key].as_array());
            for entry in lists.into_iter().flatten().flatten().filter_map(|it| it.as_str()) {
                match self.locate(&folder.join(entry))? {
                    Some(path) => bases.extend(path.is_dir().then_some(path)),
                    None => self.note_unpinned()?,
                }
            }
        }
        Ok(bases)
    }
}
