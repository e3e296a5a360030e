//! Permissions, previews, schedules and notifications.

use crate::{assert_refused, load_text, stack, stack_text};

#[test]
fn a_schedule_is_read_as_people_write_it() {
    for crontab in ["'0 6 * * mon-fri'", "'@hourly'", "' */15  * * * * '"] {
        let cron = stack(&format!(
            "cron: {{crontab: {crontab}, timeZone: europe/berlin, autoApprove: true}}"
        ))
        .cron
        .unwrap();
        assert_eq!((cron.time_zone.as_str(), cron.auto_approve), ("Europe/Berlin", true));
    }
}

#[test]
fn approval_true_wins_over_a_schedules_auto_approve_and_says_so() {
    let loaded =
        load_text(stack_text("approval: true\ncron: {crontab: '@daily', autoApprove: true}"))
            .unwrap();
    assert!(loaded.notes[0].to_string().contains("always asks"));
    assert!(!loaded.definitions.stacks.values().any(|it| it.cron.as_ref().unwrap().auto_approve));
}

#[test]
fn what_could_never_work_is_refused_with_its_cause() {
    for (fields, expected) in [
        ("cron: {crontab: 'every day'}", "is not a schedule"),
        ("cron: {crontab: '0 0 30 2 *'}", "no date ever matches"),
        ("cron: {crontab: '@daily', timeZone: Berlin}", "time zone's name"),
        ("approvers: {users: [one], required: 2}", "nothing could be approved"),
        ("approvers: {user: [one]}", "did you mean users?"),
        ("drift: {ignore: [{resource: a.b, attributes: []}]}", "is empty"),
        ("notifications:\n  slackChannel: #infra", "quote one that starts with #"),
    ] {
        assert_refused(&stack_text(fields), expected);
    }
}
