use cairn_model::RemoteKey;
use cairn_source::{checkout, origin};

use crate::{Folder, assert_fails};

#[test]
fn a_checkout_knows_its_top_and_remotes_also_in_a_linked_work_tree() {
    let folder = Folder::with(&[("envs/prod/main.tf", "")]);
    folder.commit("Start");
    folder.git(&["remote", "add", "fork", "git@git.example.com:me/infra.git"]);
    folder.git(&["remote", "add", "origin", "https://bot:p@ss;1@git.example.com/team/infra"]);
    folder.git(&["worktree", "add", "--quiet", "linked"]);
    for top in [folder.path().to_owned(), folder.place("linked")] {
        let dir = top.join("envs/prod");
        let checkout = checkout(&dir).unwrap();
        assert_eq!(checkout.top, top.canonicalize().unwrap());
        assert_eq!(checkout.folder.as_str(), "envs/prod");
        let keys = ["git.example.com:me/infra", "git.example.com:team/infra"].map(RemoteKey::of);
        assert_eq!(checkout.remotes, keys);
        assert_eq!(origin(&dir).unwrap().as_str(), "https://git.example.com/team/infra");
    }
}

#[test]
fn without_an_origin_only_a_single_remote_stands_in() {
    let folder = Folder::with(&[]);
    folder.commit("Start");
    assert_eq!(origin(folder.path()), None);
    folder.git(&["remote", "add", "a", "https://token@git.example.com/a"]);
    assert_eq!(origin(folder.path()).unwrap().as_str(), "https://git.example.com/a");
    folder.git(&["remote", "add", "b", "ssh://git@git.example.com/b"]);
    assert_eq!(origin(folder.path()), None);
    folder.git(&["remote", "remove", "a"]);
    assert_eq!(origin(folder.path()).unwrap().as_str(), "ssh://git@git.example.com/b");
}

#[test]
fn a_folder_outside_any_repository_is_its_own_top() {
    let folder = Folder::with(&[]);
    let found = checkout(folder.path()).unwrap();
    assert_eq!(found.top, folder.path().canonicalize().unwrap());
    assert!(found.folder.is_top() && found.remotes.is_empty());
    assert_fails(checkout(&folder.place("none")), "can't open");
}
