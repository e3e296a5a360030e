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
}

impl YamlFile {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let rough_text = String::from_utf8_lossy(&bytes).replace('\0', "");
        Ok(Self { path: path.strip_prefix(".").unwrap_or(path).to_owned(), bytes, rough_text })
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
            let fix = if self.is_template() {
                "if this is a template, render it first"
            } else {
                "check the indentation and the quotes"
            };
            at(error.line, format!("invalid YAML: {}; {fix}", error.message))
        })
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
        self.values("apiVersion").filter_map(|(_, value)| Dialect::like(value))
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

    /// The word after each `key:`, in block or flow style, with its line's indentation.
    fn values(&self, key: &str) -> impl Iterator<Item = (usize, &str)> {
        let is_part_of_word = |c: char| c.is_ascii_alphanumeric() || "./_-".contains(c);
        self.rough_text.split(['\n', '\r']).flat_map(move |line| {
            let indent = line.len() - line.trim_start().len();
            let code = if line.trim_start().starts_with('#') { "" } else { line };
            code.split([',', '{']).filter_map(move |part| {
                let (name, value) = part.split_once(':')?;
                let name = name.trim_matches(|c: char| !c.is_ascii_alphanumeric());
                let value = name.eq_ignore_ascii_case(key).then_some(value)?;
                Some((indent, value.split(|c| !is_part_of_word(c)).find(|word| !word.is_empty())?))
            })
        })
    }
}
