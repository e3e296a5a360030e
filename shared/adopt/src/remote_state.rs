//! Tells from `terraform_remote_state` which roots read which.

use std::collections::HashMap;
use std::path::Path;

use cairn_model::definition::Engine;
use cairn_source::Backend;

use crate::draft::Draft;

/// The settings that tell one state from another, across the remote backends.
const ADDRESS: [&str; 11] = [
    "address",
    "bucket",
    "container_name",
    "key",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "workspaces",
];

/// A root that can't be read gets no suggestions; its plan will say what is wrong.
pub fn suggest_dependencies(dir: &Path, drafts: &mut [Draft]) {
    let workdir = |draft: &Draft| dir.join(draft.folder.as_str());
    let mut owners = HashMap::<_, Vec<String>>::new();
    // Which workspace a block reads is seldom a constant.
    let is_default = |draft: &&Draft| draft.workspace.as_ref().is_none_or(|it| it == "default");
    for draft in drafts.iter().filter(|it| it.is_root()).filter(is_default) {
        let Ok(backend) =
            cairn_source::backend(&workdir(draft), Engine::Opentofu, &draft.backend_config)
        else {
            continue;
        };
        let backend = backend
            .unwrap_or_else(|| Backend { kind: "local".to_owned(), settings: Default::default() });
        if let Some(address) = address(draft, &backend) {
            owners.entry(address).or_default().push(draft.name.clone());
        }
    }
    for draft in drafts.iter_mut().filter(|it| it.is_root()) {
        let inputs =
            cairn_source::inputs(&workdir(draft), Engine::Opentofu, &[]).unwrap_or_default();
        let read =
            inputs.remote_states.iter().filter_map(|it| owners.get(&address(draft, it)?)).flatten();
        draft.reads = read
            .filter(|it| **it != draft.name && !draft.depends_on.contains(*it))
            .cloned()
            .collect();
    }
}

fn address(root: &Draft, backend: &Backend) -> Option<String> {
    if backend.kind == "local" {
        let path = backend.local_path().unwrap_or_else(|| "terraform.tfstate".to_owned());
        return Some(root.folder.join(&path).ok()?.to_string());
    }
    let parts =
        ADDRESS.iter().filter_map(|name| Some(format!("{name}={}", backend.settings.get(*name)?)));
    let parts = Vec::from_iter(parts).join(" ");
    (!parts.is_empty() && !parts.contains("${")).then(|| format!("{} {parts}", backend.kind))
}
