//! `init`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use cairn_adopt::{Adoption, DEFINITIONS_FILE};
use serde_json::json;

use crate::project::Project;
use crate::ui::Ui;

pub fn init(project: &Project, only_prints: bool, ui: &Ui) -> anyhow::Result<()> {
    let (file, origin) =
        (project.resolve(Path::new(DEFINITIONS_FILE)), cairn_source::origin(&project.dir));
    let shown = file.display();
    ensure!(
        only_prints || !file.exists(),
        "{shown} exists already; `cairn init --print` shows the definitions that it lacks"
    );
    let Adoption { yaml, stacks, notes } = cairn_adopt::adopt(&project.checkout, origin.as_ref())?;
    notes.iter().for_each(|note| ui.warn(note));
    let result = json!({ "stacks": stacks, "notes": notes, "definitions": yaml });
    if stacks.is_empty() {
        ui.progress("There is nothing to define.");
        return ui.result(&result, String::new);
    }
    if only_prints {
        return ui.result(&result, || yaml);
    }
    File::create_new(&file)
        .and_then(|mut it| it.write_all(yaml.as_bytes()))
        .with_context(|| format!("{shown} can't be written"))?;
    let count = if let [one] = &stacks[..] {
        format!("the stack {one}")
    } else {
        format!("{} stacks", stacks.len())
    };
    let mode =
        if origin.is_some() { " Nothing can be applied while it says planOnly." } else { "" };
    ui.result(&result, || {
        format!("Wrote {shown}, with {count}. Read it, then run `cairn plan`.{mode}\n")
    })
}
