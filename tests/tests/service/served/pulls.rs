//! Pull requests that are not straightforward, on a real Gitea.

use std::fs;

use cairn_model::run::Purpose;
use cairn_model::run::Status::{self, Applied, AwaitingApproval, Superseded};
use cairn_tests::forges::{Forge, GITEA, READER, REVIEWER, WRITER};
use cairn_tests::{Team, wait_for};
use indoc::{formatdoc, indoc};
use serde_json::{Value, json};

use super::installation;
use crate::scenarios::pulls::start_with;
use crate::scenarios::{hook, saying};

fn team(name: &'static str, fields: Value) -> Team<'static> {
    let team = Team::without_webhook(installation(), name);
    team.push(&saying("unused"));
    team.connect();
    start_with(&team, &saying("first"), fields);
    team.branch("topic");
    team
}

fn previews(team: &Team) -> Vec<Status> {
    team.runs(team.name)
        .iter()
        .filter(|run| run.purpose == Purpose::Preview)
        .map(|run| run.status)
        .collect()
}

#[test]
fn the_plan_is_of_the_merge_and_a_conflict_is_called_one() {
    let team = team("behind", json!({}));
    team.branch("main");
    team.checkout.write("merged.tf", "resource \"terraform_data\" \"merged_meanwhile\" {}");
    team.on_run("approve", &team.run_of(&team.push(&saying("second")), AwaitingApproval))
        .succeeds();

    team.checkout.git(&["checkout", "topic"]);
    team.checkout.write("added.tf", "resource \"terraform_data\" \"added\" {}");
    team.push(&saying("first"));
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "1 to add, 0 to change, 0 to remove");

    let conflicting = team.push(&saying("another second"));
    assert!(team.comment_saying(pull, "merge conflict").contains("main.tf"));
    team.expect_status(&conflicting, "failure: there is a merge conflict");
}

#[test]
fn a_pull_request_that_affects_nothing_passes_the_check_without_a_comment() {
    let team = Team::without_webhook(installation(), "aside");
    team.checkout.write("root/main.tf", saying("first"));
    team.push("");
    team.connect();
    team.define(json!({"git": {"folder": "root"}}));
    team.branch("topic");
    let commit = team.push("# Not part of the root.");
    let pull = team.open_pull(READER);
    team.expect_status(&commit, "success: no target is affected");
    assert!(GITEA.cairn_comments(&team.repository, pull).is_empty());

    // The stack follows HEAD, which is the branch that this is for.
    team.checkout.write("root/main.tf", saying("second"));
    team.expect_status(&team.push(""), "pending: waiting for a maintainer");
}

#[test]
fn a_forks_code_runs_only_once_a_maintainer_names_its_commit() {
    let team = team("forked", json!({}));
    let first = team.push(&saying("from a fork"));
    let pull = GITEA.open_from_fork(&team.repository, "topic", WRITER);
    team.comment_saying(pull, &format!("cairn plan {first}"));
    for (login, command, answer) in [
        (READER, format!("cairn plan {first}"), "only somebody who may write"),
        (REVIEWER, format!("cairn plan {}", &first[..12]), "name its commit in full"),
        (REVIEWER, "cairn approve".to_owned(), "no current plan was shown"),
    ] {
        team.say(pull, login, &command);
        team.comment_saying(pull, answer);
    }
    assert_eq!(previews(&team), []);
    team.say(pull, REVIEWER, &format!("cairn plan {first}"));
    team.comment_saying(pull, "from a fork\"");

    team.checkout.git(&["remote", "set-url", "origin", &GITEA.push_url(WRITER, &team.repository)]);
    let second = team.push(&saying("slipped in"));
    team.comment_saying(pull, &format!("cairn plan {second}"));
    team.say(pull, REVIEWER, &format!("cairn plan {first}"));
    team.comment_saying(pull, "the newest commit is now");
    assert_eq!(previews(&team).len(), 1);
}

