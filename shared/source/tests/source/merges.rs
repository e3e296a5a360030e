use cairn_source::{Merging, Tree};
use cairn_stacks::Files;

use crate::git_server::{Behaviour, Server};
use crate::{Folder, assert_fails};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";

/// `main` and `topic` each change `app/main.tf`, and `main` goes on for `further` commits.
fn branched(on_main: &str, on_topic: &str, further: usize) -> Folder {
    let folder = Folder::with(&[("app/main.tf", LINES)]);
    (0..further.max(1)).for_each(|_| drop(folder.commit("Before")));
    folder.git(&["checkout", "--quiet", "-b", "topic"]);
    folder.write("app/main.tf", on_topic);
    folder.commit("Propose");
    folder.git(&["checkout", "--quiet", "main"]);
    folder.write("app/main.tf", on_main);
    (0..=further).for_each(|_| drop(folder.commit("Go on")));
    folder
}

fn merge(folder: &Folder) -> anyhow::Result<Merging> {
    let url = Server::start(folder.path(), Behaviour::default()).url;
    Tree::fetch_merge(&url, "refs/heads/main", "refs/heads/topic", None)
}

#[test]
fn both_sides_of_one_file_are_merged_however_long_ago_they_forked() {
    let (on_main, on_topic) = (LINES.replace('1', "main"), LINES.replace('8', "topic"));
    for further in [0, 20, 40] {
        let Merging { head, result } = merge(&branched(&on_main, &on_topic, further)).unwrap();
        let merged = result.unwrap();
        assert_eq!((head.subject.as_str(), head.email.as_str()), ("Propose", "test@example.com"));
        assert_eq!(merged.before.read("app/main.tf").unwrap(), on_main.as_bytes());
        assert_eq!(
            merged.after.read("app/main.tf").unwrap(),
            on_main.replace('8', "topic").as_bytes()
        );
    }
}

#[test]
fn an_edit_follows_a_file_that_the_base_has_moved() {
    let on_topic = LINES.replace('8', "topic");
    let folder = branched(LINES, &on_topic, 0);
    folder.git(&["mv", "app", "moved"]);
    folder.commit("Move");
    assert_eq!(
        merge(&folder).unwrap().result.unwrap().after.read("moved/main.tf").unwrap(),
        on_topic.as_bytes()
    );
}

#[test]
fn a_conflict_names_its_file() {
    let folder = branched(&LINES.replace('4', "main"), &LINES.replace('4', "topic"), 0);
    assert_eq!(merge(&folder).unwrap().result.err(), Some(["app/main.tf".to_owned()].into()));
}

#[test]
fn unrelated_branches_are_an_error() {
    let folder = Folder::with(&[("main.tf", LINES)]);
    folder.commit("Start");
    folder.git(&["checkout", "--quiet", "--orphan", "topic"]);
    folder.commit("Start again");
    assert_fails(merge(&folder), "no commit in common");
}
