//! Sizing up a folder before any of its files is read, so that too much is refused quickly.

use std::rc::Rc;

use anyhow::{Result, ensure};

use super::{Kind, Node, Tree, cached};
use crate::config::FileKind;

/// The most files and folders that one stack may read.
pub const MAX_FILES: usize = 100_000;
/// The most bytes that one stack may read, before compression.
pub const MAX_BYTES: u64 = 512 << 20;

/// What a part of the tree holds.
#[derive(Default)]
pub(crate) struct Extent {
    entries: usize,
    bytes: u64,
    /// The entries that can lead elsewhere: symlinks, submodules and variables files.
    pub leads: Vec<Rc<Node>>,
}

impl Extent {
    /// Fails once the sum is past a limit. `whose` starts the message.
    pub fn add(&mut self, other: &Self, whose: impl Fn() -> String) -> Result<()> {
        self.entries += other.entries;
        self.bytes += other.bytes;
        self.leads.extend(other.leads.iter().cloned());
        ensure!(
            self.entries <= MAX_FILES,
            "{} more than {MAX_FILES} files, the limit for one stack",
            whose()
        );
        ensure!(
            self.bytes <= MAX_BYTES,
            "{} more than {} MiB, the limit for one stack",
            whose(),
            MAX_BYTES >> 20
        );
        Ok(())
    }
}

impl Tree {
    pub(crate) fn measure(&self, node: &Rc<Node>) -> Result<Rc<Extent>> {
        let whose = || format!("{} holds", node.shown());
        if node.is_folder() {
            let sum = || {
                let mut sum = Extent { entries: 1, ..Extent::default() };
                for child in self.children(node)?.values() {
                    sum.add(&*self.measure(child)?, whose)?;
                }
                Ok(Rc::new(sum))
            };
            return cached(&node.extent, sum).cloned();
        }
        let (bytes, leads_on) = match node.kind {
            Kind::File { size, .. } => (size, node.file_kind().is_some_and(FileKind::is_variables)),
            _ => (0, true),
        };
        let leads = if leads_on { vec![node.clone()] } else { Vec::new() };
        let mut extent = Extent::default();
        extent.add(&Extent { entries: 1, bytes, leads }, whose)?;
        Ok(Rc::new(extent))
    }
}
