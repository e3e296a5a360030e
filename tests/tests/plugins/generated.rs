//! Terraform configurations and awkward texts, made from a seed.

use std::collections::BTreeMap;

use fastrand::Rng;

/// The seeds of a property test: `usual` of them, or `CAIRN_TEST_SEEDS`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("CAIRN_TEST_SEEDS")
        .map_or(usual, |count| count.parse().expect("a count of seeds"))
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn several(rng: &mut Rng, most: usize, mut one: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    (0..rng.usize(..=most)).map(|_| one(rng)).collect()
}

/// A value made of whatever means something to HCL, JSON or Jinja.
pub fn awkward_text(rng: &mut Rng) -> String {
    const BITS: [&str; 26] = [
        "\"", "\\", "\n", "\r\n", "${", "%{", "$", "%", "{", "}", "$${", "~}", "EOT", "\nEOT\n",
        "EO", "*/", "*", "/", "#", " ", "\t", "a", "é😀", "{{ v }}", "${1+1}", "null",
    ];
    several(rng, 4, |rng| pick(rng, &BITS).to_owned()).concat()
}

fn string(rng: &mut Rng) -> String {
    const BITS: [&str; 22] = [
        "a",
        " ",
        "{{ x }}",
        "{% endraw %}",
        "{#",
        "{{{",
        "}}",
        "\\\"",
        "\\\\",
        "\\n",
        "\\t",
        "a$${b}",
        "a%%{c}",
        "é😀",
        "\\u2028",
        "\\u0085",
        "null",
        "1.10",
        "true",
        "# no",
        ": ",
        "$ ",
    ];
    format!("\"{}\"", several(rng, 3, |rng| pick(rng, &BITS).to_owned()).concat())
}

fn heredoc(rng: &mut Rng) -> String {
    const LINES: [&str; 9] = [
        "plain",
        "  two",
        "    four {{ y }}",
        "",
        "   ",
        "\t\"tab\" \\n",
        "  {% if %}",
        "  $HOME 5%",
        "  ${\"x\"}",
    ];
    let lines = several(rng, 4, |rng| format!("{}\n", pick(rng, &LINES))).concat();
    format!("{}EOT\n  first\n{lines}{}EOT", pick(rng, &["<<", "<<-"]), pick(rng, &["", "  "]))
}

fn number(rng: &mut Rng) -> String {
    pick(
        rng,
        &[
            "0",
            "7",
            "-3",
            "2.5",
            "1.10",
            "-0.25",
            "1e3",
            "007",
            "9007199254740993",
            "0.12345678901234567890123",
        ],
    )
    .into()
}

fn scalar(rng: &mut Rng) -> String {
    [string, number, |rng: &mut Rng| rng.bool().to_string()][rng.usize(..3)](rng)
}

type Maker = fn(&mut Rng) -> String;

/// Type constraints, each with a maker of its values.
const TYPES: [(&str, Maker); 10] = [
    ("string", string),
    ("string", heredoc),
    ("string", number),
    ("number", number),
    ("bool", |rng| pick(rng, &["true", "false", "\"true\""]).into()),
    ("any", scalar),
    ("list(string)", |rng| format!("[{}]", several(rng, 3, scalar).join(", "))),
    ("map(number)", |rng| {
        format!("{{\n    a = {} # {{{{\n    \"b c\" = {}\n  }}", number(rng), number(rng))
    }),
    ("any", |rng| format!("{{ list = [{}, null], for_ = {} }}", scalar(rng), scalar(rng))),
    ("number", |_| "1 + 2".into()),
];

/// The files of a root that outputs every one of its variables and locals.
pub fn configuration(rng: &mut Rng) -> BTreeMap<&'static str, String> {
    // The first two stems, and each pair of names, give the same input name.
    const CODE: [&str; 3] = ["my-app.tf", "my_app.tf", "1.main.tf"];
    const NAMES: [&str; 12] =
        ["a-b", "a_b", "size", "Size", "x-1", "x_1", "c", "d", "e", "f", "g", "h"];
    const VARIABLE_FILES: [&str; 3] = ["terraform.tfvars", "a.auto.tfvars", "z.auto.tfvars"];
    let (mut files, mut json, mut outputs) =
        (BTreeMap::<_, String>::new(), Vec::new(), String::new());
    let value =
        |rng: &mut Rng, make: Maker| if rng.u8(..8) == 0 { "null".into() } else { make(rng) };
    for name in NAMES {
        let (kind, make) = TYPES[rng.usize(..TYPES.len())];
        let comment = pick(rng, &["", "# {{ note }} {#\n", "/* {% raw %} */\n"]);
        let local = format!("{comment}locals {{\n  {name}   = {}\n}}\n", value(rng, make));
        files.entry(pick(rng, &CODE)).or_default().push_str(&local);

        let mut is_set = false;
        for file in VARIABLE_FILES.into_iter().filter(|_| rng.u8(..4) == 0).collect::<Vec<_>>() {
            files
                .entry(file)
                .or_default()
                .push_str(&format!("{comment}{name} = {}\n", value(rng, make)));
            is_set = true;
        }
        if kind == "string" && rng.u8(..3) == 0 {
            json.push(format!("\"{name}\": {}", serde_json::Value::from(awkward_text(rng))));
        }
        let default = if is_set && rng.bool() {
            String::new()
        } else {
            format!("  default = {}\n", value(rng, make))
        };
        let variable = format!(
            "variable \"{name}\" {{\n  type = {kind}\n  description = {}\n{default}}}\n",
            string(rng)
        );
        files.entry(pick(rng, &CODE)).or_default().push_str(&variable);
        // As text, so that no digit is lost on the way to the comparison.
        outputs +=
            &format!("output \"{name}\" {{ value = jsonencode([local.{name}, var.{name}]) }}\n");
    }
    files.insert(
        "outputs.tf",
        outputs + "resource \"terraform_data\" \"it\" { input = [local.c, var.d] }\n",
    );
    for text in files.values_mut() {
        if rng.u8(..3) == 0 {
            *text = text.replace('\n', "\r\n");
        }
        if rng.u8(..3) == 0 {
            text.insert(0, '\u{feff}');
        }
    }
    files.insert(
        pick(rng, &["terraform.tfvars.json", "m.auto.tfvars.json"]),
        format!("{{{}}}", json.join(", ")),
    );
    files
}
