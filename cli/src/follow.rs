//! Watches runs until nothing more happens by itself, showing their progress and plans.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::bail;
use cairn_client::Refused;
use cairn_model::api::{Approve, LogCursor, LogPage, RunView};
use cairn_model::job::STEP_MARK;
use cairn_model::plan::Plan;
use cairn_model::run::{Purpose, Status};
use cairn_model::{RolloutId, RunId, TargetName};
use console::style;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::connection::Connection;
use crate::ui::{plan_text, status_style};

/// Polling a large rollout may take only this share of the time.
const POLLING_SHARE: u32 = 20;

pub struct Follower<'a> {
    connection: &'a Connection<'a>,
    /// Members of the rollout that are none of this command's business.
    ignored: BTreeSet<RunId>,
    seen: BTreeMap<RunId, Seen>,
    /// Runs in whose place a newer one is followed.
    superseded: BTreeSet<RunId>,
    signals: [Signal; 2],
    interrupts: u32,
}

#[derive(Default)]
struct Seen {
    state: Option<(Status, Option<String>)>,
    plans: usize,
    asked: usize,
    cancels: u32,
    log: LogCursor,
    is_command: bool,
    is_in_shown_step: bool,
    unfinished_line: String,
}

impl<'a> Follower<'a> {
    /// Make it before starting the runs, so that no Ctrl-C can leave them unattended.
    pub fn new(connection: &'a Connection<'a>) -> anyhow::Result<Self> {
        let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        Ok(Self {
            connection,
            ignored: BTreeSet::new(),
            seen: BTreeMap::new(),
            superseded: BTreeSet::new(),
            signals,
            interrupts: 0,
        })
    }

    pub fn ignore(&mut self, runs: impl IntoIterator<Item = RunId>) {
        self.ignored.extend(runs);
    }

    /// The caller has just approved this run's open plan, and has no need of the earlier ones.
    pub fn skip_past(&mut self, run: &RunView) {
        self.seen.entry(run.id.clone()).or_default().plans = run.rounds.len().saturating_sub(1);
    }

    pub async fn follow(&mut self, rollout: &RolloutId) -> anyhow::Result<Vec<RunView>> {
        let Connection { client, ui, .. } = self.connection;
        loop {
            let started = Instant::now();
            let view = client.rollout(rollout).await?;
            let cost = started.elapsed();
            if let Some(error) = view.error {
                bail!(error);
            }
            let is_resolved = view.at_rest || !view.runs.is_empty();
            let mut runs = Vec::new();
            for run in view.runs {
                if !self.ignored.contains(&run.id) {
                    runs.push(self.newest(run).await?);
                }
            }
            for run in &runs {
                self.show(run, runs.len() > 1).await?;
                self.cancel_if_interrupted(run).await?;
            }
            let busy: Vec<String> = runs
                .iter()
                .filter(|run| run.status.is_in_progress())
                .map(|run| format!("{} {}", run.target, run.status))
                .collect();
            if is_resolved && busy.is_empty() {
                if self.interrupts == 0 && self.ask(&runs).await? {
                    continue;
                }
                return Ok(runs);
            }
            ui.show_activity(Some(if is_resolved {
                busy.join(", ")
            } else {
                "reading the source".to_owned()
            }));
            let rest = if runs.len() > 1 {
                (cost * POLLING_SHARE).min(client.transport().pace() * 5)
            } else {
                cost
            };
            let pause =
                async { tokio::join!(client.transport().pause(), tokio::time::sleep(rest)) };
            if self.unless_interrupted(pause).await.is_none() {
                if !self.connection.is_embedded() {
                    bail!("stopped watching; the runs go on, and `cairn cancel` stops them");
                }
                ui.progress("Stopping, and saving state. Interrupt again to kill the tools, which may lose some.");
            }
        }
    }

    async fn unless_interrupted<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let [interrupt, terminate] = &mut self.signals;
        tokio::select! {
            result = work => return Some(result),
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        self.interrupts += 1;
        None
    }

    /// What was asked for is done when a run that took its place, for the same purpose, is.
    async fn newest(&mut self, mut run: RunView) -> anyhow::Result<RunView> {
        while let Some(id) = run.superseded_by.clone().filter(|_| self.interrupts == 0) {
            let newer: RunView = self.connection.client.get(&format!("/runs/{id}")).await?;
            if newer.purpose != run.purpose
                || newer.finished_at.is_some_and(|end| end < run.created_at)
            {
                break;
            }
            if self.superseded.insert(run.id.clone()) {
                let target = &run.target;
                self.connection
                    .ui
                    .progress(format_args!("{target}: superseded; following the newer run {id}"));
            }
            run = newer;
        }
        Ok(run)
    }

