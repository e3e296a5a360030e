//! Hides known secrets in whatever leaves the runner for people to read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use cairn_model::inventory::Output;
use cairn_model::job::Job;
use cairn_model::plan::{AttributeChange, Plan, Shown};
use serde_json::Value;

pub const MASK: &str = "(sensitive)";
/// Shorter text is everywhere, and masking it would garble the log and give it away by position.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Masks(Arc<Mutex<Sets>>);

#[derive(Default)]
struct Sets {
    /// What Cairn handed to the run.
    secrets: Patterns,
    /// Those, and what the tool calls sensitive.
    all: Patterns,
}

impl Masks {
    pub fn of(job: &Job) -> Self {
        let masks = Self::default();
        let variables = job
            .environment
            .iter()
            .filter(|variable| variable.masked)
            .map(|variable| &variable.value);
        let documents = job.mounts.iter().map(|(_, files)| files).chain(job.stores.values());
        for secret in variables
            .chain(documents.flat_map(|data| data.values()))
            .chain([&job.token, &job.state_key])
        {
            masks.add_secret(secret.expose());
        }
        let upstream = job.upstream.values().flat_map(|upstream| upstream.outputs.values());
        upstream
            .filter(|output| output.sensitive)
            .for_each(|output| masks.add_sensitive(&output.value));
        masks
    }

    fn sets(&self) -> MutexGuard<'_, Sets> {
        self.0.lock().expect("no holder panics")
    }

    pub fn add_secret(&self, secret: &[u8]) {
        let mut sets = self.sets();
        sets.secrets.add(secret);
        sets.all.add(secret);
        // Tools print single fields of a credentials file. The short ones are its settings.
        if let Ok(document @ Value::Object(_)) = serde_json::from_slice(secret) {
            for_each_string(&document, &mut |field| {
                if field.len() >= 16 {
                    sets.all.add(field.as_bytes());
                }
            });
        }
    }

    pub fn add_secret_value(&self, value: &Value) {
        if value.is_number() {
            self.add_secret(value.to_string().as_bytes());
        }
        for_each_string(value, &mut |text| self.add_secret(text.as_bytes()));
    }

    /// Every string in a value that the tool marks as sensitive.
    pub fn add_sensitive(&self, value: &Value) {
        let mut sets = self.sets();
        for_each_string(value, &mut |text| sets.all.add(text.as_bytes()));
    }

    pub fn hide(&self, text: &str) -> String {
        self.sets().all.hide(text)
    }

    /// The secrets in `value`, in the forms that they have there.
    pub fn found_in(&self, value: &Value) -> BTreeSet<String> {
        let (mut sets, mut found) = (self.sets(), BTreeSet::new());
        for_each_string(value, &mut |text| {
            let spans = sets.all.spans(text).into_iter();
            found.extend(spans.map(|(start, end)| text[start..end].to_owned()));
        });
        found
    }

    /// For names, in which the tool allows no sensitive value but can't know of Cairn's secrets.
    pub fn hide_secrets(&self, text: &str) -> String {
        self.sets().secrets.hide(text)
    }

    pub fn holds_secret(&self, value: &Value) -> bool {
        let json = value.to_string();
        self.hide_secrets(&json) != json
    }

    /// An output that gives a secret away is sensitive, whatever the tool says.
    pub fn mark(&self, outputs: &mut BTreeMap<String, Output>) {
        outputs
            .values_mut()
            .for_each(|output| output.sensitive |= self.holds_secret(&output.value));
    }

    pub fn hide_in_plan(&self, plan: &mut Plan) {
        let hide_attribute = |attribute: &mut AttributeChange| {
            attribute.path = self.hide_secrets(&attribute.path);
            for shown in [&mut attribute.before, &mut attribute.after].into_iter().flatten() {
                match shown {
                    Shown::Value(Value::String(text)) => match self.hide(text) {
                        hidden if hidden == MASK => *shown = Shown::Sensitive,
                        hidden => *text = hidden,
                    },
                    Shown::Value(value) if self.holds_secret(value) => *shown = Shown::Sensitive,
                    _ => {}
                }
            }
        };
        for resource in &mut plan.resources {
            resource.address = self.hide_secrets(&resource.address);
            resource.moved_from =
                resource.moved_from.as_deref().map(|from| self.hide_secrets(from));
            resource.attributes.iter_mut().for_each(hide_attribute);
        }
        plan.notes.iter_mut().for_each(|note| *note = self.hide(note));
        plan.outputs.iter_mut().for_each(hide_attribute);
        plan.deferred.iter_mut().for_each(|deferral| deferral.reason = self.hide(&deferral.reason));
    }
}

