//! `plugin render`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use cairn_plugin::{Existing, Input, Manifest, Plugin, Rendered, Values};
use clap::Args;
use console::Term;
use serde_json::{Value, json};

use super::{counted, texts};
use crate::ui::Ui;

#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    filling: Filling,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that exist with other content
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Filling {
    /// The plugin's folder
    plugin: PathBuf,
    /// Give an input a value, which wins over the file's
    #[arg(long = "input", value_name = "NAME=VALUE")]
    inputs: Vec<String>,
    /// A YAML or JSON map of inputs
    #[arg(long, value_name = "FILE")]
    inputs_file: Option<PathBuf>,
}

impl Filling {
    pub fn render(&self, dir: &Path, ui: &Ui) -> anyhow::Result<(Manifest, Rendered)> {
        let plugin = Plugin::load(&dir.join(&self.plugin))?;
        let mut values = match &self.inputs_file {
            Some(file) => plugin.read_inputs(&dir.join(file))?,
            None => Values::new(),
        };
        for assignment in &self.inputs {
            // Not left to clap, whose message would repeat what may be a secret.
            let (name, typed) = assignment.split_once('=').context("write --input NAME=VALUE")?;
            let value = plugin
                .parse_input(name, typed)
                .map_err(|problem| anyhow!("the input {name} {problem}"))?;
            values.insert(name.to_owned(), value);
        }
        while let Some(input) = plugin.next_missing(&values).filter(|_| ui.can_ask()) {
            values.insert(input.name.clone(), ask(input, ui)?);
        }
        let rendered = plugin.render(&values)?;
        Ok((plugin.manifest, rendered))
    }
}

impl Render {
    pub fn run(self, dir: &Path, ui: &Ui) -> anyhow::Result<()> {
        let (_, rendered) = self.filling.render(dir, ui)?;
        let existing = if self.force { Existing::Replace } else { Existing::Refuse };
        rendered.files.write(&dir.join(&self.out), existing)?;

        let (files, warnings): (Vec<_>, _) =
            (rendered.files.0.keys().collect(), texts(&rendered.warnings));
        warnings.iter().for_each(|warning| ui.warn(warning));
        ui.result(&json!({ "out": self.out, "files": files, "warnings": warnings }), || {
            format!("Wrote {} to {}.\n", counted(files.len(), "file"), self.out.display())
        })
    }
}

/// Asks until the answer is valid. An empty one gives up, as the end of input does.
fn ask(input: &Input, ui: &Ui) -> anyhow::Result<Value> {
    let terminal = Term::stderr();
    input.help.iter().for_each(|help| ui.progress(help));
    let choices = if input.items.is_empty() {
        String::new()
    } else {
        format!(" [{}]", input.items.join(", "))
    };
    loop {
        terminal.write_str(&format!("{} ({}){choices}: ", input.label, input.name))?;
        let typed = if input.is_secret {
            Some(terminal.read_secure_line()?)
        } else {
            io::stdin().lines().next().transpose()?
        };
        let typed = typed.filter(|typed| !typed.is_empty());
        match input
            .parse(&typed.with_context(|| format!("the input {} was given no value", input.name))?)
        {
            Ok(value) => return Ok(value),
            Err(problem) => ui.progress(format_args!("It {problem}.")),
        }
    }
}
