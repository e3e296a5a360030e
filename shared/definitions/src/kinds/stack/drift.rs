//! When a stack is checked for drift, and what doesn't count.

use cairn_model::drift::{Cron, IgnoreRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::field::Unsupported::{self, Ignored, Refused};
use crate::field::{Field, Object};

const UNSUPPORTED: [Unsupported; 2] = [
    Ignored(
        "trackRef",
        "a check plans the last applied commit, and pushes start runs of their own",
    ),
    Refused("overrides", "a check runs with the settings that were last applied, so remove it"),
];

pub(super) fn cron(spec: &Object) -> Option<Cron> {
    let object =
        spec.get("cron")?.plural_object(&["crontab", "timeZone", "autoApprove"], &UNSUPPORTED)?;
    let time_zone = object.get("timeZone").and_then(|field| {
        let zone = TimeZone::get(field.text()?.trim()).ok();
        let name = zone.as_ref().and_then(TimeZone::iana_name).map(str::to_owned);
        name.or_else(|| field.fail("must be a time zone's name, such as Europe/Berlin or UTC"))
    });
    let asked = object.get("autoApprove").filter(|field| field.boolean() == Some(true));
    let always_asks = spec.get("approval").is_some_and(|field| !field.node.is_off());
    if let Some(field) = asked.filter(|_| always_asks) {
        field.ignore("approval: true always asks");
    }
    let field = object.require("crontab")?;
    let cron = Cron {
        crontab: field.text()?.trim().to_owned(),
        time_zone: time_zone.unwrap_or_else(|| "UTC".to_owned()),
        auto_approve: asked.is_some() && !always_asks,
    };
    match cron.after(Timestamp::now()) {
        Ok(_) => Some(cron),
        Err(error) => field.fail(format_args!(
            "is not a schedule such as \"0 6 * * 1-5\" or \"@hourly\": {error}"
        )),
    }
}

pub(super) fn ignore_rules(field: &Field) -> Option<Vec<IgnoreRule>> {
    let pattern = |field: &Field| {
        let text = field.text()?.trim();
        field.ensure(text.to_owned(), !text.is_empty(), "must not be empty")
    };
    Some(field.object(&["ignore"])?.list("ignore", |item| {
        let rule = item.object(&["resource", "attributes"])?;
        if let Some(none) = rule.written("attributes").filter(|field| field.node.is_off()) {
            none.error("is empty; to ignore the whole resource, remove it");
        }
        let attributes = rule.list("attributes", |item| pattern(&item));
        Some(IgnoreRule { resource: pattern(rule.require("resource")?)?, attributes })
    }))
}
