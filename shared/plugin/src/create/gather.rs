//! Reading a root, and the local modules that it calls from wherever they are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cairn_model::RepoPath;
use cairn_stacks::syntax::quote;
use pathdiff::diff_paths;
use walkdir::{DirEntry, WalkDir};

use super::{Extraction, exclusions, variables};
use crate::files::{problem_in, shown, unreadable};
use crate::hcl::{self, Document, tfvars};
use crate::manifest::TEMPLATES;
use crate::template::protect;
use crate::{Diagnostic, Diagnostics, File, FileSet, pattern};

#[derive(Default)]
pub(super) struct Gathered {
    /// Everything that goes into the plugin, as it is on disk.
    pub files: FileSet,
    pub root: Vec<Document>,
    /// The files of the modules that are called.
    pub called: Vec<Document>,
    /// In the order of precedence.
    pub tfvars: Vec<Document>,
    /// The real paths of those documents, which a link may give a second name.
    parsed: BTreeSet<PathBuf>,
}

/// Where the files of the source go in the plugin. All of its paths are real ones.
struct Layout<'a> {
    typed: &'a Path,
    root: PathBuf,
    /// The folder above the root and all its modules, and where that goes.
    common: PathBuf,
    external: PathBuf,
}

impl Layout<'_> {
    /// Outside modules keep their places relative to each other.
    fn place(&self, path: &Path) -> String {
        let outside = || self.external.join(path.strip_prefix(&self.common).unwrap_or(path));
        let placed = path.strip_prefix(&self.root).map_or_else(|_| outside(), Path::to_owned);
        shown(&placed).trim_end_matches('/').to_owned()
    }

    /// The path as the user would type it.
    fn typed(&self, path: &Path) -> PathBuf {
        self.typed.join(diff_paths(path, &self.root).unwrap_or_default())
    }

    fn parse(&self, path: &Path) -> Result<(Document, File), Diagnostic> {
        let typed = self.typed(path);
        let file = File::read(&typed)?;
        Ok((Document::parse(&self.place(path), &shown(&typed), &file, None)?, file))
    }
}

type Modules = BTreeMap<PathBuf, Vec<(PathBuf, Document, File)>>;

impl Gathered {
    pub fn read(source: &Path, extraction: &mut Extraction) -> Result<Self, Diagnostics> {
        let root = source.canonicalize().map_err(|error| unreadable(source, error))?;
        let mut external = String::from("external");
        while root.join(&external).exists() {
            external.push('_');
        }
        let mut layout =
            Layout { typed: source, common: root.clone(), root, external: external.into() };
        let modules = read_modules(&mut layout)?;
        let (mut gathered, folders) =
            (Self::default(), modules.keys().cloned().collect::<Vec<_>>());
        for (folder, documents) in modules {
            for (path, mut document, file) in documents {
                document.path = layout.place(&path);
                gathered.parsed.extend(path.canonicalize());
                repoint_calls(&document, &folder, &layout, extraction);
                note_what_stays_behind(&document, extraction);
                gathered.files.add(document.path.clone(), file, &shown(&path))?;
                if folder == layout.root { &mut gathered.root } else { &mut gathered.called }
                    .push(document);
            }
        }
        for name in tfvars::loaded(file_names(source)?) {
            let (document, file) = layout.parse(&layout.root.join(&name))?;
            gathered.files.add(name.clone(), file, &name)?;
            gathered.tfvars.push(document);
            gathered.parsed.extend(layout.root.join(&name).canonicalize());
        }
        for folder in folders
            .iter()
            .filter(|folder| **folder == layout.root || !folder.starts_with(&layout.root))
        {
            gathered.copy_the_rest(folder, &layout, extraction)?;
        }
        Ok(gathered)
    }

    fn copy_the_rest(
        &mut self,
        folder: &Path,
        layout: &Layout,
        extraction: &mut Extraction,
    ) -> Result<(), Diagnostic> {
        let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| unreadable(&layout.typed(folder), error))?;
            let (place, typed) = (layout.place(entry.path()), layout.typed(entry.path()));
            let is_folder = entry.file_type().is_dir();
            // Below an outside module, other Terraform comes along only if it is called.
            if is_folder
                && folder != layout.root
                && file_names(&typed)?.iter().any(|name| hcl::is_configuration(name))
            {
                walk.skip_current_dir();
                continue;
            }
            let mut reason = reason_to_skip(&entry, folder);
            if self.files.0.contains_key(&place) || (is_folder && reason.is_none()) {
                continue;
            } else if is_folder {
                walk.skip_current_dir();
            } else if entry.path().canonicalize().is_ok_and(|real| self.parsed.contains(&real)) {
                reason = Some("it is another name of a file that is in the plugin");
            } else if reason.is_none() {
                let file = File::read(&typed)?;
                reason = exclusions::by_content(&file).or_else(|| unused_secret(&place, &file));
                if reason.is_none() {
                    self.files.add(place, file, &shown(&typed))?;
                }
            }
            if let Some(reason) = reason {
                extraction.note(problem_in(&typed, format!("left out: {reason}")));
            }
        }
        Ok(())
    }
}

