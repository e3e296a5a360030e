//! One sender at a time for each topic, and patience with a service that is down.

use anyhow::Context;
use cairn_model::notice::{Notice, Told, Topic};
use cairn_model::{Digest, Message};
use cairn_ports::Unavailable;
use cairn_store::{Transaction, retrying};
use jiff::{SignedDuration, Timestamp};

use crate::Notifier;

/// Longer than the function may run.
const TURN: SignedDuration = SignedDuration::from_secs(130);
const FIRST_REST: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_REST: SignedDuration = SignedDuration::from_mins(15);
/// About a day of the longest rests.
const MAX_FAILURES: u32 = 100;
const UNDELIVERED: &str = "undelivered";

impl Notifier {
    pub(crate) async fn attend(&self, topic: &Topic) -> anyhow::Result<()> {
        let Some(Notice { mut told, resting, .. }) = retrying(|| self.take_turn(topic)).await?
        else {
            return Ok(());
        };
        let (due, resting) = match self.tell(topic, &mut told).await {
            Ok(later) => (later, None),
            Err(error) => {
                let failures = resting.map_or(0, |(_, failures)| failures) + 1;
                let until = self.rest_after(&error, failures, &mut told).await;
                (until, until.map(|until| (until, failures)))
            }
        };
        retrying(|| async {
            let read =
                self.store.get::<Notice>(&topic.id()).await?.context("a notice has vanished")?;
            let mut transaction = Transaction::default();
            let goes_again = read.value.is_stale && resting.is_none();
            transaction.send(goes_again.then(|| Message::Notify { topic: topic.clone() }));
            let notice = Notice {
                topic: topic.clone(),
                busy_until: None,
                is_stale: false,
                resting,
                due,
                told: told.clone(),
            };
            transaction.put(&topic.id(), Some(&read), &notice);
            self.store.commit(transaction).await
        })
        .await
    }

    /// `None` when somebody else will see to it: the holder of the turn, or the timer.
    async fn take_turn(&self, topic: &Topic) -> anyhow::Result<Option<Notice>> {
        let (read, now) = (self.store.get::<Notice>(&topic.id()).await?, self.store.now());
        let mut notice = read.as_ref().map(|read| read.value.clone()).unwrap_or_else(|| Notice {
            topic: topic.clone(),
            busy_until: None,
            is_stale: false,
            resting: None,
            due: None,
            told: Told::default(),
        });
        let is_busy = notice.busy_until.is_some_and(|until| until > now);
        if (is_busy && notice.is_stale) || notice.resting.is_some_and(|(until, _)| until > now) {
            return Ok(None);
        }
        notice.is_stale = is_busy;
        if !is_busy {
            // Due as well, in case this sender dies.
            (notice.busy_until, notice.due) = (Some(now + TURN), Some(now + TURN));
        }
        let mut transaction = Transaction::default();
        transaction.put(&topic.id(), read.as_ref(), &notice);
        self.store.commit(transaction).await?;
        Ok((!is_busy).then_some(notice))
    }

    /// Until when to leave it, or `None` to give up. What won't mend by itself raises an alarm.
    async fn rest_after(
        &self,
        error: &anyhow::Error,
        failures: u32,
        told: &mut Told,
    ) -> Option<Timestamp> {
        let (outage, text) = (error.downcast_ref::<Unavailable>(), format!("{error:#}"));
        tracing::warn!(error = text, failures, "a notice could not be sent");
        let needs_a_person = outage.is_none() || failures == MAX_FAILURES;
        let once = Digest::of(UNDELIVERED);
        if needs_a_person && !told.has(UNDELIVERED, once) {
            match self.alarms.raise("a notice can't be delivered", &text).await {
                Ok(()) => told.note(UNDELIVERED, once),
                Err(error) => {
                    tracing::error!(error = format!("{error:#}"), "an alarm could not be raised")
                }
            }
        }
        let doubling = (FIRST_REST * (1 << failures.min(16))).min(LONGEST_REST);
        (failures < MAX_FAILURES)
            .then(|| self.store.now() + outage.and_then(|it| it.retry_after).unwrap_or(doubling))
    }
}