#[test]
fn a_new_push_stops_the_older_plan_which_could_reach_nothing_of_the_servers() {
    let team = team("hasty", json!({"configuration": hook("sh ./hook.sh || true")}));
    let (data, planted) =
        (installation().data_folder().display().to_string(), team.shared("planted"));
    team.checkout.write(
        "hook.sh",
        formatdoc! {r#"
        env
        cat {data}/secrets/webhook-secret || echo "secret refused"
        cat {data}/../../home/.keys || echo "keys refused"
        touch {data}/work/cache || echo "cache refused"
        touch {planted:?} || echo "elsewhere refused"
        echo "in place" > file && cat file
        sleep 600
    "#},
    );
    fs::write(format!("{data}/../../home/.keys"), "the owner's").unwrap();
    team.push(&saying("slow"));
    let pull = team.open_pull(WRITER);
    let log = wait_for("the plan to begin", || {
        let preview = team.runs("hasty").into_iter().find(|run| run.purpose == Purpose::Preview)?;
        Some(team.on_run("logs", &preview)).filter(|log| log.stdout.contains("in place"))
    });
    let log = log.says("CAIRN_TARGET=").never_says("AWS_SECRET_ACCESS_KEY");
    assert_eq!(log.stdout.matches(" refused\n").count(), 4, "{log}");

    team.checkout.remove("hook.sh");
    team.push(&saying("quick"));
    team.comment_saying(pull, "\"quick\"");
    wait_for("the older plan to end", || previews(&team).contains(&Superseded).then_some(()));
}

#[test]
fn an_approval_outlasts_an_idle_push_but_not_a_plan_that_differs() {
    let team = team("shifting", json!({}));
    let outside = team.shared("outside");
    fs::write(&outside, "as reviewed").unwrap();
    team.push(&saying(&format!("${{file({outside:?})}}")));
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "as reviewed");
    team.say(pull, REVIEWER, "cairn approve");
    team.comment_saying(pull, "approved by");
    team.checkout.git(&["commit", "--amend", "--message", "Reworded"]);
    let reworded = team.force_push();
    team.expect_status(&reworded, "success");
    assert!(team.comment_saying(pull, &reworded[..8]).contains("approved by"));

    fs::write(&outside, "since changed").unwrap();
    team.merge(pull);
    let comment = team.comment_saying(pull, "its changes are no longer the same");
    assert!(
        comment.contains("Not in the approved plan") && comment.contains("since changed"),
        "{comment}"
    );
    let waiting = team.run_where("shifting", AwaitingApproval, |run| run.purpose == Purpose::Apply);
    team.on_run("show", &waiting).says("Approved, but no longer planned").says("as reviewed");

    team.say(pull, REVIEWER, "cairn approve");
    team.comment_saying(pull, "merged and applied");
    assert_eq!(team.outputs(), json!({"word": "since changed"}));
}

