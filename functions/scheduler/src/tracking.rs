//! Follows tracked refs. Whatever woke it, the scheduler reads the ref's head itself and compares
//! fingerprints, so force-pushes and lost, repeated or reordered deliveries need no code.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::connection::ForgeConnection;
use cairn_model::definition::Origin;
use cairn_model::rollout::Graph;
use cairn_model::{Digest, Message, RemoteKey, StackName};
use cairn_store::{Catalog, Stored, TrackedRef, Transaction, retrying};
use jiff::SignedDuration;

use crate::Scheduler;
use crate::charts::Charts;
use crate::graph::{Cause, GraphBuilder};
use crate::survey::{Assignment, Place, Survey};

/// A forge's passing outage shouldn't fail every stack, and an expired token must not go unseen.
const REPORT_AT_FAILURE: u32 = 3;
const RETRY_SECONDS: u32 = 60;

/// The live stacks of each ref.
pub(crate) fn tracked_stacks(catalog: &Catalog) -> BTreeMap<Origin, Vec<StackName>> {
    let mut tracked = BTreeMap::<_, Vec<_>>::new();
    for (name, record) in catalog.live_stacks() {
        if let Ok(Some(origin)) = catalog.origin(&record.stack) {
            tracked.entry(origin).or_default().push(name.clone());
        }
    }
    tracked
}

/// Changes when a definition does that these stacks might read.
fn definitions_digest(catalog: &Catalog, stacks: &[StackName]) -> Digest {
    let revisions: Vec<_> =
        stacks.iter().map(|name| (name, catalog.stacks[name].value.revision)).collect();
    let secrets: Vec<_> = catalog.secrets.values().map(|secret| &secret.value.slot).collect();
    let config_maps: Vec<_> =
        catalog.config_maps.iter().map(|(name, map)| (name, &map.value)).collect();
    let clusters: Vec<_> =
        catalog.clusters.iter().map(|(name, cluster)| (name, &cluster.value)).collect();
    let steps: Vec<_> =
        catalog.stack_definitions.iter().map(|(name, it)| (name, &it.value)).collect();
    let contexts: Vec<_> = catalog.contexts.iter().map(|(name, it)| (name, &it.value)).collect();
    let charts: Vec<_> =
        catalog.helm_repositories.iter().map(|(name, it)| (name, &it.value)).collect();
    Digest::of_json(&(revisions, secrets, config_maps, clusters, steps, contexts, charts))
}

fn may_name(tracked: &str, pushed: &str) -> bool {
    let short = pushed.strip_prefix("refs/heads/").or(pushed.strip_prefix("refs/tags/"));
    tracked == "HEAD" || tracked == pushed || Some(tracked) == short
}

impl Scheduler {
    pub(crate) async fn pushed(&self, remotes: &[RemoteKey], git_ref: &str) -> anyhow::Result<()> {
        for remote in remotes {
            self.note_delivery(remote).await?;
            for (_, tracked) in self.store.list::<TrackedRef>(&TrackedRef::prefix(remote)).await? {
                if let Some(origin) =
                    tracked.value.origin.filter(|origin| may_name(&origin.git_ref, git_ref))
                {
                    self.check_ref(&origin).await?;
                }
            }
        }
        Ok(())
    }

    /// Tells `cairn connect` that the forge's webhook works.
    pub(crate) async fn note_delivery(&self, remote: &RemoteKey) -> anyhow::Result<()> {
        retrying(|| async {
            let mut transaction = Transaction::default();
            if let Some(read) =
                self.store.forge_of(remote).await?.filter(|it| !it.value.has_delivered)
            {
                let connection = ForgeConnection { has_delivered: true, ..read.value.clone() };
                transaction.put(&connection.id().to_string(), Some(&read), &connection);
            }
            self.store.commit(transaction).await
        })
        .await
    }

    pub(crate) async fn definitions_changed(&self) -> anyhow::Result<()> {
        let catalog = self.store.catalog().await?;
        self.update_schedules(&catalog).await?;
        let tracked = tracked_stacks(&catalog);
        let mut stale: BTreeSet<Origin> = tracked.keys().cloned().collect();
        for (_, Stored { value: known, .. }) in self.store.list::<TrackedRef>("").await? {
            let Some(origin) = known.origin else { continue };
            let wanted = tracked.get(&origin).map(|stacks| definitions_digest(&catalog, stacks));
            if wanted == known.seen.map(|(_, definitions)| definitions) {
                stale.remove(&origin);
            } else {
                stale.insert(origin);
            }
        }
        for origin in stale {
            self.store.publish([Message::CheckRef { origin }]).await?;
        }
        Ok(())
    }

    pub(crate) async fn check_ref(&self, origin: &Origin) -> anyhow::Result<()> {
        retrying(|| self.check_ref_once(origin)).await
    }

