//! From the blocks of component files to a [`Config`].

use super::{
    Call, Config, Locals, Origin, Output, Provider, Remote, Removed, Requirement, Selector,
    Variable,
};
use crate::lock::{BUILT_IN, provider_source};
use crate::syntax::{Block, Body, Expr, Fields, Step, declare};
use crate::{Diagnostics, Files, files, is_component_file};

const BLOCKS: [&str; 8] = [
    "required_providers",
    "provider",
    "component",
    "stack",
    "variable",
    "output",
    "locals",
    "removed",
];

impl Config {
    pub fn load(files: &dyn Files, folder: &str, problems: &mut Diagnostics) -> Self {
        let mut config = Self { folder: folder.to_owned(), ..Self::default() };
        for name in files::visible(files, folder)
            .unwrap_or_default()
            .iter()
            .filter(|name| is_component_file(name))
        {
            let path = files::child(folder, name);
            match Body::read(files, &path) {
                Ok(body) => config.add_file(&body, problems),
                Err(problem) => {
                    config.partial = true;
                    problems.push(problem);
                }
            }
            config.files.push(path);
        }
        // The built-in provider needs no entry in `required_providers`.
        if let Some((_, provider)) =
            config.providers.iter().find(|((kind, _), _)| kind == "terraform")
        {
            let built_in =
                Requirement { span: provider.span.clone(), source: BUILT_IN.into(), version: None };
            config.requirements.entry("terraform".into()).or_insert(built_in);
        }
        config
    }

    fn add_file(&mut self, body: &Body, problems: &mut Diagnostics) {
        for attribute in &body.attributes {
            let keyword = attribute.value.reference().map(|keyword| keyword.root.as_str());
            if attribute.name != "language" || keyword != Some("TFStack2023") {
                let problem =
                    attribute.value.span.error(format!("unexpected argument `{}`", attribute.name));
                problems.push(
                    problem.help("the only argument outside a block is `language = TFStack2023`"),
                );
            }
        }
        for block in &body.blocks {
            self.add_block(block, problems);
        }
    }

    fn add_block(&mut self, block: &Block, problems: &mut Diagnostics) -> Option<()> {
        let named = |name: String| (format!("{}.{name}", block.kind), name);
        match block.kind.as_str() {
            "required_providers" => self.add_requirements(block, problems),
            "provider" => {
                let mut fields = Fields::new(block, &["for_each"], &["config"], problems);
                let [kind, name] = fields.labels(["TYPE", "NAME"])?;
                let (for_each, config) =
                    (fields.optional("for_each"), fields.single("config").cloned());
                let provider = Provider { span: block.span.clone(), for_each, config };
                let name = (format!("provider.{kind}.{name}"), (kind, name));
                declare(&mut self.providers, name, provider, |provider| &provider.span, problems);
            }
            "component" | "stack" => {
                let all = ["source", "version", "for_each", "inputs", "depends_on", "providers"];
                let is_stack = block.kind == "stack";
                let mut fields =
                    Fields::new(block, &all[..all.len() - usize::from(is_stack)], &[], problems);
                let [name] = fields.labels(["NAME"])?;
                let call = call(&self.folder, &mut fields);
                let calls = if is_stack { &mut self.stacks } else { &mut self.components };
                declare(calls, named(name), call, |call| &call.span, problems);
            }
            "variable" => {
                let attributes = ["type", "default", "description", "sensitive", "ephemeral"];
                let mut fields = Fields::new(block, &attributes, &["validation"], problems);
                let [name] = fields.labels(["NAME"])?;
                let variable = variable(&mut fields);
                declare(
                    &mut self.variables,
                    named(name),
                    variable,
                    |variable| &variable.span,
                    problems,
                );
            }
            "output" => {
                let attributes = ["type", "value", "description", "sensitive", "ephemeral"];
                let mut fields = Fields::new(block, &attributes, &[], problems);
                let [name] = fields.labels(["NAME"])?;
                let output =
                    Output { declaration: variable(&mut fields), value: fields.required("value") };
                declare(
                    &mut self.outputs,
                    named(name),
                    output,
                    |output| &output.declaration.span,
                    problems,
                );
            }
            "locals" => declare_locals(&mut self.locals, block, problems),
            "removed" => self.removed.extend(removed(&self.folder, block, problems)),
            other => {
                let problem =
                    block.span.error(format!("a component file can't hold a `{other}` block"));
                problems.push(match other {
                    "resource" | "data" | "module" => {
                        problem.help("put it in a module, and call that as a `component`")
                    }
                    "terraform" => {
                        problem.help("`required_providers` stands at the top level here")
                    }
                    _ if crate::deploy::BLOCKS.contains(&other) => {
                        problem.help("move it to a *.tfdeploy.hcl file")
                    }
                    _ => problem.suggest(other, BLOCKS),
                });
            }
        }
        Some(())
    }

    fn add_requirements(&mut self, block: &Block, problems: &mut Diagnostics) {
        for attribute in &block.body.attributes {
            let (name, value) = (&attribute.name, &attribute.value);
            let text = |key| value.item(key).and_then(Expr::string);
            let source = provider_source(text("source").unwrap_or(name));
            let version = text("version").map(str::to_owned);
            let built_in = source.starts_with("terraform.io/builtin/");
            if text("source").is_none() || (version.is_none() && !built_in) {
                let problem = value
                    .span
                    .error(format!("provider `{name}` needs a constant `source` and `version`"));
                problems.push(problem.help(format!(
                    "write `{name} = {{ source = \"{source}\", version = \"…\" }}`"
                )));
            } else if version.is_some() && built_in {
                problems.push(
                    value
                        .span
                        .error("the built-in provider has no version")
                        .help("remove `version`"),
                );
            }
            for item in value
                .items()
                .unwrap_or_default()
                .iter()
                .filter(|item| !matches!(&*item.key, "source" | "version"))
            {
                let problem =
                    item.value.span.error(format!("a required provider has no `{}`", item.key));
                problems.push(problem.suggest(&item.key, ["source", "version"]));
            }
            let requirement = Requirement { span: value.span.clone(), source, version };
            let name = (format!("required provider {name}"), name.clone());
            declare(
                &mut self.requirements,
                name,
                requirement,
                |requirement| &requirement.span,
                problems,
            );
        }
    }
}

