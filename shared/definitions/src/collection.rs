//! Gathering documents into one set of definitions, and the checks that span documents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cairn_model::definition::{Cluster, Definitions, Stack};
use cairn_model::service::{Chart, ChartRepository};
use cairn_model::{ObjectRef, StackName};

use crate::diagnostic::{Diagnostic, Errors, Location, Report};
use crate::document::{Glance, Kind, header};
use crate::field::Field;
use crate::yaml::Node;
use crate::{Loaded, garden, kinds};

#[derive(Default)]
pub(crate) struct Collection {
    loaded: Loaded,
    /// Where each name was defined, by its description such as `the Cluster infra/mgmt`.
    places: BTreeMap<String, Location>,
    report: Report,
}

impl Collection {
    pub fn error(&self, problem: Diagnostic) {
        self.report.error(problem.location, problem.message);
    }

    pub fn add(&mut self, file: &Path, node: &Node) -> Option<()> {
        // Without a kind it may be the rest of a Secret, cut off by a `---` in one of its values.
        let is_secret = Glance::at(node).kind == Some(Kind::Secret) || node.peek("kind").is_none();
        let document = Field::document(node, file, &self.report, is_secret);
        let (dialect, kind) = header(&document)?;
        let definitions = &mut self.loaded.definitions;
        let mut claim = |what| claim(&mut self.places, &document, what);
        match kind {
            Kind::InfrastructureStack => {
                let (name, stack, published) = kinds::stack(&document, dialect)?;
                for (name, context) in published {
                    claim(format!("the context {name}"))?;
                    definitions.contexts.insert(name, context);
                }
                add_stack(&mut self.loaded, &mut self.places, &document, name, stack)?;
            }
            Kind::ServiceDeployment => {
                let (name, stack) = kinds::service(&document, dialect)?;
                add_stack(&mut self.loaded, &mut self.places, &document, name, stack)?;
            }
            Kind::ServiceContext => {
                let (name, context) = kinds::service_context(&document)?;
                claim(format!("the context {name}"))?;
                definitions.contexts.insert(name, context);
            }
            Kind::HelmRepository => {
                let (name, repository) = kinds::helm_repository(&document)?;
                claim(describe(kind, &name))?;
                definitions.helm_repositories.insert(name, repository);
            }
            Kind::GitRepository => {
                let (name, repository) = kinds::repository(&document)?;
                claim(describe(kind, &name))?;
                definitions.repositories.insert(name, repository);
            }
            Kind::Cluster => {
                let (name, cluster) = kinds::cluster(&document)?;
                claim(describe(kind, &name))?;
                if let Some(handle) = &cluster.handle {
                    claim(format!("the cluster handle {handle}"))?;
                }
                definitions.clusters.insert(name, cluster);
            }
            Kind::StackDefinition => {
                let (name, definition) = kinds::stack_definition(&document)?;
                claim(describe(kind, &name))?;
                definitions.stack_definitions.insert(name, definition);
            }
            Kind::CustomStackRun => {
                let (name, run) = kinds::custom_run(&document)?;
                claim(describe(kind, &name))?;
                definitions.custom_runs.insert(name, run);
            }
            Kind::Secret => {
                let (name, secret) = kinds::secret(&document)?;
                claim(describe(kind, &name))?;
                definitions.secrets.insert(name, secret);
            }
            Kind::ConfigMap => {
                let (name, config_map) = kinds::config_map(&document)?;
                claim(describe(kind, &name))?;
                definitions.config_maps.insert(name, config_map);
            }
        }
        Some(())
    }

    pub fn add_from_garden(
        &mut self,
        file: &Path,
        node: &Node,
        place: &garden::Place,
    ) -> Option<()> {
        let document = Field::document(node, file, &self.report, false);
        let (name, stack) = garden::action(&document, place, &self.report)?;
        add_stack(&mut self.loaded, &mut self.places, &document, name, stack)
    }

