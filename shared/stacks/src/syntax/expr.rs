//! Expressions: their outer shape, and what they refer to.

use std::collections::BTreeSet;
use std::ops::Range;

use hcl_edit::Span as _;
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};

use super::{Source, Span};
use crate::Diagnostic;

/// Functions whose first argument is a path.
const FILE_FUNCTIONS: [&str; 11] = [
    "file",
    "filebase64",
    "filebase64sha256",
    "filebase64sha512",
    "fileexists",
    "filemd5",
    "fileset",
    "filesha1",
    "filesha256",
    "filesha512",
    "templatefile",
];

#[derive(Debug, Clone)]
pub struct Expr {
    pub span: Span,
    pub shape: Shape,
    /// In order, without the names that `for` binds.
    pub references: Vec<Reference>,
    /// The paths given to functions such as `file`.
    pub paths: Vec<Range<usize>>,
}

#[derive(Debug, Clone)]
pub enum Shape {
    /// Never a heredoc: the parser can lose text when it strips their indentation.
    String(String),
    Bool(bool),
    Number,
    Null,
    List(Vec<Expr>),
    /// An object whose keys are all constant.
    Object(Vec<Item>),
    /// The expression is its first reference and nothing more.
    Reference,
    /// A quoted template, with its interpolations.
    Template(Vec<Expr>),
    Merge(Vec<Expr>),
    Other,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub key: String,
    pub value: Expr,
}

/// A name and the steps after it, such as `component.db[each.key].url`.
#[derive(Debug, Clone)]
pub struct Reference {
    pub root: String,
    pub steps: Vec<Step>,
    /// The root name alone.
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Step {
    /// An attribute, or a constant string index.
    pub name: Option<String>,
    /// What stands between the brackets of an index.
    pub index: Option<Expr>,
    end: usize,
}

impl Reference {
    pub fn name(&self, step: usize) -> Option<&str> {
        self.steps.get(step)?.name.as_deref()
    }

    /// The bytes of the root and its first `steps` steps.
    pub fn prefix(&self, steps: usize) -> Range<usize> {
        let last = self.steps[..steps.min(self.steps.len())].last();
        self.span.range.start..last.map_or(self.span.range.end, |step| step.end)
    }

    pub fn text(&self, steps: usize) -> &str {
        &self.span.source.text()[self.prefix(steps)]
    }
}

impl Expr {
    /// Parses `text` as exactly one expression, which may span lines.
    pub fn parse(origin: &str, text: &str) -> Result<Self, Diagnostic> {
        let source = Source::new(origin, format!("({}\n)", text.replace("\r\n", "\n")));
        let parsed = hcl_edit::parser::parse_expr(source.text())
            .map_err(|error| source.syntax_error(&error))?;
        match parsed {
            Expression::Parenthesis(inner) if !text.contains('\0') => {
                Ok(Self::lower(&source, inner.inner()))
            }
            _ => Err(Diagnostic::in_file(origin, "this is not one expression")
                .help("check its parentheses")),
        }
    }

    pub(super) fn lower(source: &Source, parsed: &Expression) -> Self {
        if let Expression::Parenthesis(inner) = parsed {
            return Self::lower(source, inner.inner());
        }
        let mut finder =
            Finder { source, bound: Vec::new(), references: Vec::new(), paths: Vec::new() };
        finder.visit_expr(parsed);
        let Finder { mut references, paths, .. } = finder;
        references.sort_by_key(|reference| reference.span.range.start);
        Self {
            span: source.span(parsed.span().unwrap_or_default()),
            shape: shape(source, parsed),
            references,
            paths,
        }
    }

    pub fn string(&self) -> Option<&str> {
        if let Shape::String(text) = &self.shape { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Item]> {
        if let Shape::Object(items) = &self.shape { Some(items) } else { None }
    }

    pub fn item(&self, key: &str) -> Option<&Expr> {
        self.items()?.iter().find(|item| item.key == key).map(|item| &item.value)
    }

    pub fn reference(&self) -> Option<&Reference> {
        self.references.first().filter(|_| matches!(self.shape, Shape::Reference))
    }
}

fn shape(source: &Source, parsed: &Expression) -> Shape {
    let lower = |parsed| Expr::lower(source, parsed);
    match parsed {
        Expression::String(text) => Shape::String(text.value().clone()),
        Expression::Bool(value) => Shape::Bool(*value.value()),
        Expression::Number(_) => Shape::Number,
        Expression::Null(_) => Shape::Null,
        Expression::Array(items) => Shape::List(items.iter().map(lower).collect()),
        Expression::Object(object) => {
            let items = object
                .iter()
                .map(|(key, value)| Some(Item { key: key_name(key)?, value: lower(value.expr()) }));
            items.collect::<Option<_>>().map_or(Shape::Other, without_repeats)
        }
        Expression::Variable(_) => Shape::Reference,
        Expression::Traversal(traversal) if traversal.expr.is_variable() => Shape::Reference,
        Expression::StringTemplate(template) => Shape::Template(
            template
                .iter()
                .filter_map(|part| Some(lower(&part.as_interpolation()?.expr)))
                .collect(),
        ),
        Expression::FuncCall(call)
            if call.name.name.as_str() == "merge" && !call.args.expand_final() =>
        {
            Shape::Merge(call.args.iter().map(lower).collect())
        }
        _ => Shape::Other,
    }
}

fn key_name(key: &ObjectKey) -> Option<String> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
        // Without parentheses, HCL never evaluates `aws.east` as a key: it names a provider's alias.
        ObjectKey::Expression(Expression::Traversal(key)) => {
            match (&key.expr, &key.operators[..]) {
                (name @ (Expression::Variable(_) | Expression::Null(_)), [step]) => {
                    match step.value() {
                        TraversalOperator::GetAttr(alias) => Some(format!(
                            "{}.{}",
                            name.as_variable().map_or("null", |name| name.as_str()),
                            alias.as_str()
                        )),
                        _ => None,
                    }
                }
                _ => None,
            }
        }
        // The `null` provider's name is a keyword elsewhere.
        ObjectKey::Expression(Expression::Null(_)) => Some("null".into()),
        ObjectKey::Expression(Expression::Bool(key)) => Some(key.value().to_string()),
        ObjectKey::Expression(key) => {
            let innermost =
                std::iter::successors(Some(key), |key| Some(key.as_parenthesis()?.inner())).last();
            innermost?.as_str().map(str::to_owned)
        }
    }
}

