//! Reading a YAML file, and guessing whose it is when it doesn't parse.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, Location};
use crate::document::{Dialect, Kind};
use crate::yaml::{self, Node};

pub const MAX_FILE_BYTES: usize = 8 << 20;

pub(crate) struct YamlFile {
    pub path: PathBuf,
    /// One byte more than the limit, at most.
    bytes: Vec<u8>,
    /// Good enough to guess from, even for UTF-16.
    rough_text: String,
    /// The same in lowercase, with the same offsets.
    lowercase: String,
}

impl YamlFile {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Self::of(path, bytes))
    }

    pub fn of(path: &Path, bytes: Vec<u8>) -> Self {
        let rough_text = String::from_utf8_lossy(&bytes).replace('\0', "");
        let path = path.strip_prefix(".").unwrap_or(path).to_owned();
        Self { path, bytes, lowercase: rough_text.to_ascii_lowercase(), rough_text }
    }

    pub fn mentions_pulumi(&self) -> bool {
        self.values("type").any(|(_, value)| value.eq_ignore_ascii_case("pulumi"))
    }

    pub fn mentions_flux(&self) -> bool {
        self.lowercase.contains("source.toolkit.fluxcd.io")
    }

    pub fn documents(&self) -> Result<Vec<Rc<Node>>, Diagnostic> {
        let at = |line, message| Diagnostic {
            location: Location { file: self.path.clone(), line },
            message,
        };
        if self.bytes.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(at(1, format!("the file is larger than {limit} MiB; split it")));
        }
        let text = str::from_utf8(&self.bytes).map_err(|error| {
            let lines = self.bytes[..error.valid_up_to()].split(|byte| *byte == b'\n');
            at(lines.count(), "the file is not UTF-8; save it in that encoding".to_owned())
        })?;
        // Files that were joined together each bring their own byte-order mark.
        let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
        yaml::parse(&text).map_err(|error| {
            at(error.line, format!("invalid YAML: {}; {}", error.message, self.likely_fix()))
        })
    }

    fn likely_fix(&self) -> &'static str {
        if self.rough_text.starts_with("```") {
            "remove the Markdown fence around it"
        } else if self.rough_text.contains('\u{a0}') {
            "the file has no-break spaces, so replace them with plain ones"
        } else if self.is_template() {
            "if this is a template, render it first"
        } else {
            "check the indentation and the quotes"
        }
    }

    /// Whether parsing could turn up a document of ours. Most files are spared that.
    pub fn may_hold_definitions(&self) -> bool {
        self.dialects().any(|dialect| dialect != Dialect::Kubernetes)
            || self.kinds().any(|kind| kind == Some(Kind::InfrastructureStack))
    }

    pub fn may_hold_data(&self) -> bool {
        self.kinds().flatten().any(Kind::is_data)
    }

    /// Whether, if it doesn't parse, something that Cairn would load is lost.
    pub fn seems_ours(&self) -> bool {
        let is_for_plural_only = self.dialects().all(|dialect| dialect != Dialect::Cairn)
            && self.kinds().next().is_some()
            && self.top_level_kinds().all(|kind| kind.is_none_or(Kind::is_data));
        self.may_hold_definitions() && !is_for_plural_only
    }

    pub fn seems_data(&self) -> bool {
        !self.is_template() && self.top_level_kinds().flatten().any(Kind::is_data)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.values("name").any(|(_, value)| value == name)
    }

    fn is_template(&self) -> bool {
        self.rough_text.contains("{{") || self.rough_text.contains("{%")
    }

    fn dialects(&self) -> impl Iterator<Item = Dialect> {
        self.values("apiversion").filter_map(|(_, value)| Dialect::like(value))
    }

    fn kinds(&self) -> impl Iterator<Item = Option<Kind>> {
        self.values("kind").map(|(_, value)| Kind::like(value))
    }

    /// Leaves out the kinds that references state, which are indented further.
    fn top_level_kinds(&self) -> impl Iterator<Item = Option<Kind>> {
        let least = self.values("kind").map(|(indent, _)| indent).min();
        let outermost = self.values("kind").filter(move |(indent, _)| Some(*indent) == least);
        outermost.map(|(_, value)| Kind::like(value))
    }

    /// The word after each `key:`, in block or flow style, with the key's column.
    fn values(&self, lowercase_key: &str) -> impl Iterator<Item = (usize, &str)> {
        const LOOK_BACK: usize = 200;
        let is_part_of_word = |c: char| c.is_ascii_alphanumeric() || "./_-".contains(c);
        self.lowercase.match_indices(lowercase_key).filter_map(move |(start, key)| {
            let (before, after) = self.rough_text.split_at(start);
            let value =
                after[key.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
            let before = &before[before.ceil_char_boundary(start.saturating_sub(LOOK_BACK))..];
            let line = before.rsplit(['\n', '\r']).next()?;
            if line.trim_start().starts_with('#') || line.ends_with(is_part_of_word) {
                return None;
            }
            let value = value.trim_start_matches(|c: char| c.is_whitespace() || "\"'".contains(c));
            Some((line.len(), value.split(|c| !is_part_of_word(c)).next()?))
        })
    }
}