    /// The Secrets and ConfigMaps that the definitions so far refer to.
    pub fn data_references(&self) -> BTreeSet<(Kind, ObjectRef)> {
        let Definitions { repositories, helm_repositories, clusters, contexts, stacks, .. } =
            &self.loaded.definitions;
        let kubeconfigs = clusters.values().flat_map(|Cluster { kubernetes, .. }| {
            kubernetes.kubeconfig.iter().chain(&kubernetes.preview_kubeconfig)
        });
        let secrets = (repositories.values().flat_map(|it| it.credentials.clone()))
            .chain(helm_repositories.values().flat_map(|it| it.credentials.clone()))
            .chain(kubeconfigs.map(|it| it.secret.clone()))
            .chain(contexts.values().flat_map(|it| it.secret.clone()))
            .chain(stacks.values().flat_map(Stack::secrets));
        let config_maps = (stacks.values().flat_map(Stack::config_maps))
            .chain(contexts.values().flat_map(|it| it.config_maps.clone()));
        (secrets.map(|name| (Kind::Secret, name)))
            .chain(config_maps.map(|name| (Kind::ConfigMap, name)))
            .collect()
    }

    /// Whether a service names this HelmRepository, and nothing has defined it yet.
    pub fn lacks_helm_repository(&self, name: &ObjectRef) -> bool {
        let definitions = &self.loaded.definitions;
        let mut charts = (definitions.stacks.values())
            .filter_map(|stack| Some(&stack.settings.tool.service()?.helm.as_ref()?.chart));
        !definitions.helm_repositories.contains_key(name)
            && charts.any(|chart| {
                matches!(chart, Chart::Published { repository: ChartRepository::Named(it), .. } if it == name)
            })
    }

    /// Whether the file is one of a service's, and so meant for Kubernetes.
    pub fn is_manifest(&self, file: &Path) -> bool {
        let stacks = self.loaded.definitions.stacks.values();
        let mut services = stacks.filter(|it| it.settings.tool.service().is_some());
        services.any(|Stack { source, .. }| {
            !source.folder.is_top()
                && file.ancestors().any(|it| it.ends_with(source.folder.as_str()))
        })
    }

    pub fn finish(self) -> Result<Loaded, Errors> {
        self.check_credentials();
        Ok(Loaded { notes: self.report.finish()?, ..self.loaded })
    }

    fn check_credentials(&self) {
        let definitions = &self.loaded.definitions;
        for (name, repository) in &definitions.repositories {
            let Some(secret_name) = &repository.credentials else { continue };
            let Some(secret) = definitions.secrets.get(secret_name) else { continue };
            let problem = if secret.contains_key("password") {
                continue;
            } else if secret.contains_key("privateKey") {
                "holds an ssh privateKey, which Cairn can't use; give the repository its https:// \
                 address, and put an HTTPS token under the key password"
            } else {
                "has no key named password; put the token or password under that key"
            };
            let location = self.places[&describe(Kind::GitRepository, name)].clone();
            self.report.error(location, format!("the credentials Secret {secret_name} {problem}"));
        }
    }
}

fn claim(places: &mut BTreeMap<String, Location>, document: &Field, what: String) -> Option<()> {
    if let Some(first) = places.get(&what) {
        return document.fail(format_args!("defines {what}, as {first} does; keep one"));
    }
    places.insert(what, document.location());
    Some(())
}

fn add_stack(
    loaded: &mut Loaded,
    places: &mut BTreeMap<String, Location>,
    document: &Field,
    name: StackName,
    stack: Stack,
) -> Option<()> {
    let is_service = |stack: &Stack| stack.settings.tool.service().is_some();
    if let Some((first, place)) =
        loaded.definitions.stacks.get(&name).zip(loaded.locations.get(&name))
        && (is_service(first) || is_service(&stack))
    {
        return document.fail(format_args!(
            "has the name {name}, as {place} does, and stacks and services share their names; \
             give the service another metadata.name, and keep this one as its spec.name"
        ));
    }
    claim(places, document, format!("the stack {name}"))?;
    loaded.locations.insert(name.clone(), document.location());
    loaded.definitions.stacks.insert(name, stack);
    Some(())
}

fn describe(kind: Kind, name: &ObjectRef) -> String {
    format!("the {kind:?} {name}")
}