/// The last of a repeated key wins.
fn without_repeats(items: Vec<Item>) -> Shape {
    let mut seen = BTreeSet::new();
    let mut items: Vec<_> =
        items.into_iter().rev().filter(|item| seen.insert(item.key.clone())).collect();
    items.reverse();
    Shape::Object(items)
}

struct Finder<'a> {
    source: &'a Source,
    bound: Vec<String>,
    references: Vec<Reference>,
    paths: Vec<Range<usize>>,
}

impl Finder<'_> {
    fn record(&mut self, root: &Expression, traversal: Option<&Traversal>) {
        let Some(name) = root.as_variable().map(|name| name.as_str()) else { return };
        if self.bound.iter().any(|bound| bound == name) {
            return;
        }
        let steps =
            traversal.into_iter().flat_map(|traversal| &traversal.operators).map(|operator| {
                let (name, index) = match operator.value() {
                    TraversalOperator::GetAttr(name) => (Some(name.as_str()), None),
                    TraversalOperator::Index(index) => (index.as_str(), Some(self.shallow(index))),
                    _ => (None, None),
                };
                Step {
                    name: name.map(str::to_owned),
                    index,
                    end: operator.span().unwrap_or_default().end,
                }
            });
        let span = self.source.span(root.span().unwrap_or_default());
        self.references.push(Reference { root: name.to_owned(), steps: steps.collect(), span });
    }

    /// An index, without the shapes inside it: lowering those again at each level would be exponential.
    fn shallow(&self, index: &Expression) -> Expr {
        let range = index.span().unwrap_or_default();
        let inside = |start: usize| range.contains(&start);
        let references =
            self.references.iter().rev().take_while(|known| known.span.range.start >= range.start);
        let mut references: Vec<_> =
            references.filter(|known| inside(known.span.range.start)).map(flat).collect();
        references.sort_by_key(|reference| reference.span.range.start);
        Expr {
            shape: index.as_str().map_or(Shape::Other, |text| Shape::String(text.to_owned())),
            references,
            paths: self.paths.iter().filter(|path| inside(path.start)).cloned().collect(),
            span: self.source.span(range.clone()),
        }
    }

    fn binding(&mut self, key: Option<&str>, value: &str, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        self.bound.extend(key.into_iter().chain([value]).map(str::to_owned));
        visit(self);
        self.bound.truncate(outer);
    }
}

fn flat(reference: &Reference) -> Reference {
    let steps = reference.steps.iter().map(|step| Step {
        name: step.name.clone(),
        index: None,
        end: step.end,
    });
    Reference { root: reference.root.clone(), steps: steps.collect(), span: reference.span.clone() }
}

impl Visit for Finder<'_> {
    fn visit_expr(&mut self, node: &Expression) {
        match node {
            Expression::Variable(_) => self.record(node, None),
            Expression::Traversal(traversal) if traversal.expr.is_variable() => {
                traversal
                    .operators
                    .iter()
                    .for_each(|operator| self.visit_traversal_operator(operator));
                self.record(&traversal.expr, Some(traversal));
            }
            _ => visit::visit_expr(self, node),
        }
    }

    fn visit_func_call(&mut self, node: &FuncCall) {
        let reads_files =
            !node.name.is_namespaced() && FILE_FUNCTIONS.contains(&node.name.name.as_str());
        if let Some(path) = node.args.get(0).filter(|_| reads_files) {
            self.paths.extend(path.span());
        }
        visit::visit_func_call(self, node);
    }

    fn visit_for_expr(&mut self, node: &ForExpr) {
        let intro = &node.intro;
        self.visit_expr(&intro.collection_expr);
        self.binding(
            intro.key_var.as_ref().map(|key| key.as_str()),
            intro.value_var.as_str(),
            |finder| {
                let condition = node.cond.as_ref().map(|condition| &condition.expr);
                node.key_expr
                    .iter()
                    .chain([&node.value_expr])
                    .chain(condition)
                    .for_each(|part| finder.visit_expr(part));
            },
        );
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        self.visit_expr(&node.collection_expr);
        self.binding(
            node.key_var.as_ref().map(|key| key.as_str()),
            node.value_var.as_str(),
            |finder| {
                finder.visit_template(&node.template);
            },
        );
    }
}
