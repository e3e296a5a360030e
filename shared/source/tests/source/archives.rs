use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cairn_source::Tree;

use crate::{Folder, RESOURCE, archive, archived, assert_fails, capture, stack};

#[test]
fn an_archive_unpacks_to_the_same_files_modes_and_links() {
    let long = format!("app/{}/é.txt", "x".repeat(200));
    let folder = Folder::with(&[("app/main.tf", RESOURCE), ("app/run", "#!/bin/sh"), (&long, "a")]);
    fs::set_permissions(folder.place("app/run"), fs::Permissions::from_mode(0o700)).unwrap();
    fs::create_dir(folder.place("app/empty")).unwrap();
    folder.link("app/link", "run");
    let tree = Tree::folder(folder.path());
    let bytes = archive(&tree, &stack("app"));

    let copy = Folder::with(&[]);
    tar::Archive::new(zstd::Decoder::new(bytes.as_slice()).unwrap()).unpack(copy.path()).unwrap();
    assert_eq!(fs::read_to_string(copy.place(&long)).unwrap(), "a");
    assert_eq!(fs::read_link(copy.place("app/link")).unwrap(), Path::new("run"));
    assert_eq!(fs::metadata(copy.place("app/run")).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(copy.place("app/empty").is_dir());
    assert_eq!(archive(&Tree::folder(copy.path()), &stack("app")), bytes);
    let files = |folder: &Folder| folder.capture(&stack("app")).unwrap().files;
    assert_eq!(files(&copy), files(&folder));
}

#[test]
fn a_rename_or_a_new_mode_changes_the_content() {
    let folder = Folder::with(&[("main.tf", RESOURCE), ("a", "")]);
    let content = || folder.capture(&stack(".")).unwrap().units[0].content;
    let first = content();
    fs::rename(folder.place("a"), folder.place("b")).unwrap();
    let renamed = content();
    fs::set_permissions(folder.place("b"), fs::Permissions::from_mode(0o755)).unwrap();
    assert!(first != renamed && renamed != content());
}

#[test]
fn the_tools_own_folders_change_nothing_but_the_chosen_workspace_is_kept() {
    let folder = Folder::with(&[("main.tf", RESOURCE)]);
    let before = folder.capture(&stack(".")).unwrap().files;
    for name in [".git/HEAD", ".cairn/db", ".terraform/providers/aws"] {
        folder.write(name, "");
    }
    assert_eq!(folder.capture(&stack(".")).unwrap().files, before);
    folder.write(".terraform/environment", "prod");
    folder.write("home/db", "");
    let tree = Tree::folder_without(folder.path(), &folder.place("home"));
    assert_eq!(archived(&tree, &stack(".")), [".terraform/environment", "main.tf"]);
}

#[test]
fn ignored_files_are_kept_only_where_the_root_reads() {
    let folder = Folder::with(&[
        (".gitignore", "*.tfvars\nbuild/\n.venv/\n"),
        ("app/main.tf", "data \"external\" \"a\" {}"),
        ("app/terraform.tfvars", ""),
        ("other/terraform.tfvars", ""),
        ("build/big", ""),
    ]);
    folder.link("app/.venv/bin/python", "/usr/bin/python3");
    folder.link("other/out", "../../elsewhere");
    assert_eq!(
        folder.archived(&stack("app")),
        [".gitignore", "app/main.tf", "app/terraform.tfvars"]
    );
}

#[test]
fn a_file_edited_after_its_capture_is_not_archived_under_the_old_name() {
    let folder = Folder::with(&[("main.tf", RESOURCE)]);
    let tree = Tree::folder(folder.path());
    let capture = capture(&tree, &stack(".")).unwrap();
    folder.write("main.tf", "");
    assert_fails(tree.archive(&capture), "main.tf changed while it was being read");
}

#[test]
fn a_shared_module_is_read_once() {
    let call = "module \"m\" { source = \"../m\" }";
    let folder = Folder::with(&[("a/main.tf", call), ("b/main.tf", call), ("m/main.tf", RESOURCE)]);
    let expected = folder.capture(&stack("b")).unwrap().units;
    let tree = Tree::folder(folder.path());
    capture(&tree, &stack("a")).unwrap();
    fs::remove_dir_all(folder.place("m")).unwrap();
    assert_eq!(capture(&tree, &stack("b")).unwrap().units, expected);
}
