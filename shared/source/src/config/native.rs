//! Facts from HCL's native syntax.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::parser;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::template::{Element, StringTemplate, Template};
use hcl_edit::visit::{self, Visit};

use super::mention::{MODULE_FOLDER, UNKNOWN, WORKING_FOLDER};
use super::{CALLS, Facts, without_byte_order_mark};

/// The parser bounds nesting, so walking the result can't overflow the stack.
pub(crate) fn parse(text: &str) -> Result<Body, parser::Error> {
    // Removing a heredoc's indentation can remove text too, and indentation means nothing here.
    parser::parse_body(&without_byte_order_mark(text).replace("<<-", "<<"))
}

pub(super) fn gather(body: &Body, facts: &mut Facts) {
    for structure in body {
        let Structure::Block(block) = structure else {
            facts.visit_structure(structure);
            continue;
        };
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        facts.declare(&block.ident, &labels);
        if !CALLS.contains(&block.ident.as_str()) {
            facts.visit_block(block);
            continue;
        }
        for inner in &block.body {
            match inner.as_attribute().filter(|attribute| attribute.has_key("source")) {
                Some(source) => facts.call(
                    source.value.as_str(),
                    block.body.get_attribute("version").and_then(|it| it.value.as_str()),
                ),
                None => facts.visit_structure(inner),
            }
        }
    }
}

/// For a string of the JSON syntax, which may hold interpolations.
pub(super) fn gather_template(text: &str, facts: &mut Facts) {
    match parser::parse_template(text) {
        Ok(template) => facts.visit_template(&template),
        Err(_) => facts.opaque = Some("has a template that can't be parsed"),
    }
}

impl Visit for Facts {
    fn visit_block(&mut self, block: &Block) {
        match (block.ident.as_str(), block.labels.first()) {
            ("provisioner", _) => self.has_provisioner = true,
            ("data", Some(kind)) => self.data_source(kind.as_str()),
            _ => {}
        }
        self.visit_body(&block.body);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        if call.name.name.as_str() == "dirname" {
            self.opaque = Some("calls dirname()");
        }
        let (name, first) =
            (call.name.name.as_str(), call.args.get(0).and_then(Expression::as_str));
        let reads_file = name.starts_with("file") || name == "templatefile";
        self.is_volatile |= name == "pathexpand"
            || (reads_file && first.is_some_and(|path| path.starts_with(['/', '~'])));
        visit::visit_func_call(self, call);
    }

    fn visit_string(&mut self, text: &Decorated<String>) {
        self.mention(text);
    }

    fn visit_string_template(&mut self, template: &StringTemplate) {
        self.mention(&flatten(template.iter()));
        visit::visit_string_template(self, template);
    }

    fn visit_template(&mut self, template: &Template) {
        self.mention(&flatten(template.iter()));
        visit::visit_template(self, template);
    }
}

/// A template's text, with one character in place of each interpolation or directive.
fn flatten<'a>(elements: impl Iterator<Item = &'a Element>) -> String {
    let mut text = String::new();
    for element in elements {
        match element {
            Element::Literal(literal) => text.push_str(literal),
            Element::Interpolation(interpolation) => text.push(stand_in(&interpolation.expr)),
            Element::Directive(_) => text.push(UNKNOWN),
        }
    }
    text
}

fn stand_in(expression: &Expression) -> char {
    match expression {
        Expression::FuncCall(call) if call.name.name.as_str() == "abspath" => {
            call.args.get(0).map_or(UNKNOWN, stand_in)
        }
        Expression::Traversal(traversal)
            if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "path") =>
        {
            match traversal.operators.first().map(Decorated::value) {
                Some(TraversalOperator::GetAttr(name)) if name.as_str() == "module" => {
                    MODULE_FOLDER
                }
                _ => WORKING_FOLDER,
            }
        }
        _ => UNKNOWN,
    }
}
