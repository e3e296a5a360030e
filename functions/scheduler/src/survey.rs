//! Reads a source and works out, for each stack in it, what its targets would run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;
use cairn_model::definition::Origin;
use cairn_model::imports::{Dependency, Publication};
use cairn_model::rollout::Group;
use cairn_model::run::{Cache, Work};
use cairn_model::snapshot::{Checkout, Commit, Recency, Snapshot};
use cairn_model::{Digest, Hasher, StackName, TargetName};
use cairn_source::{Capture, Credentials, Merged, Merging, Tree};
use cairn_store::{Catalog, StackRecord, Store, keys};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use crate::Scheduler;
use crate::charts::Charts;

/// Each stack's targets, or why it can't run. Errors in here are for users.
pub type Survey = BTreeMap<StackName, Result<StackSurvey, String>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StackSurvey {
    pub recency: Recency,
    pub units: BTreeMap<TargetName, Unit>,
    pub publications: BTreeMap<String, Publication>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unit {
    pub work: Result<Work, String>,
    pub destroy: bool,
    pub group: Option<Group>,
    /// Upstream stacks and the names that they publish.
    pub imports: BTreeSet<(StackName, String)>,
    pub dependencies: Vec<Dependency>,
}

impl Unit {
    pub fn upstream_stacks(&self) -> impl Iterator<Item = &StackName> {
        self.imports
            .iter()
            .map(|(stack, _)| stack)
            .chain(self.dependencies.iter().map(|it| &it.on.stack))
    }

    pub fn differs_from(&self, other: Option<&Unit>) -> bool {
        let mark =
            |unit: &Unit| unit.work.as_ref().map(|work| work.fingerprint).map_err(Clone::clone);
        other.is_none_or(|other| mark(self) != mark(other))
    }
}

pub fn unit<'a>(survey: &'a Survey, target: &TargetName) -> Option<&'a Unit> {
    survey.get(&target.stack)?.as_ref().ok()?.units.get(target)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    Git(Origin),
    Folder(Checkout),
}

impl Place {
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Git(origin) => Some(origin),
            Self::Folder(_) => None,
        }
    }
}

pub struct MergeSurvey {
    pub head: Commit,
    /// Before the merge and after it, or the files that conflict.
    pub result: Result<(Survey, Survey), BTreeSet<String>>,
}

pub struct Assignment {
    pub place: Place,
    pub stacks: Vec<StackName>,
    pub generation: u64,
    /// Units that are as they were in this survey keep their stored snapshots.
    pub previous: Survey,
    /// Nothing will run, so no files need hashing or storing.
    pub only_graph: bool,
    /// Those that are already known. The survey looks up the rest.
    pub charts: Charts,
}

impl Scheduler {
    /// The inner error says why the source as a whole couldn't be read.
    pub(crate) async fn survey(
        &self,
        catalog: &Catalog,
        mut assignment: Assignment,
    ) -> anyhow::Result<Result<(Survey, Option<Commit>), String>> {
        if !assignment.only_graph {
            self.look_up_charts(catalog, &assignment.stacks, &mut assignment.charts).await?;
        }
        let credentials = match self.credentials(assignment.place.origin()).await? {
            Ok(credentials) => credentials,
            Err(error) => return Ok(Err(error)),
        };
        let (store, catalog, runtime) = (self.store.clone(), catalog.clone(), Handle::current());
        let blocking = move || {
            let (tree, commit) = match &assignment.place {
                Place::Folder(checkout) => (Tree::of_checkout(checkout), None),
                Place::Git(Origin { repository, git_ref }) => {
                    match Tree::fetch(&repository.url, git_ref, credentials.as_ref()) {
                        Ok((tree, commit)) => (tree, Some(commit)),
                        Err(error) => return Ok(Err(format!("{error:#}"))),
                    }
                }
            };
            let survey =
                Surveyor::new(&store, &catalog, runtime, tree, commit.clone(), &assignment)
                    .all()?;
            Ok(Ok((survey, commit)))
        };
        tokio::task::spawn_blocking(blocking).await?
    }

