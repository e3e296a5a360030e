//! From the blocks of deployment files to [`Deployments`].

use super::{
    BLOCKS, Check, Deployment, Deployments, Group, Published, Rule, RuleKind, Store, StoreContent,
    Token, Upstream,
};
use crate::config::declare_locals;
use crate::outline::{Category, Varset};
use crate::syntax::{Block, Body, Expr, Fields, Shape, Span, declare};
use crate::{Diagnostics, Files, files, is_deployment_file};

/// Rule types that HashiCorp's tools accept but that no public text gives a meaning.
const UNDOCUMENTED_RULES: [&str; 3] = ["deferral_replan", "converged", "rollout"];

impl Deployments {
    pub fn load(files: &dyn Files, folder: &str, problems: &mut Diagnostics) -> Self {
        let mut loaded = Self::default();
        let mut blocks = Vec::new();
        for name in files::visible(files, folder)
            .unwrap_or_default()
            .iter()
            .filter(|name| is_deployment_file(name))
        {
            let path = files::child(folder, name);
            match Body::read(files, &path) {
                Ok(body) => {
                    for attribute in &body.attributes {
                        let problem = attribute
                            .value
                            .span
                            .error(format!("unexpected argument `{}`", attribute.name));
                        problems.push(problem.help("put it in a `locals` block"));
                    }
                    blocks.extend(body.blocks);
                }
                Err(problem) => {
                    loaded.partial = true;
                    problems.push(problem);
                }
            }
        }
        // Locals come first, because audiences and varset names may be read from them.
        blocks.sort_by_key(|block| block.kind != "locals");
        for block in &blocks {
            loaded.add_block(files, folder, block, problems);
        }
        loaded
    }

    fn add_block(
        &mut self,
        files: &dyn Files,
        folder: &str,
        block: &Block,
        problems: &mut Diagnostics,
    ) -> Option<()> {
        let named = |name: String| (format!("{}.{name}", block.kind), name);
        let span = block.span.clone();
        match block.kind.as_str() {
            "locals" => declare_locals(&mut self.locals, block, problems),
            "deployment" => {
                let attributes =
                    ["inputs", "deployment_group", "destroy", "import", "migrate", "variables"];
                let mut fields = Fields::new(block, &attributes, &[], problems);
                let [name] = fields.labels(["NAME"])?;
                let deployment = deployment(&mut fields);
                declare(
                    &mut self.deployments,
                    named(name),
                    deployment,
                    |deployment| &deployment.span,
                    problems,
                );
            }
            "identity_token" => {
                let mut fields = Fields::new(block, &["audience"], &[], problems);
                let [name] = fields.labels(["NAME"])?;
                fields.required("audience");
                let audiences = fields
                    .constant("audience", "a list of constant strings", |list| self.strings(list));
                let token = Token { span, audiences: audiences.unwrap_or_default() };
                declare(&mut self.tokens, named(name), token, |token| &token.span, problems);
            }
            "store" => {
                let of_file = block.labels.first().is_some_and(|kind| kind == "tfvars");
                let attributes = if of_file { &["path"][..] } else { &["category", "id", "name"] };
                let mut fields = Fields::new(block, attributes, &[], problems);
                let [kind, name] = fields.labels(["TYPE", "NAME"])?;
                let content = if of_file {
                    file_store(files, folder, &mut fields)
                } else {
                    self.varset(&mut fields)
                };
                let name = (format!("store.{kind}.{name}"), (kind, name));
                declare(
                    &mut self.stores,
                    name,
                    Store { span, content },
                    |store| &store.span,
                    problems,
                );
            }
            "publish_output" => {
                let mut fields = Fields::new(block, &["value", "description"], &[], problems);
                let [name] = fields.labels(["NAME"])?;
                let published = Published { span, value: fields.required("value")? };
                declare(
                    &mut self.published,
                    named(name),
                    published,
                    |published| &published.span,
                    problems,
                );
            }
            "upstream_input" => {
                let mut fields = Fields::new(block, &["type", "source"], &[], problems);
                let [name] = fields.labels(["NAME"])?;
                fields.required("type").zip(fields.required("source"));
                fields.constant("type", "\"stack\"", |kind| {
                    (kind.string() == Some("stack")).then_some(())
                });
                let stack =
                    fields.constant("source", "a constant that ends in a stack's name", |source| {
                        self.string(source)?
                            .rsplit('/')
                            .next()
                            .filter(|name| !name.is_empty())
                            .map(str::to_owned)
                    });
                let upstream = Upstream { span, stack: stack.unwrap_or_default() };
                declare(
                    &mut self.upstreams,
                    named(name),
                    upstream,
                    |upstream| &upstream.span,
                    problems,
                );
            }
            "orchestrate" | "deployment_auto_approve" => {
                let (name, rule) =
                    rule(Fields::new(block, &["description"], &["check"], problems))?;
                let name = (format!("{}.{}", block.kind, block.labels.join(".")), name);
                declare(&mut self.rules, name, rule, |rule| &rule.span, problems);
            }
            "deployment_group" => {
                let attributes = ["auto_approve_checks", "failure_tolerance", "eager_plan"];
                let mut fields = Fields::new(block, &attributes, &[], problems);
                let [name] = fields.labels(["NAME"])?;
                let group = group(&mut fields);
                declare(&mut self.groups, named(name), group, |group| &group.span, problems);
            }
            other => {
                let problem = span.error(format!("a deployment file can't hold a `{other}` block"));
                problems.push(match other {
                    "component" | "provider" | "variable" | "output" | "required_providers"
                    | "removed" | "stack" => problem.help("move it to a *.tfcomponent.hcl file"),
                    _ => problem.suggest(other, BLOCKS),
                });
            }
        }
        Some(())
    }

