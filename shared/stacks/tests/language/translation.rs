use cairn_stacks::{Diagnostics, Draft, LOCK_FILE, State, Step, Translation};
use indoc::indoc;
use serde_json::json;

use crate::{Tree, load, pet, tree, with};

const DEV: &str = "deployment \"dev\" {}";

fn draft(tree: &Tree, state: State) -> Result<Draft, Diagnostics> {
    Translation::new(load(tree), "dev", state, Default::default(), false).draft()
}

fn state_with(module: &str) -> State {
    let resource = json!({ "module": module, "mode": "managed", "type": "random_pet", "name": "this", "instances": [{}] });
    State::parse(json!({ "resources": [resource] }).to_string().as_bytes()).unwrap()
}

#[test]
fn a_stack_that_defers_nothing_is_planned_at_the_first_attempt() {
    let components = pet("a", "{ name = 1 }") + &pet("b", "{ name = component.a.id }");
    let draft = draft(&tree(&components, DEV), State::default()).unwrap();
    assert_eq!((draft.step, draft.options.len(), draft.deferred.len()), (Step::Plan, 0, 0));
}

#[test]
fn a_heredoc_whose_first_line_is_not_indented_keeps_every_byte() {
    let heredoc = "<<-EOT\nfirst ${1}\n    second\n  EOT";
    let draft = draft(&tree(&pet("a", &format!("{{ name = {heredoc}\n}}")), DEV), State::default())
        .unwrap();
    assert!(draft.root.files["main.tf"].contains(heredoc));
}

#[test]
fn locked_versions_of_every_namespace_carry_over_without_their_hashes() {
    let lock = indoc! {r#"
        provider "registry.terraform.io/integrations/github" {
          version = "6.0.1"
          hashes  = ["h1:terraform"]
        }
        provider "registry.example.com/acme/own" {
          version = "1.0.0"
          hashes  = ["h1:own"]
        }
    "#};
    let draft =
        draft(&with(tree("", DEV), "shop/.terraform.lock.hcl", lock), State::default()).unwrap();
    let written = &draft.root.files[LOCK_FILE];
    assert!(written.contains(
        "provider \"registry.opentofu.org/integrations/github\" {\n  version = \"6.0.1\"\n}"
    ));
    assert!(written.contains("h1:own") && !written.contains("h1:terraform"), "{written}");
}

#[test]
fn state_that_nothing_claims_is_an_error_and_not_a_destroy() {
    let problem = |module| draft(&tree("", DEV), state_with(module)).err().unwrap().to_string();
    assert!(problem("module.db[\"eu\"].module.inner").contains("`from = component.db`"));
    assert!(
        problem("module.stack--net--key--eu--component--vpc")
            .contains("`from = stack.net[\"eu\"]`")
    );
    assert!(problem("").contains("`random_pet.this`, outside any component"));
}

#[test]
fn a_deployment_that_imports_never_plans_from_empty_state() {
    let files = tree(&pet("a", "{ name = 1 }"), "deployment \"dev\" { import = true }");
    assert!(
        draft(&files, State::default()).err().unwrap().to_string().contains("imports its state")
    );
    assert!(draft(&files, state_with("module.a")).is_ok());
}

#[test]
fn only_the_first_step_of_an_address_is_renamed() {
    let names = draft(&tree(&pet("a", "{ name = 1 }"), DEV), State::default()).unwrap().names;
    assert_eq!(
        names.shown("module.a[\"module.a\"].module.a.x.y, module.other and module.typed--variables.version--."),
        "component.a[\"module.a\"].module.a.x.y, module.other and var.version."
    );
}