    /// Surveys a branch as it is, and as it would be with `head_ref` merged into it.
    pub(crate) async fn survey_merge(
        &self,
        catalog: &Catalog,
        mut assignment: Assignment,
        base_ref: String,
        head_ref: String,
    ) -> anyhow::Result<Result<MergeSurvey, String>> {
        self.look_up_charts(catalog, &assignment.stacks, &mut assignment.charts).await?;
        let origin = assignment.place.origin().context("a merge needs a repository")?.clone();
        let credentials = match self.credentials(Some(&origin)).await? {
            Ok(credentials) => credentials,
            Err(error) => return Ok(Err(error)),
        };
        let (store, catalog, runtime) = (self.store.clone(), catalog.clone(), Handle::current());
        let blocking = move || {
            let Merging { head, result } = match Tree::fetch_merge(
                &origin.repository.url,
                &base_ref,
                &head_ref,
                credentials.as_ref(),
            ) {
                Ok(merging) => merging,
                Err(error) => return Ok(Err(format!("{error:#}"))),
            };
            let survey = |tree, assignment: &Assignment| {
                Surveyor::new(
                    &store,
                    &catalog,
                    runtime.clone(),
                    tree,
                    Some(head.clone()),
                    assignment,
                )
                .all()
            };
            let result = match result {
                Ok(Merged { before, after }) => {
                    assignment.previous = survey(before, &assignment)?;
                    let after = survey(after, &assignment)?;
                    Ok((assignment.previous, after))
                }
                Err(conflicts) => Err(conflicts),
            };
            Ok(Ok(MergeSurvey { head, result }))
        };
        tokio::task::spawn_blocking(blocking).await?
    }

    /// The commit that the ref names now, found without downloading it.
    pub(crate) async fn head(&self, origin: &Origin) -> anyhow::Result<Result<String, String>> {
        let (credentials, origin) = (self.credentials(Some(origin)).await?, origin.clone());
        let blocking = move || {
            cairn_source::head(&origin.repository.url, &origin.git_ref, credentials?.as_ref())
                .map_err(|error| format!("{error:#}"))
        };
        Ok(tokio::task::spawn_blocking(blocking).await?)
    }

    async fn credentials(
        &self,
        origin: Option<&Origin>,
    ) -> anyhow::Result<Result<Option<Credentials>, String>> {
        let Some(Origin { repository, .. }) = origin else { return Ok(Ok(None)) };
        let Some(name) = &repository.credentials else {
            let token =
                self.forges.git_token(&repository.url).await.map_err(|error| format!("{error:#}"));
            return Ok(
                token.map(|token| token.map(|password| Credentials { username: None, password }))
            );
        };
        let data = self.vault.read(&self.store, name).await?.unwrap_or_default();
        let text = |key| {
            data.get(key).map(|value| String::from_utf8_lossy(value.expose()).trim().to_owned())
        };
        Ok(match text("password") {
            Some(password) => Ok(Some(Credentials { username: text("username"), password })),
            None => Err(format!(
                "the repository's credentials need a Secret {name} with an HTTPS token or password; \
                 set it with `cairn secret set {name} password`"
            )),
        })
    }
}

/// Lives on a blocking thread, since reading git objects and files blocks.
struct Surveyor<'a> {
    store: &'a Store,
    catalog: &'a Catalog,
    runtime: Handle,
    tree: Tree,
    commit: Option<Commit>,
    assignment: &'a Assignment,
    archived: HashSet<Digest>,
}

impl<'a> Surveyor<'a> {
    fn new(
        store: &'a Store,
        catalog: &'a Catalog,
        runtime: Handle,
        tree: Tree,
        commit: Option<Commit>,
        assignment: &'a Assignment,
    ) -> Self {
        Self { store, catalog, runtime, tree, commit, assignment, archived: HashSet::new() }
    }

    fn all(mut self) -> anyhow::Result<Survey> {
        self.assignment.stacks.iter().map(|name| Ok((name.clone(), self.stack(name)?))).collect()
    }

