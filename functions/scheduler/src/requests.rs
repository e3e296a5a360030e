//! Turns a person's request into a rollout's graph.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use cairn_model::rollout::{Progress, Request, Rollout};
use cairn_model::run::{Cache, Purpose, Trigger};
use cairn_model::snapshot::Snapshot;
use cairn_model::{Message, RolloutId, StackName, TargetName};
use cairn_source::Tree;
use cairn_store::{Catalog, StackRecord, TrackedRef, Transaction, is_conflict, retrying};

use crate::graph::{Cause, GraphBuilder};
use crate::survey::{Assignment, Place, Survey, Unit, unit};
use crate::{Scheduler, upkeep};

impl Scheduler {
    pub(crate) async fn resolve(&self, id: &RolloutId) -> anyhow::Result<()> {
        let read = self
            .store
            .get::<Rollout>(id)
            .await?
            .with_context(|| format!("there is no rollout {id}"))?;
        let Progress::Requested(request) = &read.value.progress else { return Ok(()) };
        let mut transaction = Transaction::default();
        let progress = self.graph_for(request).await?;
        if matches!(progress, Progress::Resolved(_)) && !request.only_graph {
            transaction
                .send([Message::Advance { rollout: id.clone(), host: request.host.clone() }]);
        }
        transaction.put(id, Some(&read), &Rollout { progress, ..read.value.clone() });
        match self.store.commit(transaction).await {
            // Another delivery of this message got there first.
            Err(error) if is_conflict(&error) => Ok(()),
            committed => committed,
        }
    }

    async fn graph_for(&self, request: &Request) -> anyhow::Result<Progress> {
        let catalog = self.store.catalog().await?;
        // Several folders may share a data folder, and each has only its own stacks.
        let own = catalog
            .stacks
            .iter()
            .filter(|(_, it)| it.value.checkout.is_none() || it.value.checkout == request.checkout);
        let everything = || own.map(|(name, _)| name.clone().into()).collect();
        let (commands, names) = match upkeep::commands(&catalog, request) {
            Ok(found) => found,
            Err(error) => return Ok(Progress::Refused(error)),
        };
        let selectors: Vec<TargetName> = if names.is_empty() { everything() } else { names };
        if let Some(unknown) =
            selectors.iter().find(|name| !catalog.stacks.contains_key(&name.stack))
        {
            return Ok(Progress::Refused(no_such(
                "stack",
                unknown,
                catalog.live_stacks().map(|(name, _)| name),
            )));
        }

        // A folder's stacks are all there is to a command that runs on it.
        let mut surveys =
            if request.host.is_some() { Survey::new() } else { self.stored_surveys().await? };
        surveys.extend(self.survey_with_upstreams(&catalog, request, &selectors).await?);

        let cause = Cause {
            purpose: request.purpose,
            trigger: Trigger::Person(request.by.clone()),
            consent: request.consent.clone(),
        };
        let mut graph = GraphBuilder::new(&self.store, &catalog, &surveys).await?;
        for selector in &selectors {
            // These targets need no present code: it is gone, or what was applied is planned.
            let has_stored_code = match request.purpose {
                Purpose::Drift => graph.add_drift_checks(selector, &cause).await?,
                purpose if purpose.is_upkeep() => false,
                _ => graph.add_removals(selector, &cause).await?,
            };
            match surveys
                .get(&selector.stack)
                .filter(|_| !catalog.stacks[&selector.stack].value.removed)
            {
                None if !has_stored_code => self.retire(&selector.stack).await?,
                None => {}
                Some(Err(_))
                    if request.purpose == Purpose::Destroy
                        && graph.add_last_applied(selector, &cause).await? => {}
                Some(Err(_)) if request.purpose == Purpose::Drift && has_stored_code => {}
                Some(Err(error)) => graph.add_failure(selector.clone(), error, &cause),
                Some(Ok(stack)) => {
                    let selected: Vec<_> = stack
                        .units
                        .keys()
                        .filter(|target| target.is_selected_by(selector))
                        .collect();
                    if selected.is_empty() && !has_stored_code && selector.deployment.is_some() {
                        return Ok(Progress::Refused(no_such(
                            "target",
                            selector,
                            stack.units.keys(),
                        )));
                    }
                    selected.into_iter().for_each(|target| graph.add(target, &cause));
                }
            }
        }
        if matches!(
            request.purpose,
            Purpose::Plan | Purpose::Apply | Purpose::Refresh | Purpose::Reimport
        ) && !request.skip_dependencies
        {
            graph.add_upstreams(&cause);
        }
        for work in graph.members.values_mut().filter_map(|(member, _)| member.work.as_mut().ok()) {
            work.ambient = request.ambient;
            if request.force && work.cache == Cache::Used {
                work.cache = Cache::Bypassed;
            }
            if let Some(commands) = commands.clone() {
                let snapshot = Snapshot {
                    commands: Some(commands),
                    ..self.store.document(&work.snapshot).await?
                };
                work.snapshot = self.store.put_document(&snapshot).await?;
            }
        }
        // A plan reaches as far as the same apply would.
        match request.purpose {
            _ if request.host.is_some() || request.only_graph => {}
            Purpose::Apply => graph.add_dependents(&BTreeSet::new(), &Cause::change),
            Purpose::Plan if !request.is_confined => {
                graph.add_dependents(&BTreeSet::new(), &|_| cause.clone())
            }
            _ => {}
        }
        Ok(Progress::Resolved(self.store.put_document(&graph.finish().await?).await?))
    }

