//! An input stays a value, wherever its placeholder stands.

use cairn_tests::Project;
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::{Workbench, generated};

/// Expressions with a placeholder at `@`, and their values with the input at `@`.
const POSITIONS: [(&str, &str); 16] = [
    ("@", "@"),
    (r#""@""#, "@"),
    (r#""a\\@\"@@""#, "a\\@\"@@"),
    (r#""$@{x} {{ '%' }}@{y}""#, "$@{x} %@{y}"),
    (r#""$$@ $${ @""#, "$$@ ${ @"),
    (r#""<${ @ }>""#, "<@>"),
    (r#""${ join("", ["}", "@", { k = @ }.k]) }""#, "}@@"),
    (r#""%{ if @ == "@" }@%{ endif }""#, "@"),
    ("<<EOT\n@\nEOT", "@\n"),
    ("<<EOT\n@T\nEO@\n$@{x}\nEOT", "@T\nEO@\n$@{x}\n"),
    ("<<-EOT\n    one \"\n    @\n      ${ @ }\n    EOT", "one \"\n@\n  @\n"),
    ("<<EOT\r\n# @\r\nEOT\r", "# @\r\n"),
    ("@ # \" @", "@"),
    ("/* \" @/ *@ x */ @ // @", "@"),
    (r#"templatefile("INPUT.tftpl", {})"#, "@ $@{x} @"),
    ("join(\"\", [local.json_INPUT, var.INPUT])", "@<@>@@"),
];

#[test]
fn awkward_text_reaches_terraform_unchanged_in_every_position() {
    for seed in generated::seeds(2) {
        let (project, mut rng) = (Project::named("estate"), Rng::with_seed(seed));
        let fixed = ["", "EOT", "EO", "T", "EOT x", "{", "$", "*", "/"].map(str::to_owned);
        let texts = fixed.into_iter().chain((0..40).map(|_| generated::awkward_text(&mut rng)));
        let inputs: Map<_, _> =
            texts.enumerate().map(|(index, text)| (format!("v{index}"), text.into())).collect();
        let mut spec = "inputs:\n".to_owned();
        for name in inputs.keys() {
            let fill = |template: &str| template.replace('@', "{{ INPUT }}").replace("INPUT", name);
            let write = |path: &str, template: &str| {
                project.write(&format!("any/templates-deploy/{name}{path}"), fill(template));
            };
            let outputs = POSITIONS.iter().enumerate().map(|(index, (code, _))| {
                format!("output \"INPUT_{index}\" {{\n  value = {code}\n}}\n")
            });
            write(".tf", &(outputs.collect::<String>() + "variable \"INPUT\" {}\n"));
            write(".tftpl", "@ $@{x} ${ @ }");
            write(
                ".tf.json",
                r#"{"locals": {"bare_INPUT": @, "json_INPUT": "${local.bare_INPUT}<@>${format(\"%s\", \"@\")}"}}"#,
            );
            write(".auto.tfvars.json", r#"{"INPUT": "@"}"#);
            spec += &format!("  - {{name: {name}, type: text}}\n");
        }
        project.plugin("any", &spec, &[]).write("inputs.json", json!(inputs).to_string());
        project.run("render any --out out --inputs-file inputs.json").succeeds();
        let planned = project.planned("out");
        for (name, text) in &inputs {
            for (index, (code, value)) in POSITIONS.iter().enumerate() {
                let expected = Value::from(value.replace('@', text.as_str().unwrap()));
                assert_eq!(
                    planned["outputs"][format!("{name}_{index}")]["after"],
                    expected,
                    "seed {seed}: {text} in {code}"
                );
            }
        }
    }
}