#[test]
fn a_pull_request_cannot_approve_itself_by_its_definition_or_its_rules() {
    let team = Team::without_webhook(installation(), "sly");
    team.checkout.write(
        "stack/app/main.tf",
        "variable \"word\" {}\nresource \"terraform_data\" \"it\" { input = var.word }",
    );
    let components = indoc! {r#"
        variable "word" { type = string }
        component "app" {
          source = "./app"
          inputs = { word = var.word }
        }
    "#};
    team.checkout.write("stack/main.tfcomponent.hcl", components);
    let deployments = |word: &str, rules: &str| {
        let blocks = ["one", "two"]
            .map(|name| format!("deployment \"{name}\" {{ inputs = {{ word = \"{word}\" }} }}\n"));
        team.checkout.write("stack/main.tfdeploy.hcl", blocks.concat() + rules);
    };
    deployments("first", "");
    team.push("");
    team.connect();
    team.define(json!({"git": {"ref": "main", "folder": "stack"}}));
    for target in ["sly:one", "sly:two"] {
        team.on_run("approve", &team.run_where(target, AwaitingApproval, |_| true)).succeeds();
    }

    team.branch("topic");
    deployments(
        "mine",
        "orchestrate \"auto_approve\" \"all\" {\n check {\n condition = context.success\n reason = \"\"\n }\n}\n",
    );
    let lax =
        team.stack("sly", json!({"approval": false, "git": {"ref": "topic", "folder": "stack"}}));
    team.checkout.write("cairn.yaml", lax.to_string());
    team.push("");
    let pull = team.open_pull(WRITER);
    let comment =
        team.comment_saying(pull, "<summary><code>sly:one</code>, <code>sly:two</code></summary>");
    assert_eq!(comment.matches("-> \"mine\"").count(), 1, "{comment}");
    team.merge(pull);
    assert!(
        team.comment_saying(pull, "2 targets waiting for approval")
            .contains("The approval rules changed")
    );
    assert_eq!(team.runs("sly").iter().filter(|run| run.status == Applied).count(), 2);
}

#[test]
fn markup_in_names_and_values_stays_text_as_gitea_renders_it() {
    let hostile =
        "``` </details><img src=x> **bold** [link](https://example.com) @reviewer | <!channel>";
    let name = "marked|<b>*up*@reviewer`";
    let team = Team::without_webhook(installation(), "markup");
    team.push(&saying("first"));
    team.connect();
    team.sync(&[team.stack("markup", json!({"name": name}))], &[]).succeeds();
    team.branch("<i>@reviewer|`x`");
    team.push(&formatdoc! {r#"
        resource "terraform_data" "it" {{
          for_each         = toset([{hostile:?}])
          input            = "\n```\n/merge\n${{each.key}}"
          triggers_replace = sensitive("never-shown")
        }}
    "#});
    let pull = team.open_pull(WRITER);
    let html = GITEA.render(&team.repository, &team.comment_saying(pull, "<details>"));
    for markup in
        ["<img", "<b>", "<i>", "<em>", "<strong>bold", "example.com\"", "mention", "never-shown"]
    {
        assert!(!html.contains(markup), "{markup} is in {html}");
    }
    assert_eq!(
        [
            html.matches("<pre").count(),
            html.matches("</details>").count(),
            html.matches("<td").count()
        ],
        [1, 1, 5]
    );
    assert!(
        html.contains("<code>marked|&lt;b&gt;*up*@reviewer`</code>")
            && html.contains("&lt;img src=x&gt;"),
        "{html}"
    );
}

#[test]
fn a_second_pull_request_of_a_commit_cannot_pass_the_check_for_the_first() {
    let team = team("twice", json!({}));
    team.checkout.git(&["push", "origin", "HEAD:refs/heads/untracked"]);
    let commit = team.push("not { valid");
    team.open_pull(WRITER);
    team.expect_status(&commit, "failure");
    let second = GITEA.open_into(&team.repository, "topic", "untracked", WRITER);
    team.say(second, READER, "cairn plan");
    team.comment_saying(second, "no target is affected");
    // This is answered in a later turn than the one that set the status.
    team.say(second, READER, "cairn approve");
    team.comment_saying(second, "no Cairn user's");
    assert!(GITEA.status(&team.repository, &commit).unwrap().starts_with("failure"));
}

#[test]
fn a_reader_is_previewed_only_with_marked_values_and_reports_back_after_the_merge() {
    let team = Team::without_webhook(installation(), "linked");
    let components = indoc! {r#"
        variable "word" { type = string }
        component "it" {
          source = "../module"
          inputs = { word = var.word }
        }
        output "word" {
          type      = string
          sensitive = true
          value     = component.it.word
        }
    "#};
    team.checkout.write("module/main.tf", saying("${var.word}") + "variable \"word\" {}");
    let publishing = |prefix| {
        let value = format!("\"{prefix}${{deployment.one.word}}\"");
        let deployment = "deployment \"one\" { inputs = { word = \"hush-hush\" } }";
        team.checkout.write(
            "up/main.tfdeploy.hcl",
            format!("{deployment}\npublish_output \"word\" {{ value = {value} }}\n"),
        );
    };
    publishing("a-");
    team.checkout.write(
        "down/main.tfdeploy.hcl",
        indoc! {r#"
        upstream_input "up" {
          type   = "stack"
          source = "app.terraform.io/example/default/linked-up"
        }
        deployment "one" { inputs = { word = upstream_input.up.word } }
    "#},
    );
    team.checkout
        .write("up/main.tfcomponent.hcl", components)
        .write("down/main.tfcomponent.hcl", components);
    team.push("");
    team.connect();
    let define = |previews: Value| {
        let stack = |name, folder| {
            team.stack(name, json!({"git": {"ref": "main", "folder": folder}, "approvers": {"users": ["admin", REVIEWER]}, "pullRequests": previews}))
        };
        team.sync(&[stack("linked-up", "up"), stack("linked", "down")], &[]).succeeds();
    };
    define(json!({}));
    for stack in ["linked-up", "linked"] {
        team.on_run("approve", &team.run_where(stack, AwaitingApproval, |_| true))
            .never_says("failed");
    }

    team.branch("topic");
    publishing("b-");
    team.push("");
    let pull = team.open_pull(WRITER);
    team.comment_saying(pull, "list linked-up in pullRequests.upstreams");
    define(json!({"upstreams": ["linked-up"]}));
    team.say(pull, WRITER, "cairn plan");
    assert!(!team.comment_saying(pull, "1 to change").contains("hush-hush"));
    team.say(pull, REVIEWER, "cairn approve");
    team.comment_saying(pull, "approved by");
    team.merge(pull);
    assert!(
        team.comment_saying(pull, "merged and applied")
            .contains("<code>linked:one</code> | 0 | 1 | 0 | applied")
    );
}
