//! When a schedule repairs, and when it must not.

use std::fs;

use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, AwaitingApproval, Drifted, Failed};
use cairn_tests::{Team, wait_for};
use serde_json::json;

use super::installation;
use crate::scenarios::drift::{checks, every_few_seconds, file};
use crate::scenarios::hook;

#[test]
fn auto_approve_repairs_but_not_while_newer_code_waits_or_has_failed() {
    let team = Team::new(installation(), "mending");
    let (motd, broken) = (team.shared("motd"), team.shared("broken"));
    let code = file(&motd, "as coded");
    let mut fields = json!({"cron": every_few_seconds(), "configuration": hook(&format!("test ! -e {broken:?}"))});
    fields["cron"]["autoApprove"] = true.into();
    let commit = team.push(&code);
    team.define(fields.clone());
    team.on_run("approve", &team.run_of(&commit, AwaitingApproval)).succeeds();

    // A check that fails doesn't stop the next.
    fs::write(&broken, "").unwrap();
    checks(installation(), &team, Failed, 1);
    fs::remove_file(&broken).unwrap();
    fs::write(&motd, "by hand").unwrap();
    wait_for("the repair", || (fs::read_to_string(&motd).ok()? == "as coded").then_some(()));
    let repair = team.run_where("mending", Applied, |run| run.purpose == Purpose::Apply);
    team.on_run("show", &repair).says("cron.autoApprove");

    let is_left_alone = |newer: String, status| {
        team.run_where("mending", status, |run| {
            run.commit.as_ref().is_none_or(|it| it.id == newer) && run.purpose == Purpose::Apply
        });
        fs::write(&motd, "by hand").unwrap();
        checks(installation(), &team, Drifted, 2);
        assert_eq!(fs::read_to_string(&motd).unwrap(), "by hand");
    };
    is_left_alone(team.push(&file(&motd, "newer")), AwaitingApproval);
    is_left_alone(team.push(&format!("{code}output \"x\" {{ value = var.undeclared }}")), Failed);
    fields["cron"].take();
    team.define(fields);
}
