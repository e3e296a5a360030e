use std::fs;
use std::os::unix::fs::PermissionsExt;

use cairn_model::GitUrl;
use cairn_source::{Credentials, MAX_FILES, Tree, head};

use crate::git_server::{Behaviour, Server};
use crate::{Folder, RESOURCE, archive, archived, assert_fails, capture, stack};

fn repository() -> (Folder, String) {
    let folder = Folder::with(&[("app/main.tf", RESOURCE)]);
    let id = folder.commit("Start");
    (folder, id)
}

fn serve(folder: &Folder) -> GitUrl {
    Server::start(folder.path(), Behaviour::default()).url
}

fn token(password: &str) -> Credentials {
    Credentials { username: Some("bot".into()), password: password.into() }
}

#[test]
fn every_kind_of_ref_names_its_commit_in_both_protocol_versions() {
    let (folder, first) = repository();
    folder.git(&["tag", "light"]);
    folder.git(&["tag", "--annotate", "v1", "--message", "One"]);
    folder.git(&["branch", "team/main-2"]);
    folder.git(&["tag", "main"]);
    folder.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    let second = folder.commit("Go on");
    for is_old in [false, true] {
        let url = Server::start(folder.path(), Behaviour { is_old, ..Behaviour::default() }).url;
        let at_first = ["light", "v1", "refs/tags/main", "team/main-2", "refs/pull/7/head", &first];
        let at_second = ["HEAD", "main", "refs/heads/main", &second.to_uppercase()];
        for (names, id) in [(&at_first[..], &first), (&at_second, &second)] {
            for name in names {
                assert_eq!(&head(&url, name, None).unwrap(), id, "{name}");
                assert_eq!(&Tree::fetch(&url, name, None).unwrap().1.id, id, "{name}");
            }
        }
    }
}

#[test]
fn a_fetched_commit_captures_like_the_folder_it_came_from() {
    let folder = Folder::with(&[
        ("app/main.tf", "module \"m\" { source = \"../m\" }"),
        ("m/run", ""),
        ("other/main.tf", ""),
    ]);
    folder.link("app/run", "../m/run");
    for (file, mode) in [("app/main.tf", 0o644), ("m/run", 0o755)] {
        fs::set_permissions(folder.place(file), fs::Permissions::from_mode(mode)).unwrap();
    }
    folder.commit(&format!("{}\n\nThe body.", "é".repeat(300)));
    let (fetched, commit) = Tree::fetch(&serve(&folder), "main", None).unwrap();
    assert_eq!((&*commit.author, commit.subject), ("Test Author", "é".repeat(200)));
    let (app, on_disk) = (stack("app"), Tree::folder(folder.path()));
    assert_eq!(archived(&fetched, &app), ["app/main.tf", "app/run", "m/run"]);
    assert_eq!(archive(&fetched, &app), archive(&on_disk, &app));
    assert_eq!(capture(&fetched, &app).unwrap().units, capture(&on_disk, &app).unwrap().units);
}

#[test]
fn a_force_push_and_an_older_commit_are_fetched() {
    let (folder, first) = repository();
    folder.commit("Go on");
    let url = serve(&folder);
    folder.git(&["commit", "--amend", "--allow-empty", "--message", "Rewritten"]);
    assert_eq!(Tree::fetch(&url, "main", None).unwrap().1.subject, "Rewritten");
    assert_eq!(Tree::fetch(&url, &first, None).unwrap().1.subject, "Start");
}

#[test]
fn what_is_missing_is_named() {
    let (folder, id) = repository();
    let url = serve(&folder);
    for (name, expected) in [
        ("mai", "it has no branch or tag \"mai\""),
        (&id[..9], "a commit needs its full 40-digit id"),
        ("*", "is not a valid name"),
        ("main:refs/x", "is not a valid name"),
    ] {
        assert_fails(head(&url, name, None), expected);
        assert_fails(Tree::fetch(&url, name, None), expected);
    }
    assert_fails(Tree::fetch(&url, &"1".repeat(40), None), "it has no commit 1111");
    let elsewhere = url.as_str().replace(".git", "other.git").parse().unwrap();
    assert_fails(head(&elsewhere, "main", None), "other.git: the server has no such repository");

    let empty = Folder::with(&[]);
    empty.git(&["init", "--quiet"]);
    assert_fails(Tree::fetch(&serve(&empty), "HEAD", None), "it is empty");
}

