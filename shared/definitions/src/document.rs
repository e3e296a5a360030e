//! Telling what a document is, and reading the fields that all kinds share.

use cairn_model::{Name, ObjectRef};

use crate::diagnostic::{excerpt, nearest};
use crate::field::{Field, Object};
use crate::yaml::Node;

const CAIRN: &str = "cairn/v1";
const PLURAL: &str = "deployments.plural.sh/v1alpha1";
const KUBERNETES: &str = "v1";
const FLUX_GROUP: &str = "source.toolkit.fluxcd.io/";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    InfrastructureStack,
    ServiceDeployment,
    ServiceContext,
    HelmRepository,
    GitRepository,
    Cluster,
    StackDefinition,
    CustomStackRun,
    Secret,
    ConfigMap,
}

const KINDS: [(&str, Kind); 10] = [
    ("InfrastructureStack", Kind::InfrastructureStack),
    ("ServiceDeployment", Kind::ServiceDeployment),
    ("ServiceContext", Kind::ServiceContext),
    ("HelmRepository", Kind::HelmRepository),
    ("GitRepository", Kind::GitRepository),
    ("Cluster", Kind::Cluster),
    ("StackDefinition", Kind::StackDefinition),
    ("CustomStackRun", Kind::CustomStackRun),
    ("Secret", Kind::Secret),
    ("ConfigMap", Kind::ConfigMap),
];

impl Kind {
    /// The kind that `name` is, or is probably a misspelling of.
    pub fn like(name: &str) -> Option<Self> {
        let (_, nearest) =
            nearest(name, KINDS.map(|(name, _)| name)).filter(|(edits, _)| *edits <= 2)?;
        KINDS.iter().find(|(name, _)| *name == nearest).map(|(_, kind)| *kind)
    }

    pub fn is_data(self) -> bool {
        matches!(self, Self::Secret | Self::ConfigMap)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Cairn,
    Plural,
    Kubernetes,
}

impl Dialect {
    /// The dialect that an `apiVersion` is, or is probably meant to be.
    pub fn like(api_version: &str) -> Option<Self> {
        let group = api_version.split('/').next().unwrap_or_default();
        let is_near = |known, edits| nearest(group, [known]).is_some_and(|(it, _)| it <= edits);
        if is_near("cairn", 1) || group.starts_with("cairn.") {
            Some(Self::Cairn)
        } else if is_near("deployments.plural.sh", 2) {
            Some(Self::Plural)
        } else {
            api_version.eq_ignore_ascii_case(KUBERNETES).then_some(Self::Kubernetes)
        }
    }

    fn api_version(self) -> &'static str {
        match self {
            Self::Cairn => CAIRN,
            Self::Plural => PLURAL,
            Self::Kubernetes => KUBERNETES,
        }
    }
}

/// What a document appears to be. Mistakes in its header are forgiven here, so that a document
/// that was meant for Cairn gets an error and is not passed over.
pub(crate) struct Glance {
    pub dialect: Option<Dialect>,
    pub kind: Option<Kind>,
}

impl Glance {
    pub fn at(node: &Node) -> Self {
        Self {
            dialect: node.peek_text("apiVersion").and_then(Dialect::like),
            kind: node.peek_text("kind").and_then(Kind::like),
        }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self.dialect, Some(Dialect::Cairn | Dialect::Plural))
            || self.kind == Some(Kind::InfrastructureStack)
    }

    /// The kind of a Kubernetes Secret or ConfigMap.
    pub fn data_kind(&self) -> Option<Kind> {
        self.kind.filter(|kind| kind.is_data() && self.dialect == Some(Dialect::Kubernetes))
    }
}

/// Plural's `helm.repository` names one of these.
pub(crate) fn is_flux_repository(node: &Node) -> bool {
    node.peek_text("apiVersion").is_some_and(|it| it.starts_with(FLUX_GROUP))
        && node.peek_text("kind") == Some("HelmRepository")
}

/// The dialect and kind of a document that Cairn loads.
pub(crate) fn header(document: &Field) -> Option<(Dialect, Kind)> {
    if is_flux_repository(document.node) {
        return Some((Dialect::Kubernetes, Kind::HelmRepository));
    }
    let entries = document.entries_naming(|name| matches!(name, "apiVersion" | "kind"))?;
    let field = |name: &str| {
        let found = entries.iter().find(|(key, _)| *key == name).map(|(_, field)| field);
        found.or_else(|| document.fail(format_args!("needs the field {name}")))
    };
    let (version_field, kind_field) = field("apiVersion").zip(field("kind"))?;
    let (version, name) = version_field.text().zip(kind_field.text())?;

    let kind = Kind::like(name);
    let dialect = Dialect::like(version).filter(|dialect| dialect.api_version() == version);
    let is_for_plural_only = match dialect {
        Some(Dialect::Plural) => kind.is_none(),
        Some(Dialect::Kubernetes) => name == "Namespace",
        _ => false,
    };
    if is_for_plural_only {
        document.note(format!("{} documents are ignored", excerpt(name).escape_debug()));
        return None;
    }
    let is_data = kind.is_some_and(Kind::is_data);
    match dialect.filter(|dialect| *dialect != Dialect::Kubernetes || is_data || kind.is_none()) {
        Some(dialect) => Some((dialect, kind_field.one_of(&KINDS)?)),
        None if is_data => version_field.fail(format_args!("must be {KUBERNETES}")),
        None => version_field
            .fail(format_args!("can't be {:?}; use {CAIRN} or {PLURAL}", excerpt(version))),
    }
}

/// A document's `metadata`.
pub(crate) struct Metadata<'a> {
    pub name: Field<'a>,
    pub namespace: Name,
    pub labels: Option<Field<'a>>,
}

impl<'a> Metadata<'a> {
    pub fn read(document: &Object<'a>) -> Option<Self> {
        // All but the first three only matter to Kubernetes.
        let metadata = document.require("metadata")?.object(&[
            "name",
            "namespace",
            "labels",
            "annotations",
            "creationTimestamp",
            "finalizers",
            "generation",
            "managedFields",
            "ownerReferences",
            "resourceVersion",
            "uid",
        ])?;
        let namespace = metadata.get("namespace").and_then(Field::parse).unwrap_or_default();
        Some(Self {
            name: metadata.require("name")?.clone(),
            namespace,
            labels: metadata.get("labels").cloned(),
        })
    }

    pub fn reference(&self) -> Option<ObjectRef> {
        Some(ObjectRef { namespace: self.namespace.clone(), name: self.name.parse()? })
    }
}

/// `{name, namespace}`, which may state its `kind`. The namespace defaults to `own`.
pub(crate) fn reference(field: &Field, kind: Kind, own: &Name) -> Option<ObjectRef> {
    let object = field.object(&["name", "namespace", "kind", "apiVersion"])?;
    if let Some(stated) = object.get("kind") {
        stated.ensure((), stated.text()? == format!("{kind:?}"), format_args!("must be {kind:?}"));
    }
    let namespace = object.get("namespace").and_then(Field::parse).unwrap_or_else(|| own.clone());
    Some(ObjectRef { namespace, name: object.require("name")?.parse()? })
}

/// The name of a document that hasn't been checked.
pub(crate) fn peek_reference(node: &Node) -> Option<ObjectRef> {
    let metadata = node.peek("metadata")?;
    let namespace = metadata.peek_text("namespace").map_or(Ok(Name::default()), str::parse);
    Some(ObjectRef { namespace: namespace.ok()?, name: metadata.peek_text("name")?.parse().ok()? })
}
