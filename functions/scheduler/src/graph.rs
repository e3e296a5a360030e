//! Collects the members of a rollout.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::imports::{Dependency, Import, upstreams};
use cairn_model::pull::PullId;
use cairn_model::rollout::{Graph, Member};
use cairn_model::run::{Consent, Purpose, Removal, Trigger, Work};
use cairn_model::target::Target;
use cairn_model::{StackName, TargetName};
use cairn_store::{Catalog, StackRecord, Store};

use crate::links::{Linked, link};
use crate::survey::{StackSurvey, Survey, Unit, unit};

/// The targets that read from each target.
type Readers<'a> = BTreeMap<TargetName, Vec<&'a TargetName>>;

/// Why members are being added.
#[derive(Clone)]
pub struct Cause {
    pub purpose: Purpose,
    pub trigger: Trigger,
    pub consent: Consent,
}

impl Cause {
    pub fn change(record: &StackRecord) -> Self {
        Self {
            purpose: Purpose::Apply,
            trigger: Trigger::Change { actor: record.stack.actor.clone() },
            consent: Consent::AsDefined,
        }
    }

    pub fn preview(pull: &PullId) -> Self {
        Self {
            purpose: Purpose::Preview,
            trigger: Trigger::Pull(pull.clone()),
            consent: Consent::AsDefined,
        }
    }

    pub fn member(&self, target: TargetName, work: Result<Work, String>) -> Member {
        let (trigger, consent) = (self.trigger.clone(), self.consent.clone());
        Member {
            target,
            purpose: self.purpose,
            trigger,
            consent,
            work,
            imports: Vec::new(),
            after: Vec::new(),
            group: None,
        }
    }
}

/// The cause for a stack's targets, where nobody named them.
pub type Causes<'a> = &'a (dyn Fn(&StackRecord) -> Cause + Sync);

pub struct GraphBuilder<'a> {
    pub(crate) store: &'a Store,
    pub(crate) catalog: &'a Catalog,
    pub(crate) surveys: &'a Survey,
    pub(crate) targets: BTreeMap<StackName, Vec<Target>>,
    /// Each member, with the targets whose outputs it reads.
    pub(crate) members: BTreeMap<TargetName, (Member, BTreeSet<TargetName>)>,
}

impl<'a> GraphBuilder<'a> {
    pub async fn new(
        store: &'a Store,
        catalog: &'a Catalog,
        surveys: &'a Survey,
    ) -> anyhow::Result<Self> {
        let mut targets = BTreeMap::<_, Vec<_>>::new();
        for target in store.targets(None).await? {
            targets.entry(target.name.stack.clone()).or_default().push(target);
        }
        Ok(Self { store, catalog, surveys, targets, members: BTreeMap::new() })
    }

    /// Adds a surveyed target, unless it is a member already.
    pub fn add(&mut self, target: &TargetName, cause: &Cause) {
        if !self.members.contains_key(target)
            && let Some(member) = self.member(target, cause)
        {
            let reads = upstreams(&member.imports);
            self.members.insert(target.clone(), (member, reads));
        }
    }

    pub fn member(&self, target: &TargetName, cause: &Cause) -> Option<Member> {
        let unit = unit(self.surveys, target)?;
        let mut member =
            Member { group: unit.group.clone(), ..cause.member(target.clone(), unit.work.clone()) };
        if unit.destroy && cause.purpose == Purpose::Apply {
            member.purpose = Purpose::Destroy;
        }
        match self.imports(unit) {
            Ok(imports) => member.imports = imports,
            Err(error) => member.work = Err(error),
        }
        Some(member)
    }

    pub fn add_failure(&mut self, target: TargetName, error: &str, cause: &Cause) {
        self.members
            .insert(target.clone(), (cause.member(target, Err(error.to_owned())), BTreeSet::new()));
    }

