//! Which outputs of the root must be marked sensitive.
//!
//! Terraform refuses a root output that holds a sensitive value and isn't marked. A plugin marks
//! those that it knows of, but can't know that a connection or a password arrives sensitive.

use std::collections::BTreeSet;

use cairn_stacks::syntax::{Block, Expr, Reference, Shape};

use super::Member;
use crate::hcl;

/// Addresses with a dot after each name, such as `var.key.` or `aws_db_instance.main.password.`.
#[derive(Default)]
pub(super) struct Sensitive(BTreeSet<String>);

impl Sensitive {
    /// The member's sensitive outputs. This is the root's set, so its sources must have come first.
    pub fn outputs_of<'a>(&mut self, member: &'a Member) -> BTreeSet<&'a str> {
        let secrets = member.variables.iter().filter(|(_, variable)| variable.is_sensitive);
        self.0.extend(secrets.map(|(name, _)| format!("var.{name}.")));
        let (module, mut inside) = (member.configuration.top(), self.arguments_of(member));
        let flows: Vec<_> =
            module.iter().flat_map(|document| &document.body.blocks).flat_map(flows).collect();
        while let Some((address, _)) = flows.iter().find(|(address, reads)| {
            !inside.0.contains(address) && inside.reaches(reads.iter().copied())
        }) {
            inside.0.insert(address.clone());
        }
        let outputs = hcl::declarations(module, "output").into_iter();
        let outputs = outputs.filter(|output| {
            output.is("sensitive")
                || output.get("value").is_some_and(|value| inside.reaches(reads(value)))
        });
        let names: BTreeSet<&str> = outputs.map(|output| output.name).collect();
        self.0.extend(names.iter().map(|name| format!("module.{}.{name}.", member.instance.alias)));
        names
    }

    /// The module's variables that are sensitive without saying so.
    fn arguments_of(&self, member: &Member) -> Self {
        let (declared, mut inside) =
            (hcl::declarations(member.configuration.top(), "variable"), Self::default());
        for (name, code) in &member.arguments {
            let is_known =
                declared.iter().any(|variable| variable.name == name && variable.is("sensitive"));
            let Some(value) = Expr::parse("", code).ok().filter(|_| !is_known) else { continue };
            if let Shape::Object(fields) = &value.shape {
                let fields = fields.iter().filter(|field| self.reaches(&field.value.references));
                inside.0.extend(fields.map(|field| format!("var.{name}.{}.", field.key)));
            } else if self.reaches(&value.references) {
                inside.0.insert(format!("var.{name}."));
            }
        }
        inside
    }

    /// Whether a reference names something sensitive, a part of it, or something that holds it.
    fn reaches<'r>(&self, references: impl IntoIterator<Item = &'r Reference>) -> bool {
        !self.0.is_empty()
            && references.into_iter().any(|reference| {
                // The index of a resource picks an instance. That of a value may pick any field.
                let is_value = matches!(reference.root.as_str(), "var" | "local");
                let steps =
                    reference.steps.iter().take_while(|step| !is_value || step.index.is_none());
                let names =
                    steps.filter(|step| step.index.is_none()).filter_map(|step| step.name.as_ref());
                let read = names
                    .fold(format!("{}.", reference.root), |path, name| format!("{path}{name}."));
                self.0.iter().any(|known| known.starts_with(&read) || read.starts_with(known))
            })
    }
}

fn reads(value: &Expr) -> Vec<&Reference> {
    let text = value.span.text();
    let is_revealed = text.starts_with("nonsensitive(") && text.ends_with(')');
    value.references.iter().filter(|_| !is_revealed).collect()
}

/// What a block defines, each with the references whose sensitivity it takes on.
fn flows(block: &Block) -> Vec<(String, Vec<&Reference>)> {
    let labels = block.labels.join(".");
    let address = match block.kind.as_str() {
        "locals" => "local".to_owned(),
        // Any of a module's outputs could repeat any argument.
        "module" => return vec![(format!("module.{labels}."), block.references())],
        "resource" => labels,
        "data" => format!("data.{labels}"),
        _ => return Vec::new(),
    };
    let arguments = block.body.attributes.iter().map(|argument| match argument.name.as_str() {
        "for_each" if block.kind != "locals" => (format!("{address}."), reads(&argument.value)),
        name => (format!("{address}.{name}."), reads(&argument.value)),
    });
    let echo = block.body.get("input").filter(|_| address.starts_with("terraform_data."));
    let nested = block.body.blocks.iter().map(|nested| {
        (
            format!("{address}.{}.", nested.labels.first().unwrap_or(&nested.kind)),
            nested.references(),
        )
    });
    arguments
        .chain(echo.map(|input| (format!("{address}.output."), reads(input))))
        .chain(nested)
        .collect()
}
