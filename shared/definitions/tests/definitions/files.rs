use cairn_definitions::{MAX_FILE_BYTES, load};
use cairn_model::definition::MAX_DEFINITION_BYTES;
use serde_json::json;

use crate::stacks::PLURAL_STACK;
use crate::{assert_refused, load_text, only_stack, stack, stack_text};

#[test]
fn a_file_as_editors_save_it_gives_the_clean_files_result() {
    let clean = only_stack(PLURAL_STACK);
    for text in [
        PLURAL_STACK.replace('\n', "\r\n"),
        format!("\u{feff}{PLURAL_STACK}"),
        format!("# a comment\n---\n\u{feff}---\n{PLURAL_STACK}---\n# nothing\n...\n"),
        PLURAL_STACK.lines().map(|line| format!("  {line}\n")).collect(),
    ] {
        assert_eq!(only_stack(&text), clean, "{text:?}");
    }
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    let latin1 = load_text(b"# one\n# caf\xe9\n").unwrap_err();
    assert_eq!(latin1, "a.yaml:2: the file is not UTF-8; save it in that encoding");
}

#[test]
fn a_broken_empty_or_missing_file_is_named_with_its_cause() {
    assert_refused(&stack_text("git:\n\tref: main"), "a.yaml:7: ");
    assert_refused(&stack_text("actor: a: b"), "a.yaml:6: invalid YAML");
    assert_refused(&PLURAL_STACK.replace("kind: ", "kind:\u{a0}"), "no-break spaces");
    assert_refused(&format!("```yaml\n{PLURAL_STACK}```"), "Markdown fence");
    assert_refused("# nothing\n---\n", "the file holds no definitions");
    let missing = load(&["no-such-file.yaml".into()]).unwrap_err().to_string();
    assert!(missing.starts_with("no-such-file.yaml:1: can't be read"), "{missing}");
}

#[test]
fn anchors_and_merge_keys_work() {
    let stack = stack("variables:\n  a: &a {x: 1, y: 2}\n  b: {y: 3, <<: [*a, {x: 4, z: 5}]}");
    assert_eq!(stack.settings.variables["b"], json!({"x": 1, "y": 3, "z": 5}));
}

#[test]
fn an_alias_bomb_is_refused() {
    let mut fields = "variables:\n  a0: &a0 [x]\n".to_owned();
    for level in 1..30 {
        let items = format!("*a{},", level - 1).repeat(9);
        fields += &format!("  a{level}: &a{level} [{items}]\n");
    }
    assert_refused(&stack_text(&fields), "aliases expand to more than 16 MiB");
    assert_refused(&stack_text("variables: &a {b: *a}"), "an alias holds itself");
}

#[test]
fn deep_nesting_is_refused_also_when_aliases_build_it() {
    let brackets = format!("variables: {{a: {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    assert_refused(&stack_text(&brackets), "invalid YAML");
    let chain = (1..200).map(|level| format!("  a{level}: &a{level} [*a{}]\n", level - 1));
    let fields = format!("variables:\n  a0: &a0 x\n{}", chain.collect::<String>());
    assert_refused(&stack_text(&fields), "nests more than 64 levels");
}

#[test]
fn a_file_or_a_definition_past_its_limit_is_refused() {
    assert_refused(&"#".repeat(MAX_FILE_BYTES + 1), "larger than 8 MiB");
    let large = format!("variables: {{a: {}}}", "x".repeat(MAX_DEFINITION_BYTES));
    assert_refused(&stack_text(&large), "more than the limit of 256 KiB");
}
