//! Packing a capture's files.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tar::{EntryType, Header};

use crate::Capture;
use crate::tree::{Found, Kind, Node, Tree};

/// An archive is written once and read once or twice, so speed counts for more than size.
const COMPRESSION_LEVEL: i32 = 1;

impl Tree {
    /// A zstd-compressed tar with paths from the tree's top. The same files give the same bytes.
    pub fn archive(&self, capture: &Capture) -> Result<Vec<u8>> {
        let mut entries: BTreeMap<PathBuf, Rc<Node>> = BTreeMap::new();
        let mut pending = capture.listing.clone();
        while let Some(node) = pending.pop() {
            pending.extend(self.children(&node)?.values().cloned());
            entries.insert(node.path.clone(), node);
        }
        entries.remove(&PathBuf::new());

        let mut tar = tar::Builder::new(zstd::Encoder::new(Vec::new(), COMPRESSION_LEVEL)?);
        for (path, node) in entries {
            match &node.kind {
                Kind::Folder => {
                    tar.append_data(&mut header(EntryType::Directory, 0o755, 0), path, io::empty())?
                }
                Kind::File { mode, .. } => {
                    let bytes = self.contents(&node)?;
                    let mut header = header(EntryType::Regular, *mode, bytes.len());
                    tar.append_data(&mut header, path, bytes.as_slice())?;
                }
                // A capture refuses those of these two that the root reads.
                Kind::Submodule => {}
                Kind::Link(_) if matches!(self.find(&path)?.0, Found::Outside) => {}
                Kind::Link(target) => {
                    tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)?
                }
            }
        }
        Ok(tar.into_inner()?.finish()?)
    }
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    /// 2000-01-01. Providers zip source files, and zip has no dates before 1980.
    const MODIFIED: u64 = 946_684_800;

    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_mtime(MODIFIED);
    header.set_uid(0);
    header.set_gid(0);
    header
}