    /// Looks through references to whole locals. The bound ends a cycle, which is reported elsewhere.
    fn through_locals<'a>(&'a self, value: &'a Expr) -> &'a Expr {
        let next = |value: &&'a Expr| {
            let reference = value
                .reference()
                .filter(|found| found.root == "local" && found.steps.len() == 1)?;
            self.locals.get(reference.name(0)?)
        };
        std::iter::successors(Some(value), next).take(self.locals.len() + 1).last().unwrap_or(value)
    }

    fn string(&self, value: &Expr) -> Option<String> {
        self.through_locals(value).string().map(str::to_owned)
    }

    fn strings(&self, value: &Expr) -> Option<Vec<String>> {
        match &self.through_locals(value).shape {
            Shape::List(items) if !items.is_empty() => {
                items.iter().map(|item| self.string(item)).collect()
            }
            _ => None,
        }
    }

    fn varset(&self, fields: &mut Fields) -> Option<StoreContent> {
        let block = fields.block;
        if let Some(kind) = block.labels.first().filter(|kind| *kind != "varset") {
            let problem = block.span.error(format!("unknown store type `{kind}`"));
            fields.problems.push(problem.suggest(kind, ["varset", "tfvars"]));
            return None;
        }
        fields.required("category");
        let category = fields.constant("category", "\"terraform\" or \"env\"", |value| match value
            .string(
        )? {
            "terraform" => Some(Category::Terraform),
            "env" => Some(Category::Env),
            _ => None,
        });
        if block.body.get("id").is_some() == block.body.get("name").is_some() {
            let problem = block.span.error("a varset store needs exactly one of `id` and `name`");
            fields.problems.push(problem.help("either one names the Cairn secret to read"));
        }
        let mut text =
            |name| fields.constant(name, "a constant string", |value| self.string(value));
        let varset = text("name").map(Varset::Name).or(text("id").map(Varset::Id));
        Some(StoreContent::Varset(varset?, category?))
    }
}

