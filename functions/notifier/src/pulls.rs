//! What a pull request's comment and commit status say, and sending them within the forge's limits.

use std::collections::BTreeMap;

use anyhow::Context;
use cairn_forges::{CheckState, CommitStatus, Hosted, is_not_found};
use cairn_model::notice::Told;
use cairn_model::people::names;
use cairn_model::plan::Counts;
use cairn_model::pull::{Finding, PullId, PullRequest, PullState, Review};
use cairn_model::run::{Run, Status};
use cairn_model::{Digest, RolloutId, RunId};
use cairn_store::OpenPull;
use jiff::{SignedDuration, Timestamp};

use crate::Notifier;
use crate::comment::{Comment, Row};
use crate::markdown::{block, inline};

/// After this many edits in an hour, a comment gets one a minute. GitHub allows 500 an hour in all.
const PROMPT_EDITS: usize = 20;
const EDIT_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
const HOUR: SignedDuration = SignedDuration::from_hours(1);
const COMMENT: &str = "comment";
const STATUS: &str = "status";

/// A commit status, with its description.
type Check = (CheckState, String);

/// How a pull request stands.
#[derive(Default)]
struct Standing {
    lead: String,
    rows: Vec<Row>,
    closing: String,
    check: Option<Check>,
    /// The plans that `cairn approve` would mean.
    plans: BTreeMap<RunId, Digest>,
}

fn counted(count: usize) -> String {
    if count == 1 { "1 target".to_owned() } else { format!("{count} targets") }
}

impl Notifier {
    pub(crate) async fn report_pull(
        &self,
        id: &PullId,
        told: &mut Told,
    ) -> anyhow::Result<Option<Timestamp>> {
        let Some(pull) = self.store.find::<PullRequest>(id).await? else { return Ok(None) };
        let (Some(review), Some(hosted)) = (&pull.review, self.forges.of(&id.repository).await?)
        else {
            return Ok(None);
        };
        let Standing { lead, rows, closing, check, plans } = self.standing(&pull, review).await?;
        let link = format!("{}/pulls/{}", self.url, pull.link);

        let is_worth_a_comment =
            review.finding != Finding::NothingAffected || !pull.replies.is_empty();
        let commented = match id.number().filter(|_| is_worth_a_comment || told.comment.is_some()) {
            Some(number) => {
                let text =
                    Comment { lead, rows, replies: &pull.replies, closing, link: &link }.text();
                self.comment(&hosted, &pull, number, &text, plans, told).await
            }
            None => Ok(None),
        };
        // Whatever became of the comment, since a merge may be waiting for this.
        if let Some((state, description)) = self.worst_check(&pull, review, check).await? {
            let url = pull.rollout().map(|_| link);
            let status = CommitStatus {
                commit: review.head.clone(),
                branch: review.head_branch.clone(),
                state,
                description,
                url,
            };
            if !told.has(STATUS, Digest::of_json(&status)) {
                hosted.forge.set_status(&hosted.repository, &status).await?;
                told.note(STATUS, Digest::of_json(&status));
            }
        }
        commented
    }

    /// A status belongs to a commit, so a second pull request of the same commit, into a branch where
    /// it affects nothing, must not pass the check for the first.
    async fn worst_check(
        &self,
        pull: &PullRequest,
        review: &Review,
        own: Option<Check>,
    ) -> anyhow::Result<Option<Check>> {
        let fails = |check: &Check| check.0 != CheckState::Success;
        if own.as_ref().is_none_or(fails) {
            return Ok(own);
        }
        for (id, open) in self.store.list::<OpenPull>(&format!("{}#", pull.id.repository)).await? {
            if id != pull.id
                && open.value.head == review.head
                && let Some(other) = self.store.find::<PullRequest>(&id).await?
                && let Some(review) = &other.review
                && let Some(check) = self.standing(&other, review).await?.check.filter(fails)
            {
                return Ok(Some(check));
            }
        }
        Ok(own)
    }