    async fn cancel_if_interrupted(&mut self, run: &RunView) -> anyhow::Result<()> {
        let seen = self.seen.entry(run.id.clone()).or_default();
        if seen.cancels < self.interrupts && run.status.is_in_progress() {
            match self
                .connection
                .client
                .post::<RunView>(&format!("/runs/{}/cancel", run.id), &())
                .await
            {
                Ok(_) => seen.cancels += 1,
                // It has just ended, or hasn't been opened yet.
                Err(error) if error.is::<Refused>() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn show(&mut self, run: &RunView, is_one_of_many: bool) -> anyhow::Result<()> {
        let Connection { client, ui, .. } = self.connection;
        let seen = self.seen.entry(run.id.clone()).or_default();
        for round in seen.plans + 1..=run.rounds.len() {
            ui.text(plan_section(self.connection, run, round).await?);
            seen.plans = round;
        }
        let state = Some((run.status, run.message.clone()));
        let has_moved = seen.state != state;
        let may_have_applied = run.rounds.iter().any(|round| round.approval.is_some());
        // What a command prints is what it was run for.
        seen.is_command = run.purpose == Purpose::Command;
        let mut more = (may_have_applied || (seen.is_command && run.status != Status::Queued))
            && (has_moved || matches!(run.status, Status::Planning | Status::Applying));
        while more {
            let page: LogPage = client.query(&format!("/runs/{}/log", run.id), &seen.log).await?;
            let prefix = is_one_of_many.then_some(&run.target);
            seen.apply_lines(&page.text, prefix, run.message.as_deref())
                .into_iter()
                .for_each(|line| ui.progress(line));
            (seen.log, more) = (page.next, page.more);
        }
        let is_news = run.message.is_some()
            || !matches!(run.status, Status::Queued | Status::Starting | Status::Applying);
        if has_moved && is_news {
            let message = run
                .message
                .as_ref()
                .map(|message| format!(": {}", message.trim_end()))
                .unwrap_or_default();
            ui.progress(format_args!(
                "{}: {}{message}",
                run.target,
                status_style(run.status).for_stderr().apply_to(run.status)
            ));
        }
        seen.state = state;
        Ok(())
    }

    /// Puts the next waiting plan to the person at the terminal. Says whether there was one.
    async fn ask(&mut self, runs: &[RunView]) -> anyhow::Result<bool> {
        let Connection { client, ui, .. } = self.connection;
        let is_unasked = |run: &&RunView| {
            run.status == Status::AwaitingApproval && self.seen[&run.id].asked < run.rounds.len()
        };
        let Some((run, round)) = runs
            .iter()
            .find(is_unasked)
            .filter(|_| ui.can_ask())
            .and_then(|run| Some((run, run.rounds.last()?)))
        else {
            return Ok(false);
        };
        self.seen.entry(run.id.clone()).or_default().asked = run.rounds.len();
        let question = format!(
            "Apply to {} ({})? yes, no, or Enter to decide later: ",
            run.target, round.changes
        );
        let decided = match self.unless_interrupted(ui.ask(&question)).await.transpose()?.as_deref()
        {
            Some("yes" | "y") => {
                client
                    .post::<RunView>(
                        &format!("/runs/{}/approve", run.id),
                        &Approve { digest: round.digest },
                    )
                    .await
            }
            Some("no" | "n") => {
                client.post(&format!("/runs/{}/reject?digest={}", run.id, round.digest), &()).await
            }
            _ => return Ok(true),
        };
        decided.map(drop).unwrap_or_else(|error| ui.warn(format_args!("{error:#}")));
        Ok(true)
    }
}

impl Seen {
    /// The log's lines from the apply step. The plan and the error are shown in other ways.
    fn apply_lines(
        &mut self,
        text: &str,
        prefix: Option<&TargetName>,
        error: Option<&str>,
    ) -> Vec<String> {
        self.unfinished_line.push_str(text);
        let whole: String = self
            .unfinished_line
            .drain(..self.unfinished_line.rfind('\n').map_or(0, |at| at + 1))
            .collect();
        let whole = error
            .and_then(|error| whole.trim_end().strip_suffix(error.trim_end()))
            .unwrap_or(&whole);
        let mut lines = Vec::new();
        for line in whole.lines() {
            match line.strip_prefix(STEP_MARK) {
                Some(step) => {
                    self.is_in_shown_step =
                        step == "apply" || (self.is_command && step == "command")
                }
                None if self.is_in_shown_step => lines.push(format!(
                    "  {}{line}",
                    prefix.map(|name| format!("{name} | ")).unwrap_or_default()
                )),
                None => {}
            }
        }
        lines
    }
}

/// One round's plan, with what the rules made of it.
pub async fn plan_section(
    connection: &Connection<'_>,
    run: &RunView,
    round: usize,
) -> anyhow::Result<String> {
    let plan: Plan = connection.client.get(&format!("/runs/{}/plans/{round}", run.id)).await?;
    let record = &run.rounds[round - 1];
    let which = if round > 1 { format!(", round {round}") } else { String::new() };
    let mut text = format!(
        "\n{}{} (run {}{which}, digest {})\n{}",
        style(&run.target).bold(),
        match run.purpose {
            Purpose::Drift => ", what a repair would change",
            _ if run.is_removal => ", deleted from the code",
            _ => "",
        },
        run.id,
        record.digest.short(),
        plan_text(&plan)
    );
    if let Some(approval) = &record.approval {
        text += &format!("Approved by {}.\n", approval.by);
    }
    for reason in &record.verdict.reasons {
        text += &format!("{} {reason}\n", style("Check failed:").yellow());
    }
    if let Some(preview) = &record.departs_from {
        text += &plan
            .departure_from(&connection.client.get(&format!("/runs/{preview}/plans/1")).await?);
    }
    Ok(text + "\n")
}
