//! News that must not go unseen, for the stack's channel and the alarms' topic.

use std::collections::BTreeSet;

use anyhow::Context;
use cairn_model::notice::Told;
use cairn_model::run::{Purpose, Run, Status};
use cairn_model::{Digest, RunId, StackName, TargetName};
use cairn_slack::Message;

use crate::Notifier;
use crate::approvals::origin;

const ALARMS: &str = "alarms";
/// SNS takes 256 KB.
const MAX_DETAIL_BYTES: usize = 100_000;

pub struct Alert {
    headline: String,
    text: String,
    /// An error or a plan.
    detail: String,
    stacks: BTreeSet<StackName>,
    /// An alert is sent once for each value of this.
    occasion: Digest,
}

impl Alert {
    fn about(run: &Run, headline: String, advice: String) -> Self {
        Self {
            headline,
            text: origin(run) + &advice,
            detail: run.message.clone().unwrap_or_default(),
            stacks: [run.target.stack.clone()].into(),
            occasion: Digest::of(run.id.to_string()),
        }
    }
}

impl Notifier {
    /// Each outlet gets its try, whichever of the others is down.
    pub(crate) async fn raise(&self, alert: &Alert, told: &mut Told) -> anyhow::Result<()> {
        let Alert { headline, text, detail, stacks, occasion } = alert;
        let mut results = Vec::new();
        if !told.has(ALARMS, *occasion) {
            let detail = &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)];
            let sent =
                self.alarms.raise(headline, &format!("{headline}\n\n{text}\n\n{detail}")).await;
            results.push(sent.map(|()| told.note(ALARMS, *occasion)));
        }
        if let Some(chat) = self.chat().await? {
            let message = Message::new(headline).text(text).code(detail);
            let mut channels = BTreeSet::new();
            for stack in stacks {
                channels.insert(self.channel_of(&chat, stack).await?);
            }
            for channel in channels {
                let outlet = format!("slack {channel}");
                if !told.has(&outlet, *occasion) {
                    results.push(
                        chat.slack
                            .post(&channel, &message)
                            .await
                            .map(|_| told.note(&outlet, *occasion)),
                    );
                }
            }
        }
        results.into_iter().collect()
    }

    /// One error that fails many targets before they start, as a lost repository does, is one alert.
    pub(crate) async fn failure(&self, id: &RunId) -> anyhow::Result<Option<Alert>> {
        let run = self.store.run(id).await?;
        let what = if run.purpose == Purpose::Drift {
            "drift check".to_owned()
        } else {
            run.purpose.to_string()
        };
        let mut alert = Alert::about(
            &run,
            format!("The {what} of {} failed", run.target),
            format!("See: cairn logs {id}"),
        );
        if run.work.is_none() {
            let members = self
                .store
                .graph(&id.rollout)
                .await?
                .context("a run's rollout has no graph")?
                .members;
            let error = &members[id.index].work;
            let alike: Vec<_> = members
                .iter()
                .filter(|it| error.is_err() && it.work == *error)
                .map(|it| &it.target)
                .collect();
            if alike.first().is_some_and(|first| **first != run.target) {
                return Ok(None);
            }
            if alike.len() > 1 {
                alert.headline = format!(
                    "{} and {} more targets failed with one error",
                    run.target,
                    alike.len() - 1
                );
                alert.stacks = alike.iter().map(|target| target.stack.clone()).collect();
            }
        }
        Ok(Some(alert))
    }

    pub(crate) async fn hold(&self, id: &RunId) -> anyhow::Result<Option<Alert>> {
        let run = self.store.run(id).await?;
        let headline = format!("A change to {} is held", run.target);
        Ok((run.status() == Status::Held).then(|| {
            Alert::about(&run, headline, format!("Run {id} goes on once the target is resumed."))
        }))
    }

    pub(crate) async fn overdue(&self, id: &RunId, round: usize) -> anyhow::Result<Option<Alert>> {
        let run = self.store.run(id).await?;
        let still_waits = run.status() == Status::AwaitingApproval && run.rounds.len() == round;
        let headline = format!("{} still waits for approval", run.target);
        let advice = format!(
            "The run began at {}. See: cairn show {id}",
            run.created_at.strftime("%F %R UTC")
        );
        Ok(still_waits.then(|| Alert::about(&run, headline, advice)))
    }

    pub(crate) async fn late_check(&self, id: &RunId) -> anyhow::Result<Option<Alert>> {
        let run = self.store.run(id).await?;
        let headline = format!("Drift checks of {} are overdue", run.target);
        let advice =
            format!("Run {id} is still {}, and no other check starts until it ends.", run.status());
        Ok((!run.is_settled()).then(|| Alert::about(&run, headline, advice)))
    }

    pub(crate) async fn drift(
        &self,
        name: &TargetName,
        told: &Told,
    ) -> anyhow::Result<Option<Alert>> {
        let Some(drift) = self.store.target(name).await?.drift else {
            let cleared = Alert {
                headline: format!("{name} no longer drifts"),
                text: "Its resources match the applied code again.".to_owned(),
                detail: String::new(),
                stacks: [name.stack.clone()].into(),
                occasion: Digest::of("cleared"),
            };
            return Ok((!told.outlets.is_empty()).then_some(cleared));
        };
        let (id, check) = (&drift.found_by, self.store.run(&drift.found_by).await?);
        let advice = format!(
            "Its resources no longer match the applied code. Below is what a repair would change. See: cairn show {id}"
        );
        let detail = self.store.plan(id, check.rounds.len()).await?.to_string();
        Ok(Some(Alert { detail, ..Alert::about(&check, format!("{name} has drifted"), advice) }))
    }
}