    fn imports(&self, unit: &Unit) -> Result<Vec<Import>, String> {
        let published = |(stack, name): &(StackName, String)| {
            let publications = &self.upstream(stack)?.publications;
            let publication = publications.get(name).cloned().ok_or_else(|| {
                let published = publications.keys().cloned().collect::<Vec<_>>().join(", ");
                format!("the upstream stack {stack} has no publish_output {name:?}; it publishes: {published}")
            })?;
            Ok(Import::Published { stack: stack.clone(), name: name.clone(), publication })
        };
        let mut imports = unit.imports.iter().map(published).collect::<Result<Vec<_>, String>>()?;
        for Dependency { on, reads } in &unit.dependencies {
            let units = &self.upstream(&on.stack)?.units;
            let targets: Vec<_> =
                units.keys().filter(|target| target.is_selected_by(on)).cloned().collect();
            let all = || Vec::from_iter(units.keys().map(ToString::to_string)).join(", ");
            match (reads, &targets[..]) {
                (_, []) => return Err(format!("it depends on {on}, which is none of: {}", all())),
                (None, _) => {
                    imports.extend(targets.into_iter().map(|target| Import::Order { target }))
                }
                (Some(reads), [target]) => {
                    imports.push(Import::Outputs { target: target.clone(), reads: reads.clone() })
                }
                (Some(_), _) => {
                    return Err(format!(
                        "its import of {on} needs a `deployment`, to choose among: {}",
                        all()
                    ));
                }
            }
        }
        Ok(imports)
    }

    fn upstream(&self, stack: &StackName) -> Result<&StackSurvey, String> {
        match self.surveys.get(stack).filter(|_| self.is_live(stack)) {
            Some(Ok(upstream)) => Ok(upstream),
            Some(Err(error)) => Err(format!("the upstream stack {stack} can't be read: {error}")),
            None => Err(format!("it reads from the upstream stack {stack}, which is not defined")),
        }
    }

    pub(crate) fn target(&self, name: &TargetName) -> Option<&Target> {
        self.targets.get(&name.stack)?.iter().find(|target| target.name == *name)
    }

    /// Adds the applied targets whose last apply can't stand for the next, though their code is the same.
    pub fn add_uncached(&mut self, survey: &Survey) {
        for (name, _) in survey
            .values()
            .flatten()
            .flat_map(|stack| &stack.units)
            .filter(|(_, unit)| !unit.destroy)
        {
            if self
                .target(name)
                .is_some_and(|target| target.cached.is_none() && target.may_repeat_apply())
            {
                self.add(name, &Cause::change(&self.catalog.stacks[&name.stack].value));
            }
        }
    }

    pub(crate) fn is_live(&self, stack: &StackName) -> bool {
        self.catalog.stacks.get(stack).is_some_and(|record| !record.value.removed)
    }

