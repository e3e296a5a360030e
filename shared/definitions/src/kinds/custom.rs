//! StackDefinition and CustomStackRun: the user's own commands.

use cairn_model::ObjectRef;
use cairn_model::definition::{MAX_DEFINITION_BYTES, Stage};
use cairn_model::tool::{CustomRun, StackDefinition, Step, Steps};

use super::stack::{STAGES, command, hooks, image, stack_name};
use super::{RECONCILIATION, check_size, with_spec};
use crate::document::Metadata;
use crate::field::Unsupported::{Ignored, Refused};
use crate::field::{Field, Object};

const TOO_LARGE: &str = "move long scripts into files in the repository";

pub(crate) fn stack_definition(whole: &Field) -> Option<(ObjectRef, StackDefinition)> {
    let document = with_spec(whole)?;
    let name = Metadata::read(&document).and_then(|it| it.reference());
    let spec = document.require("spec")?.plural_object(
        &["name", "description", "configuration", "steps", "deleteSteps"],
        &[RECONCILIATION],
    )?;
    let configuration = spec.get("configuration").and_then(|field| {
        field.plural_object(
            &["image", "tag", "hooks"],
            &[Ignored("version", "the image decides which programs there are")],
        )
    });
    let setting = |name| configuration.as_ref()?.get(name);
    let definition = StackDefinition {
        steps: Steps {
            apply: spec.require("steps")?.list(|item| step(&item)),
            delete: spec.list("deleteSteps", |item| step(&item)),
        },
        image: image(setting("image"), setting("tag")),
        hooks: hooks(setting("hooks")),
    };
    check_size(whole, serde_json::to_vec(&definition), MAX_DEFINITION_BYTES, TOO_LARGE);
    Some((name?, definition))
}

fn is_set(object: &Object, name: &str) -> bool {
    object.get(name).and_then(Field::boolean) == Some(true)
}

fn step(field: &Field) -> Option<Step> {
    let step = field.object(&["cmd", "args", "stage", "requireApproval"])?;
    let ((command, args), stage) =
        command(&step).zip(step.require("stage").and_then(|it| it.one_of(&STAGES)))?;
    // Or a pull request's plan would run it.
    let needs_approval =
        is_set(&step, "requireApproval") || matches!(stage, Stage::Apply | Stage::Destroy);
    Some(Step { command, args, folder: None, stage, needs_approval })
}

pub(crate) fn custom_run(whole: &Field) -> Option<(ObjectRef, CustomRun)> {
    let document = with_spec(whole)?;
    let name = Metadata::read(&document).and_then(|it| it.reference());
    let spec = document.require("spec")?.plural_object(
        &["name", "documentation", "stackRef", "commands", "configuration"],
        &[RECONCILIATION],
    )?;
    let run = CustomRun {
        stack: spec.get("stackRef").and_then(stack_name),
        commands: spec.require("commands")?.list(|item| one_off(&item)),
        fields: spec.list("configuration", |item| form_field(&item)).into_iter().collect(),
    };
    check_size(whole, serde_json::to_vec(&run), MAX_DEFINITION_BYTES, TOO_LARGE);
    Some((name?, run))
}

fn one_off(field: &Field) -> Option<Step> {
    let item = field.object(&["cmd", "args", "dir", "approve"])?;
    let ((command, args), needs_approval) = (command(&item)?, is_set(&item, "approve"));
    if let Some(error) = args
        .iter()
        .filter(|it| cairn_template::reads_context(it))
        .find_map(|it| cairn_template::check(it).err())
    {
        return field.fail(format_args!("has an argument that is not valid Liquid: {error}"));
    }
    let folder = item.get("dir").and_then(Field::text).map(str::to_owned);
    Some(Step {
        command,
        args,
        folder,
        stage: if needs_approval { Stage::Apply } else { Stage::Init },
        needs_approval,
    })
}

fn form_field(field: &Field) -> Option<(String, Option<String>)> {
    let known = [
        "name",
        "type",
        "default",
        "optional",
        "documentation",
        "longform",
        "displayName",
        "placeholder",
    ];
    let check = "check the value in the command";
    let unsupported = [
        Ignored("condition", "every field can be set"),
        Refused("validation", check),
        Refused("values", check),
    ];
    let item = field.plural_object(&known, &unsupported)?;
    let default =
        item.get("default").and_then(Field::text).or(is_set(&item, "optional").then_some(""));
    Some((item.require("name")?.word()?, default.map(str::to_owned)))
}
