use std::path::Path;

use crate::Folder;

fn discover(dir: &Path) -> Vec<String> {
    cairn_source::discover(dir).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn roots_and_stacks_are_found_and_what_they_use_is_not() {
    let folder = Folder::with(&[
        ("main.tf", ""),
        ("envs/prod/main.tf", "module \"a\" { source = \"../../lib/a\" }"),
        ("envs/prod/dns/main.tofu", "# module \"a\" { source = \"../../dev\" }"),
        ("envs/dev/main.tf.json", r#"{"module": {"c": {"source": "../../lib/c"}}}"#),
        ("lib/a/main.tf", "module \"b\" { source = \"./b\" }"),
        ("lib/a/b/main.tf", ""),
        ("lib/c/main.tf", ""),
        ("lib/d/main.tf", ""),
        ("shop/a.tfcomponent.hcl", "component \"d\" { source = \"../lib/d\" }"),
        ("shop/unused/main.tf", ""),
        ("modules/unused/main.tf", ""),
        ("vars/prod.tfvars", ""),
        ("envs/prod/.terraform/modules/x/main.tf", ""),
        ("node_modules/x/main.tf", ""),
        (".gitignore", "scratch/"),
        ("scratch/main.tf", ""),
    ]);
    assert_eq!(discover(folder.path()), [".", "envs/dev", "envs/prod", "envs/prod/dns", "shop"]);
    assert_eq!(discover(&folder.place("modules/unused")), ["."]);
    assert_eq!(discover(&folder.place("scratch")), ["."]);
}

#[test]
fn a_typo_in_a_root_does_not_turn_its_module_into_a_root() {
    let broken = "module \"a\" {\n  source = \"./child\"\n";
    let folder = Folder::with(&[("main.tf", broken), ("child/main.tf", "")]);
    assert_eq!(discover(folder.path()), ["."]);
}
