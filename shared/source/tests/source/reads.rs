//! Which files a root's result depends on.

use cairn_model::definition::{EnvironmentVariable, Hook, Stack, Stage, ValueSource};
use serde_json::json;

use crate::{Folder, RESOURCE, stack};

/// Files outside the root `envs/prod` and its module `lib/net`.
const OTHERS: [&str; 6] = [
    "README.md",
    "envs/data/a.json",
    "envs/data/b.json",
    "envs/my data/a.json",
    "lib/data/a.json",
    "scripts/run.sh",
];
const DATA: [&str; 2] = ["envs/data/a.json", "envs/data/b.json"];

fn estate(file: &str, text: &str) -> Folder {
    let call = "module \"net\" { source = \"../../lib/net\" }\n";
    let folder = Folder::with(&[("envs/prod/main.tf", call), ("lib/net/main.tf", RESOURCE)]);
    OTHERS.iter().for_each(|other| folder.write(other, "{}"));
    folder.write(file, text);
    folder
}

/// Those of `OTHERS` whose edit changes the unit's content. Each must be in the archive too.
fn deciding(folder: &Folder, stack: &Stack) -> Vec<&'static str> {
    let content = || folder.capture(stack).unwrap().units[0].content;
    let archived = folder.archived(stack);
    let decides = |other: &&str| {
        let before = content();
        folder.write(other, "edited");
        let decides = content() != before;
        assert!(!decides || archived.iter().any(|file| file == other), "{other} isn't archived");
        decides
    };
    OTHERS.into_iter().filter(decides).collect()
}

#[track_caller]
fn assert_reads(file: &str, text: &str, expected: &[&str]) {
    assert_eq!(deciding(&estate(file, text), &stack("envs/prod")), expected, "{text}");
}

fn local(expression: &str) -> String {
    format!("locals {{\n  a = {expression}\n}}\n")
}

#[test]
fn local_modules_are_followed_transitively_and_through_cycles() {
    let folder = estate("lib/net/more.tf", "module \"dns\" { source = \"../dns\" }");
    folder.write("lib/dns/main.tofu", "module \"back\" { source = \"..\\\\net\" }");
    folder.write("lib/dns/zone.tpl", "");
    folder.write("envs/prod/vpc.tf", "module \"vpc\" { source = \"acme/vpc/aws\" }");
    folder.write("envs/prod/own.tf", RESOURCE);
    let archived = folder.archived(&stack("envs/prod"));
    let expected = ["lib/dns/main.tofu", "lib/dns/zone.tpl", "lib/net/main.tf", "lib/net/more.tf"];
    assert_eq!(archived[3..], expected);
    let declared = folder.capture(&stack("envs/prod")).unwrap().declared;
    assert_eq!(Vec::from_iter(declared), ["module.net", "module.vpc", "terraform_data.a"]);
}

