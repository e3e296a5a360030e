//! The Garden Project around an action, which holds its defaults.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cairn_model::RepoPath;

use super::{flag, plain};
use crate::diagnostic::Report;
use crate::field::Field;
use crate::file::YamlFile;
use crate::yaml::Node;

const DEFAULT_BACKEND: &str = "https://api.pulumi.com";

pub(crate) fn is_garden_file(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_yaml = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yml") || it.eq_ignore_ascii_case("yaml"));
    is_yaml && (stem == "garden" || stem.ends_with(".garden"))
}

/// Where a file of actions lies.
pub(crate) struct Place {
    /// From the repository's top, or outside one from the folder that is searched.
    pub folder: RepoPath,
    project: Option<(PathBuf, Rc<Node>)>,
}

impl Place {
    pub fn of(file: &Path, searched: Option<&Path>) -> Result<Self, Box<dyn Error>> {
        let folder =
            std::path::absolute(file)?.parent().ok_or("it is in no folder")?.canonicalize()?;
        let repository = folder.ancestors().find(|it| it.join(".git").exists());
        let project = folder
            .ancestors()
            .take_while(|it| repository.is_none_or(|top| it.starts_with(top)))
            .find_map(project_in);
        let top = match (repository, searched) {
            (Some(top), _) => top.to_owned(),
            (None, Some(searched)) => searched.canonicalize()?,
            (None, None) => {
                project.as_ref().and_then(|(file, _)| file.parent()).unwrap_or(&folder).to_owned()
            }
        };
        Ok(Self {
            folder: RepoPath::default().join(&folder.strip_prefix(top)?.to_string_lossy())?,
            project,
        })
    }
}

fn project_in(folder: &Path) -> Option<(PathBuf, Rc<Node>)> {
    let files = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    files.filter(|path| is_garden_file(path)).find_map(|path| {
        let documents = YamlFile::read(&path).ok()?.documents().ok()?;
        Some((path, documents.into_iter().find(|it| it.peek_text("kind") == Some("Project"))?))
    })
}

pub(super) struct Project {
    /// The default one. A target has one state, so no other can be chosen.
    pub environment: String,
    pub backend_url: String,
    pub organization: Option<String>,
    pub varfiles_are_whole: bool,
}

impl Project {
    pub fn read(place: &Place, report: &Report) -> Option<Self> {
        let (file, node) = place.project.as_ref()?;
        let project = Field::document(node, file, report, false);
        let names = |owner: &Field| {
            let name = |item: Field| plain(&child(&item, "name").unwrap_or(item));
            child(owner, "environments").map(|list| list.list(name))
        };
        let environment = match child(&project, "defaultEnvironment") {
            // It may be written NAMESPACE.NAME.
            Some(field) => plain(&field)?.rsplit('.').next()?.to_owned(),
            None => names(&project)?.into_iter().next()?,
        };
        let is_wanted = |provider: &Field| {
            provider.node.peek_text("name") == Some("pulumi")
                && names(provider).is_none_or(|only| only.contains(&environment))
        };
        let providers = child(&project, "providers")
            .map(|it| it.list(|item| Some(item).filter(is_wanted)))
            .unwrap_or_default();
        let setting = |name| providers.iter().rev().find_map(|provider| child(provider, name));
        Some(Self {
            backend_url: setting("backendURL")
                .map_or(Some(DEFAULT_BACKEND.to_owned()), |it| plain(&it))?,
            organization: setting("orgName").and_then(|it| plain(&it)),
            varfiles_are_whole: setting("useNewPulumiVarfileSchema").and_then(|it| flag(&it))
                == Some(true),
            environment,
        })
    }
}

/// Most of a Project is none of Cairn's business, so its other fields go unchecked.
fn child<'a>(parent: &Field<'a>, name: &str) -> Option<Field<'a>> {
    parent.node.peek(name).filter(|node| !node.is_null())?;
    parent.entries()?.into_iter().find(|(key, _)| *key == name).map(|(_, field)| field)
}
