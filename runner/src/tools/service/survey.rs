//! Asks the cluster what it has, and what an apply would make of that.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, anyhow, bail, ensure};
use cairn_model::service::Service;
use serde_json::{Value, json};

use super::Applied;
use super::delivery::{Managers, manifests};
use super::helm::{self, Release};
use super::kubectl::{Kubectl, Live};
use super::object::{DEFINITION, Id, NAMESPACE, OWNER, Object, Role};
use super::render::Rendering;
use crate::context::{Context, Stopped};
use crate::masks::Masks;

/// A controller may write to an object between the reading and the dry run.
const TRIES: usize = 3;

pub struct Survey {
    pub server: String,
    /// In the order in which they are applied.
    pub objects: Vec<Object>,
    pub release: Option<Release>,
    pub notes: Vec<String>,
    /// Of those objects, and of the ones that the service had before.
    pub live: Live,
    /// What the live ones would become, where the server can tell.
    pub tried: Live,
    /// What the installed release holds, which Helm deletes unless it is still rendered.
    pub of_release: Option<BTreeMap<Id, Value>>,
}

pub async fn survey(
    context: &Context,
    kubectl: &Kubectl<'_>,
    service: &Service,
    applied: &Applied,
    Rendering { mut objects, release, mut notes }: Rendering,
) -> anyhow::Result<Survey> {
    let job = &context.job;
    let is_rendered = !job.destroys() && job.drift_check.is_none();
    let scopes = Scopes::of(kubectl, &objects);
    for object in &mut objects {
        if !scopes.place(object, &service.namespace)? && is_rendered && object.role != Role::Hook {
            let problem = format!("The cluster has no kind for {}", object.id);
            ensure!(
                job.purpose.only_plans(),
                "{problem}; deploy its CustomResourceDefinition first, by a service in `dependencies`"
            );
            notes.push(format!("{problem} yet."));
        }
        if object.role == Role::Owned {
            object.mark("annotations", OWNER, &job.snapshot.target.to_string());
        }
    }
    let absent = absent_namespaces(kubectl, &objects, &service.namespace).await?;
    if is_rendered {
        objects.extend(own_namespace(service, &objects, &absent));
    }
    objects.sort_by_key(|object| object.id.rank());
    let mut seen = BTreeSet::new();
    if let Some(twice) = objects.iter().find(|it| it.role == Role::Owned && !seen.insert(&it.id)) {
        bail!("{} is rendered twice; keep one", twice.id);
    }

    let acted_on = if job.destroys() { applied.release.as_ref() } else { release.as_ref() };
    let mut of_release = None;
    if let Some(release) = acted_on.filter(|_| job.drift_check.is_none()) {
        let mut installed = helm::Program::find(context).await?.installed(release).await?;
        for object in installed.iter_mut().flatten() {
            scopes.place(object, &release.namespace)?;
        }
        of_release = installed
            .map(|objects| BTreeMap::from_iter(objects.into_iter().map(|it| (it.id, it.manifest))));
    }
    let mut former = if job.drift_check.is_none() { applied.owned() } else { BTreeSet::new() };
    former.extend(of_release.iter().flatten().map(|(id, _)| id.clone()));
    former.retain(|id| !seen.contains(id));

    let managers = Managers::of(context, release.as_ref());
    let mut trial = Trial {
        kubectl,
        masks: &context.masks,
        managers,
        live: kubectl.get_by_id(&former).await?,
        tried: Live::new(),
    };
    let sent = objects.iter().filter(|it| it.role != Role::Hook);
    let (foundations, rest): (Vec<_>, Vec<_>) = sent.partition(|it| it.id.is_foundation());
    trial.run(foundations.clone(), &absent).await?;
    // The server can't judge an object by a definition that it doesn't have yet.
    let redefined: BTreeSet<_> = (foundations.iter().filter(|it| it.id.is(DEFINITION)))
        .filter(|it| {
            trial.live.get(&it.id).is_none_or(|live| live["spec"] != trial.tried[&it.id]["spec"])
        })
        .map(|it| defined_by(&it.manifest))
        .collect();
    let (untried, rest): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|it| redefined.contains(&(it.id.group.clone(), it.id.kind.clone())));
    trial.live.extend(kubectl.get_by_id(untried.iter().map(|it| &it.id)).await?);
    trial.run(rest, &absent).await?;
    let (server, Trial { live, tried, .. }) = (kubectl.server.clone(), trial);
    Ok(Survey { server, objects, release, notes, live, tried, of_release })
}

/// The group and the kind.
fn defined_by(definition: &Value) -> (String, String) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&definition["spec"]["group"]), text(&definition["spec"]["names"]["kind"]))
}

/// Which kinds live in namespaces.
struct Scopes<'a> {
    kubectl: &'a Kubectl<'a>,
    defined: BTreeMap<(String, String), bool>,
}

impl<'a> Scopes<'a> {
    fn of(kubectl: &'a Kubectl<'a>, objects: &[Object]) -> Self {
        let definitions = objects.iter().filter(|it| it.id.is(DEFINITION)).map(|it| &it.manifest);
        let defined = definitions.map(|it| (defined_by(it), it["spec"]["scope"] == "Namespaced"));
        Self { kubectl, defined: defined.collect() }
    }

