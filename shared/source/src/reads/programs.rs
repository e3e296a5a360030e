//! What a program reads when it isn't written in HCL.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::rc::Rc;

use anyhow::Result;
use cairn_model::definition::Settings;
use cairn_model::plugin::PluginUse;
use cairn_model::tool::{Ansible, Tool};

use super::{Reads, join};
use crate::config::Facts;
use crate::tree::{Kind, Node};

/// Anything larger is data, or generated.
const MAX_PROGRAM_BYTES: u64 = 256 * 1024;

impl Reads<'_> {
    /// Follows the paths that its text files mention.
    pub(super) fn follow_text(&mut self, folder: &Rc<Node>, tool: &Tool) -> Result<()> {
        let tree = self.tree;
        tree.measure(folder)?;
        let children = tree.children(folder)?;
        if folder.path.ends_with("node_modules") || children.contains_key(OsStr::new("pyvenv.cfg"))
        {
            return Ok(());
        }
        for child in children.values() {
            match child.kind {
                Kind::Folder => self.follow_text(child, tool)?,
                Kind::File { size, .. } if size <= MAX_PROGRAM_BYTES => {
                    let (text, mut facts) = (
                        String::from_utf8(tree.contents(child)?).unwrap_or_default(),
                        Facts::default(),
                    );
                    self.outputs.may_be_any |=
                        matches!(tool, Tool::Pulumi(_)) && text.contains("StackReference");
                    // Only where the path goes on, or prose that says `..` would bring in the whole repository.
                    text.lines()
                        .filter(|line| line.contains("../"))
                        .for_each(|line| facts.mention(line));
                    self.follow_mentions(&facts, folder)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn follow_plugins(&mut self, plugins: &[PluginUse]) -> Result<()> {
        let paths = plugins.iter().map(|it| it.path.as_str()).chain([cairn_stacks::LOCK_FILE]);
        for path in Vec::from_iter(paths.filter_map(|it| join(&self.workdir, it))) {
            self.add(&path)?;
        }
        self.declared.extend(plugins.iter().map(|it| format!("module.{}", it.alias)));
        Ok(())
    }

    /// Steps get the whole repository, so a script can load what lies beside it with no path to show for that.
    pub(super) fn follow_scripts(&mut self, tool: &Tool) -> Result<()> {
        let mut seen = BTreeSet::from([self.workdir.path.clone()]);
        while let Some(node) =
            self.outermost().into_iter().find(|node| seen.insert(node.path.clone()))
        {
            match node.path.parent().filter(|folder| !self.workdir.path.starts_with(folder)) {
                _ if node.is_folder() => self.follow_text(&node, tool)?,
                Some(folder) => _ = self.add(folder)?,
                None => {}
            }
        }
        Ok(())
    }

    /// One that lies outside the repository, or that a script or a plugin makes.
    pub(super) fn has_unhashable_inventory(
        &mut self,
        ansible: &Ansible,
        settings: &Settings,
    ) -> Result<bool> {
        let is_outside = |path: &String| {
            path.starts_with(['/', '~'])
                && !settings.files.iter().any(|it| path.starts_with(&it.mount_path))
        };
        if ansible.inventory.iter().chain(&ansible.config_file).any(is_outside) {
            return Ok(true);
        }
        let Some(path) = ansible.inventory.as_ref().and_then(|path| join(&self.workdir, path))
        else {
            return Ok(false);
        };
        let mut pending = Vec::from_iter(self.add(&path)?);
        while let Some(node) = pending.pop() {
            if node.is_folder() {
                pending.extend(self.tree.children(&node)?.values().cloned());
            } else if let Kind::File { .. } = node.kind {
                let text = String::from_utf8(self.tree.contents(&node)?).unwrap_or_default();
                if text.starts_with("#!") || text.lines().any(|line| line.starts_with("plugin:")) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
