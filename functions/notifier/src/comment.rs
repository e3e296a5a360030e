//! The text of a pull request's one comment.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cairn_model::TargetName;
use cairn_model::plan::Counts;
use cairn_model::pull::Reply;
use cairn_model::run::Status;

use crate::markdown::{block, inline};

/// GitHub takes 65,536 characters, the least of the forges. The rest is for the closing lines.
const MAX_BYTES: usize = 60_000;
const MAX_TABLE_BYTES: usize = MAX_BYTES / 2;
/// Less of a diff than this isn't worth unfolding.
const LEAST_DIFF_BYTES: usize = 1500;
const NAMES_IN_SUMMARY: usize = 5;

pub struct Comment<'a> {
    /// Markdown of Cairn's own, like `closing`.
    pub lead: String,
    pub rows: Vec<Row>,
    pub replies: &'a [Reply],
    pub closing: String,
    /// Where all of the plans are.
    pub link: &'a str,
}

pub struct Row {
    pub target: TargetName,
    /// `None` while it has no run.
    pub status: Option<Status>,
    pub changes: Counts,
    /// Markdown, such as who has approved it.
    pub remark: String,
    /// Its plan, or why it has none.
    pub detail: String,
}

impl Row {
    fn line(&self) -> String {
        let Counts { add, change, remove } = self.changes;
        let result = match self.status {
            None => "not started".to_owned(),
            Some(status) if status.is_in_progress() => "in progress".to_owned(),
            Some(status @ (Status::Failed | Status::Held)) => format!("**{status}**"),
            Some(status) => status.to_string(),
        };
        let remove = if remove > 0 { format!("**{remove}**") } else { remove.to_string() };
        format!(
            "| {} | {remove} | {change} | {add} | {result}{} |\n",
            inline(&self.target.to_string()),
            self.remark
        )
    }
}

impl Comment<'_> {
    pub fn text(mut self) -> String {
        let rank = |row: &Row| {
            (
                Reverse(row.changes.remove),
                row.status != Some(Status::Failed),
                row.status == Some(Status::Unchanged),
            )
        };
        self.rows.sort_by_key(rank);
        let mut text = format!("{}\n\n", self.lead);
        for Reply { to, text: answer } in self.replies {
            text += &format!("> To {}: {}\n\n", inline(to), inline(answer));
        }
        text += &self.table();
        text += &self.diffs(MAX_BYTES.saturating_sub(text.len()));
        if self.rows.iter().any(|row| !row.detail.is_empty()) {
            text += &format!("[All plans in full]({}). ", self.link);
        }
        (text + &self.closing).trim_end().to_owned()
    }

    fn table(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let mut table =
            String::from("| Target | Destroy | Change | Add | Result |\n|---|--:|--:|--:|---|\n");
        for (index, row) in self.rows.iter().enumerate() {
            if table.len() > MAX_TABLE_BYTES {
                let Counts { add, change, remove } =
                    self.rows[index..].iter().map(|row| row.changes).sum();
                table += &format!(
                    "| {} more | {remove} | {change} | {add} | |\n",
                    self.rows.len() - index
                );
                break;
            }
            table += &row.line();
        }
        table + "\n"
    }

    /// One fold for each distinct diff, in the table's order.
    fn diffs(&self, room: usize) -> String {
        let (mut groups, mut places) = (Vec::<Vec<&Row>>::new(), BTreeMap::new());
        for row in self.rows.iter().filter(|row| !row.detail.is_empty()) {
            let place = *places.entry(&row.detail).or_insert(groups.len());
            groups.resize(groups.len().max(place + 1), Vec::new());
            groups[place].push(row);
        }
        let mut text = String::new();
        for (index, group) in groups.iter().enumerate() {
            let (left, to_come) = (room.saturating_sub(text.len()), groups.len() - index);
            let names: Vec<String> = group
                .iter()
                .take(NAMES_IN_SUMMARY)
                .map(|row| inline(&row.target.to_string()))
                .collect();
            let others = Some(group.len() - names.len())
                .filter(|count| *count > 0)
                .map(|count| format!(" and {count} more"));
            let summary = names.join(", ") + &others.unwrap_or_default();
            let diff = block(
                &group[0].detail,
                (left / to_come).saturating_sub(summary.len() + 200).max(LEAST_DIFF_BYTES),
            );
            let fold = format!("<details><summary>{summary}</summary>\n\n{diff}\n</details>\n\n");
            if fold.len() > left {
                return text + &format!("{to_come} more diffs don't fit here.\n\n");
            }
            text += &fold;
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(target: &str, remove: usize, detail: String) -> Row {
        let changes = Counts { remove, add: 1, change: 0 };
        Row {
            target: target.parse().unwrap(),
            status: Some(Status::Planned),
            changes,
            remark: String::new(),
            detail,
        }
    }

    fn text(rows: Vec<Row>) -> String {
        Comment {
            lead: "Lead".into(),
            rows,
            replies: &[],
            closing: "End".into(),
            link: "https://cairn.example.com/pulls/1",
        }
        .text()
    }

    #[test]
    fn destroys_come_first_and_a_shared_diff_is_shown_once() {
        let text = text(vec![
            row("a", 0, "  + same".into()),
            row("b", 0, "  + same".into()),
            row("z", 2, "  - gone".into()),
        ]);
        assert!(text.find("<code>z").unwrap() < text.find("<code>a").unwrap(), "{text}");
        assert!(text.find("gone").unwrap() < text.find("same").unwrap(), "{text}");
        assert_eq!(text.matches("same").count(), 1);
        assert!(text.contains("<summary><code>a</code>, <code>b</code></summary>"), "{text}");
    }

    #[test]
    fn any_number_of_targets_fits_and_links_to_the_rest() {
        for (targets, name) in
            [(1, "one".into()), (300, "envs/production/".into()), (3000, "_".repeat(240))]
        {
            let big = |n: usize| {
                row(
                    &format!("{name}{n}"),
                    n % 2,
                    format!("  + resource.number_{n}\n").repeat(300_000 / targets),
                )
            };
            let text = text((0..targets).map(big).collect());
            assert!((30_000..65_536).contains(&text.len()), "{targets}: {}", text.len());
            assert!(text.contains("cut here") && text.ends_with("/pulls/1). End"));
            assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
            if targets == 300 {
                assert_eq!(text.matches("| <code>").count(), 300);
            }
        }
    }
}