fn file_store(files: &dyn Files, folder: &str, fields: &mut Fields) -> Option<StoreContent> {
    let relative = fields.required_string("path")?;
    let outside = || {
        fields
            .block
            .span
            .error(format!("`{relative}` is outside the repository"))
            .help("move it inside")
    };
    let body = files::resolve(folder, &relative)
        .ok_or_else(outside)
        .and_then(|path| Body::read(files, &path));
    let body = body.map_err(|problem| fields.problems.push(problem)).ok()?;
    for reference in body.references() {
        fields.problems.push(
            reference.span.error("a tfvars file holds only constants").help("write the value out"),
        );
    }
    Some(StoreContent::File(
        body.attributes.into_iter().map(|attribute| (attribute.name, attribute.value)).collect(),
    ))
}

/// The `NAME` of `KIND.NAME`, which HashiCorp's documentation also shows in quotes.
fn name_of(kind: &str, value: &Expr) -> Option<(String, Span)> {
    let quoted = value.string().map(|text| text.strip_prefix(&format!("{kind}.")).unwrap_or(text));
    let bare = value.reference().filter(|found| found.root == kind && found.steps.len() == 1);
    Some((quoted.or_else(|| bare?.name(0))?.to_owned(), value.span.clone()))
}

fn deployment(fields: &mut Fields) -> Deployment {
    if let Some((_, early)) = fields.optional("inputs").zip(fields.optional("variables")) {
        fields.problems.push(
            early
                .span
                .error("`variables` is the early name of `inputs`")
                .help("keep only `inputs`"),
        );
    }
    Deployment {
        span: fields.block.span.clone(),
        inputs: fields.optional("inputs").or(fields.optional("variables")),
        group: fields.constant("deployment_group", "`deployment_group.NAME`", |value| {
            name_of("deployment_group", value)
        }),
        destroy: fields.flag("destroy").unwrap_or(false),
        import: fields.flag("import").or(fields.flag("migrate")).unwrap_or(false),
    }
}

fn group(fields: &mut Fields) -> Group {
    let rules = fields.constant(
        "auto_approve_checks",
        "a list of `deployment_auto_approve.NAME`",
        |list| {
            let Shape::List(items) = &list.shape else { return None };
            items.iter().map(|item| name_of("deployment_auto_approve", item)).collect()
        },
    );
    let failure_tolerance =
        fields.constant("failure_tolerance", "a whole number, 0 or more", |value| {
            matches!(value.shape, Shape::Number).then(|| value.span.text().parse().ok())?
        });
    let eager_plan =
        fields.constant("eager_plan", "\"on\" or \"off\"", |value| match value.string()? {
            "on" => Some(true),
            "off" => Some(false),
            _ => None,
        });
    let span = fields.block.span.clone();
    Group {
        span,
        rules: rules.unwrap_or_default(),
        failure_tolerance,
        eager_plan: eager_plan.unwrap_or(true),
    }
}

fn rule(mut fields: Fields) -> Option<((RuleKind, String), Rule)> {
    let block = fields.block;
    let name = if block.kind == "orchestrate" {
        let [kind, name] = fields.labels(["TYPE", "NAME"])?;
        match kind.as_str() {
            "auto_approve" => (RuleKind::AutoApprove, name),
            "replan" => (RuleKind::Replan, name),
            other => {
                fields.problems.push(if UNDOCUMENTED_RULES.contains(&other) {
                    let problem = block.span.error(format!("the rule type `{other}` has no published meaning"));
                    problem.help("remove the rule: Cairn runs `auto_approve` and `replan`, and replans after a deferral")
                } else {
                    block.span.error(format!("unknown rule type `{other}`")).suggest(other, ["auto_approve", "replan"])
                });
                return None;
            }
        }
    } else {
        let [name] = fields.labels(["NAME"])?;
        (RuleKind::GroupCheck, name)
    };
    if block.body.blocks("check").next().is_none() {
        let help = "add `check { condition = …, reason = … }`";
        fields.problems.push(block.span.error("a rule needs at least one `check`").help(help));
    }
    let checks = block.body.blocks("check").filter_map(|check| {
        let mut fields = Fields::new(check, &["condition", "reason"], &[], fields.problems);
        let (condition, reason) = fields.required("condition").zip(fields.required("reason"))?;
        Some(Check { condition, reason })
    });
    Some((name, Rule { span: block.span.clone(), checks: checks.collect() }))
}
