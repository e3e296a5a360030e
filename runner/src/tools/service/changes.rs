//! Makes a plan of what the cluster answered.

use std::collections::BTreeSet;

use cairn_model::plan::{Action, AttributeChange, Plan, ResourceChange, Shown};
use serde_json::{Value, json};

use super::helm::RELEASE_NAME;
use super::object::{HOOK, Id, KEEP, OWNER, Object, Role, annotation};
use super::survey::Survey;
use super::{Applied, SavedPlan};
use crate::context::Context;
use crate::masks::Masks;
use crate::tools::diff::{self, Side};

/// It repeats the whole object, a Secret's data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const SERVERS_OWN: [&str; 7] = [
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
];

pub struct Changes {
    pub plan: Plan,
    pub saved: SavedPlan,
    /// Why only a person may approve it.
    pub hazards: Vec<String>,
}

/// `None` when there is nothing to do.
pub fn of(context: &Context, applied: &Applied, survey: Survey) -> Option<Changes> {
    let target = context.job.snapshot.target.to_string();
    let (resources, hazards, changed, pruned) = Default::default();
    let mut planner =
        Planner { context, target, applied, survey: &survey, resources, hazards, changed, pruned };
    survey.objects.iter().filter(|it| it.role != Role::Hook).for_each(|it| planner.compare(it));
    let mut notes = survey.notes.clone();
    if context.job.drift_check.is_none() {
        planner.prune();
        planner.record(&mut notes);
        planner.list_hooks();
    }
    let Planner { resources, hazards, changed, pruned, .. } = planner;
    let was_never_applied = applied.server.is_empty();
    if resources.is_empty() && (was_never_applied || !context.job.destroys()) {
        notes.iter().for_each(|note| context.log.line(note));
        return None;
    }
    notes.push(format!("The cluster is {}.", survey.server));
    notes.extend(hazards.iter().cloned());
    let Survey { server, objects, release, of_release, live, .. } = survey;
    let stays = |id: &Id| objects.iter().any(|it| it.role == Role::Owned && it.id == *id);
    let leaving = of_release.into_iter().flatten().map(|(id, _)| id);
    let spared =
        leaving.filter(|id| live.contains_key(id) && !pruned.contains(id) && !stays(id)).collect();
    let secrets = objects.iter().flat_map(|it| context.masks.found_in(&it.manifest)).collect();
    let next = Applied { server, release, objects, unsettled: BTreeSet::new(), secrets };
    let plan = Plan { resources, notes, ..Plan::default() };
    Some(Changes { plan, saved: SavedPlan { next, changed, pruned, spared }, hazards })
}

struct Planner<'a> {
    context: &'a Context,
    target: String,
    applied: &'a Applied,
    survey: &'a Survey,
    resources: Vec<ResourceChange>,
    hazards: Vec<String>,
    changed: BTreeSet<Id>,
    pruned: BTreeSet<Id>,
}

impl<'a> Planner<'a> {
    fn add(&mut self, id: &impl ToString, action: Action, attributes: Vec<AttributeChange>) {
        self.resources.push(ResourceChange::new(id.to_string(), action, attributes));
    }