fn for_each_string(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| for_each_string(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| for_each_string(field, visit)),
        _ => {}
    }
}

#[derive(Default)]
struct Patterns {
    texts: BTreeSet<String>,
    /// Built on first use after a change.
    searcher: Option<AhoCorasick>,
}

impl Patterns {
    /// Adds a secret in the forms in which tools print one. Logs come line by line, so each line
    /// counts by itself.
    fn add(&mut self, secret: &[u8]) {
        let text = String::from_utf8_lossy(secret);
        let text = text.trim();
        if text.len() < SHORTEST {
            return;
        }
        let json = Value::from(text).to_string();
        let escaped = &json[1..json.len() - 1];
        let mut forms = vec![
            text.to_owned(),
            escaped.to_owned(),
            // As Go writes JSON, and as YAML has it between single quotes.
            escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
            text.replace('\'', "''"),
            form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        ];
        // Helm prints a long number as 8.4736251e+07.
        if let Some(number) = text.parse::<f64>().ok().filter(|it| *it >= 1e6) {
            forms.extend(
                format!("{number:e}").split('e').next().map(|digits| format!("{digits}e+")),
            );
        }
        forms.extend(text.lines().map(|line| line.trim().to_owned()));
        // Inside longer base64 a secret starts at one of three offsets, and its edges mix with its neighbours.
        forms.push(BASE64_STANDARD_NO_PAD.encode(secret));
        let aligned =
            (0..3).map(|skip| &text.as_bytes()[skip..]).map(|rest| &rest[..rest.len() / 3 * 3]);
        forms.extend(
            aligned
                .filter(|bytes| bytes.len() >= 6)
                .map(|bytes| BASE64_STANDARD_NO_PAD.encode(bytes)),
        );
        for form in forms.into_iter().filter(|form| form.len() >= SHORTEST) {
            if self.texts.insert(form) {
                self.searcher = None;
            }
        }
    }

    fn spans(&mut self, text: &str) -> Vec<(usize, usize)> {
        if text.len() < SHORTEST {
            return Vec::new();
        }
        let searcher = self.searcher.get_or_insert_with(|| {
            AhoCorasick::new(&self.texts).expect("the patterns fit in memory")
        });
        searcher.find_overlapping_iter(text).map(|found| (found.start(), found.end())).collect()
    }

    /// Overlapping secrets become one mask, so that no part of either shows.
    fn hide(&mut self, text: &str) -> String {
        let mut spans = self.spans(text);
        spans.sort_unstable();
        let (mut hidden, mut copied) = (String::with_capacity(text.len()), 0);
        for (index, (start, end)) in spans.into_iter().enumerate() {
            if index == 0 || start > copied {
                hidden.push_str(&text[copied..start]);
                hidden.push_str(MASK);
            }
            copied = copied.max(end);
        }
        hidden + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    fn masks(secrets: &[&str]) -> Masks {
        let masks = Masks::default();
        secrets.iter().for_each(|secret| masks.add_secret(secret.as_bytes()));
        masks
    }

    #[test]
    fn overlapping_secrets_leave_no_part_showing() {
        assert_eq!(
            masks(&["abcdé", "cdéfgh", "bcdé"]).hide("<abcdéfgh> abcdé"),
            "<(sensitive)> (sensitive)"
        );
    }

    #[test]
    fn a_secret_is_found_escaped_encoded_and_line_by_line() {
        let masks = masks(&["first \"line\"\r\nsecond/line\n"]);
        for printed in [
            r#"first \"line\"\r\nsecond/line"#,
            "second/line",
            "first+%22line%22%0D%0Asecond%2Fline",
        ] {
            assert_eq!(masks.hide(printed), MASK, "{printed}");
        }
    }

    #[test]
    fn a_secret_is_found_at_any_offset_inside_base64() {
        for user in ["a:", "ab:", "abc:"] {
            let header = BASE64_STANDARD.encode(format!("{user}correct-horse-battery"));
            let hidden = masks(&["correct-horse-battery"]).hide(&header);
            assert!(hidden.replace(MASK, "").len() <= 12, "{hidden}");
        }
    }

    #[test]
    fn only_cairns_own_secrets_make_an_output_sensitive() {
        let masks = masks(&["from-a-secret"]);
        masks.add_sensitive(&serde_json::json!({ "user": "deploy" }));
        assert!(masks.holds_secret(&serde_json::json!(["url?key=from-a-secret"])));
        assert!(!masks.holds_secret(&"deploy-bucket".into()));
        assert_eq!(masks.hide("deploy-bucket"), "(sensitive)-bucket");
    }
}
