//! OpenTofu's diagnostics, told in terms of the user's files.

use crate::{Diagnostic, Names, Root};

/// An error or warning of OpenTofu's.
#[derive(Debug, Clone)]
pub struct ToolDiagnostic {
    pub is_error: bool,
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    /// A file, relative to the root, and a line.
    pub place: Option<(String, usize)>,
    /// The header of the block at that place, such as `module "db"`.
    pub block: Option<String>,
}

/// Warnings that the translation causes, and that the user can do nothing about.
const OUR_WARNINGS: [&str; 4] = [
    "Resource targeting is in effect",
    "Applied changes may be incomplete",
    "Reference to undefined provider",
    "Incomplete lock file information",
];

impl ToolDiagnostic {
    pub fn concerns_user(&self) -> bool {
        self.is_error || !OUR_WARNINGS.iter().any(|warning| self.summary.starts_with(warning))
    }

    pub(crate) fn is_about_unknown_value(&self) -> bool {
        let says_so = ["-exclude=", "cannot be determined until apply"]
            .iter()
            .any(|sign| self.detail.contains(sign));
        self.is_error && self.summary.starts_with("Invalid ") && says_so
    }

    /// Only the message and its place carry over. The snippet shows generated code, and values.
    pub fn mapped(&self, root: &Root, names: &Names) -> Diagnostic {
        let origin = self.place.as_ref().and_then(|(file, line)| root.origin(file, *line));
        let stack_folder = root.folder.rsplit_once('/').map_or("", |(parent, _)| parent);
        let subject =
            self.address.as_ref().map(|address| format!(" ({address})")).unwrap_or_default();
        let message = names.shown(&format!("{}{subject}", self.summary));
        let problem = match origin {
            Some((file, line)) => {
                Diagnostic { line: Some(line), ..Diagnostic::in_file(&file, message) }
            }
            None => Diagnostic::in_file(stack_folder, message),
        };
        if self.summary.starts_with("Moved resource instances excluded") {
            return problem.help(
                "a deferred component has a `moved` block, and OpenTofu can't plan around it: \
                 apply the move by itself first, then the change that defers the component",
            );
        }
        let detail = names.shown(&with_positions_mapped(&self.detail, root));
        if detail.is_empty() { problem } else { problem.help(detail) }
    }
}

/// Rewrites positions such as `main.tf:12,3-9` in a message.
fn with_positions_mapped(text: &str, root: &Root) -> String {
    let mapped = |word: &str| {
        let (file, position) = word.split_once(".tf:")?;
        let (line, columns) = position.split_once(',')?;
        let (file, line) = root.origin(&format!("{file}.tf"), line.parse().ok()?)?;
        let rest = columns.trim_start_matches(|character: char| {
            character.is_ascii_digit() || "-,".contains(character)
        });
        Some(format!("{file}:{line}{rest}"))
    };
    text.split_inclusive([' ', '\n'])
        .map(|word| mapped(word).unwrap_or_else(|| word.to_owned()))
        .collect()
}
