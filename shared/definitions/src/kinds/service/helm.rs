//! A service's chart and values.

use cairn_model::Name;
use cairn_model::definition::Source;
use cairn_model::service::{Chart, ChartRepository, Helm};

use super::{label, relative_path, secret};
use crate::document::{Dialect, Kind, reference};
use crate::field::Unsupported::{self, Refused};
use crate::field::{Field, Object};
use crate::kinds::repository::chart_url;
use crate::kinds::stack::{key_ref, located, variables};

const FIELDS: [&str; 13] = [
    "chart",
    "version",
    "url",
    "repository",
    "git",
    "repositoryRef",
    "release",
    "values",
    "valuesFiles",
    "valuesFrom",
    "valuesConfigMapRef",
    "ignoreHooks",
    "ignoreCrds",
];

const USE_LIQUID: &str = "compute the values in a .liquid values file";

const UNSUPPORTED: [Unsupported; 4] = [
    Refused("luaFile", USE_LIQUID),
    Refused("luaFolder", USE_LIQUID),
    Refused("luaScript", USE_LIQUID),
    Refused("kustomizePostrender", "use kustomize with enableHelm"),
];

/// A chart in git may be all the `source` that the service has.
pub(super) fn helm(
    field: &Field,
    namespace: &Name,
    source: &mut Source,
    has_files: &mut bool,
) -> Option<Helm> {
    let helm = field.plural_object(&FIELDS, &UNSUPPORTED)?;
    let chart = match (helm.get("url"), helm.get("repository"), helm.get("git")) {
        (Some(url), None, None) => published(&helm, ChartRepository::Url(chart_url(url)?))?,
        (None, Some(name), None) => {
            let name = reference(name, Kind::HelmRepository, namespace)?;
            published(&helm, ChartRepository::Named(name))?
        }
        (None, None, Some(git)) => {
            let of_chart = located(&helm, Dialect::Cairn, namespace);
            if !*has_files {
                let repository = of_chart.repository.clone().or(source.repository.take());
                *source = Source { repository, poll_seconds: source.poll_seconds, ..of_chart };
                Chart::default()
            } else {
                beside(git, of_chart, source)?
            }
        }
        (None, None, None) => {
            helm.get("chart").and_then(relative_path).map(Chart::Folder).unwrap_or_default()
        }
        _ => {
            return field
                .fail("names the chart's place more than once; keep url, repository or git");
        }
    };
    *has_files |= matches!(chart, Chart::Folder(_));
    let flag = |name| helm.get(name).and_then(Field::boolean).unwrap_or(false);
    Some(Helm {
        chart,
        release: helm.get("release").and_then(label),
        values_files: helm.list("valuesFiles", |item| {
            let path = relative_path(&item)?;
            let is_go = path.ends_with(".tpl");
            item.ensure(
                path,
                !is_go,
                "is a Go template; write it in Liquid, and end its name in .liquid",
            )
        }),
        values_secret: helm.get("valuesFrom").and_then(|it| secret(it, namespace)),
        values_config_map: helm.get("valuesConfigMapRef").and_then(|it| key_ref(it, namespace)),
        values: helm.get("values").and_then(variables).unwrap_or_default(),
        ignores_hooks: flag("ignoreHooks"),
        ignores_crds: flag("ignoreCrds"),
    })
}

fn published(helm: &Object, repository: ChartRepository) -> Option<Chart> {
    let chart = helm.require("chart")?;
    let name = chart.word()?;
    let name =
        chart.ensure(name.clone(), !name.starts_with(['-', '.', '/']), "must be a chart's name")?;
    let version = helm.get("version").map_or(Some("*"), |field| {
        let range = field.text()?.trim();
        match cairn_template::newest_version(range, &[]) {
            Ok(_) => Some(range),
            Err(error) => field.fail(format_args!("is neither a version nor a range: {error}")),
        }
    });
    Some(Chart::Published { repository, name, version: version?.to_owned() })
}

/// A chart in another folder of the service's own repository.
fn beside(git: &Field, of_chart: Source, source: &mut Source) -> Option<Chart> {
    let is_same = (of_chart.repository.is_none() || of_chart.repository == source.repository)
        && (git.node.peek("ref").is_none() || of_chart.git_ref == source.git_ref);
    let problem = "must be in the repository and ref of the service's own git, since a run has one \
                   commit; publish the chart, or move the values files beside it";
    git.ensure((), is_same, problem)?;
    let up = "../".repeat(source.folder.parts().count());
    let chart = Chart::Folder(format!("./{up}{}", of_chart.folder.as_str()));
    source.extra_paths.push(of_chart.folder);
    Some(chart)
}