#[test]
fn a_path_that_climbs_out_is_read_up_to_its_first_pattern_or_interpolation() {
    for (expression, expected) in [
        (r#"file("../data/a.json")"#, &DATA[..1]),
        (r#"file("./../data/a.json")"#, &DATA[..1]),
        (r#"file("../my data/a.json")"#, &["envs/my data/a.json"]),
        (r#"file("../data/${var.name}.json")"#, &DATA),
        (r#"file("${path.module}/../data/a${var.suffix}")"#, &DATA),
        (r#"fileset(path.module, "../data/*.json")"#, &DATA),
        (r#"file(format("%s/../data/b.json", path.module))"#, &DATA[1..]),
        (r#""x${file("../data/b.json")}""#, &DATA[1..]),
        ("<<-EOT\nfirst\n  ../data/a.json\n  EOT", &DATA[..1]),
        ("<<EOT\n%{ if var.a }cat ../data/a.json%{ endif }\nEOT", &DATA[..1]),
        (r#"["../data/none.json", "../../../outside", "wait...", "1..5"]"#, &[]),
        ("1 # ../data/a.json", &[]),
        ("/* \"../data\" */ 1", &[]),
    ] {
        assert_reads("envs/prod/x.tf", &local(expression), expected);
    }
}

#[test]
fn in_a_module_a_path_starts_from_the_folder_that_it_names() {
    for (expression, expected) in [
        (r#""${path.module}/../data/a.json""#, &["lib/data/a.json"][..]),
        (r#""${abspath(path.module)}/../data/a.json""#, &["lib/data/a.json"]),
        (r#""${path.root}/../data/a.json""#, &["envs/data/a.json"]),
        (r#""../data/a.json""#, &["envs/data/a.json", "lib/data/a.json"]),
    ] {
        assert_reads("lib/net/x.tf", &local(expression), expected);
    }
}

#[test]
fn variables_files_json_and_windows_files_are_read_too() {
    let path = r#"{"a": ["../data/a.json"]}"#;
    assert_reads("envs/prod/a.auto.tfvars.json", path, &DATA[..1]);
    assert_reads("envs/prod/vars/a.tfvars", "a = \"../data/a.json\"", &DATA[..1]);
    assert_reads("envs/prod/x.tf", "\u{feff}locals {\r\n  a = \"../data/a.json\"\r\n}", &DATA[..1]);
    let config = json!({
        "//": "../../README.md",
        "module": [{"m": {"source": "../../lib/data"}}],
        "locals": {"a": "${file(\"${path.module}/../data/b.json\")}"},
    });
    assert_reads("envs/prod/x.tf.json", &config.to_string(), &[DATA[1], "lib/data/a.json"]);
}

#[test]
fn the_definition_can_name_paths() {
    let read_by = |edit: &dyn Fn(&mut Stack)| {
        let mut stack = stack("envs/prod");
        edit(&mut stack);
        deciding(&estate("envs/prod.tfvars", "a = \"../data/b.json\""), &stack)
    };
    assert_eq!(read_by(&|it| it.source.extra_paths.push("envs/data".parse().unwrap())), DATA);
    let variables = json!({"a": {"b": "../data/a.json"}}).as_object().unwrap().clone();
    assert_eq!(read_by(&|it| it.settings.variables = variables.clone()), DATA[..1]);
    let value = ValueSource::Literal("-lock=false -var-file=../prod.tfvars".into());
    let variable = EnvironmentVariable { name: "TF_CLI_ARGS_plan".into(), value };
    assert_eq!(read_by(&|it| it.settings.environment.push(variable.clone())), DATA[1..]);
    assert_eq!(read_by(&|it| it.source.folder = "envs".parse().unwrap()), OTHERS[1..4]);
}

#[test]
fn when_there_is_no_telling_every_file_decides() {
    for (file, text) in [
        ("envs/prod/x.tf", "resource {{{".to_owned()),
        ("envs/prod/x.tf.json", "{".to_owned()),
        ("lib/net/x.tf", "data \"external\" \"a\" {}".to_owned()),
        ("lib/net/x.tf.json", json!({"data": {"external": {"a": {}}}}).to_string()),
        ("envs/prod/x.tf", local("dirname(path.cwd)")),
        ("envs/prod/x.tf", local(r#""${local.base}/../data""#)),
        ("envs/prod/x.tofu", "module \"m\" { source = \"../${var.m}\" }".to_owned()),
    ] {
        assert_reads(file, &text, &OTHERS);
    }
}

#[test]
fn deep_nesting_counts_as_unparsable_and_overflows_nothing() {
    let deep =
        |open: &str, close: &str| format!("{}1{}", open.repeat(50_000), close.repeat(50_000));
    for expression in [
        deep("[", "]"),
        deep("f(", ")"),
        deep("{a=", "}"),
        deep("\"${", "}\""),
        deep("a ? 1 : ", ""),
        deep("!", ""),
        deep("1 + ", ""),
        format!("\"{}\"", deep("%{ if a }", "%{ endif }")),
        format!("1\n{}", deep("b {\n", "}\n")),
    ] {
        let archived = estate("envs/prod/x.tf", &local(&expression)).archived(&stack("envs/prod"));
        assert!(archived.contains(&"README.md".to_owned()), "{}", &expression[..20]);
    }
    assert_reads("envs/prod/x.tf.json", &format!("{{\"a\": {}}}", deep("[", "]")), &OTHERS);
}

#[test]
fn commands_get_every_file_but_only_the_named_ones_decide() {
    let provisioner = "resource \"terraform_data\" \"a\" {
  provisioner \"local-exec\" { command = \"sh ../../scripts/run.sh > out\" }\n}";
    let mut with_hook = stack("envs/prod");
    let args = vec!["-c".into(), "\"$PWD/../../scripts/run.sh\" --all".into()];
    with_hook.settings.hooks.push(Hook { command: "sh".into(), args, after: Stage::Init });
    for (text, stack) in [(provisioner, stack("envs/prod")), ("", with_hook)] {
        let folder = estate("envs/prod/x.tf", text);
        assert_eq!(deciding(&folder, &stack), ["scripts/run.sh"]);
        let before = folder.capture(&stack).unwrap().files;
        folder.write("new.txt", "");
        assert!(folder.archived(&stack).contains(&"new.txt".to_owned()));
        assert_ne!(folder.capture(&stack).unwrap().files, before);
    }
}

#[test]
fn symlinks_lead_to_their_targets_and_a_linked_file_is_read_from_where_the_link_is() {
    let folder = estate("common/x.tf", &local(r#""${path.module}/../data/a.json""#));
    folder.link("envs/prod/x.tf", "../../alias/x.tf");
    folder.link("alias", "common");
    folder.link("envs/prod/bin", "../../scripts");
    folder.link("envs/prod/dangling", "nowhere");
    folder.link("envs/prod/loop", "loop");
    assert_eq!(deciding(&folder, &stack("envs/prod")), [DATA[0], "scripts/run.sh"]);
    assert_eq!(folder.archived(&stack("envs/prod"))[..2], ["alias", "common/x.tf"]);
}
