//! What the folders themselves show.

use std::collections::BTreeSet;
use std::path::Path;

use cairn_model::RepoPath;

use crate::draft::{Draft, Kind};

pub struct Found {
    /// And Terraform Stacks.
    roots: Vec<RepoPath>,
    pulumi_projects: Vec<RepoPath>,
    pub terragrunt_units: BTreeSet<RepoPath>,
}

impl Found {
    pub fn in_folder(dir: &Path, notes: &mut Vec<String>) -> anyhow::Result<Self> {
        let terragrunt_units =
            BTreeSet::from_iter(cairn_source::folders_with(dir, &["terragrunt.hcl"])?);
        notes.extend(
            terragrunt_units
                .iter()
                .map(|unit| format!("{unit} is passed over: Cairn doesn't run Terragrunt units")),
        );
        // Without Terragrunt, a unit's own code has neither its backend nor its inputs.
        let mut roots = cairn_source::discover(dir)?;
        roots.retain(|root| !terragrunt_units.contains(root));
        let pulumi_projects = cairn_source::folders_with(dir, &["Pulumi.yaml", "Pulumi.yml"])?;
        Ok(Self { roots, pulumi_projects, terragrunt_units })
    }

    pub fn drafts(&self, dir: &Path) -> Vec<Draft> {
        let at = |folder: &RepoPath, kind| Draft {
            name: cairn_source::name_of(dir, folder),
            folder: folder.clone(),
            kind,
            ..Draft::default()
        };
        let mut drafts = Vec::new();
        for root in &self.roots {
            let is_stack =
                file_names(dir, root).iter().any(|name| cairn_stacks::is_component_file(name));
            drafts.push(at(root, if is_stack { Kind::TerraformStack } else { Kind::Terraform }));
        }
        for project in &self.pulumi_projects {
            let files = file_names(dir, project);
            let mut stacks = Vec::from_iter(files.iter().filter_map(|name| {
                let name = name.strip_prefix("Pulumi.")?;
                name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))
            }));
            if stacks.is_empty() {
                stacks.push("dev");
            }
            drafts.extend(stacks.into_iter().map(|stack| {
                let draft = at(project, Kind::Pulumi(stack.to_owned()));
                let advice = format!(
                    "{project} keeps its state where it is. Unless its Pulumi.yaml says where, set \
                     configuration.pulumi.backendUrl; for a new stack, remove manageState"
                );
                Draft { name: format!("{}-{stack}", draft.name), losses: vec![advice], ..draft }
            }));
        }
        drafts
    }
}

fn file_names(dir: &Path, folder: &RepoPath) -> BTreeSet<String> {
    let entries = dir.join(folder.as_str()).read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}