pub(crate) fn declare_locals(locals: &mut Locals, block: &Block, problems: &mut Diagnostics) {
    for nested in &block.body.blocks {
        let problem = nested.span.error("`locals` holds no blocks");
        problems.push(problem.help(format!("assign it: `{} = {{ … }}`", nested.kind)));
    }
    for attribute in &block.body.attributes {
        let name = (format!("local.{}", attribute.name), attribute.name.clone());
        declare(locals, name, attribute.value.clone(), |value| &value.span, problems);
    }
}

/// Where `source`, written in `folder`, points. A local path that leaves the tree points nowhere.
pub(crate) fn origin(folder: &str, source: &str, version: Option<String>) -> Option<Origin> {
    if matches!(source, "." | "..")
        || source.starts_with("./")
        || source.starts_with("../")
        || source.starts_with('/')
    {
        return files::resolve(folder, source).map(Origin::Folder);
    }
    let source = source.strip_prefix("registry.terraform.io/").unwrap_or(source).to_owned();
    Some(Origin::Remote(Remote { source, version }))
}

fn is_registry(source: &str) -> bool {
    let package = source.split("//").next().unwrap_or_default();
    let parts: Vec<_> = package.split('/').collect();
    !source.contains(['?', '@'])
        && !source.contains("::")
        && match parts[..] {
            [namespace, _, _] => !namespace.contains(['.', ':']),
            [host, _, _, _] => {
                host.contains('.') && !matches!(host, "github.com" | "bitbucket.org")
            }
            _ => false,
        }
}

fn call(folder: &str, fields: &mut Fields) -> Call {
    let span = fields.block.span.clone();
    let version = fields.string("version");
    let origin = fields.required_string("source").and_then(|source| {
        let origin = origin(folder, &source, version.clone());
        let registry = matches!(origin, Some(Origin::Remote(_))) && is_registry(&source);
        let (message, help) = match (&origin, fields.optional("version")) {
            (None, _) => {
                ("is outside the repository", "use a path inside it, or a git or registry source")
            }
            (_, None) if registry => {
                ("is a registry source, so it needs a `version`", "add `version = \"…\"`")
            }
            (_, Some(_)) if !registry => {
                ("is no registry source, so it has no `version`", "remove `version`")
            }
            (Some(Origin::Remote(_)), _) if !registry && !source.contains([':', '.']) => {
                ("is not a valid source", "start a local path with `./`")
            }
            _ => return origin,
        };
        fields.problems.push(span.error(format!("`{source}` {message}")).help(help));
        None
    });
    let providers =
        fields.constant("providers", "an object", |value| value.items().map(<[_]>::to_vec));
    let providers = providers.unwrap_or_default();
    let (for_each, inputs) = (fields.optional("for_each"), fields.optional("inputs"));
    Call { span, origin, for_each, inputs, providers, depends_on: fields.list("depends_on") }
}

fn variable(fields: &mut Fields) -> Variable {
    let block = fields.block;
    let validations = block.body.blocks("validation").filter_map(|validation| {
        let mut fields =
            Fields::new(validation, &["condition", "error_message"], &[], fields.problems);
        fields.required("condition").zip(fields.required("error_message"))
    });
    Variable {
        span: block.span.clone(),
        validations: validations.collect(),
        constraint: fields.required("type"),
        default: fields.optional("default"),
        sensitive: fields.flag("sensitive").unwrap_or(false),
        ephemeral: fields.flag("ephemeral").unwrap_or(false),
    }
}

fn removed(folder: &str, block: &Block, problems: &mut Diagnostics) -> Option<Removed> {
    let attributes = ["from", "source", "version", "for_each", "providers", "inputs"];
    let mut fields = Fields::new(block, &attributes, &["lifecycle"], problems);
    fields.labels([])?;
    let call = call(folder, &mut fields);
    let lifecycle = fields.single("lifecycle");
    let from = fields.required("from")?;
    let destroy = lifecycle
        .and_then(|block| Fields::new(block, &["destroy"], &[], fields.problems).flag("destroy"));
    let Some((stacks, component)) = selectors(&from) else {
        let help = "write `component.NAME` or `stack.NAME`, each with an optional `[KEY]`, after any nested stacks";
        problems.push(from.span.error("`from` names no component or stack").help(help));
        return None;
    };
    Some(Removed { call, stacks, component, destroy: destroy.unwrap_or(true) })
}

fn selectors(from: &Expr) -> Option<(Vec<Selector>, Option<Selector>)> {
    let reference = from.reference()?;
    let attribute = |step: &Step| step.name.clone().filter(|_| step.index.is_none());
    let mut steps = reference.steps.iter().peekable();
    let (mut kind, mut stacks) = (reference.root.clone(), Vec::new());
    loop {
        let name = attribute(steps.next()?)?;
        let key = steps.next_if(|step| step.index.is_some()).and_then(|step| step.index.clone());
        let selector = Selector { name, key };
        match (kind.as_str(), steps.next()) {
            ("component", None) => return Some((stacks, Some(selector))),
            ("stack", next) => {
                stacks.push(selector);
                let Some(next) = next else { return Some((stacks, None)) };
                kind = attribute(next)?;
            }
            _ => return None,
        }
    }
}