    async fn survey_with_upstreams(
        &self,
        catalog: &Catalog,
        request: &Request,
        selectors: &[TargetName],
    ) -> anyhow::Result<Survey> {
        let mut surveys = Survey::new();
        let mut wanted: BTreeSet<StackName> =
            selectors.iter().map(|selector| selector.stack.clone()).collect();
        loop {
            let next = catalog
                .live_stacks()
                .filter(|(name, _)| wanted.contains(*name) && !surveys.contains_key(*name));
            let (places, homeless) = places(catalog, request, next);
            if places.is_empty() && homeless.is_empty() {
                return Ok(surveys);
            }
            surveys.extend(homeless);
            for (place, stacks) in places {
                surveys.extend(
                    retrying(|| self.survey_in_turn(catalog, request, &place, &stacks)).await?,
                );
            }
            let units = surveys.values().flatten().flat_map(|stack| stack.units.values());
            wanted.extend(units.flat_map(Unit::upstream_stacks).cloned());
        }
    }

    /// Takes its turn among the readings of that source, as a push does.
    async fn survey_in_turn(
        &self,
        catalog: &Catalog,
        request: &Request,
        place: &Place,
        stacks: &[StackName],
    ) -> anyhow::Result<Survey> {
        let id = TrackedRef::id(place.origin());
        let read = self.store.get::<TrackedRef>(&id).await?;
        let mut tracked = read.as_ref().map(|read| read.value.clone()).unwrap_or_default();
        tracked.origin = place.origin().cloned();
        tracked.generation = self.store.next_count(tracked.generation);
        let assignment = Assignment {
            place: place.clone(),
            stacks: stacks.to_vec(),
            generation: tracked.generation,
            previous: Survey::new(),
            only_graph: request.only_graph,
            charts: Default::default(),
        };
        let survey = match self.survey(catalog, assignment).await? {
            Ok((survey, _)) if !request.purpose.brings_code() => return Ok(survey),
            Ok((survey, _)) => survey,
            Err(error) => {
                return Ok(stacks.iter().map(|name| (name.clone(), Err(error.clone()))).collect());
            }
        };

        // Had this run overtaken a push that is then reverted, the ref would look as if it had
        // never moved. Forgetting the units that differ makes the next check look at them.
        let mut transaction = Transaction::default();
        let mut known = self.stored_survey(&tracked).await?;
        let mut overtaken = false;
        for stack in known
            .iter_mut()
            .filter(|(name, _)| survey.contains_key(name))
            .flat_map(|(_, stack)| stack)
        {
            let count = stack.units.len();
            stack.units.retain(|target, known| !known.differs_from(unit(&survey, target)));
            overtaken |= stack.units.len() < count;
        }
        if overtaken {
            tracked.survey = Some(self.store.put_document(&known).await?);
            tracked.seen = None;
            transaction
                .send(place.origin().map(|origin| Message::CheckRef { origin: origin.clone() }));
        }
        transaction.put(&id, read.as_ref(), &tracked);
        self.store.commit(transaction).await?;
        Ok(survey)
    }
}

/// Groups stacks by where their files are to be read, and says why for those that have no such place.
fn places<'a>(
    catalog: &Catalog,
    request: &Request,
    stacks: impl Iterator<Item = (&'a StackName, &'a StackRecord)>,
) -> (Vec<(Place, Vec<StackName>)>, Survey) {
    let mut trees = BTreeMap::new();
    let (mut places, mut homeless) = (Vec::<(Place, Vec<StackName>)>::new(), Survey::new());
    for (name, record) in stacks {
        let origin = catalog.origin(&record.stack);
        let local = record.checkout.as_ref().or(request.checkout.as_ref()).filter(|checkout| {
            let tree = trees.entry(&checkout.top).or_insert_with(|| Tree::of_checkout(checkout));
            let url =
                origin.as_ref().ok().and_then(Option::as_ref).map(|origin| &origin.repository.url);
            // `cairn serve` has no host, and follows a repository as a deployed Cairn does.
            (request.host.is_some() || record.stack.source.repository.is_none())
                && tree.holds(checkout, &record.stack, url)
        });
        let place = match (local, origin) {
            (Some(checkout), _) => Place::Folder(checkout.clone()),
            (None, Ok(Some(origin))) => Place::Git(origin),
            (None, unusable) => {
                let error = unusable.err().unwrap_or_else(|| {
                    "the stack names no repository; give it a repositoryRef".to_owned()
                });
                homeless.insert(name.clone(), Err(error));
                continue;
            }
        };
        match places.iter_mut().find(|(known, _)| *known == place) {
            Some((_, stacks)) => stacks.push(name.clone()),
            None => places.push((place, vec![name.clone()])),
        }
    }
    (places, homeless)
}

fn no_such(kind: &str, name: &TargetName, known: impl Iterator<Item = impl ToString>) -> String {
    let typed = name.to_string();
    let nearest = known
        .map(|it| it.to_string())
        .min_by_key(|it| strsim::levenshtein(&it.to_lowercase(), &typed.to_lowercase()));
    match nearest {
        Some(nearest) => format!("there is no {kind} named {name}; the nearest is {nearest}"),
        None => format!(
            "there is no {kind} named {name}, nor any other; `cairn sync -f PATH` defines stacks"
        ),
    }
}
