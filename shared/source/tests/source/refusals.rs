use std::fs::File;

use cairn_source::{MAX_BYTES, Tree};

use crate::{Folder, RESOURCE, assert_fails, stack};

#[test]
fn a_wrong_folder_is_named_with_the_nearest_one() {
    let folder = Folder::with(&[("envs/prod/main.tf", RESOURCE), ("envs/dev/.hidden.tf", "")]);
    for (path, expected) in [
        ("envs/Prod", "the folder envs/Prod doesn't exist; the nearest is envs/prod"),
        ("env/prod", "the nearest is envs"),
        ("envs", "the folder envs holds no .tf, .tofu or Stacks files; envs/prod does"),
        ("envs/dev", "holds no .tf"),
        ("envs/prod/main.tf", "is a file"),
    ] {
        assert_fails(folder.capture(&stack(path)), expected);
        assert!(!Tree::folder(folder.path()).is_root(&path.parse().unwrap()));
    }
    assert!(Tree::folder(folder.path()).is_root(&"envs/prod".parse().unwrap()));
}

#[test]
fn a_module_or_a_symlink_may_not_leave_the_repository() {
    for source in ["../../m", "/srv/m"] {
        let call = format!("module \"m\" {{ source = \"{source}\" }}");
        let expected = format!("app/main.tf: the module source \"{source}\" leaves the repository");
        assert_fails(Folder::with(&[("app/main.tf", &call)]).capture(&stack("app")), &expected);
    }
    for target in ["../../x", "/srv/x"] {
        let folder = Folder::with(&[("app/main.tf", ""), (".gitignore", "*.tfvars")]);
        folder.link("app/terraform.tfvars", target);
        let expected = "the symlink app/terraform.tfvars leaves the repository";
        assert_fails(folder.capture(&stack("app")), expected);
    }
}

#[test]
fn too_much_is_refused_and_the_reason_for_needing_it_is_given() {
    let folder = Folder::with(&[("app/main.tf", RESOURCE)]);
    let sparse = |name, size| File::create(folder.place(name)).unwrap().set_len(size).unwrap();
    sparse("media/a", MAX_BYTES / 2);
    sparse("media/b", MAX_BYTES / 2 + 1);
    assert!(folder.capture(&stack("app")).is_ok());

    let mut reading_both = stack("app");
    reading_both.source.extra_paths = ["media/a", "media/b"].map(|it| it.parse().unwrap()).into();
    assert_fails(folder.capture(&reading_both), "the stack reads more than 512 MiB");

    folder.write("app/x.tf", "data \"external\" \"a\" {}");
    let expected = "app/x.tf has a data \"external\" block, so its runs need the whole repository: \
                    media holds more than 512 MiB";
    assert_fails(folder.capture(&stack("app")), expected);
}

#[test]
fn folders_nested_too_deep_are_refused() {
    let folder = Folder::with(&[("main.tf", RESOURCE), (&("a/".repeat(101) + "b"), "")]);
    assert_fails(folder.capture(&stack(".")), "more than 100 folders deep");
}