    /// The record is read first and written last, so of two readings that both commit, the one
    /// with the higher generation saw the ref and the definitions later.
    async fn check_ref_once(&self, origin: &Origin) -> anyhow::Result<()> {
        let id = TrackedRef::id(Some(origin));
        let read = self.store.get::<TrackedRef>(&id).await?;
        let before = read.as_ref().map(|read| read.value.clone()).unwrap_or_default();
        let mut after = TrackedRef {
            origin: Some(origin.clone()),
            generation: before.generation,
            ..TrackedRef::default()
        };
        let mut transaction = Transaction::default();

        let catalog = self.store.catalog().await?;
        if let Some(stacks) = tracked_stacks(&catalog).remove(origin) {
            after = TrackedRef { origin: after.origin, ..before };
            let graph = self.read_ref(&catalog, origin, stacks, &mut after).await?;
            transaction.send(self.pulls_perhaps_merged(origin, &graph).await?);
            self.add_rollout(&mut transaction, graph).await?;
        }
        transaction.put(&id, read.as_ref(), &after);
        self.store.commit(transaction).await
    }

    /// Brings `tracked` up to date, and returns the runs that this calls for.
    async fn read_ref(
        &self,
        catalog: &Catalog,
        origin: &Origin,
        stacks: Vec<StackName>,
        tracked: &mut TrackedRef,
    ) -> anyhow::Result<Graph> {
        let definitions = definitions_digest(catalog, &stacks);
        let interval = stacks
            .iter()
            .map(|name| catalog.stacks[name].value.stack.source.poll_seconds)
            .min()
            .unwrap_or(RETRY_SECONDS);
        let poll_in =
            |seconds: u32| Some(self.store.now() + SignedDuration::from_secs(seconds.into()));
        let failures = tracked.failures.take();
        tracked.poll_at = poll_in(interval);

        let mut charts = Charts::default();
        self.look_up_charts(catalog, &stacks, &mut charts).await?;
        let versions = charts.or_else(&tracked.charts);

        let error = match self.head(origin).await? {
            Ok(head)
                if tracked.seen == Some((head.clone(), definitions))
                    && tracked.charts == versions =>
            {
                return Ok(Graph::default());
            }
            Ok(_) => {
                tracked.generation = self.store.next_count(tracked.generation);
                let previous = self.stored_survey(tracked).await?;
                let place = Place::Git(origin.clone());
                let assignment = Assignment {
                    place,
                    stacks: stacks.clone(),
                    generation: tracked.generation,
                    previous: previous.clone(),
                    only_graph: false,
                    charts,
                };
                match self.survey(catalog, assignment).await? {
                    Ok((survey, commit)) => {
                        let is_pushed = tracked
                            .seen
                            .as_ref()
                            .zip(commit.as_ref())
                            .is_some_and(|((seen, _), head)| *seen != head.id);
                        tracked.seen = commit.map(|commit| (commit.id, definitions));
                        tracked.charts = versions;
                        tracked.survey = Some(self.store.put_document(&survey).await?);
                        return self.changes(catalog, &previous, survey, is_pushed).await;
                    }
                    Err(error) => error,
                }
            }
            Err(error) => error,
        };

        tracing::warn!(url = %origin.repository.url, git_ref = origin.git_ref, error, "a tracked ref can't be read");
        let count =
            1 + failures.filter(|(with, _)| *with == definitions).map_or(0, |(_, count)| count);
        tracked.failures = Some((definitions, count));
        tracked.poll_at = poll_in(interval.min(RETRY_SECONDS));
        // Whoever just edited a definition is waiting to hear.
        let just_edited = tracked.seen.as_ref().is_none_or(|(_, seen)| *seen != definitions);
        if count != if just_edited { 1 } else { REPORT_AT_FAILURE } {
            return Ok(Graph::default());
        }
        let failed = stacks.into_iter().map(|name| (name, Err(error.clone()))).collect();
        self.changes(catalog, &Survey::new(), failed, false).await
    }

    async fn changes(
        &self,
        catalog: &Catalog,
        previous: &Survey,
        survey: Survey,
        is_pushed: bool,
    ) -> anyhow::Result<Graph> {
        let mut surveys = self.stored_surveys().await?;
        surveys.extend(survey.clone());
        let mut graph = GraphBuilder::new(&self.store, catalog, &surveys).await?;
        let republished = graph.add_changes(previous, &survey, &Cause::change).await?;
        if is_pushed {
            graph.add_uncached(&survey);
        }
        graph.add_dependents(&republished, &Cause::change);
        graph.finish().await
    }

    pub(crate) async fn stored_survey(&self, tracked: &TrackedRef) -> anyhow::Result<Survey> {
        match &tracked.survey {
            Some(digest) => self.store.document(digest).await,
            None => Ok(Survey::new()),
        }
    }

    /// The latest survey of every tracked ref, which is where links between stacks are found.
    pub(crate) async fn stored_surveys(&self) -> anyhow::Result<Survey> {
        let mut all = Survey::new();
        for (_, tracked) in self.store.list::<TrackedRef>("").await? {
            all.extend(self.stored_survey(&tracked.value).await?);
        }
        Ok(all)
    }
}
