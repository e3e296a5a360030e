use std::fs;

use cairn_model::run::Purpose;
use cairn_model::run::Status::{Applied, Deferred, Failed, Held, Planned, Unchanged};
use cairn_tests::forges::WRITER;
use cairn_tests::{Installation, Team, wait_for};
use rustix::process::Pid;
use serde_json::{Value, json};

use super::hook;

/// A stack of the team's, named after its folder, that needs no approval.
fn stack(team: &Team, folder: &str, mut fields: Value) -> Value {
    fields["git"] = json!({"ref": "main", "folder": folder});
    fields["approval"] = false.into();
    team.stack(&format!("{}-{folder}", team.name), fields)
}

pub fn opentofu_feeds_pulumi_which_feeds_ansible(installation: &Installation) {
    let team = Team::new(installation, "trio");
    let (folder, log) = (team.shared(""), team.shared("tasks"));
    // Each task notes its target, and the test takes the notes.
    let started = || {
        let targets = fs::read_to_string(&log).unwrap_or_default();
        let _ = fs::remove_file(&log);
        targets.replace("trio-", "").replace('\n', " ")
    };
    let noting = hook(&format!("echo $CAIRN_TARGET >> {log:?}"));
    let mut of_site = noting.clone();
    of_site["ansible"] = json!({"inventory": "hosts.ini", "deletePlaybook": "delete.yaml"});
    team.checkout.add_example("three-tools").remove("cairn.yaml");
    team.push("");
    let stacks = [
        stack(
            &team,
            "net",
            json!({"configuration": noting, "variables": {"folder": folder, "domain": "example.com"}}),
        ),
        stack(
            &team,
            "app",
            json!({"type": "PULUMI", "configuration": noting, "imports": ["trio-net"], "variables": {
                "path": "{{ imports.trio-net.folder }}app.txt",
                "hosts": "{{ imports.trio-net.hosts }}",
                "password": "{{ imports.trio-net.password }}",
            }}),
        ),
        stack(
            &team,
            "site",
            json!({"type": "ANSIBLE", "configuration": of_site, "imports": ["trio-app"], "variables": {
                "path": folder.join("site.txt"),
                "url": "{{ imports.trio-app.url }}",
                "login": "{{ imports.trio-app.login }}",
            }}),
        ),
    ];
    team.sync(&stacks, &[]).succeeds();
    team.run_where("trio-site", Applied, |_| true);
    assert_eq!(started(), "net app site ");
    let secrets = team.cairn(&["outputs", "trio-net", "--show-secrets", "--json"]).json();
    let password = secrets["trio-net"]["password"].as_str().unwrap();
    let settings = fs::read_to_string(folder.join("site.txt")).unwrap();
    assert_eq!(settings, format!("url=https://www.example.com\nlogin=app:{password}\n"));
    team.cairn(&["outputs", "trio-site"]).says("https://www.example.com/health");
    team.cairn(&["outputs", "trio-app"]).never_says(password);
    for name in ["trio-app", "trio-site"] {
        let run = &team.runs(name)[0];
        team.on_run("logs", run).succeeds().never_says(password);
        team.on_run("show", run).succeeds().never_says(password);
    }
    assert!(!installation.blobs("state/trio-app-").concat().contains(password));

    team.cairn(&["apply", "trio-site"]).succeeds();
    assert_eq!(started(), "");

    team.checkout.edit("net/main.tf", "api.", "rpc.");
    let commit = team.push("");
    team.run_where("trio-site", Unchanged, |run| {
        run.commit.as_ref().is_some_and(|it| it.id == commit)
    });
    assert_eq!(started(), "net app ");
    assert_eq!(
        fs::read_to_string(folder.join("app.txt")).unwrap(),
        "www.example.com rpc.example.com"
    );

    team.cairn(&["destroy", "trio-app", "--yes"])
        .exits(1)
        .says("others import its outputs: trio-site");
    team.cairn(&["destroy", "trio-net", "trio-app", "trio-site", "--yes"]).succeeds();
    assert_eq!(started(), "site app net ");
    assert!(!folder.join("app.txt").exists() && !folder.join("site.txt").exists());
}

pub fn reimport_clears_what_a_killed_update_left_pending(installation: &Installation) {
    let team = Team::new(installation, "pending");
    let (path, pid_file) = (team.shared("app.txt"), team.shared("pid"));
    let hang_once = format!(
        "import os, time\n        if not Path({pid_file:?}).exists(): Path({pid_file:?}).write_text(str(os.getpid())); time.sleep(600)\n        Path(new"
    );
    team.checkout.add_example("three-tools").edit("app/__main__.py", "Path(new", &hang_once);
    team.push("");
    let variables = json!({"path": path, "hosts": ["one"], "password": "unused"});
    team.sync(&[stack(&team, "app", json!({"type": "PULUMI", "variables": variables}))], &[])
        .succeeds();
    let provider = wait_for("the update to begin", || {
        Pid::from_raw(fs::read_to_string(&pid_file).ok()?.parse().ok()?)
    });
    wait_for("its checkpoint", || {
        installation
            .blobs("state/pending-app-")
            .concat()
            .contains("pending_operations")
            .then_some(())
    });
    installation.kill_task_of(provider);
    team.run_where("pending-app", Failed, |_| true);

    team.cairn(&["plan", "pending-app"]).exits(1).says("run `cairn reimport pending-app`");
    team.cairn(&["reimport", "pending-app"])
        .succeeds()
        .says("creating pulumi-python:dynamic:Resource::hosts");
    team.cairn(&["resume", "pending-app"]).succeeds();
    team.cairn(&["apply", "pending-app"]).succeeds();
    assert!(team.runs("pending-app").iter().all(|run| run.status != Held));
    assert_eq!(fs::read_to_string(path).unwrap(), "one");
}