    fn stack(&mut self, name: &StackName) -> anyhow::Result<Result<StackSurvey, String>> {
        let stored =
            &self.catalog.stacks.get(name).context("a surveyed stack is not in the catalog")?.value;
        let record = match self
            .catalog
            .completed(&stored.stack)
            .and_then(|it| self.assignment.charts.pin(it))
        {
            Ok(stack) => StackRecord { stack, checkout: None, ..*stored },
            Err(error) => return Ok(Err(error)),
        };
        let defined = &record.stack.source;
        let source = match &self.assignment.place {
            Place::Git(_) => defined.clone(),
            Place::Folder(checkout) => self.tree.locate(checkout, defined),
        };
        let recency = Recency { revision: record.revision, generation: self.assignment.generation };
        if record.is_proposed && !self.tree.is_root(&source.workdir) {
            return Ok(Ok(StackSurvey {
                recency,
                units: BTreeMap::new(),
                publications: BTreeMap::new(),
            }));
        }
        let capture = match self.assignment.only_graph {
            true => self.tree.outline(&source, &record.stack.settings),
            false => self.tree.capture(&source, &record.stack.settings),
        };
        let capture = match capture {
            Ok(capture) => capture,
            Err(error) => return Ok(Err(format!("{error:#}"))),
        };
        let cache = if record.stack.is_uncached || capture.is_volatile {
            Cache::Never
        } else {
            Cache::Used
        };
        let mut dependencies = record.stack.settings.dependencies.clone();
        for Dependency { on, reads } in &mut dependencies {
            reads.iter_mut().for_each(|reads| capture.outputs_read.add_to(&on.stack, reads));
        }
        let mut units = BTreeMap::new();
        for found in &capture.units {
            let target = TargetName { stack: name.clone(), deployment: found.deployment.clone() };
            let snapshot = Snapshot {
                target: target.clone(),
                stack: record.stack.clone(),
                files: capture.files,
                workdir: source.workdir.clone(),
                declared: capture.declared.clone(),
                stores: found.stores.keys().cloned().collect(),
                imports: Vec::new(),
                upstream: None,
                commands: None,
            };
            let work = match fingerprint(self.catalog, &record, found) {
                Err(error) => Err(error),
                Ok(fingerprint) => self.keep(&snapshot, &capture)?.and_then(|snapshot| {
                    let rules = Digest::of_json(&(&record.stack.rules, &found.rules));
                    let work = work(self.catalog, &record, snapshot, fingerprint, recency)?;
                    Ok(Work { commit: self.commit.clone(), rules, cache, ..work })
                }),
            };
            units.insert(
                target,
                Unit {
                    work,
                    destroy: found.destroy,
                    group: found.group.clone(),
                    imports: found.imports.clone(),
                    dependencies: dependencies.clone(),
                },
            );
        }
        Ok(Ok(StackSurvey { recency, units, publications: capture.publications.clone() }))
    }

    /// Stores the snapshot and its files, unless the previous survey did.
    fn keep(
        &mut self,
        snapshot: &Snapshot,
        capture: &Capture,
    ) -> anyhow::Result<Result<Digest, String>> {
        if self.assignment.only_graph {
            return Ok(Ok(capture.files));
        }
        let previous = unit(&self.assignment.previous, &snapshot.target)
            .and_then(|unit| unit.work.as_ref().ok());
        if let Some(work) = previous.filter(|work| work.snapshot == Digest::of_json(snapshot)) {
            return Ok(Ok(work.snapshot));
        }
        let key = keys::source(&capture.files);
        if !self.archived.contains(&capture.files)
            && !self.runtime.block_on(self.store.blobs().contains(&key))?
        {
            match self.tree.archive(capture) {
                Ok(archive) => {
                    self.runtime.block_on(self.store.blobs().put(&key, archive.into()))?
                }
                Err(error) => return Ok(Err(format!("{error:#}"))),
            }
        }
        self.archived.insert(capture.files);
        self.runtime.block_on(self.store.put_document(snapshot)).map(Ok)
    }
}

/// A hash of all that decides the unit's result, bar the upstream values that it reads.
fn fingerprint(
    catalog: &Catalog,
    record: &StackRecord,
    unit: &cairn_source::Unit,
) -> Result<Digest, String> {
    let stack = &record.stack;
    let definition = (
        record.since,
        &stack.source.workdir,
        &stack.settings,
        stack.approval,
        &stack.rules,
        &stack.permissions,
        &stack.cluster,
    );
    let mut hasher = Hasher::default();
    hasher
        .field(unit.content)
        .field(Digest::of_json(&definition))
        .field(catalog.supplied_values(stack)?);
    for (store, keys) in &unit.stores {
        for key in keys {
            hasher.field(catalog.secret_key(&stack.reference(store), key)?);
        }
    }
    Ok(hasher.finish())
}

/// Work on a stored snapshot, placed and approved as the stack's definition now says.
pub fn work(
    catalog: &Catalog,
    record: &StackRecord,
    snapshot: Digest,
    fingerprint: Digest,
    recency: Recency,
) -> Result<Work, String> {
    let placement = catalog.placement(&record.stack)?;
    Ok(Work {
        snapshot,
        fingerprint,
        inputs: None,
        reads: BTreeSet::new(),
        ambient: None,
        cache: Cache::Never,
        recency,
        commit: None,
        approval: record.stack.approval,
        permissions: record.stack.permissions.clone(),
        remind_seconds: record.stack.notifications.remind_seconds,
        supplies: catalog.supplied_values(&record.stack).ok(),
        drift_check: None,
        rules: Digest::of_json(&record.stack.rules),
        cluster: placement.cluster,
        pool: placement.pool,
        image: record.stack.settings.image.clone(),
        removal: None,
        lookalike: None,
    })
}
