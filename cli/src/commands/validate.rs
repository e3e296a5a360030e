//! `validate`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cairn_model::definition::{Definitions, RepositoryChoice, Stack};
use cairn_model::imports::Dependency;
use cairn_model::plugin::PluginUse;
use cairn_model::tool::Tool;
use cairn_plugin::{Diagnostics, Instance};
use cairn_source::Tree;
use cairn_stacks::{Disk, is_component_file, is_deployment_file};
use cairn_workflow::Order;
use serde_json::json;

use crate::Exit;
use crate::project::Project;
use crate::ui::Ui;

pub fn validate(project: &Project, files: &[PathBuf], ui: &Ui) -> anyhow::Result<Exit> {
    let definitions = if files.is_empty() {
        project.contents(ui).map(|contents| contents.definitions)
    } else {
        let loaded = cairn_definitions::load(
            &files.iter().map(|file| project.resolve(file)).collect::<Vec<_>>(),
        );
        loaded
            .inspect(|loaded| loaded.notes.iter().for_each(|note| ui.warn(note)))
            .map(|it| it.definitions)
            .map_err(Into::into)
    };
    let (stacks, errors) = match definitions {
        Err(error) => (Vec::new(), vec![format!("{error:#}")]),
        Ok(none) if none == Definitions::default() => (
            Vec::new(),
            vec![format!(
                "{} has no definitions, Terraform roots or Terraform Stacks",
                project.checkout.path().display()
            )],
        ),
        Ok(definitions) => {
            (definitions.stacks.keys().cloned().collect(), check_stacks(project, &definitions, ui))
        }
    };
    errors.iter().for_each(|error| ui.error(error));
    let summary = || match (errors.is_empty(), stacks.len()) {
        (false, _) => String::new(),
        (true, 1) => "1 stack is valid.\n".to_owned(),
        (true, count) => format!("{count} stacks are valid.\n"),
    };
    ui.result(&json!({ "valid": errors.is_empty(), "stacks": stacks, "errors": errors }), summary)?;
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

fn check_stacks(project: &Project, definitions: &Definitions, ui: &Ui) -> Vec<String> {
    let (checkout, tree) = (&project.checkout, Tree::of_checkout(&project.checkout));
    let (mut errors, mut checked) = (check_links(definitions, ui), BTreeSet::new());
    for (name, stack) in &definitions.stacks {
        errors.extend(
            cairn_stacks::validate_rules(&stack.rules)
                .0
                .iter()
                .map(|problem| format!("{name}: {problem}")),
        );
        if !tree.holds(checkout, stack, url(definitions, stack)) {
            ui.warn(format_args!(
                "{name}: its files are not in this folder, so only its definition was checked"
            ));
            continue;
        }
        let source = tree.locate(checkout, &stack.source);
        if let plugins @ [_, ..] = stack.settings.tool.plugins() {
            let (tolerated, fatal): (Vec<_>, Vec<_>) =
                (plugin_problems(plugins, &checkout.top.join(source.workdir.as_str())).0)
                    .into_iter()
                    .partition(|it| it.tolerated);
            tolerated.iter().for_each(|warning| ui.warn(format_args!("{name}: {warning}")));
            errors.extend(fatal.iter().map(|error| format!("{name}: {error}")));
            continue;
        }
        let entries =
            checkout.top.join(source.workdir.as_str()).read_dir().into_iter().flatten().flatten();
        let mut names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        if stack.settings.tool != Tool::Terraform
            || !names.any(|file| is_component_file(&file) || is_deployment_file(&file))
        {
            match tree.capture(&source, &stack.settings) {
                Ok(capture) => errors.extend(capture.unparsable.iter().map(|file| {
                    format!("{file}: the syntax is broken; `cairn plan {name}` says where")
                })),
                Err(error) => errors.push(format!("{name}: {error:#}")),
            }
        } else if checked.insert(source.workdir.clone()) {
            let problems =
                cairn_stacks::Stack::validate(&Disk(checkout.top.clone()), source.workdir.as_str());
            errors.extend(problems.0.iter().map(ToString::to_string));
        }
    }
    errors
}

/// Inputs that read other stacks have no values yet, and then the plugins are only linted.
fn plugin_problems(plugins: &[PluginUse], workdir: &Path) -> Diagnostics {
    let instances = Vec::from_iter(plugins.iter().map(|it| Instance::of(it, workdir)));
    if plugins.iter().any(|it| !cairn_template::reads(&json!(it.inputs).to_string()).is_empty()) {
        return cairn_plugin::lint(&Vec::from_iter(instances.into_iter().map(|it| it.folder)));
    }
    cairn_plugin::compose(&instances, &Default::default())
        .map_or_else(|problems| problems, |root| root.warnings)
}

/// A name that these files don't define is only a warning, since a deployed Cairn may have it.
fn check_links(definitions: &Definitions, ui: &Ui) -> Vec<String> {
    let names: Vec<_> = definitions.stacks.keys().collect();
    let mut upstreams = vec![Vec::new(); names.len()];
    for (own, (name, stack)) in definitions.stacks.iter().enumerate() {
        for Dependency { on, .. } in &stack.settings.dependencies {
            match names.binary_search(&&on.stack) {
                // Other deployments of that stack may depend on this one.
                Ok(_) if on.deployment.is_some() => {}
                Ok(upstream) => upstreams[own].push(upstream),
                Err(_) => {
                    ui.warn(format_args!("{name}: it depends on {on}, which is not defined here"))
                }
            }
        }
    }
    Order::of(&upstreams).cycles(|index| names[index]).into_iter().map(|(_, error)| error).collect()
}

fn url<'a>(definitions: &'a Definitions, stack: &'a Stack) -> Option<&'a cairn_model::GitUrl> {
    match stack.source.repository.as_ref()? {
        RepositoryChoice::Named(name) => {
            definitions.repositories.get(name).map(|repository| &repository.url)
        }
        RepositoryChoice::Url(url) => Some(url),
    }
}