pub fn a_pull_request_is_planned_with_its_upstreams_planned_outputs(installation: &Installation) {
    let team = Team::without_webhook(installation, "reach");
    let reader = "variable \"word\" {}\nresource \"terraform_data\" \"word\" { input = var.word }";
    let source = format!(
        "{}output \"early\" {{ value = terraform_data.word.input }}",
        super::saying("first")
    );
    team.checkout
        .write("up/main.tf", source)
        .write("known/main.tf", reader)
        .write("unknown/main.tf", reader);
    team.push("");
    team.connect();
    let reading = |output| json!({"imports": ["reach-up"], "variables": {"word": format!("{{{{ imports.reach-up.{output} }}}}")}});
    let stacks = [
        stack(&team, "up", json!({})),
        stack(&team, "known", reading("early")),
        stack(&team, "unknown", reading("word")),
    ];
    team.sync(&stacks, &[]).succeeds();
    for name in ["reach-known", "reach-unknown"] {
        team.run_where(name, Applied, |_| true);
    }

    team.branch("topic");
    team.checkout.edit("up/main.tf", "first", "second");
    team.push("");
    let pull = team.open_pull(WRITER);
    let known = team.run_where("reach-known", Planned, |run| run.purpose == Purpose::Preview);
    team.on_run("show", &known).says(r#""first" -> "second""#);
    team.on_run("approve", &known).exits(1);
    team.run_where("reach-unknown", Deferred, |run| run.purpose == Purpose::Preview);
    team.comment_saying(pull, "it reads word from reach-up");
}

pub fn custom_steps_a_named_command_and_a_refresh_run_in_tasks(installation: &Installation) {
    let team = Team::new(installation, "upkeep");
    let file = team.shared("made");
    let root = format!(
        "variable \"word\" {{}}\nresource \"local_file\" \"made\" {{\n filename = {file:?}\n content = var.word\n}}"
    );
    team.checkout.write("job/README", "").write("root/main.tf", root);
    team.push("");
    let step = json!({"cmd": "sh", "args": ["-c", "cp $CAIRN_VARIABLES $CAIRN_OUTPUTS"], "stage": "APPLY"});
    let remove = json!({"cmd": "rm", "args": ["{{ context.path }}"], "approve": true});
    let documents = [
        team.document("StackDefinition", "relay", json!({"steps": [step]})),
        team.document(
            "CustomStackRun",
            "remove",
            json!({"commands": [remove], "configuration": [{"name": "path"}]}),
        ),
        stack(
            &team,
            "job",
            json!({"type": "CUSTOM", "stackDefinitionRef": {"name": "relay"}, "variables": {"word": "relayed"}}),
        ),
        stack(
            &team,
            "root",
            json!({"imports": ["upkeep-job"], "variables": {"word": "{{ imports.upkeep-job.word }}"}}),
        ),
    ];
    team.sync(&documents, &[]).succeeds();
    team.run_where("upkeep-root", Applied, |_| true);
    assert_eq!(fs::read_to_string(&file).unwrap(), "relayed");

    // `approval: false` is about the stack's code, and approves no command.
    team.cairn(&[
        "run",
        "upkeep/remove",
        "upkeep-root",
        "--set",
        &format!("path={}", file.display()),
    ])
    .exits(3);
    assert!(file.exists());
    team.on_run("approve", &team.runs("upkeep-root")[0]).succeeds();
    team.cairn(&["refresh", "upkeep-root", "--yes"]).succeeds().says("local_file.made (forget");
    team.cairn(&["apply", "upkeep-root"]).succeeds();
    assert_eq!(fs::read_to_string(&file).unwrap(), "relayed");
}

pub fn a_pull_request_previews_pulumi_and_ansible(installation: &Installation) {
    let team = Team::without_webhook(installation, "duo");
    let [app, site] = ["app.txt", "site.txt"].map(|name| team.shared(name));
    team.checkout.add_example("three-tools");
    team.push("");
    team.connect();
    let stacks = [
        stack(
            &team,
            "app",
            json!({"type": "PULUMI", "variables": {"path": app, "hosts": ["one"], "password": "unused"}}),
        ),
        stack(
            &team,
            "site",
            json!({
                "type": "ANSIBLE",
                "imports": ["duo-app"],
                "configuration": {"ansible": {"inventory": "hosts.ini"}},
                "variables": {"path": site, "url": "{{ imports.duo-app.url }}", "login": "guest"},
            }),
        ),
    ];
    team.sync(&stacks, &[]).succeeds();
    team.run_where("duo-site", Applied, |_| true);

    team.branch("topic");
    team.checkout.edit("app/__main__.py", "https:", "wss:");
    team.push("");
    team.open_pull(WRITER);
    let [_, preview] = ["duo-app", "duo-site"]
        .map(|name| team.run_where(name, Planned, |run| run.purpose == Purpose::Preview));
    team.on_run("show", &preview).says(r#""url=https://one" -> "url=wss://one""#);
    assert!(fs::read_to_string(site).unwrap().contains("https://one"));
}
