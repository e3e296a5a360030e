//! The settings of Pulumi and Ansible.

use cairn_model::definition::Settings;
use cairn_model::tool::{Ansible, Pulumi, Tool};

use super::configuration::APPROVE_EMPTY;
use crate::field::Field;

pub(super) fn pulumi(field: Option<&Field>) -> Settings {
    let known = ["stack", "backendUrl", "parallel", "refresh", "varfiles"];
    let options = field.and_then(|field| field.plural_object(&known, &[APPROVE_EMPTY]));
    let get = |name| options.as_ref()?.get(name);
    let stack = get("stack").and_then(|field| {
        let name = field.word()?;
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        field
            .ensure(
                (),
                name.split('/').all(is_part),
                "must be a Pulumi stack's name, such as dev or acme/prod",
            )
            .map(|()| name)
    });
    let pulumi = Pulumi {
        stack: stack.unwrap_or_else(|| "dev".to_owned()),
        backend_url: get("backendUrl").and_then(Field::word),
        may_create_stack: true,
        varfiles: texts(get("varfiles")),
        varfiles_are_whole: false,
        is_from_garden: false,
    };
    Settings {
        tool: Tool::Pulumi(pulumi),
        parallelism: get("parallel").and_then(|field| field.integer(1..=10_000)),
        refresh: get("refresh").and_then(Field::boolean),
        ..Settings::default()
    }
}

pub(super) fn ansible(field: Option<&Field>) -> Settings {
    let known = [
        "playbook",
        "deletePlaybook",
        "inventory",
        "privateKeyFile",
        "configFile",
        "additionalArgs",
        "supportsCheck",
    ];
    let options = field.and_then(|field| field.object(&known));
    let get = |name| options.as_ref()?.get(name);
    let text = |name| get(name)?.text().map(str::to_owned);
    let ansible = Ansible {
        playbook: text("playbook").unwrap_or_else(|| "main.yaml".to_owned()),
        delete_playbook: text("deletePlaybook"),
        inventory: text("inventory"),
        private_key_file: text("privateKeyFile"),
        config_file: text("configFile"),
        arguments: texts(get("additionalArgs")),
        supports_check: get("supportsCheck").and_then(Field::boolean).unwrap_or(true),
    };
    Settings { tool: Tool::Ansible(ansible), ..Settings::default() }
}

pub(super) fn texts(list: Option<&Field>) -> Vec<String> {
    list.map(|list| list.list(|item| item.text().map(str::to_owned))).unwrap_or_default()
}
