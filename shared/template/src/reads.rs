//! Which outputs a template reads, found without rendering it. A change to any other then runs nothing.

/// One mention of `imports`. A part that is computed, or not there, is `None` and stands for all.
#[derive(Debug, PartialEq, Eq)]
pub struct Read {
    pub stack: Option<String>,
    pub output: Option<String>,
    /// The template copes with its absence, in a condition or with `default`.
    pub is_optional: bool,
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// Text with none is no template, so that a Helm or Jinja value passes as it is.
pub fn reads(template: &str) -> Vec<Read> {
    let (mut found, mut rest, mut is_raw) = (Vec::new(), template, false);
    while let Some(start) = ["{{", "{%"].iter().filter_map(|opening| rest.find(opening)).min() {
        let is_tag = rest[start..].starts_with("{%");
        let inside = &rest[start + 2..];
        let markup = inside.split(if is_tag { "%}" } else { "}}" }).next().unwrap_or_default();
        match markup.trim_matches(|c: char| c == '-' || c.is_whitespace()) {
            word @ ("raw" | "endraw") if is_tag => is_raw = word == "raw",
            _ if is_raw => {}
            markup => found.extend(in_markup(markup, is_tag || markup.contains("default:"))),
        }
        rest = if is_raw { inside } else { &inside[markup.len()..] };
    }
    found
}

fn in_markup(markup: &str, is_optional: bool) -> impl Iterator<Item = Read> {
    markup.match_indices("imports").filter_map(move |(at, word)| {
        let (before, mut after) = (&markup[..at], &markup[at + word.len()..]);
        if before.ends_with(|c| is_name(c) || ".'\"".contains(c)) || after.starts_with(is_name) {
            return None;
        }
        let stack = step(&mut after);
        let output = stack.as_ref().and_then(|_| step(&mut after));
        Some(Read { stack, output, is_optional })
    })
}

/// Takes `.name` or `["name"]` off the front.
fn step(path: &mut &str) -> Option<String> {
    let (name, rest) = match path.strip_prefix('.') {
        Some(rest) => rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len())),
        None => {
            let quoted = path.strip_prefix('[')?.trim_start();
            let quote = quoted.chars().next().filter(|c| "'\"".contains(*c))?;
            let (name, rest) = quoted[1..].split_once(quote)?;
            (name, rest.trim_start().strip_prefix(']')?)
        }
    };
    *path = rest;
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_an_output_is_found() {
        let template = r#"imports.text {{ imports.a.x[0] }} {{- imports["b/c"]['y'] | default: 1 }}
            {% for it in imports.d %}{{ imports[it].z }}{% endfor %} {{ my.imports.e }}
            {% raw %}{{ imports.f.g }} {{ {% endraw %}{{imports.h.i}}"#;
        let shown = |Read { stack, output, is_optional }| {
            format!("{} {} {is_optional}", stack.unwrap_or_default(), output.unwrap_or_default())
        };
        let found: Vec<_> = reads(template).into_iter().map(shown).collect();
        assert_eq!(found, ["a x false", "b/c y true", "d  true", "  false", "h i false"]);
    }
}
