//! Which tool runs a stack, and how.

use cairn_model::definition::{Engine, Hook, Settings, Stage};

use crate::field::Unsupported::{self, Ignored};
use crate::field::{Field, Object};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Terraform,
    Opentofu,
}

const TYPES: [(&str, Type); 3] = [
    ("TERRAFORM", Type::Terraform),
    ("OPENTOFU", Type::Opentofu),
    ("TERRAFORM_STACK", Type::Opentofu),
];
const PLURAL_ONLY_TYPES: [&str; 4] = ["TERRAGRUNT", "PULUMI", "ANSIBLE", "CUSTOM"];

const STAGES: [(&str, Stage); 5] = [
    ("INIT", Stage::Init),
    ("PLAN", Stage::Plan),
    ("VERIFY", Stage::Verify),
    ("APPLY", Stage::Apply),
    ("DESTROY", Stage::Destroy),
];

const OTHER_TYPE: &str = "it is for another type of stack";
const OTHER_TOOLS: [Unsupported; 3] = [
    Ignored("ansible", OTHER_TYPE),
    Ignored("pulumi", OTHER_TYPE),
    Ignored("terragrunt", OTHER_TYPE),
];
const TERRAFORM: [Unsupported; 2] = [
    Ignored("approveEmpty", "a plan without changes never waits for approval"),
    Ignored("tofuRegistry", "each engine uses its own registry"),
];

/// The settings that `type` and `configuration` decide.
pub(super) fn settings(spec: &Object) -> Settings {
    let kind = spec.require("type").and_then(stack_type);
    let known = ["version", "image", "tag", "hooks", "terraform", "aiApproval"];
    let configuration =
        spec.get("configuration").and_then(|field| field.plural_object(&known, &OTHER_TOOLS));
    let setting = |name| configuration.as_ref()?.get(name);
    let terraform = setting("terraform")
        .and_then(|field| field.plural_object(&["parallelism", "refresh", "tofu"], &TERRAFORM));
    let option = |name| terraform.as_ref()?.get(name);

    let is_disabled = |ai: &&Field| ai.node.peek("enabled").map_or(ai.node, AsRef::as_ref).is_off();
    if let Some(ai) = setting("aiApproval").filter(|ai| !is_disabled(ai)) {
        ai.refuse("use autoApprove rules, or approval: true");
    }
    let version = setting("version").and_then(version);
    let tofu = option("tofu").and_then(|field| Some((field, field.boolean()?)));
    let engine = match (kind, tofu) {
        (Some(Type::Opentofu), Some((field, false))) => {
            field.fail("is false, but this type always runs on OpenTofu; remove it")
        }
        (Some(Type::Opentofu), _) | (_, Some((_, true))) => Some(Engine::Opentofu),
        (_, Some((_, false))) => Some(Engine::Terraform),
        (_, None) => version.is_some().then_some(Engine::Terraform),
    };
    Settings {
        engine,
        version,
        image: image(setting("image"), setting("tag")),
        parallelism: option("parallelism").and_then(|field| field.integer(1..=10_000)),
        refresh: option("refresh").and_then(Field::boolean),
        hooks: setting("hooks").map(|hooks| hooks.list(|item| hook(&item))).unwrap_or_default(),
        ..Settings::default()
    }
}

fn stack_type(field: &Field) -> Option<Type> {
    match field.node.text().filter(|name| PLURAL_ONLY_TYPES.contains(name)) {
        Some(name) => {
            let supported = TYPES.map(|(name, _)| name).join(", ");
            field.fail(format_args!("{name} is not supported; Cairn runs {supported}"))
        }
        None => field.one_of(&TYPES),
    }
}

fn version(field: &Field) -> Option<String> {
    let text = field.text()?;
    let version = text.strip_prefix('v').unwrap_or(text);
    let is_exact = version.starts_with(|c: char| c.is_ascii_digit())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
    field.ensure(version.to_owned(), is_exact, "must be an exact version, such as 1.8.2")
}

fn image(image: Option<&Field>, tag: Option<&Field>) -> Option<String> {
    let Some(tag) = tag else { return image?.word() };
    let image =
        image.or_else(|| tag.fail("needs an image to go with; to pin the tool, use version"));
    let image = image?.word()?;
    let has_tag = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
    let joined = format!("{image}:{}", tag.word()?);
    tag.ensure(joined, !has_tag, "is set, but image has a tag or digest already; keep one")
}

fn hook(field: &Field) -> Option<Hook> {
    let hook = field.object(&["cmd", "args", "afterStage"])?;
    let command = hook.require("cmd").and_then(|field| {
        let command = field.text()?;
        field.ensure(command.to_owned(), !command.trim().is_empty(), "must name a program")
    });
    let args = hook.list("args", |item| item.text().map(str::to_owned));
    let after = hook.require("afterStage")?.one_of(&STAGES)?;
    Some(Hook { command: command?, args, after })
}
