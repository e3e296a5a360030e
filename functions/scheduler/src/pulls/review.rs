//! Works out which targets a pull request affects, and starts their previews if its code may run.

use std::collections::BTreeSet;

use anyhow::ensure;
use cairn_forges::Person;
use cairn_model::people::Account;
use cairn_model::pull::{Finding, Review};
use cairn_model::{Message, TargetName};
use cairn_ports::Unavailable;
use cairn_store::StackRecord;

use super::Visit;
use crate::graph::{Cause, GraphBuilder};
use crate::survey::{Assignment, MergeSurvey, Place};

/// These keep the record inside a table item.
const MAX_AUTHORS: usize = 50;
const MAX_CONFLICTS: usize = 50;

impl Visit<'_> {
    pub(super) async fn review(&mut self) -> anyhow::Result<()> {
        let (finding, changed) = self.find().await?;
        let pull = &self.pull;
        self.record.authors.insert(Account::on_forge(&self.hosted.connection.id(), pull.author.id));
        self.record.review = Some(Review {
            head: pull.head.clone(),
            head_branch: pull.head_branch.clone(),
            base_branch: pull.base_branch.clone(),
            finding,
            changed,
        });
        Ok(())
    }

    async fn find(&mut self) -> anyhow::Result<(Finding, BTreeSet<TargetName>)> {
        let (scheduler, catalog) = (self.scheduler, self.catalog);
        let unplanned = |finding| Ok((finding, BTreeSet::new()));
        let origins = self.origins().await?;
        let stacks = origins.values().flatten().cloned().collect();
        let Some(origin) = origins.into_keys().next() else {
            return unplanned(Finding::NothingAffected);
        };
        let mut surveys = scheduler.stored_surveys().await?;
        let assignment = Assignment {
            place: Place::Git(origin),
            stacks,
            generation: 0,
            previous: surveys.clone(),
            only_graph: false,
            charts: Default::default(),
        };
        let base_ref = format!("refs/heads/{}", self.pull.base_branch);
        let MergeSurvey { head, result } = match scheduler
            .survey_merge(catalog, assignment, base_ref, self.pull.head_ref.clone())
            .await?
        {
            Ok(survey) => survey,
            Err(error) => return unplanned(Finding::Unreadable(error)),
        };
        // Only the commit that was looked at, and perhaps allowed, may run.
        ensure!(
            head.id == self.pull.head,
            "{} is not at {} yet, or has moved on",
            self.pull.head_ref,
            self.pull.head
        );
        if self.record.authors.len() < MAX_AUTHORS {
            self.record.authors.insert(Account::email(&head.email));
        }
        let (before, after) = match result {
            Ok(surveys) => surveys,
            Err(files) => {
                return unplanned(Finding::Conflict(
                    files.into_iter().take(MAX_CONFLICTS).collect(),
                ));
            }
        };

        surveys.extend(after.clone());
        let causes = |_: &StackRecord| Cause::preview(&self.record.id);
        let mut builder = GraphBuilder::new(&scheduler.store, catalog, &surveys).await?;
        let republished = builder.add_changes(&before, &after, &causes).await?;
        let changed = builder.members.keys().cloned().collect();
        builder.add_dependents(&republished, &causes);
        // Those stay among the changed, so that its merge still tells them who wrote it.
        builder
            .members
            .retain(|name, _| !catalog.stacks[&name.stack].value.stack.previews.disabled);
        let graph = builder.finish().await?;
        if graph.members.is_empty() {
            return Ok((Finding::NothingAffected, changed));
        }
        let rollout = scheduler.add_unstarted(&mut self.transaction, &graph).await?;
        match self.may_run().await? {
            Ok(true) => {}
            Ok(false) => return Ok((Finding::NotAllowed(rollout), changed)),
            Err(error) => return Ok((Finding::Unreadable(error), changed)),
        }
        self.transaction.send([Message::Advance { rollout: rollout.clone(), host: None }]);
        Ok((Finding::Plans(rollout), changed))
    }

    pub(super) async fn may_run(&self) -> anyhow::Result<Result<bool, String>> {
        // Only somebody who may write can put a commit in a merge queue.
        if self.record.id.number().is_none()
            || self.record.allowed.as_ref() == Some(&self.pull.head)
        {
            return Ok(Ok(true));
        }
        match &self.pull.author {
            _ if self.pull.is_fork => Ok(Ok(false)),
            // A proposal, which the API has authorised. An App is nobody's collaborator.
            author if author.login == self.hosted.connection.login => Ok(Ok(true)),
            author => self.may_write(author).await,
        }
    }

    /// The inner error is the forge's refusal to tell, which people have to hear of.
    pub(super) async fn may_write(&self, who: &Person) -> anyhow::Result<Result<bool, String>> {
        match self.hosted.forge.may_write(&self.hosted.repository, who).await {
            Err(error) if !error.is::<Unavailable>() => Ok(Err(format!(
                "Cairn's token may not ask who can write here; on Gitea that takes an administrator of the repository: {error:#}"
            ))),
            answer => answer.map(Ok),
        }
    }
}
