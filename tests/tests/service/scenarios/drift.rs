use std::fs;
use std::path::Path;

use cairn_model::api::RunView;
use cairn_model::run::Purpose;
use cairn_model::run::Status::{self, Applied, AwaitingApproval, Drifted};
use cairn_tests::{Installation, Team, wait_for};
use serde_json::{Value, json};

/// A root whose one resource is a file that the test can change behind Cairn's back.
pub fn file(path: &Path, content: &str) -> String {
    format!(
        "resource \"local_file\" \"motd\" {{\n  filename = {path:?}\n  content = {content:?}\n}}\n"
    )
}

pub fn every_few_seconds() -> Value {
    json!({"crontab": "*/2 * * * * *", "timeZone": "Pacific/Auckland"})
}

/// Waits until `count` more checks have ended as `status`.
pub fn checks(installation: &Installation, team: &Team, status: Status, count: usize) {
    let ended = || {
        team.runs(team.name)
            .iter()
            .filter(|run: &&RunView| run.purpose == Purpose::Drift && run.status == status)
            .count()
    };
    let wanted = ended() + count;
    wait_for(&format!("{count} checks to be {status}"), || {
        installation.hurry_timer();
        (ended() >= wanted).then_some(())
    });
}

pub fn the_timer_finds_drift_once_and_it_is_repaired_after_approval(installation: &Installation) {
    let team = Team::new(installation, "wandering");
    let motd = team.shared("motd");
    let commit = team.push(&file(&motd, "as coded"));
    let fields = json!({"approval": false, "notifications": team.notifications()});
    team.define(fields.clone());
    let applied = team.run_of(&commit, Applied);

    fs::remove_file(&motd).unwrap();
    let mut scheduled = fields.clone();
    scheduled["cron"] = every_few_seconds();
    team.define(scheduled);
    checks(installation, &team, Drifted, 2);
    let repair = team.run_where("wandering", AwaitingApproval, |run| {
        run.purpose == Purpose::Apply && run.id > applied.id
    });
    team.define(fields);
    assert!(team.message_saying("wandering has drifted").says("local_file.motd"));
    team.message_saying("It repairs drift");
    assert!(!motd.exists());

    team.on_run("approve", &repair).succeeds();
    assert_eq!(fs::read_to_string(&motd).unwrap(), "as coded");
    team.message_saying("wandering no longer drifts");
    assert_eq!(
        [team.messages("has drifted").len(), team.messages("It repairs drift").len()],
        [1, 1]
    );
    assert_eq!(
        installation.alarms().iter().filter(|it| it.contains("wandering has drifted")).count(),
        1
    );
}
