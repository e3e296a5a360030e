//! `cairn plan` and `cairn approve`, in comments.

use anyhow::ensure;
use cairn_forges::Comment;
use cairn_model::audit::Entry;
use cairn_model::notice::{Notice, Topic};
use cairn_model::people::{Account, User};
use cairn_model::pull::{Command, Finding, PullState, Reply};
use cairn_model::run::Status;
use cairn_model::{Digest, RolloutId, RunId};
use cairn_store::Transaction;
use cairn_workflow::{Event, Refusal};

use super::Visit;

const MAX_REPLIES: usize = 3;
const NOT_SHOWN: &str =
    "nothing was approved, because no current plan was shown here when you wrote that";

impl Visit<'_> {
    /// Acts on each new comment once, and says whether one asks for new plans.
    pub(super) async fn obey_comments(&mut self) -> anyhow::Result<bool> {
        let Some(number) = self.record.id.number() else { return Ok(false) };
        let comments = self.hosted.forge.comments(&self.hosted.repository, number).await?;
        let (seen, mut is_asked_to_plan, mut replies) =
            (self.record.last_comment, false, Vec::new());
        for comment in comments.iter().filter(|comment| comment.id > seen) {
            let Some(command) = Command::of_comment(&comment.body) else { continue };
            let done = match command {
                _ if comment.is_edited => {
                    Err("an edited comment is not a command; write a new one".to_owned())
                }
                Command::Plan { commit } => {
                    self.allow(comment, commit).await?.inspect(|()| is_asked_to_plan = true)
                }
                Command::Approve { commit } => self.approve(comment, commit).await?,
            };
            replies.extend(done.err().map(|text| Reply { to: comment.author.login.clone(), text }));
            self.record.last_comment = self.record.last_comment.max(comment.id);
        }
        // Answers stand until the next command or push.
        let is_pushed =
            self.record.review.as_ref().is_some_and(|review| review.head != self.pull.head);
        if self.record.last_comment > seen || (is_pushed && self.record.state == PullState::Open) {
            self.record.replies = replies.split_off(replies.len().saturating_sub(MAX_REPLIES));
        }
        Ok(is_asked_to_plan)
    }

    /// The inner error, here and below, is the answer to the comment.
    async fn allow(
        &mut self,
        comment: &Comment,
        commit: Option<String>,
    ) -> anyhow::Result<Result<(), String>> {
        let head = self.pull.head.clone();
        if self.pull.state != PullState::Open {
            return Ok(Err("only an open pull request is planned".to_owned()));
        }
        match self.may_write(&comment.author).await? {
            Ok(true) => {}
            Ok(false) => {
                return Ok(Err(
                    "only somebody who may write to this repository can ask for plans".to_owned()
                ));
            }
            Err(error) => return Ok(Err(error)),
        }
        match commit {
            Some(commit) if commit == head => self.record.allowed = Some(head),
            Some(commit) if !head.starts_with(&commit) => {
                return Ok(Err(format!(
                    "nothing was planned, because the newest commit is now {head}"
                )));
            }
            _ if self.may_run().await? == Ok(true) => {}
            // Two commits can be made to share a short id.
            _ => {
                return Ok(Err(format!(
                    "to let this code run, name its commit in full: cairn plan {head}"
                )));
            }
        }
        Ok(Ok(()))
    }

    async fn approve(
        &mut self,
        comment: &Comment,
        commit: Option<String>,
    ) -> anyhow::Result<Result<(), String>> {
        let account = Account::on_forge(&self.hosted.connection.id(), comment.author.id);
        let Some(user) = self.scheduler.store.user_of(&account).await? else {
            let (kind, login) = (self.hosted.connection.kind.name(), &comment.author.login);
            return Ok(Err(format!(
                "nothing was approved: this account is no Cairn user's. An administrator can run: cairn user link USER {kind}:{login}"
            )));
        };
        let Some(review) = self.record.review.clone() else { return Ok(Err(NOT_SHOWN.to_owned())) };
        if commit.is_some_and(|commit| !review.head.starts_with(&commit)) {
            return Ok(Err(format!(
                "nothing was approved, because the plans are of {}",
                review.head
            )));
        }
        let shown = self.shown_before(comment).await?;
        let refusals = match (self.record.state, &review.finding) {
            (PullState::Merged, _) => self.approve_runs(&user, &shown).await?,
            (PullState::Open, Finding::Plans(rollout))
                if shown.iter().any(|(run, _)| run.rollout == *rollout) =>
            {
                self.approve_previews(&user, rollout).await?
            }
            _ => vec![NOT_SHOWN.to_owned()],
        };
        Ok(match &refusals[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            [first, others @ ..] => {
                Err(format!("{first}; {} other plans were not approved either", others.len()))
            }
        })
    }

    /// The plans that Cairn's comment had when this one was written, by the forge's own clock.
    async fn shown_before(&self, comment: &Comment) -> anyhow::Result<Vec<(RunId, Digest)>> {
        let store = &self.scheduler.store;
        let topic = Topic::Pull { pull: self.record.id.clone() };
        let Some(notice) = store.find::<Notice>(&topic.id()).await? else { return Ok(Vec::new()) };
        ensure!(
            notice.busy_until.is_none_or(|until| until < store.now()),
            "the comment is being edited just now"
        );
        let shown =
            notice.told.shown.into_iter().filter(|(_, (_, since))| *since <= comment.created_at);
        Ok(shown.map(|(run, (digest, _))| (run, digest)).collect())
    }

    async fn approve_previews(
        &mut self,
        user: &User,
        rollout: &RolloutId,
    ) -> anyhow::Result<Vec<String>> {
        let mut previews = self.scheduler.store.opened_runs(rollout).await?;
        previews.retain(|run| run.status() == Status::Planned);
        let refusals: Vec<String> = previews
            .iter()
            .filter_map(|run| {
                run.work.as_ref()?.permissions.admit(user, &run.target, &self.record.authors).err()
            })
            .collect();
        if refusals.len() < previews.len() {
            self.record.approvals.insert(user.name.clone(), rollout.clone());
            let (store, detail) =
                (&self.scheduler.store, format!("the plans of rollout {rollout}"));
            let mut transaction = Transaction::default();
            transaction.audit(&Entry::new(
                store.now(),
                &user.name,
                "pull.approve",
                &self.record.id,
                detail,
            ));
            store.commit(transaction).await?;
        }
        Ok(refusals)
    }

    async fn approve_runs(
        &self,
        user: &User,
        shown: &[(RunId, Digest)],
    ) -> anyhow::Result<Vec<String>> {
        let previews = self.record.rollout();
        let waiting: Vec<_> =
            shown.iter().filter(|(run, _)| Some(&run.rollout) != previews).collect();
        let mut refusals = Vec::from_iter(waiting.is_empty().then(|| NOT_SHOWN.to_owned()));
        for (run, digest) in waiting {
            let event = Event::Approved { by: user.clone(), digest: *digest, host: None };
            if let Err(error) = self.scheduler.store.send(run, event).await {
                refusals.push(error.downcast::<Refusal>()?.to_string());
            }
        }
        Ok(refusals)
    }
}
