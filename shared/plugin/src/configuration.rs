//! A rendered plugin, parsed.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::RepoPath;
use cairn_stacks::syntax::Span;

use crate::hcl::{self, Document, Lines, tfvars};
use crate::{Diagnostics, File, FileSet};

/// Its spans give the lines of the templates.
#[derive(Default)]
pub(crate) struct Configuration {
    pub files: FileSet,
    /// By folder: the top, and the modules that it calls.
    pub modules: BTreeMap<String, Vec<Document>>,
    pub tfvars: Vec<Document>,
    /// The fields that are read from each connection, with one place for each.
    pub reads: BTreeMap<String, BTreeMap<String, Span>>,
}

impl Configuration {
    pub fn top(&self) -> &[Document] {
        self.modules.get("").map_or(&[], Vec::as_slice)
    }

    /// Parses what Terraform would load, and no more: a plugin may carry examples.
    pub fn parse(
        &mut self,
        origins: &BTreeMap<String, (String, Lines)>,
    ) -> Result<(), Diagnostics> {
        let mut problems = Diagnostics::default();
        let parse = |path: &str, file: &File, problems: &mut Diagnostics| {
            let (origin, lines) = &origins[path];
            Document::parse(path, origin, file, Some(lines))
                .map_err(|problem| problems.push(problem))
                .ok()
        };
        for path in tfvars::loaded(self.files.names_in("")) {
            self.tfvars.extend(parse(&path, &self.files.0[&path], &mut problems));
        }
        let (mut pending, mut seen) =
            (vec![RepoPath::default()], BTreeSet::from([RepoPath::default()]));
        while let Some(folder) = pending.pop() {
            let paths = hcl::module_files(self.files.names_in(folder.as_str()))
                .into_iter()
                .filter_map(|name| folder.join(&name).ok());
            let documents: Vec<_> = paths
                .filter_map(|path| {
                    parse(path.as_str(), &self.files.0[path.as_str()], &mut problems)
                })
                .collect();
            for (source, path) in documents.iter().flat_map(Document::local_calls) {
                match folder.join(&path) {
                    Ok(called) if called.is_top() || self.files.has(called.as_str()) => {
                        pending.extend(seen.insert(called.clone()).then_some(called))
                    }
                    _ => problems.push(
                        source
                            .span
                            .error(format!("the module {path} is not in the plugin"))
                            .help("copy it into templates-deploy"),
                    ),
                }
            }
            self.modules.insert(folder.as_str().to_owned(), documents);
        }
        problems.finish().map(drop)
    }
}
