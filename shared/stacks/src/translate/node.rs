//! The things that a generated root is made of.

use std::fmt;

use crate::config::ProviderName;
use crate::names::{Instance, Keyed, StackPath, generated, shown_path};

/// A declaration in one instance of a stack.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub path: StackPath,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Component(String),
    /// A component on its way out. It has no inputs and no outputs.
    Retired(String),
    Provider(ProviderName),
    Local(String),
    Variable(String),
    Output(String),
    /// The `for_each` of a provider. OpenTofu needs its keys before it evaluates anything.
    ProviderKeys(ProviderName),
    /// The `for_each` of a nested stack, each instance of which is written out.
    StackKeys(String),
    /// The `for_each` and the keys of a `removed` block, by its position.
    Removal(usize),
}

impl Node {
    pub fn new(path: &[Keyed], kind: Kind) -> Self {
        Self { path: path.to_vec(), kind }
    }

    pub fn component(instance: &Instance) -> Self {
        Self::new(&instance.path, Kind::Component(instance.component.name.clone()))
    }

    /// The retired form of a component, or the live form of a retired one.
    pub fn twin(&self) -> Self {
        let kind = match &self.kind {
            Kind::Component(name) => Kind::Retired(name.clone()),
            Kind::Retired(name) => Kind::Component(name.clone()),
            other => other.clone(),
        };
        Self::new(&self.path, kind)
    }

    pub fn is_component(&self) -> bool {
        matches!(self.kind, Kind::Component(_))
    }

    /// Whether it stands for a module call that holds resources.
    pub fn is_module(&self) -> bool {
        matches!(self.kind, Kind::Component(_) | Kind::Retired(_))
    }

    /// Whether it has to be evaluated before the root can be written.
    pub fn is_question(&self) -> bool {
        matches!(self.kind, Kind::ProviderKeys(_) | Kind::StackKeys(_) | Kind::Removal(_))
    }

    /// Its name in the root. Variables and outputs share one module for each stack instance.
    pub fn generated(&self) -> String {
        let (tag, name) = match &self.kind {
            Kind::Component(name) | Kind::Retired(name) => ("component", name.clone()),
            Kind::Provider((_, name)) => ("provider", name.clone()),
            Kind::Local(name) => ("local", name.clone()),
            Kind::Variable(_) => ("typed", "variables".into()),
            Kind::Output(_) => ("typed", "outputs".into()),
            Kind::ProviderKeys((kind, name)) => ("each-provider", format!("{kind}.{name}")),
            Kind::StackKeys(name) => ("each-stack", name.clone()),
            Kind::Removal(index) => ("each-removed", index.to_string()),
        };
        generated(&self.path, tag, &name)
    }
}

/// As the user would write it.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown_path(&self.path))?;
        match &self.kind {
            Kind::Component(name) | Kind::Retired(name) => write!(f, "component.{name}"),
            Kind::Provider((kind, name)) | Kind::ProviderKeys((kind, name)) => {
                write!(f, "provider.{kind}.{name}")
            }
            Kind::Local(name) => write!(f, "local.{name}"),
            Kind::Variable(name) => write!(f, "var.{name}"),
            Kind::Output(name) => write!(f, "output.{name}"),
            Kind::StackKeys(name) => write!(f, "stack.{name}"),
            Kind::Removal(_) => f.write_str("a `removed` block"),
        }
    }
}