fn read_modules(layout: &mut Layout) -> Result<Modules, Diagnostics> {
    let (mut modules, mut problems) = (Modules::new(), Diagnostics::default());
    let mut pending = BTreeSet::from([layout.root.clone()]);
    while let Some(folder) = pending.pop_first() {
        while !folder.starts_with(&layout.common) {
            layout.common.pop();
        }
        let names = hcl::module_files(file_names(&layout.typed(&folder))?);
        if names.is_empty() {
            problems.push(
                problem_in(&layout.typed(&folder), "there is no .tf file here")
                    .help("name the folder of a Terraform root or module"),
            );
        }
        let mut documents = Vec::new();
        for path in names.iter().map(|name| folder.join(name)) {
            match layout.parse(&path) {
                Ok((document, file)) => documents.push((path, document, file)),
                Err(problem) => problems.push(problem),
            }
        }
        for (source, path) in documents.iter().flat_map(|(_, document, _)| document.local_calls()) {
            match folder.join(&path).canonicalize() {
                Ok(called) if called == folder || modules.contains_key(&called) => {}
                Ok(called) => drop(pending.insert(called)),
                Err(error) => problems
                    .push(source.span.error(format!("the module {path} can't be read: {error}"))),
            }
        }
        modules.insert(folder, documents);
    }
    problems.finish().map(|_| modules)
}

fn file_names(folder: &Path) -> Result<Vec<String>, Diagnostic> {
    use cairn_stacks::Files;
    cairn_stacks::Disk(folder.to_owned()).list("").map_err(|error| unreadable(folder, error))
}

fn repoint_calls(document: &Document, folder: &Path, layout: &Layout, extraction: &mut Extraction) {
    let from = document.folder();
    for (source, path) in document.local_calls() {
        let Ok(called) = folder.join(&path).canonicalize() else { continue };
        let to = layout.place(&called);
        if !from
            .parse::<RepoPath>()
            .and_then(|from| from.join(&path))
            .is_ok_and(|reached| reached.as_str() == to)
        {
            let way =
                diff_paths(Path::new("/").join(to), Path::new("/").join(from)).unwrap_or_default();
            let way = format!("{}{}", if way.starts_with("..") { "" } else { "./" }, way.display());
            extraction.edit(document).replace(source.span.range.clone(), protect(&quote(&way)));
        }
    }
}

fn note_what_stays_behind(document: &Document, extraction: &mut Extraction) {
    for settings in document.body.blocks("terraform").filter(|_| document.folder().is_empty()) {
        for block in settings
            .body
            .blocks
            .iter()
            .filter(|block| matches!(block.kind.as_str(), "backend" | "cloud"))
        {
            extraction.note(block.span.error("the backend stays as it is, so every folder that is rendered from the plugin shares one state").help("remove it from the plugin, with any credentials in it"));
        }
    }
    for attribute in hcl::attributes(&document.body) {
        let source = &attribute.value.span.source;
        for span in attribute.value.paths.iter().map(|path| source.span(path.clone())) {
            let Some(found) =
                pattern!(r#"^"(\$\{path\.module\}/)?(?:\$\{path\.\w+\}/)?(\.\.[^"$]*)"#)
                    .captures(span.text())
            else {
                continue;
            };
            let base = if found.get(1).is_some() { document.folder() } else { "" };
            if format!("./{base}/{}", &found[2]).parse::<RepoPath>().is_err() {
                extraction.note(
                    span.error("this file is outside the folder, and doesn't come along")
                        .help("copy it into the plugin, and change the path"),
                );
            }
        }
    }
}

fn reason_to_skip(entry: &DirEntry, folder: &Path) -> Option<&'static str> {
    let Some(name) = entry.file_name().to_str() else { return Some("its name is not UTF-8") };
    exclusions::by_name(name).or_else(|| {
        if entry.file_type().is_dir() {
            return entry.path().join(TEMPLATES).is_dir().then_some("it is a plugin");
        }
        // A link gives its target another name, and so must not let an excluded file in.
        let real = entry.path().canonicalize().ok().filter(|real| real.is_file());
        match real.as_ref().and_then(|real| real.strip_prefix(folder).ok()) {
            Some(target) => {
                target.iter().find_map(|name| exclusions::by_name(&name.to_string_lossy()))
            }
            None => Some("it is neither a plain file nor a link to one in the folder"),
        }
    })
}

/// For Terraform that the root doesn't load, such as an example.
fn unused_secret(path: &str, file: &File) -> Option<&'static str> {
    let text = String::from_utf8_lossy(&file.bytes);
    if !hcl::is_configuration(path) || !(text.contains("sensitive") || text.contains("ephemeral")) {
        return None;
    }
    let is_clean = Document::parse(path, path, file, None)
        .is_ok_and(|document| variables::secret_defaults(&[document]).is_empty());
    (!is_clean).then_some("nothing calls it, and it may give a sensitive variable a default")
}