    /// Gives an object its namespace, or takes a needless one away. Says whether its kind is known.
    fn place(
        &self,
        Object { id, manifest, .. }: &mut Object,
        default: &str,
    ) -> anyhow::Result<bool> {
        let is_namespaced = match self.defined.get(&(id.group.clone(), id.kind.clone())) {
            Some(is_namespaced) => Some(*is_namespaced),
            None => self.kubectl.kind(id)?.map(|kind| kind.is_namespaced),
        };
        let metadata = manifest["metadata"].as_object_mut().context("an object has metadata")?;
        match is_namespaced {
            Some(true) => {
                let namespace = id.namespace.get_or_insert_with(|| default.to_owned());
                metadata.insert("namespace".to_owned(), namespace.as_str().into());
            }
            Some(false) => (id.namespace, _) = (None, metadata.remove("namespace")),
            None => {}
        }
        Ok(is_namespaced.is_some())
    }
}

fn namespace_id(name: &str) -> Id {
    Id { group: String::new(), kind: NAMESPACE.to_owned(), namespace: None, name: name.to_owned() }
}

async fn absent_namespaces(
    kubectl: &Kubectl<'_>,
    objects: &[Object],
    own: &str,
) -> anyhow::Result<BTreeSet<String>> {
    let used = objects.iter().filter_map(|it| it.id.namespace.as_deref()).chain([own]);
    let used: BTreeSet<Id> = used.map(namespace_id).collect();
    match kubectl.get_by_id(&used).await {
        Ok(live) => {
            Ok(used.into_iter().filter(|it| !live.contains_key(it)).map(|it| it.name).collect())
        }
        // Who is confined to a namespace can't create one either.
        Err(error) if error.to_string().contains("(Forbidden)") => Ok(BTreeSet::new()),
        Err(error) => Err(error),
    }
}

fn own_namespace(
    service: &Service,
    objects: &[Object],
    absent: &BTreeSet<String>,
) -> Option<Object> {
    let (id, mut metadata) = (namespace_id(&service.namespace), service.own_namespace.clone()?);
    let is_needed = absent.contains(&id.name) || !metadata.is_empty();
    metadata.insert("name".to_owned(), id.name.as_str().into());
    let manifest = json!({ "apiVersion": "v1", "kind": NAMESPACE, "metadata": metadata });
    let is_rendered = objects.iter().any(|it| it.id == id);
    (is_needed && !is_rendered).then_some(Object { id, role: Role::Shared, manifest })
}

struct Trial<'a> {
    kubectl: &'a Kubectl<'a>,
    masks: &'a Masks,
    managers: Managers,
    live: Live,
    tried: Live,
}

impl Trial<'_> {
    async fn run(
        &mut self,
        mut objects: Vec<&Object>,
        absent: &BTreeSet<String>,
    ) -> anyhow::Result<()> {
        objects.retain(|it| self.kubectl.kind(&it.id).is_ok_and(|kind| kind.is_some()));
        let is_homeless =
            |it: &mut &Object| it.id.namespace.as_ref().is_some_and(|name| absent.contains(name));
        self.check_types(objects.extract_if(.., is_homeless).cloned().collect()).await?;
        for _ in 0..TRIES {
            self.live.extend(self.kubectl.get(&manifests(&objects)).await?);
            let (old, new): (Vec<_>, Vec<_>) =
                objects.iter().partition(|it| self.live.contains_key(&it.id));
            let (tried, checked) = tokio::join!(self.dry_run(&old), self.dry_run(&new));
            self.tried.extend(tried.map_err(|error| self.explained(error))?);
            // A new object may name another that is new too.
            let waits = |line: &str| line.contains("not found") || line.contains("was found");
            if let Err(error) = checked
                && (error.is::<Stopped>() || !error.to_string().lines().all(waits))
            {
                return Err(error);
            }
            let version =
                |all: &Live, id| all.get(id).map(|it| it["metadata"]["resourceVersion"].clone());
            objects = old;
            objects.retain(|it| version(&self.live, &it.id) != version(&self.tried, &it.id));
        }
        Ok(())
    }

    /// Objects whose namespace is yet to come are tried in another, where only their types mean anything.
    async fn check_types(&self, mut objects: Vec<Object>) -> anyhow::Result<()> {
        objects.iter_mut().for_each(|it| it.manifest["metadata"]["namespace"] = "default".into());
        let Err(error) = self.dry_run(&Vec::from_iter(&objects)).await else { return Ok(()) };
        let error = error.to_string().replace("(default/", "(");
        let wrong =
            Vec::from_iter(error.lines().filter(|line| line.contains("typed patch object")));
        ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
        Ok(())
    }

    /// The server's message repeats the whole of a field that can't be changed.
    fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        if !error.to_string().contains("immutable") {
            return error;
        }
        let text = self.masks.hide(&error.to_string());
        let lines = text.lines().map(|line| line.split(": Invalid value").next().unwrap_or(line));
        anyhow!(
            "{}\nThat field can't be changed. Give the object a new name, or delete it with kubectl and plan again",
            Vec::from_iter(lines).join("\n")
        )
    }

    async fn dry_run(&self, objects: &[&Object]) -> anyhow::Result<Live> {
        let mut tried = Live::new();
        for (manager, manifests) in self.managers.split(objects) {
            tried.extend(self.kubectl.dry_run(&manifests, manager).await?);
        }
        Ok(tried)
    }
}
