//! How a stack shows up in pull requests and in Slack.

use cairn_model::Name;
use cairn_model::definition::{DEFAULT_REMIND_SECONDS, Notifications, Previews};

use super::inputs;
use crate::field::Field;

pub(super) fn previews(field: &Field, namespace: &Name) -> Option<Previews> {
    let object = field.object(&["enabled", "secrets", "upstreams", "environment", "files"])?;
    Some(Previews {
        disabled: object.get("enabled").and_then(Field::boolean) == Some(false),
        secrets: object.list("secrets", |item| item.parse()).into_iter().collect(),
        upstreams: object.list("upstreams", |item| item.parse()).into_iter().collect(),
        environment: inputs::environment(&object, namespace),
        files: object.list("files", |item| inputs::file_mount(&item, namespace)),
    })
}

pub(super) fn notifications(field: &Field) -> Option<Notifications> {
    let object = field.object(&["slackChannel", "remindAfter"])?;
    Some(Notifications {
        // An unquoted #channel is a YAML comment, which must not pass for no channel.
        slack_channel: object.written("slackChannel").and_then(Field::word),
        remind_seconds: object
            .get("remindAfter")
            .and_then(Field::seconds)
            .unwrap_or(DEFAULT_REMIND_SECONDS),
    })
}
