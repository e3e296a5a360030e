//! Who may do what, through `cairn serve`.

use super::*;

#[test]
fn a_user_may_ask_and_only_an_administrator_may_approve() {
    let project = app(&root("one"));
    let token = |arguments: &[&str]| {
        project.cairn(&[&["user"], arguments].concat()).succeeds().stdout.trim().to_owned()
    };
    let (admin, user) = (token(&["add", "admin", "--admin"]), token(&["add", "developer"]));
    let mut server = project.cairn_in_background(&["serve", "--listen", "127.0.0.1:0"]);
    let url = server.wait_until("it listens", |printed| {
        Some(printed.stdout.strip_prefix("listening on ")?.strip_suffix('\n')?.to_owned())
    });
    let with = |token: &str, arguments: &[&str]| {
        Outcome::of(
            project.cairn_command(arguments).env("CAIRN_URL", &url).env("CAIRN_TOKEN", token),
        )
    };

    let run = run_id(&with(&user, &["apply", "--json"]).exits(3));
    for forbidden in [
        &["approve", &run][..],
        &["reject", &run],
        &["apply", "--yes"],
        &["destroy"],
        &["resume", "app"],
        &["outputs", "--show-secrets"],
        &["secret", "set", "s", "key=value"],
        &["user", "add", "accomplice", "--admin"],
        &["user", "token", "admin"],
        &["webhook"],
    ] {
        with(&user, forbidden).exits(1).says("only an administrator");
    }
    with(&admin, &["approve", &run]).succeeds().says("Approved by admin");

    let replaced = with(&user, &["user", "token", "developer"]).succeeds().stdout.trim().to_owned();
    with(&user, &["runs"]).exits(1).says("not valid");
    with(&replaced, &["outputs"]).succeeds().says("one");
    with(&admin, &["user", "remove", "developer"]).succeeds();
    with(&replaced, &["runs"]).exits(1).says("not valid");
    for file in files_under(&project.path(".cairn")) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(&admin),
            "{}",
            file.display()
        );
    }
}
