//! Choosing the files and documents to load.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cairn_model::ObjectRef;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;

use crate::collection::Collection;
use crate::document::{Glance, Kind, is_flux_repository, peek_reference};
use crate::file::YamlFile;
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Errors, Loaded, Location, garden};

const SKIPPED_FOLDERS: [&str; 5] =
    [".git", ".cairn", ".terraform", ".terragrunt-cache", "node_modules"];

/// Which Secrets and ConfigMaps to take from files that hold no definitions.
#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    All,
    /// Those that definitions refer to, and these Secrets.
    Referenced(&'a [ObjectRef]),
}

#[derive(Default)]
pub(crate) struct Search {
    collection: Collection,
    /// By real path, so that a file named twice, or linked to, is loaded once.
    loaded: HashSet<PathBuf>,
}

impl Search {
    pub fn file(&mut self, path: &Path) {
        match YamlFile::read(path) {
            Ok(file) if garden::is_garden_file(path) => self.take_garden(&file, None),
            Ok(file) => self.whole(&file),
            Err(error) => self.collection.error(unreadable(path, &error)),
        }
    }

    pub fn whole(&mut self, file: &YamlFile) {
        match file.documents() {
            // With `--prune`, a failed export would otherwise delete every stack.
            Ok(documents) if documents.is_empty() => {
                self.collection.error(about(&file.path, "the file holds no definitions".to_owned()))
            }
            Ok(documents) => self.take(file, &documents, |_| true),
            Err(problem) => self.collection.error(problem),
        }
    }

    pub fn folder(&mut self, dir: &Path, data: Data<'_>) {
        if let Err(error) = dir.read_dir() {
            return self.collection.error(unreadable(dir, &error));
        }
        let (mut with_data, mut of_flux) = (Vec::new(), Vec::new());
        let (of_garden, paths): (Vec<_>, Vec<_>) =
            yaml_files(dir).into_iter().partition(|path| garden::is_garden_file(path));
        let of_garden: Vec<_> =
            of_garden.iter().filter_map(|path| YamlFile::read(path).ok()).collect();
        // A project that has nothing for Cairn isn't worth a note on each of its actions.
        if of_garden.iter().any(YamlFile::mentions_pulumi) {
            of_garden.iter().for_each(|file| self.take_garden(file, Some(dir)));
        }
        for path in paths {
            // A file that this user may not read, such as a container's, isn't theirs to run.
            let Ok(file) = YamlFile::read(&path) else { continue };
            if file.mentions_flux() {
                of_flux.push(path.clone());
            }
            if !self.take_definitions(&file) && file.may_hold_data() {
                with_data.push(path);
            }
        }
        for file in of_flux.iter().filter_map(|path| YamlFile::read(path).ok()) {
            self.take_flux_repositories(&file);
        }
        let mut wanted = self.collection.data_references();
        if let Data::Referenced(secrets) = data {
            wanted.extend(secrets.iter().map(|name| (Kind::Secret, name.clone())));
        }
        for path in with_data {
            let takes_all = matches!(data, Data::All) && !self.collection.is_manifest(&path);
            if (takes_all || !wanted.is_empty())
                && let Ok(file) = YamlFile::read(&path)
            {
                self.take_data(&file, (!takes_all).then_some(&wanted));
            }
        }
    }

    /// Only those that services name, since the others are Flux's own business.
    fn take_flux_repositories(&mut self, file: &YamlFile) {
        for document in items(&file.documents().unwrap_or_default()) {
            if is_flux_repository(document)
                && peek_reference(document)
                    .is_some_and(|it| self.collection.lacks_helm_repository(&it))
            {
                self.collection.add(&file.path, document);
            }
        }
    }

    pub fn finish(self) -> Result<Loaded, Errors> {
        self.collection.finish()
    }

    fn take_garden(&mut self, file: &YamlFile, searched: Option<&Path>) {
        match (file.documents(), garden::Place::of(&file.path, searched)) {
            _ if !self.is_new(file) => {}
            (Ok(documents), Ok(place)) => {
                documents
                    .iter()
                    .for_each(|it| _ = self.collection.add_from_garden(&file.path, it, &place));
            }
            (Err(problem), _) => self.collection.error(problem),
            (_, Err(error)) => self
                .collection
                .error(about(&file.path, format!("can't be placed in its project: {error}"))),
        }
    }

