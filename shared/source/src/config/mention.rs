//! Finding paths that climb out of a folder in free text, such as a string or a shell command.

use super::Facts;

// Private-use characters stand in for a template's interpolations.
pub(super) const MODULE_FOLDER: char = '\u{e000}';
pub(super) const WORKING_FOLDER: char = '\u{e001}';
pub(super) const UNKNOWN: char = '\u{e002}';

/// What ends a word in a shell command, an option or inline JSON.
const SEPARATORS: &str = "\"'`=,;:()<>|&]}@";
/// What makes the rest of a path a pattern or a variable.
const WILDCARDS: [char; 9] = ['*', '?', '[', '{', '$', '%', UNKNOWN, MODULE_FOLDER, WORKING_FOLDER];

/// What a relative path starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Base {
    Module,
    Workdir,
    /// The tool would start from the working directory, but an expression may put
    /// `path.module` in front first.
    Either,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mention {
    pub base: Base,
    pub path: String,
}

impl Facts {
    /// Notes every path in `text` that has a `..` part.
    pub fn mention(&mut self, text: &str) {
        if !text.contains("..") {
            return;
        }
        let text = text.replace('\\', "/");
        for word in text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)) {
            self.mention_path(word.trim_start_matches(['[', '{']));
        }
        // A path may hold spaces, alone or in quotes.
        for phrase in text.split(['"', '\'', '\n']) {
            if phrase.trim_start_matches([MODULE_FOLDER, WORKING_FOLDER, '/']).starts_with("../")
                && phrase.matches(UNKNOWN).count() <= 1
            {
                self.mention_path(phrase);
            }
        }
    }

    fn mention_path(&mut self, text: &str) {
        let (base, path) = if let Some(path) = text.strip_prefix(MODULE_FOLDER) {
            (Base::Module, path)
        } else if let Some(path) = text.strip_prefix(WORKING_FOLDER) {
            (Base::Workdir, path)
        } else {
            (Base::Either, text)
        };
        let parts: Vec<&str> = path.split('/').collect();
        let climbs = |part: &&str| *part == "..";
        let (Some(first), Some(last)) =
            (parts.iter().position(climbs), parts.iter().rposition(climbs))
        else {
            return;
        };
        if parts[..last].iter().any(|part| part.contains(UNKNOWN)) {
            self.opaque = Some("has a path that climbs out of a computed folder");
            return;
        }
        // `$PWD/../x` and `%s/../x` most likely start from one of the two bases.
        let is_literal = |part: &&str| !part.contains(WILDCARDS);
        let start = if parts[..first].iter().all(is_literal) { 0 } else { first };
        let literal = parts[start..].iter().copied().take_while(is_literal);
        let path = literal.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        self.mentions.insert(Mention { base, path });
    }
}