    fn last_sent(&self, id: &Id) -> Option<&'a Value> {
        self.applied.objects.iter().find(|it| it.id == *id).map(|it| &it.manifest)
    }

    /// What another manager last sent. The apply takes over its fields, and removes those that are no
    /// longer rendered, which a dry run doesn't show.
    fn former_manifest(&self, id: &Id, live: &Value) -> Option<Value> {
        let is_helm = self.survey.release.is_some();
        match annotation(live, OWNER) {
            Some(_) => {
                self.last_sent(id).filter(|_| is_helm != self.applied.release.is_some()).cloned()
            }
            None if is_helm => self.survey.of_release.as_ref()?.get(id).cloned(),
            None => {
                let sent = serde_json::from_str(annotation(live, LAST_APPLIED)?).ok()?;
                Object::new(sent).ok().map(|it| it.manifest)
            }
        }
    }

    /// The service or the Helm release that has it, if that is another.
    fn other_owner(&self, live: &Value) -> Option<String> {
        let own_release = self.survey.release.as_ref().map(|it| it.name.as_str());
        match (annotation(live, OWNER), annotation(live, RELEASE_NAME)) {
            (Some(service), _) => {
                (service != self.target).then(|| format!("the service {service}"))
            }
            (None, release) => {
                release.filter(|_| release != own_release).map(|it| format!("the release {it}"))
            }
        }
    }

    fn compare(&mut self, Object { id, role, manifest }: &Object) {
        let masks = &self.context.masks;
        let Some(live) = self.survey.live.get(id) else {
            let mut shown = manifest.clone();
            shown["metadata"]
                .get_mut("annotations")
                .and_then(|it| it.as_object_mut()?.remove(OWNER));
            self.changed.insert(id.clone());
            return self.add(id, Action::Create, attributes(id, &Value::Null, &shown, masks));
        };
        let mut found = match self.survey.tried.get(id) {
            Some(tried) => attributes(id, live, tried, masks),
            None => attributes(id, self.last_sent(id).unwrap_or(&Value::Null), manifest, masks),
        };
        if let Some(former) = self.former_manifest(id, live).filter(|_| *role == Role::Owned) {
            let mut dropped = attributes(id, &former, manifest, masks);
            dropped
                .retain(|it| it.after.is_none() && found.iter().all(|known| known.path != it.path));
            found.extend(dropped);
        }
        if found.is_empty() {
            return;
        }
        if let Some(other) = self.other_owner(live).filter(|_| *role == Role::Owned) {
            self.hazards.push(format!("{id} would be taken over from {other}."));
        }
        self.changed.insert(id.clone());
        self.add(id, Action::Update, found);
    }

    fn prune(&mut self) {
        let Survey { objects, live, of_release, server, .. } = self.survey;
        let wanted: BTreeSet<_> =
            objects.iter().filter(|it| it.role != Role::Hook).map(|it| &it.id).collect();
        let owned = self.applied.owned();
        let of_release: BTreeSet<Id> =
            of_release.iter().flatten().map(|(id, _)| id.clone()).collect();
        let is_ours = |live: &Value| annotation(live, OWNER) == Some(&self.target);
        let has_moved =
            self.applied.server != *server && !owned.is_empty() && !live.values().any(is_ours);
        let mut verdicts = Vec::new();
        for id in owned.union(&of_release).filter(|id| !wanted.contains(id)) {
            let is_doomed = |live: &&Value| {
                annotation(live, KEEP) != Some("keep") && (is_ours(live) || of_release.contains(id))
            };
            verdicts.push((id, live.get(id).filter(is_doomed)));
        }
        for (id, doomed) in verdicts {
            let Some(live) = doomed else {
                self.add(id, Action::Forget, Vec::new());
                continue;
            };
            if id.is_foundation() {
                self.hazards.push(format!(
                    "Deleting {id} also deletes all that is in it, whoever made that."
                ));
            } else if annotation(live, OWNER) != Some(&self.target) {
                self.hazards.push(format!(
                    "Helm will delete {id}, which this service didn't apply last. To keep it, annotate it with {KEEP}=keep."
                ));
            }
            self.pruned.insert(id.clone());
            self.add(id, Action::Delete, Vec::new());
        }
        let is_empty = objects.iter().all(|it| it.role != Role::Owned);
        if is_empty && !self.pruned.is_empty() && !self.context.job.destroys() {
            self.hazards.push(
                "The service renders nothing, so all of its objects would be deleted.".to_owned(),
            );
        }
        if has_moved {
            let before = &self.applied.server;
            self.hazards
                .push(format!("The service was applied to {before}, and its objects stay there."));
        }
    }

    /// What only changes the state or the release. Without it, drift would be checked against older manifests.
    fn record(&mut self, notes: &mut Vec<String>) {
        let (before, now) = (&self.applied.release, &self.survey.release);
        let name = |it: &super::Release| format!("Helm release {}/{}", it.namespace, it.name);
        let is_installed = self.survey.of_release.is_some();
        match (before, now) {
            (Some(before), None) if self.context.job.destroys() && is_installed => {
                self.add(&name(before), Action::Delete, Vec::new());
            }
            (Some(before), now) if now.as_ref().map(name) != Some(name(before)) => {
                self.add(&name(before), Action::Forget, Vec::new());
            }
            _ => {}
        }
        if let Some(now) = now {
            let was = before.as_ref().filter(|_| is_installed).map_or(&Value::Null, |it| &it.chart);
            let side = |value| Side { value, sensitive: &Value::Null, unknown: &Value::Null };
            let found = diff::attributes((side(was), side(&now.chart)), &[]);
            if !found.is_empty() {
                self.add(
                    &name(now),
                    if is_installed { Action::Update } else { Action::Create },
                    found,
                );
            }
        }
        if self.resources.is_empty() {
            for Object { id, manifest, .. } in &self.survey.objects {
                if self.last_sent(id) != Some(manifest) || self.applied.unsettled.contains(id) {
                    self.add(id, Action::Keep, Vec::new());
                }
            }
            let note = "The cluster already matches; Cairn only records that.";
            notes.extend((!self.resources.is_empty()).then(|| note.to_owned()));
        }
    }

    fn list_hooks(&mut self) {
        let (objects, event) = match &self.survey.of_release {
            _ if self.resources.is_empty() => return,
            Some(_) if self.context.job.destroys() => (&self.applied.objects, "-delete"),
            Some(_) => (&self.survey.objects, "-upgrade"),
            None => (&self.survey.objects, "-install"),
        };
        for Object { id, manifest, .. } in objects.iter().filter(|it| it.role == Role::Hook) {
            if annotation(manifest, HOOK).is_some_and(|events| events.contains(event)) {
                let found = attributes(id, &Value::Null, manifest, &self.context.masks);
                self.add(id, Action::Invoke, found);
            }
        }
    }
}

