//! Which tool runs a stack, and how.

use cairn_model::Name;
use cairn_model::definition::{Engine, EnvironmentVariable, Hook, Settings, Stage, ValueSource};
use cairn_model::tool::{Steps, Tool};

use super::tools;
use crate::document::{Kind, reference};
use crate::field::Unsupported::{self, Ignored};
use crate::field::{Field, Object};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Terraform,
    Opentofu,
    Pulumi,
    Ansible,
    Custom,
}

const TYPES: [(&str, Type); 6] = [
    ("TERRAFORM", Type::Terraform),
    ("OPENTOFU", Type::Opentofu),
    ("TERRAFORM_STACK", Type::Opentofu),
    ("PULUMI", Type::Pulumi),
    ("ANSIBLE", Type::Ansible),
    ("CUSTOM", Type::Custom),
];

pub(crate) const STAGES: [(&str, Stage); 5] = [
    ("INIT", Stage::Init),
    ("PLAN", Stage::Plan),
    ("VERIFY", Stage::Verify),
    ("APPLY", Stage::Apply),
    ("DESTROY", Stage::Destroy),
];

const TOOL_SECTIONS: [&str; 4] = ["terraform", "pulumi", "ansible", "terragrunt"];
pub(super) const APPROVE_EMPTY: Unsupported =
    Ignored("approveEmpty", "a plan without changes never waits for approval");

/// The settings that `type`, `stackDefinitionRef` and `configuration` decide.
pub(super) fn settings(spec: &Object, namespace: &Name) -> Settings {
    let kind = spec.require("type").and_then(stack_type);
    let section = match kind {
        Some(Type::Pulumi) => Some("pulumi"),
        Some(Type::Ansible) => Some("ansible"),
        Some(Type::Custom) => None,
        _ => Some("terraform"),
    };
    let known: Vec<_> = ["version", "image", "tag", "hooks"]
        .into_iter()
        .chain(section)
        .chain(["aiApproval"])
        .collect();
    let others = TOOL_SECTIONS.map(|name| Ignored(name, "it is for another type of stack"));
    let configuration =
        spec.get("configuration").and_then(|field| field.plural_object(&known, &others));
    let setting = |name| configuration.as_ref()?.get(name);

    let is_disabled = |ai: &&Field| ai.node.peek("enabled").map_or(ai.node, AsRef::as_ref).is_off();
    if let Some(ai) = setting("aiApproval").filter(|ai| !is_disabled(ai)) {
        ai.refuse("use autoApprove rules, or approval: true");
    }
    if let Some(field) =
        spec.get("stackDefinitionRef").filter(|_| kind.is_some_and(|it| it != Type::Custom))
    {
        field.error("is only for type: CUSTOM; add steps to another type with configuration.hooks");
    }
    let (version, options) = (setting("version").and_then(version), section.and_then(setting));
    let of_tool = match kind {
        Some(Type::Pulumi) => tools::pulumi(options),
        Some(Type::Ansible) => tools::ansible(options),
        Some(Type::Custom) => {
            let definition = spec
                .require("stackDefinitionRef")
                .and_then(|it| reference(it, Kind::StackDefinition, namespace));
            let tool =
                definition.map(|definition| Tool::Custom { definition, steps: Steps::default() });
            Settings { tool: tool.unwrap_or_default(), ..Settings::default() }
        }
        _ => terraform(options, kind == Some(Type::Opentofu), version.is_some()),
    };
    Settings {
        version,
        image: image(setting("image"), setting("tag")),
        hooks: hooks(setting("hooks")),
        ..of_tool
    }
}

fn terraform(field: Option<&Field>, is_opentofu: bool, has_version: bool) -> Settings {
    let unsupported = [APPROVE_EMPTY, Ignored("tofuRegistry", "each engine uses its own registry")];
    let known = ["parallelism", "refresh", "tofu", "varFiles", "backendConfig", "workspace"];
    let options = field.and_then(|field| field.plural_object(&known, &unsupported));
    let option = |name| options.as_ref()?.get(name);
    let engine =
        match (is_opentofu, option("tofu").and_then(|field| Some((field, field.boolean()?)))) {
            (true, Some((field, false))) => {
                field.fail("is false, but this type always runs on OpenTofu; remove it")
            }
            (true, _) | (_, Some((_, true))) => Some(Engine::Opentofu),
            (_, Some((_, false))) => Some(Engine::Terraform),
            (_, None) => has_version.then_some(Engine::Terraform),
        };
    let paths = |name| options.as_ref().map(|it| it.list(name, relative_path)).unwrap_or_default();
    let workspace = option("workspace").and_then(Field::word).map(|name| EnvironmentVariable {
        name: "TF_WORKSPACE".to_owned(),
        value: ValueSource::Literal(name),
    });
    Settings {
        engine,
        var_files: paths("varFiles"),
        backend_config: paths("backendConfig"),
        environment: workspace.into_iter().collect(),
        parallelism: option("parallelism").and_then(|field| field.integer(1..=10_000)),
        refresh: option("refresh").and_then(Field::boolean),
        ..Settings::default()
    }
}

fn relative_path(field: Field) -> Option<String> {
    let path = field.text()?;
    let is_relative = !path.is_empty() && !path.starts_with('/');
    field.ensure(path.to_owned(), is_relative, "must be a path from the stack's workdir")
}

fn stack_type(field: &Field) -> Option<Type> {
    if field.node.text() == Some("TERRAGRUNT") {
        let supported = TYPES.map(|(name, _)| name).join(", ");
        return field.fail(format_args!("TERRAGRUNT is not supported; Cairn runs {supported}"));
    }
    field.one_of(&TYPES)
}

fn version(field: &Field) -> Option<String> {
    let text = field.text()?;
    let version = text.strip_prefix('v').unwrap_or(text);
    let is_exact = version.starts_with(|c: char| c.is_ascii_digit())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
    field.ensure(version.to_owned(), is_exact, "must be an exact version, such as 1.8.2")
}

pub(crate) fn image(image: Option<&Field>, tag: Option<&Field>) -> Option<String> {
    let Some(tag) = tag else { return image?.word() };
    let image =
        image.or_else(|| tag.fail("needs an image to go with; to pin the tool, use version"));
    let image = image?.word()?;
    let has_tag = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
    let joined = format!("{image}:{}", tag.word()?);
    tag.ensure(joined, !has_tag, "is set, but image has a tag or digest already; keep one")
}

pub(crate) fn hooks(list: Option<&Field>) -> Vec<Hook> {
    let hook = |field: Field| {
        let hook = field.object(&["cmd", "args", "afterStage"])?;
        let ((command, args), after) =
            command(&hook).zip(hook.require("afterStage").and_then(|it| it.one_of(&STAGES)))?;
        Some(Hook { command, args, after })
    };
    list.map(|list| list.list(hook)).unwrap_or_default()
}

/// `cmd` and `args`.
pub(crate) fn command(object: &Object) -> Option<(String, Vec<String>)> {
    let args = tools::texts(object.get("args"));
    let field = object.require("cmd")?;
    let command = field.text()?;
    field.ensure((command.to_owned(), args), !command.trim().is_empty(), "must name a program")
}
