//! The Slack message of a plan that waits, from its buttons to its outcome.

use cairn_model::notice::{Click, Told};
use cairn_model::plan::Plan;
use cairn_model::run::{Run, Status, Trigger};
use cairn_model::{Digest, RunId};
use cairn_slack::{Action, Message};

use crate::Notifier;

const MESSAGE: &str = "message";

/// Lines that say which code a run has, and what started it.
pub fn origin(run: &Run) -> String {
    let commit = run.work.as_ref().and_then(|work| work.commit.as_ref());
    let commit = commit.map(|it| format!("Commit {:.8} by {}: {}\n", it.id, it.author, it.subject));
    let cause = match &run.trigger {
        Trigger::Person(user) => format!("Started by {user}.\n"),
        Trigger::Repair(_) => "It repairs drift.\n".to_owned(),
        _ => run.pulls.iter().map(|pull| format!("Merged in {pull}.\n")).collect(),
    };
    commit.unwrap_or_default() + &cause
}

fn message(run: &Run, number: usize, plan: &Plan, departure: Option<&str>) -> Message {
    let (id, target, round) = (&run.id, &run.target, &run.rounds[number - 1]);
    let has_later_message = run.rounds[number..].iter().any(|later| later.has_waited);
    let (headline, note) = match run.status() {
        _ if has_later_message => (format!("{target}: applied, and another round follows"), None),
        Status::AwaitingApproval => {
            (format!("{target} waits for approval"), run.message.as_deref())
        }
        status if status.is_in_progress() => (format!("{target}: applying"), None),
        status => (format!("{target}: {status}"), run.message.as_deref()),
    };
    let deleted = run
        .work
        .as_ref()
        .is_some_and(|work| work.removal.is_some())
        .then_some("It was deleted from the code.\n");
    let approved =
        round.approval.as_ref().map(|approval| format!("Approved by {}.\n", approval.by));
    let summary = format!(
        "{}.\n{}{}{}",
        round.changes,
        origin(run),
        deleted.unwrap_or_default(),
        approved.unwrap_or_default()
    );
    let checks: String =
        round.verdict.reasons.iter().map(|reason| format!("Check failed: {reason}\n")).collect();
    let message = Message::new(&headline)
        .text(&summary)
        .text(&format!("In full: cairn show {id}"))
        .text(note.unwrap_or_default())
        .text(&checks)
        .code(departure.unwrap_or_default())
        .code(&plan.to_string());
    if has_later_message || run.status() != Status::AwaitingApproval {
        return message;
    }
    let digest = round.digest;
    message.buttons(&[
        Action::Approve { run: id.clone(), digest },
        Action::Reject { run: id.clone(), digest },
    ])
}

impl Notifier {
    pub(crate) async fn show_approval(
        &self,
        id: &RunId,
        round: usize,
        told: &mut Told,
    ) -> anyhow::Result<()> {
        let run = self.store.run(id).await?;
        let waits = run.status() == Status::AwaitingApproval && run.rounds.len() == round;
        // What was decided before anybody could be asked needs no message.
        let Some(chat) = self.chat().await?.filter(|_| waits || told.message.is_some()) else {
            return Ok(());
        };
        let (plan, departure) =
            tokio::try_join!(self.store.plan(id, round), self.store.departure(&run, round))?;
        let message = message(&run, round, &plan, departure.as_deref());
        let content = Digest::of_json(&message.content());
        match &told.message {
            _ if told.has(MESSAGE, content) => {}
            Some(posted) => chat.slack.update(posted, &message).await?,
            None => {
                told.message = Some(
                    chat.slack
                        .post(&self.channel_of(&chat, &run.target.stack).await?, &message)
                        .await?,
                )
            }
        }
        told.note(MESSAGE, content);
        Ok(())
    }

    pub(crate) async fn answer_click(&self, id: &Digest, told: &mut Told) -> anyhow::Result<()> {
        if let Some(Click { member, channel: Some(channel), answer: Some(answer) }) =
            self.store.find(id).await?
            && let Some(chat) = self.chat().await?.filter(|_| !told.has(MESSAGE, *id))
        {
            chat.slack.whisper(&channel, &member, &Message::new("Cairn").text(&answer)).await?;
            told.note(MESSAGE, *id);
        }
        Ok(())
    }
}
