use cairn_model::run::Purpose;
use cairn_model::run::Status::Applied;
use cairn_tests::forges::REVIEWER;
use cairn_tests::{Installation, Team};
use serde_json::json;

use super::pulls::start_with;
use super::saying;

const SOURCE: &str = r#"
variable "size" { default = 1 }
resource "terraform_data" "size" { input = var.size }
output "size" { value = terraform_data.size.output }
"#;

pub fn a_proposed_plugin_is_planned_merged_and_applied(installation: &Installation) {
    let team = Team::without_webhook(installation, "catalogue");
    team.checkout.write("legacy/main.tf", SOURCE);
    team.checkout.cairn(&["plugin", "create", "sized", "--source-path", "legacy"]).succeeds();
    team.push(&saying("unused"));
    team.connect();
    start_with(&team, &saying("first"), json!({}));
    propose(&team, "catalogue-queue");

    let plugins = json!([{"name": "one", "path": "sized", "inputs": {"main_var_size": 5}}]);
    team.sync(&[team.stack("catalogue-listed", json!({"plugins": plugins}))], &[]).succeeds();
    let waiting =
        team.run_where("catalogue-listed", cairn_model::run::Status::AwaitingApproval, |_| true);
    team.on_run("approve", &waiting).succeeds();
    team.cairn(&["outputs", "catalogue-listed"]).says("output__one__size = 5");
}

/// The same on every forge. The team's stack must have [`REVIEWER`] as an approver.
pub fn propose(team: &Team, stack: &str) {
    team.checkout.write("new/legacy/main.tf", SOURCE);
    team.checkout
        .cairn(&["-C", "new", "plugin", "create", "sized", "--source-path", "legacy"])
        .succeeds();
    let plugin = team.checkout.path("new/sized").display().to_string();
    let propose = |name: &str, folder: &str| {
        let place = ["--name", name, "--folder", folder, "--like", team.name];
        team.cairn(
            &[&["plugin", "propose", &plugin, "--input", "main_var_size=3", "--json"][..], &place]
                .concat(),
        )
    };
    propose(stack, ".github/workflows").exits(1).says("starts with a dot");
    let pull = propose(stack, "stacks/queue").succeeds().json()["number"].as_u64().unwrap();
    team.comment_saying(pull, "input = 3");
    team.say(pull, REVIEWER, "cairn approve");
    team.comment_saying(pull, "approved by <code>reviewer</code>");
    team.merge(pull);
    team.run_where(stack, Applied, |run| run.purpose == Purpose::Apply);
    team.cairn(&["outputs", stack]).says("size = 3");
    propose("another", "stacks/queue").exits(1).says("choose another folder");

    team.checkout.remove("new");
    team.branch("main");
    let definition = team.checkout.path("stacks/queue/cairn.yaml").display().to_string();
    team.cairn(&["sync", "-f", &definition, "--json"]).succeeds();
    assert!(team.checkout.read("stacks/queue/cairn.yaml").contains(REVIEWER));
}