#[test]
fn a_private_repository_takes_the_right_credentials_and_no_error_repeats_any() {
    let (folder, id) = repository();
    let private = Behaviour { login: Some("bot:hunter2"), ..Behaviour::default() };
    let server = Server::start(folder.path(), private);
    let url = server.url.as_str().replace("//", "//hunter4@").parse().unwrap();
    let error = format!("{:#}", head(&url, "main", Some(&token("hunter3"))).unwrap_err());
    assert!(error.contains("refused the credentials") && !error.contains("hunter"), "{error}");
    assert_eq!(*server.logins.lock().unwrap(), ["bot:hunter3"]);

    assert_eq!(head(&server.url, "main", Some(&token("hunter2"))).unwrap(), id);
    assert_eq!(Tree::fetch(&server.url, "main", Some(&token("hunter2\n"))).unwrap().1.id, id);
}

#[test]
fn a_redirect_is_followed_but_another_server_gets_no_credentials() {
    let (folder, id) = repository();
    let via = |url| {
        Server::start(folder.path(), Behaviour { redirect_to: Some(url), ..Behaviour::default() })
            .url
    };
    assert_eq!(Tree::fetch(&via(serve(&folder)), "main", None).unwrap().1.id, id);

    let private = Behaviour { login: Some("bot:hunter2"), ..Behaviour::default() };
    let other = Server::start(folder.path(), private);
    let outcome = head(&via(other.url), "main", Some(&token("hunter2")));
    assert_fails(outcome, "redirects to another server");
    assert!(other.logins.lock().unwrap().is_empty());
}

#[test]
fn a_token_is_not_tried_over_ssh() {
    let url = format!("ssh://git@{}", &serve(&repository().0).as_str()["http://".len()..]);
    let outcome = head(&url.parse().unwrap(), "main", Some(&token("hunter2")));
    assert_fails(outcome, "use the repository's https:// address");
}

#[test]
fn a_submodule_is_an_error_only_for_the_roots_that_read_it() {
    let (folder, id) = repository();
    folder.write("app/x.tf", "data \"external\" \"a\" {}");
    folder.write("uses/main.tf", "module \"m\" { source = \"../vendor/lib/net\" }");
    folder.git(&["add", "--all"]);
    folder.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{id},vendor/lib")]);
    folder.git(&["commit", "--message", "Add a submodule"]);
    let (tree, _) = Tree::fetch(&serve(&folder), "main", None).unwrap();
    assert_eq!(archived(&tree, &stack("app")), ["app/main.tf", "app/x.tf", "uses/main.tf"]);
    assert_fails(capture(&tree, &stack("uses")), "vendor/lib is a git submodule");
}

#[test]
fn a_small_commit_that_expands_to_too_many_files_is_refused() {
    let (folder, _) = repository();
    let mut tree = folder.git(&["rev-parse", "HEAD:app"]);
    for _ in 0..9 {
        let id = gix::ObjectId::from_hex(tree.as_bytes()).unwrap();
        let entry = |name| [format!("40000 {name}\0").as_bytes(), id.as_bytes()].concat();
        fs::write(folder.place("entries"), (0..10).flat_map(entry).collect::<Vec<_>>()).unwrap();
        tree = folder.git(&["hash-object", "-w", "-t", "tree", "entries"]);
    }
    folder.git(&["branch", "huge", &folder.git(&["commit-tree", &tree, "-m", "Multiply"])]);
    let (tree, _) = Tree::fetch(&serve(&folder), "huge", None).unwrap();
    let mut all = stack(&"0/".repeat(9));
    all.source.folder = Default::default();
    assert_fails(capture(&tree, &all), &format!("more than {MAX_FILES} files"));
}