    async fn comment(
        &self,
        hosted: &Hosted,
        pull: &PullRequest,
        number: u64,
        text: &str,
        plans: BTreeMap<RunId, Digest>,
        told: &mut Told,
    ) -> anyhow::Result<Option<Timestamp>> {
        let (Hosted { forge, repository, connection }, now) = (hosted, self.store.now());
        let content = Digest::of_json(&(text, &plans));
        if told.has(COMMENT, content) {
            return Ok(None);
        }
        told.edits.retain(|at| *at + HOUR > now);
        let allowed_at = told
            .edits
            .last()
            .filter(|_| told.edits.len() >= PROMPT_EDITS)
            .map(|last| *last + EDIT_INTERVAL);
        if allowed_at.is_some_and(|at| at > now) {
            return Ok(allowed_at);
        }
        let marker = format!("<!-- cairn {} -->", Digest::of(&pull.link).short());
        if told.comment.is_none() {
            // An earlier try may have got through without its answer coming back.
            let comments = forge.comments(repository, number).await?;
            told.comment = comments
                .iter()
                .find(|it| it.author.login == connection.login && it.body.starts_with(&marker))
                .map(|it| it.id);
        }
        let body = format!("{marker}\n{text}");
        let comment = match forge.put_comment(repository, number, told.comment, &body).await {
            Err(deleted) if is_not_found(&deleted) && told.comment.is_some() => {
                forge.put_comment(repository, number, None, &body).await
            }
            put => put,
        }?;
        let since = |run: &RunId, digest| {
            told.shown
                .get(run)
                .filter(|(known, _)| *known == digest)
                .map_or(comment.updated_at, |(_, at)| *at)
        };
        told.shown = plans
            .into_iter()
            .map(|(run, digest)| (run.clone(), (digest, since(&run, digest))))
            .collect();
        told.comment = Some(comment.id);
        told.edits.push(now);
        told.note(COMMENT, content);
        Ok(None)
    }

    async fn standing(&self, pull: &PullRequest, review: &Review) -> anyhow::Result<Standing> {
        let (head, base) = (inline(&format!("{:.8}", review.head)), inline(&review.base_branch));
        let brief = |state, description: &str, lead: String| {
            Ok(Standing {
                lead: format!("### Cairn: {description}\n\n{lead}"),
                check: Some((state, description.to_owned())),
                ..Standing::default()
            })
        };
        match (pull.state, &review.finding) {
            (PullState::Closed, _) => Ok(Standing {
                lead: "### Cairn: closed, with nothing applied".to_owned(),
                ..Standing::default()
            }),
            (PullState::Merged, _) => self.after_merge(pull, review).await,
            (_, Finding::Plans(rollout)) => {
                self.previews(pull, rollout, &format!("Commit {head}, as merged into {base}."))
                    .await
            }
            (_, Finding::NothingAffected) => brief(
                CheckState::Success,
                "no target is affected",
                format!("Commit {head} changes nothing that a stack reads."),
            ),
            (_, Finding::Conflict(files)) => {
                let list = block(&files.join("\n"), 10_000);
                brief(
                    CheckState::Failure,
                    "there is a merge conflict",
                    format!(
                        "Nothing was planned, because {head} conflicts with {base} in:\n\n{list}"
                    ),
                )
            }
            (_, Finding::Unreadable(error)) => {
                let lead = format!("{}\nTo try again, comment `cairn plan`.", block(error, 10_000));
                brief(CheckState::Failure, "the pull request could not be read", lead)
            }
            (_, Finding::NotAllowed(_)) => {
                let lead = format!(
                    "This comes from a fork, or from somebody who may not write here, and a plan would run its code. \
                     A maintainer who has read it can allow this one commit by commenting:\n\n{}",
                    inline(&format!("cairn plan {}", review.head))
                );
                brief(CheckState::Pending, "waiting for a maintainer to allow the plans", lead)
            }
        }
    }

    async fn previews(
        &self,
        pull: &PullRequest,
        rollout: &RolloutId,
        about: &str,
    ) -> anyhow::Result<Standing> {
        let members = self
            .store
            .graph(rollout)
            .await?
            .context("a review's rollout has no graph")?
            .members
            .len();
        let runs = self.store.opened_runs(rollout).await?;
        let headed = |state, description: String| Standing {
            lead: format!("### Cairn: {description}\n\n{about}"),
            check: Some((state, description)),
            ..Standing::default()
        };
        if runs.len() < members || !runs.iter().all(Run::is_settled) {
            return Ok(headed(CheckState::Pending, format!("planning {}", counted(members))));
        }
        let (mut rows, plans) = self.rows(&runs, Status::Planned).await?;
        let endorsements = self.store.endorsements(pull, &runs).await?;
        for row in &mut rows {
            if let Some(endorsement) = endorsements.get(&row.target) {
                row.remark = format!(
                    ", approved by {}",
                    inline(&names(endorsement.by.iter().map(|user| &user.name)))
                );
            }
        }
        let unplanned = runs
            .iter()
            .filter(|run| matches!(run.status(), Status::Failed | Status::Cancelled))
            .count();
        let standing = match unplanned {
            0 => headed(
                CheckState::Success,
                format!(
                    "{} in {}",
                    runs.iter().map(Run::changes).sum::<Counts>(),
                    counted(members)
                ),
            ),
            _ => headed(
                CheckState::Failure,
                format!("{unplanned} of {} could not be planned", counted(members)),
            ),
        };
        let approve = if plans.is_empty() {
            ""
        } else {
            "Comment `cairn approve` to have these plans applied after the merge. "
        };
        Ok(Standing {
            rows,
            plans,
            closing: format!("{approve}`cairn plan` plans again."),
            ..standing
        })
    }

