//! Which outputs of its imports a stack's files read, besides those that its definition does.

use std::rc::Rc;

use anyhow::Result;
use cairn_model::StackName;
use cairn_model::imports::Reads;
use cairn_model::tool::Tool;
use cairn_template::Read;

use crate::tree::{Node, Tree};

#[derive(Default)]
pub struct OutputsRead {
    pub(super) may_be_any: bool,
    in_templates: Vec<Read>,
}

impl OutputsRead {
    pub(super) fn of(tool: &Tool) -> Self {
        let may_be_any = matches!(tool, Tool::Pulumi(it) if !it.varfiles.is_empty());
        Self { may_be_any, ..Self::default() }
    }

    pub(super) fn scan_templates(&mut self, tree: &Tree, mut pending: Vec<Rc<Node>>) -> Result<()> {
        while let Some(node) = pending.pop() {
            pending.extend(tree.children(&node)?.values().cloned());
            if !node.path.extension().is_some_and(|it| it.eq_ignore_ascii_case("liquid")) {
                continue;
            }
            if let Some(file) = tree.file_at(&node.path)? {
                let text = tree.contents(&file)?;
                self.in_templates
                    .extend(cairn_template::file_reads(&String::from_utf8_lossy(&text)));
            }
        }
        Ok(())
    }

    /// None is required: only rendering tells whether a template gets as far as to print it.
    pub fn add_to(&self, upstream: &StackName, reads: &mut Reads) {
        reads.all |= self.may_be_any;
        for Read { stack, output, .. } in &self.in_templates {
            if stack.as_ref().is_none_or(|name| name == upstream.as_str()) {
                reads.wants_names = true;
                reads.all |= output.is_none();
                reads.optional.extend(output.clone());
            }
        }
    }
}
