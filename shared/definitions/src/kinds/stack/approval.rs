//! Who approves a plan, and the rules that do it without a person.

use std::collections::BTreeSet;

use cairn_model::access::{Grantee, Permissions};
use cairn_model::definition::{Check, Rule};
use hcl_edit::parser::{parse_expr, parse_template};

use crate::document::Metadata;
use crate::field::Unsupported::{Ignored, Refused};
use crate::field::{Field, Object};
use crate::kinds::service::texts;

pub(super) fn permissions(spec: &Object, metadata: Option<&Metadata>) -> Permissions {
    let bindings = spec.get("bindings").and_then(|it| it.object(&["read", "write"]));
    let bound =
        |name| bindings.iter().flat_map(|it| it.list(name, |item| grantee(&item))).collect();
    let mut labels = texts(spec.get("tags"));
    labels.extend(texts(metadata.and_then(|it| it.labels.as_ref())));
    let approvers = spec.get("approvers").and_then(approvers).unwrap_or_default();
    Permissions { labels, readers: bound("read"), writers: bound("write"), ..approvers }
}

fn grantee(field: &Field) -> Option<Grantee> {
    let by_id = [
        Refused("userID", "name the user by userEmail"),
        Refused("groupID", "name the group by groupName"),
        Ignored("id", "it is only Plural's number for the binding"),
    ];
    let binding = field.plural_object(&["userEmail", "groupName"], &by_id)?;
    match (binding.get("userEmail"), binding.get("groupName")) {
        (Some(user), None) => user.parse().map(Grantee::User),
        (None, Some(group)) => group.text().map(|name| Grantee::Group(name.to_owned())),
        _ => field.fail("needs either a userEmail or a groupName"),
    }
}

fn approvers(field: &Field) -> Option<Permissions> {
    let object = field.object(&["users", "required", "allowAuthor"])?;
    let users = BTreeSet::from_iter(object.list("users", |item| item.parse()));
    let required = object.get("required").and_then(|field| {
        let count = field.integer(1..=10)? as usize;
        let can_be_met = users.is_empty() || count <= users.len();
        field.ensure(
            count,
            can_be_met,
            "is more than the users named, so nothing could be approved",
        )
    });
    let allow_author = object.get("allowAuthor").and_then(Field::boolean).unwrap_or(true);
    Some(Permissions {
        users,
        required: required.unwrap_or(1),
        allow_author,
        ..Permissions::default()
    })
}

pub(super) fn rules(spec: &Object) -> Vec<Rule> {
    let mut names = BTreeSet::new();
    let rules = spec.list("autoApprove", |item| {
        let rule = item.object(&["name", "checks"])?;
        let name = rule.require("name").and_then(|field| {
            let name = field.text()?.to_owned();
            field.ensure(name.clone(), names.insert(name), "is the name of an earlier rule too")
        });
        let listed = rule.require("checks")?;
        listed.ensure((), !listed.node.is_off(), "is empty, which would approve every plan")?;
        let checks = listed.list(|item| check(&item));
        Some(Rule { name: name?, checks })
    });
    if let Some(approval) = spec.get("approval").filter(|_| !rules.is_empty()) {
        approval.error(
            "contradicts autoApprove: true always asks and false never does, whatever the rules \
             say; remove one of the two",
        );
    }
    rules
}

fn check(field: &Field) -> Option<Check> {
    let check = field.object(&["condition", "reason"])?;
    let condition = check.require("condition").and_then(condition);
    let reason = check.require("reason").and_then(|field| {
        let text = field.text()?.trim();
        match parse_template(text) {
            Ok(_) => Some(text.to_owned()),
            Err(error) => field.fail(format_args!("is not an HCL template: {}", error.message())),
        }
    });
    Some(Check { condition: condition?, reason: reason? })
}

fn condition(field: &Field) -> Option<String> {
    let text = field.text()?.trim();
    let Err(error) = parse_expr(text) else { return Some(text.to_owned()) };
    // HCL lets an expression span lines only inside brackets.
    let enclosed = format!("(\n{text}\n)");
    let is_one = parse_expr(&enclosed).is_ok_and(|expression| expression.is_parenthesis());
    field.ensure(enclosed, is_one, format_args!("is not one HCL expression: {}", error.message()))
}