    async fn after_merge(&self, pull: &PullRequest, review: &Review) -> anyhow::Result<Standing> {
        let landings = self.store.landings(&pull.id).await?;
        let needs_words = |status| {
            matches!(
                status,
                Status::AwaitingApproval | Status::Failed | Status::Held | Status::Rejected
            )
        };
        let ids: Vec<RunId> = landings
            .values()
            .filter(|it| needs_words(it.status))
            .map(|it| it.run.clone())
            .collect();
        let (mut rows, plans) =
            self.rows(&self.store.runs(&ids).await?, Status::AwaitingApproval).await?;
        for target in review
            .changed
            .iter()
            .filter(|it| landings.get(it).is_none_or(|it| !needs_words(it.status)))
        {
            let (landing, is_broken) = (landings.get(target), pull.broken.contains(target));
            rows.push(Row {
                target: target.clone(),
                status: landing.map(|it| it.status).or(is_broken.then_some(Status::Failed)),
                changes: landing.map(|it| it.changes).unwrap_or_default(),
                remark: String::new(),
                detail: if is_broken {
                    "The merged code can't be run. `cairn runs` has the reason.".to_owned()
                } else {
                    String::new()
                },
            });
        }
        let count = |wanted: &[Status]| {
            rows.iter().filter(|row| row.status.is_some_and(|it| wanted.contains(&it))).count()
        };
        let (done, waiting) =
            (count(&[Status::Applied, Status::Unchanged]), count(&[Status::AwaitingApproval]));
        let outcome = match count(&[Status::Failed]) {
            _ if rows.is_empty() => "merged".to_owned(),
            _ if done == rows.len() => "merged and applied".to_owned(),
            0 if waiting > 0 => format!("merged, with {} waiting for approval", counted(waiting)),
            0 => format!("merged, with {done} of {} applied", counted(rows.len())),
            failed => format!("merged, and {} failed", counted(failed)),
        };
        let closing = if plans.is_empty() {
            ""
        } else {
            "Comment `cairn approve` to apply the plans that wait."
        };
        Ok(Standing {
            lead: format!("### Cairn: {outcome}"),
            rows,
            closing: closing.to_owned(),
            check: None,
            plans,
        })
    }

    /// A row for each run, with the plans of those whose status is `open`.
    async fn rows(
        &self,
        runs: &[Run],
        open: Status,
    ) -> anyhow::Result<(Vec<Row>, BTreeMap<RunId, Digest>)> {
        let planned: Vec<&Run> =
            runs.iter().filter(|run| run.status() == open && !run.rounds.is_empty()).collect();
        let (mut details, mut digests) = (BTreeMap::new(), BTreeMap::new());
        for (run, plan) in planned.iter().zip(self.store.last_plans(&planned).await?) {
            let (number, round) = (run.rounds.len(), &run.rounds[run.rounds.len() - 1]);
            let reasons = round
                .verdict
                .reasons
                .iter()
                .chain(&run.message)
                .map(|reason| format!("{reason}\n"));
            let departure =
                self.store.departure(run, number).await?.map(|text| text + "\nThe whole plan:\n");
            details.insert(
                &run.id,
                reasons.chain(departure).chain([plan.to_string()]).collect::<String>(),
            );
            digests.insert(run.id.clone(), round.digest);
        }
        let row = |run: &Run| Row {
            target: run.target.clone(),
            status: Some(run.status()),
            changes: run.changes(),
            remark: String::new(),
            detail: details
                .remove(&run.id)
                .or(run.message.clone().filter(|_| run.status() != Status::Unchanged))
                .unwrap_or_default(),
        };
        Ok((runs.iter().map(row).collect(), digests))
    }
}
