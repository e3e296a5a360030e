//! Which notices a decision has put out of date.

use cairn_model::Message;
use cairn_model::notice::Topic;
use cairn_model::run::{Phase, Purpose, Run, Status};

use crate::Decision;

impl Decision {
    /// Follows every event. A new run has no `before`.
    pub(crate) fn announce(&mut self, before: Option<&Run>) {
        let (run, mut topics) = (&self.run, Vec::new());
        let (status, was) = (run.status(), before.map(Run::status));
        let is_reworded = before.is_some_and(|it| {
            (&it.message, &it.rounds, &it.pulls) != (&run.message, &run.rounds, &run.pulls)
        });
        let is_news = was != Some(status) || is_reworded;

        // A comment doesn't follow each step of a run, and says "planning" until all previews end.
        let was_busy = was.map_or(run.purpose == Purpose::Preview, Status::is_in_progress);
        let has_new_pull = before.is_some_and(|it| it.pulls != run.pulls);
        if has_new_pull || (is_news && !(was_busy && status.is_in_progress())) {
            topics.extend(run.pulls.iter().map(|pull| Topic::Pull { pull: pull.clone() }));
        }
        if run.is_announced && is_news {
            let asked = |run: &Run| run.rounds.iter().rposition(|round| round.has_waited);
            let earlier = before.and_then(asked).filter(|earlier| Some(*earlier) != asked(run));
            let rounds = earlier.into_iter().chain(asked(run));
            topics.extend(rounds.map(|index| Topic::Approval { run: self.id(), round: index + 1 }));
        }
        if run.is_announced && was != Some(status) {
            match run.phase {
                // Whoever asked for these two is shown how they went.
                _ if matches!(run.purpose, Purpose::Plan | Purpose::Preview | Purpose::Render) => {}
                Phase::Settled(Status::Failed) => topics.push(Topic::Failed { run: self.id() }),
                Phase::Held => topics.push(Topic::Held { run: self.id() }),
                _ => {}
            }
        }
        self.effects.extend(topics.into_iter().map(|topic| Message::Notify { topic }));
    }

    /// Once for each round that waits.
    pub(crate) fn remind(&mut self) {
        if self.run.remind_at.take_if(|at| *at <= self.now).is_some() {
            let topic = Topic::Overdue { run: self.id(), round: self.run.rounds.len() };
            self.effects.push(Message::Notify { topic });
        }
    }
}
