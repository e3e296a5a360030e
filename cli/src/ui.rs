//! All that the CLI prints. Results go to standard output and progress to standard error, and
//! both are plain when they aren't a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use cairn_model::plan::Plan;
use cairn_model::run::Status;
use console::{Style, measure_text_width, style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

pub struct Ui {
    pub is_json: bool,
    spinner: Mutex<Option<ProgressBar>>,
}

impl Ui {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, spinner: Mutex::default() }
    }

    /// A reader that has gone away, as `head` does, is no reason to abandon a run.
    fn write(&self, mut stream: impl Write, text: impl Display) {
        let mut write = || drop(write!(stream, "{text}").and_then(|()| stream.flush()));
        match &*self.spinner.lock().expect("no holder panics") {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    pub fn progress(&self, line: impl Display) {
        self.write(io::stderr(), format_args!("{line}\n"));
    }

    pub fn warn(&self, line: impl Display) {
        self.progress(format_args!("{} {line}", style("warning:").yellow().bold().for_stderr()));
    }

    pub fn error(&self, error: impl Display) {
        self.progress(format_args!("{} {error}", style("error:").red().bold().for_stderr()));
    }

    /// Ends the command. With `--json`, standard output gets its one object all the same.
    pub fn failure(&self, error: &anyhow::Error) {
        let error = format!("{error:#}");
        let _ = self.result(&json!({ "error": error, "runs": [] }), String::new);
        self.error(error);
    }

    /// Text for people, which makes way on standard output when that is for JSON.
    pub fn text(&self, text: impl Display) {
        if self.is_json {
            self.write(io::stderr(), console::strip_ansi_codes(&text.to_string()))
        } else {
            self.write(io::stdout(), text)
        }
    }

    /// The command's result: `value` with `--json`, and otherwise `text`.
    pub fn result(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        self.show_activity(None);
        self.write(
            io::stdout(),
            if self.is_json { serde_json::to_string_pretty(value)? + "\n" } else { text() },
        );
        Ok(())
    }

    /// A file's content, for standard output. Half of one is worse than none, so a failure counts.
    pub fn export(&self, content: impl Display) -> anyhow::Result<()> {
        self.show_activity(None);
        let mut output = io::stdout();
        write!(output, "{content}")
            .and_then(|()| output.flush())
            .context("standard output can't be written")
    }

    /// One moving line at a terminal, and nothing elsewhere.
    pub fn show_activity(&self, activity: Option<String>) {
        let mut spinner = self.spinner.lock().expect("no holder panics");
        match activity.filter(|_| io::stderr().is_terminal()) {
            Some(activity) => spinner.get_or_insert_with(new_spinner).set_message(activity),
            None => spinner.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// The answer, trimmed and in lower case.
    pub async fn ask(&self, question: &str) -> anyhow::Result<String> {
        self.show_activity(None);
        self.write(io::stderr(), question);
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
        Ok(line.unwrap_or_default().trim().to_lowercase())
    }
}

fn new_spinner() -> ProgressBar {
    let look = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}")
        .expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(look);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

pub fn status_style(status: Status) -> Style {
    match status {
        _ if status.is_success() => Style::new().green(),
        Status::Failed | Status::Held => Style::new().red(),
        Status::AwaitingApproval | Status::Drifted => Style::new().yellow(),
        _ => Style::new(),
    }
}

pub fn plan_text(plan: &Plan) -> String {
    let line = |line: &str| {
        let look = match line.split_whitespace().next() {
            Some("-" | "-/+") => Style::new().red(),
            Some("+") => Style::new().green(),
            Some("~") => Style::new().yellow(),
            Some("?") => Style::new().cyan(),
            Some("Plan:") => Style::new().bold(),
            _ => Style::new(),
        };
        format!("{}\n", look.apply_to(line))
    };
    plan.to_string().lines().map(line).collect()
}

pub fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: Vec<[String; COLUMNS]> =
        [heading.map(|title| style(title).bold().to_string())].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|at| {
        rows.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0)
    });
    let line = |row: &[String; COLUMNS]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| console::pad_str(cell, width + 2, console::Alignment::Left, None));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
