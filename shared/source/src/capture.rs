//! Fixing the files that a stack's runs work on, and hashing what decides their results.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use cairn_model::definition::{Settings, Source};
use cairn_model::imports::Publication;
use cairn_model::rollout::Group;
use cairn_model::tool::Tool;
use cairn_model::{Digest, Name, StackName};

use crate::reads::{OutputsRead, Reads};
use crate::stacks;
use crate::tree::{Found, Node, Tree};

pub struct Capture {
    /// Names the archive: a hash of its listing.
    pub files: Digest,
    /// The workdir's own `TYPE.NAME`, `module.NAME` and `component.NAME`.
    pub declared: BTreeSet<String>,
    /// Files with broken syntax. That is no error here, since the tool reports it better.
    pub unparsable: BTreeSet<String>,
    /// Its result depends on something that no hash covers, such as a module on a branch.
    pub is_volatile: bool,
    pub outputs_read: OutputsRead,
    pub units: Vec<Unit>,
    pub publications: BTreeMap<String, Publication>,
    /// What the archive holds, with everything below.
    pub(crate) listing: Vec<Rc<Node>>,
}

impl Capture {
    fn of_nothing() -> Self {
        let files = Digest::of("");
        let (declared, unparsable, is_volatile, outputs_read, publications, listing) =
            Default::default();
        let units = vec![Unit::plain(files)];
        Self {
            files,
            declared,
            unparsable,
            is_volatile,
            outputs_read,
            units,
            publications,
            listing,
        }
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Capture").field("files", &self.files).field("units", &self.units))
            .finish_non_exhaustive()
    }
}

/// A plain root, or one deployment of a Terraform Stack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit {
    pub deployment: Option<String>,
    /// A hash of the files and text that decide this unit's result.
    pub content: Digest,
    /// The text of the approval rules that apply to it, with the locals they use.
    pub rules: String,
    pub destroy: bool,
    /// Set only for a group with a `failure_tolerance`.
    pub group: Option<Group>,
    /// The keys that it reads, by variable set.
    pub stores: BTreeMap<Name, BTreeSet<String>>,
    /// The published values that it reads, each with its upstream stack.
    pub imports: BTreeSet<(StackName, String)>,
}

impl Unit {
    fn plain(content: Digest) -> Self {
        Self {
            deployment: None,
            content,
            rules: String::new(),
            destroy: false,
            group: None,
            stores: BTreeMap::new(),
            imports: BTreeSet::new(),
        }
    }
}

impl Tree {
    /// Only a stack's units and their links, with hashes that mean nothing.
    pub fn outline(&self, source: &Source, settings: &Settings) -> Result<Capture> {
        match self.find(Path::new(source.workdir.as_str()))?.0 {
            Found::Node(folder)
                if settings.tool == Tool::Terraform && stacks::is_stack(self, &folder)? =>
            {
                let (units, publications) = stacks::outline(self, &folder, &[])?;
                Ok(Capture { units, publications, ..Capture::of_nothing() })
            }
            Found::Node(_) => Ok(Capture::of_nothing()),
            _ => self.capture(source, settings),
        }
    }

    /// Works out what a stack reads, without evaluating HCL. `docs/definitions.md` has the rules.
    pub fn capture(&self, source: &Source, settings: &Settings) -> Result<Capture> {
        if settings.tool.service().is_some_and(|service| !service.has_files) {
            return Ok(Capture::of_nothing());
        }
        let reads = Reads::of(self, source, settings)?;
        let mut listing = reads.outermost();
        let mut deciding = listing.clone();
        if let Some(reason) = reads.opaque.as_ref().or(reads.commands.as_ref()) {
            let whole = (self.whole().and_then(|whole| self.measure(&whole).map(|_| whole)))
                .with_context(|| format!("{reason}, so its runs need the whole repository"))?;
            deciding.extend(reads.opaque.is_some().then(|| whole.clone()));
            listing.push(whole);
        }
        let (units, publications) =
            if settings.tool == Tool::Terraform && stacks::is_stack(self, &reads.workdir)? {
                stacks::outline(self, &reads.workdir, &deciding)?
            } else {
                (vec![Unit::plain(self.hash(&deciding, &[])?)], BTreeMap::new())
            };
        let files = self.hash(&listing, &[])?;
        Ok(Capture {
            files,
            declared: reads.declared,
            unparsable: reads.unparsable,
            is_volatile: reads.is_volatile,
            outputs_read: reads.outputs,
            units,
            publications,
            listing,
        })
    }
}