    fn is_new(&mut self, file: &YamlFile) -> bool {
        self.loaded.insert(file.path.canonicalize().unwrap_or_else(|_| file.path.clone()))
    }

    /// Whether the file is ours. If so, its Secrets and ConfigMaps are taken too.
    fn take_definitions(&mut self, file: &YamlFile) -> bool {
        if !file.may_hold_definitions() {
            return false;
        }
        let documents = match file.documents() {
            Ok(documents) => documents,
            Err(problem) => {
                let is_ours = file.seems_ours();
                if is_ours {
                    self.collection.error(problem);
                }
                return is_ours;
            }
        };
        let is_ours = items(&documents).any(|document| Glance::at(document).is_ours());
        if is_ours {
            self.take(file, &documents, |document| {
                let glance = Glance::at(document);
                // A header that names nobody is a mistake, not another tool's document.
                glance.is_ours()
                    || glance.data_kind().is_some()
                    || document.peek("apiVersion").is_none()
            });
        }
        is_ours
    }

    /// Takes the Secrets and ConfigMaps in `wanted`, or with `None` all of them.
    fn take_data(&mut self, file: &YamlFile, wanted: Option<&BTreeSet<(Kind, ObjectRef)>>) {
        let is_named = |(_, it): &(Kind, ObjectRef)| file.mentions(it.name.as_str());
        if wanted.is_some_and(|wanted| !wanted.iter().any(is_named)) {
            return;
        }
        match file.documents() {
            Ok(documents) => self.take(file, &documents, |document| {
                let Some(kind) = Glance::at(document).data_kind() else { return false };
                wanted.is_none_or(|wanted| {
                    peek_reference(document).is_some_and(|name| wanted.contains(&(kind, name)))
                })
            }),
            Err(problem) if file.seems_data() => self.collection.error(problem),
            Err(_) => {}
        }
    }

    fn take(&mut self, file: &YamlFile, documents: &[Rc<Node>], is_wanted: impl Fn(&Node) -> bool) {
        if self.is_new(file) {
            for document in items(documents).filter(|document| is_wanted(document)) {
                self.collection.add(&file.path, document);
            }
        }
    }
}

/// The documents, with each `List`, as `kubectl get -o yaml` prints it, replaced by its items.
fn items(documents: &[Rc<Node>]) -> impl Iterator<Item = &Rc<Node>> {
    documents.iter().flat_map(|document| match document.peek("items").map(|items| &items.value) {
        Some(Value::List(items)) if document.peek_text("kind") == Some("List") => items.as_slice(),
        _ => std::slice::from_ref(document),
    })
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    about(path, format!("can't be read: {error}"))
}

fn about(path: &Path, message: String) -> Diagnostic {
    Diagnostic { location: Location { file: path.to_owned(), line: 1 }, message }
}

/// The YAML files under `dir`, sorted: also those that git ignores, unless it ignores their folder.
fn yaml_files(dir: &Path) -> Vec<PathBuf> {
    let mut yaml = OverrideBuilder::new(dir);
    let yaml = (yaml.case_insensitive(true).and_then(|yaml| yaml.add("*.{yaml,yml}")?.build()))
        .expect("the pattern is valid");
    // Outside a repository, ignore files above the folder have no say.
    let in_repository =
        dir.canonicalize().is_ok_and(|dir| dir.ancestors().any(|top| top.join(".git").exists()));
    let mut walk = WalkBuilder::new(dir);
    walk.hidden(false).ignore(false).require_git(in_repository).parents(in_repository);
    walk.overrides(yaml).filter_entry(|entry| {
        let name = entry.file_name();
        let is_of_a_chart =
            name == "templates" && entry.path().with_file_name("Chart.yaml").exists();
        !is_of_a_chart && SKIPPED_FOLDERS.iter().all(|skipped| name != *skipped)
    });
    let entries =
        walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let mut files: Vec<_> =
        entries.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}
