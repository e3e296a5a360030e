//! Where a stack's files come from.

use cairn_model::definition::{RepositoryChoice, Source, Stack};
use cairn_model::{Name, RepoPath};

use crate::document::{Dialect, Kind, reference};
use crate::field::{Field, Object};

/// The longest name that git hosts take for a ref.
const MAX_REF_BYTES: usize = 255;

/// From `repositoryRef` and `git`.
pub(crate) fn located(spec: &Object, dialect: Dialect, namespace: &Name) -> Source {
    let mut source = Stack::discovered(RepoPath::default()).source;
    source.repository = (spec.get("repositoryRef"))
        .and_then(|field| reference(field, Kind::GitRepository, namespace))
        .map(RepositoryChoice::Named);
    let git = field(spec, "git", dialect);
    if let Some(git) = git.and_then(|git| git.object(&["ref", "folder", "files", "url"])) {
        if let Some(name) = field(&git, "ref", dialect).and_then(git_ref) {
            source.git_ref = name;
        }
        source.folder = field(&git, "folder", dialect).and_then(Field::parse).unwrap_or_default();
        source.extra_paths = git.list("files", |item| {
            let path: RepoPath = item.parse()?;
            let is_pattern = path.as_str().contains(['*', '?']);
            item.ensure(path, !is_pattern, "can't be a pattern; name a file or a folder")
        });
        if let Some(url) = git.get("url") {
            if let Some(replaced) = spec.get("repositoryRef") {
                replaced.ignore("git.url replaces it");
            }
            source.repository = url.parse().map(RepositoryChoice::Url);
        }
    }
    Source { workdir: source.folder.clone(), ..source }
}

pub(crate) fn source(spec: &Object, dialect: Dialect, namespace: &Name) -> Source {
    let mut source = located(spec, dialect, namespace);
    let workdir = spec.get("workdir").and_then(|field| {
        let joined = source.folder.join(field.text()?);
        joined.map_or_else(|error| field.fail(format_args!("is not valid: {error}")), Some)
    });
    source.workdir = workdir.unwrap_or_else(|| source.folder.clone());
    if let Some(seconds) = spec.get("interval").and_then(Field::seconds) {
        source.poll_seconds = seconds;
    }
    source
}

/// A field that Plural requires and Cairn has a default for.
fn field<'a, 'b>(object: &'b Object<'a>, name: &str, dialect: Dialect) -> Option<&'b Field<'a>> {
    if dialect == Dialect::Plural { object.require(name) } else { object.get(name) }
}

fn git_ref(field: &Field) -> Option<String> {
    let name = field.word()?;
    let is_valid = name.len() <= MAX_REF_BYTES
        && !name.starts_with('-')
        && !name.contains(['~', '^', ':', '?', '*', '[', '\\'])
        && !name.contains("..");
    field.ensure(name, is_valid, "must be a branch, a tag or a full commit id")
}