    /// Adds the targets in `survey` that are not as they were in `previous`, and gives back the
    /// stacks that now publish other values.
    pub async fn add_changes<'s>(
        &mut self,
        previous: &Survey,
        survey: &'s Survey,
        causes: Causes<'_>,
    ) -> anyhow::Result<BTreeSet<&'s StackName>> {
        let mut republished = BTreeSet::new();
        for (name, now) in survey {
            let cause = causes(&self.catalog.stacks[name].value);
            let before = previous.get(name);
            match now {
                Err(error) if before.and_then(|it| it.as_ref().err()) == Some(error) => {}
                Err(error) => self.add_failure(name.clone().into(), error, &cause),
                Ok(now) => {
                    for (target, _) in now
                        .units
                        .iter()
                        .filter(|(target, now)| now.differs_from(unit(previous, target)))
                    {
                        self.add(target, &cause);
                    }
                    let before = before.and_then(|it| it.as_ref().ok());
                    // A destroy that waits has to follow the definition's approvers, too.
                    let is_edited =
                        before.is_some_and(|it| it.recency.revision != now.recency.revision);
                    if is_edited
                        || before.is_none_or(|before| !before.units.keys().eq(now.units.keys()))
                    {
                        self.add_removals(&name.clone().into(), &cause).await?;
                    }
                    if before.is_none_or(|it| {
                        it.publications != now.publications || !it.units.keys().eq(now.units.keys())
                    }) {
                        republished.insert(name);
                    }
                }
            }
        }
        Ok(republished)
    }

    /// Adds the targets that members read from, and those that they read from in turn.
    pub fn add_upstreams(&mut self, cause: &Cause) {
        let mut unvisited: Vec<TargetName> = self.members.keys().cloned().collect();
        while let Some(target) = unvisited.pop() {
            let reads =
                self.members.get(&target).map(|(_, reads)| reads.clone()).unwrap_or_default();
            for upstream in reads {
                if !self.members.contains_key(&upstream) {
                    self.add(&upstream, cause);
                    unvisited.push(upstream);
                }
            }
        }
    }

    /// Adds the targets that read from members, or from the `republished` stacks. Each runs only
    /// if the values that it reads turn out to have changed.
    pub fn add_dependents(&mut self, republished: &BTreeSet<&StackName>, causes: Causes<'_>) {
        let readers = self.readers();
        let of_stacks = self
            .live_units()
            .filter(|(_, unit)| unit.upstream_stacks().any(|stack| republished.contains(stack)));
        let of_members =
            self.members.keys().filter_map(|member| readers.get(member)).flatten().copied();
        self.add_with_readers(
            of_stacks.map(|(target, _)| target).chain(of_members).collect(),
            &readers,
            causes,
        );
    }

    pub fn add_readers_of(&mut self, upstream: &TargetName, except: &BTreeSet<&TargetName>) {
        let readers = self.readers();
        let direct = readers
            .get(upstream)
            .into_iter()
            .flatten()
            .copied()
            .filter(|reader| !except.contains(reader));
        self.add_with_readers(direct.collect(), &readers, &Cause::change);
    }

    fn add_with_readers(
        &mut self,
        mut unvisited: Vec<&'a TargetName>,
        readers: &Readers<'a>,
        causes: Causes<'_>,
    ) {
        while let Some(target) = unvisited.pop() {
            if !self.members.contains_key(target) {
                self.add(target, &causes(&self.catalog.stacks[&target.stack].value));
                unvisited.extend(readers.get(target).into_iter().flatten());
            }
        }
    }

    fn live_units(&self) -> impl Iterator<Item = (&'a TargetName, &'a Unit)> {
        let live = self.surveys.iter().filter(|(name, _)| self.is_live(name));
        live.flat_map(|(_, stack)| stack).flat_map(|stack| &stack.units)
    }

    fn readers(&self) -> Readers<'a> {
        let mut readers = Readers::new();
        for (target, unit) in self.live_units() {
            for upstream in upstreams(&self.imports(unit).unwrap_or_default()) {
                readers.entry(upstream).or_default().push(target);
            }
        }
        readers
    }

    /// In a plan-only repository a change is planned, and a request to do more is refused.
    fn keep_to_plans(&mut self) {
        for (name, (member, _)) in &mut self.members {
            let only_forgets =
                member.work.as_ref().is_ok_and(|it| it.removal == Some(Removal::Detach));
            if !member.purpose.only_plans()
                && !only_forgets
                && let Some(record) = self.catalog.stacks.get(&name.stack)
                && let Some(reason) = self.catalog.why_plan_only(&record.value.stack)
            {
                match member.trigger {
                    Trigger::Change { .. } => member.purpose = Purpose::Plan,
                    _ => member.work = Err(reason),
                }
            }
        }
    }

    pub async fn finish(mut self) -> anyhow::Result<Graph> {
        self.keep_to_plans();
        self.mark_lookalikes().await?;
        let members = std::mem::take(&mut self.members);
        let linked = |(member, upstreams): (Member, _)| {
            let footprint =
                self.target(&member.target).and_then(|target| target.footprint.as_ref());
            Linked {
                applied_upstreams: footprint.map(|it| it.reads.clone()).unwrap_or_default(),
                member,
                upstreams,
            }
        };
        Ok(link(members.into_values().map(linked).collect()))
    }
}