fn attributes(id: &Id, before: &Value, after: &Value, masks: &Masks) -> Vec<AttributeChange> {
    let [before, after] = [before, after].map(comparable);
    let hidden = |object: &Value| match object["data"].as_object().filter(|_| id.is("Secret")) {
        Some(data) => {
            json!({ "data": Value::from_iter(data.keys().map(|key| (key.clone(), true))) })
        }
        None => Value::Null,
    };
    let sensitive = [hidden(&before), hidden(&after)];
    let side = |value, sensitive| Side { value, sensitive, unknown: &Value::Null };
    let mut found =
        diff::attributes((side(&before, &sensitive[0]), side(&after, &sensitive[1])), &[]);
    // An object with nothing but a name.
    found.retain(|it| !it.path.is_empty());
    let has_secret = |shown: &Option<Shown>| matches!(shown, Some(Shown::Value(value)) if !masks.found_in(value).is_empty());
    // What a secret replaces is likely an older one, which Cairn may never have known.
    for change in found.iter_mut().filter(|it| has_secret(&it.after) && !has_secret(&it.before)) {
        change.before = change.before.take().map(|_| Shown::Sensitive);
    }
    found
}

/// Without what names it, and what the server keeps for itself.
fn comparable(object: &Value) -> Value {
    let mut object = object.clone();
    let mut remove = |path: &str, keys: &[&str]| {
        if let Some(Value::Object(fields)) = object.pointer_mut(path) {
            fields.retain(|key, value| !keys.contains(&key.as_str()) && *value != json!({}));
        }
    };
    remove("/metadata/annotations", &[LAST_APPLIED]);
    remove("/metadata", &SERVERS_OWN);
    remove("", &["apiVersion", "kind", "status"]);
    object
}
