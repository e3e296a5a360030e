//! Gathering documents into one set of definitions, and the checks that span documents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cairn_model::definition::Stack;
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
                let (name, stack) = kinds::stack(&document, dialect)?;
                add_stack(&mut self.loaded, &mut self.places, &document, name, stack)?;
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
        let definitions = &self.loaded.definitions;
        let credentials = definitions.repositories.values().filter_map(|it| it.credentials.clone());
        let secrets = definitions.stacks.values().flat_map(|stack| stack.secrets());
        let config_maps = definitions.stacks.values().flat_map(|stack| stack.config_maps());
        (secrets.chain(credentials).map(|name| (Kind::Secret, name)))
            .chain(config_maps.map(|name| (Kind::ConfigMap, name)))
            .collect()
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
    claim(places, document, format!("the stack {name}"))?;
    loaded.locations.insert(name.clone(), document.location());
    loaded.definitions.stacks.insert(name, stack);
    Some(())
}

fn describe(kind: Kind, name: &ObjectRef) -> String {
    format!("the {kind:?} {name}")
}
