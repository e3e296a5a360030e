//! Users' text in a forge's Markdown, such that it stays text.

/// Keeps one name from taking a comment's room.
const MAX_INLINE_CHARS: usize = 400;

/// For a paragraph, a table's cell or a summary. Entities mean nothing to Markdown, and forges
/// make no mentions or references of what is in a `code` element.
pub fn inline(text: &str) -> String {
    let mut html = String::from("<code>");
    for c in text.chars().take(MAX_INLINE_CHARS) {
        match c {
            '&' | '<' | '>' | '|' | '*' | '_' | '`' | '[' | ']' | '\\' | '~' | '$' | '@' | '{' => {
                html += &format!("&#{};", u32::from(c))
            }
            _ if c.is_control() => html.push(' '),
            _ => html.push(c),
        }
    }
    html + if text.chars().count() > MAX_INLINE_CHARS { "…</code>" } else { "</code>" }
}

/// A code block of about `limit` bytes at most, in which forges colour a plan's lines by their marks.
pub fn block(text: &str, limit: usize) -> String {
    let mut lines = String::new();
    for (shown, line) in text.lines().enumerate() {
        let line = marked(line);
        if lines.len() + line.len() > limit {
            let room = if shown == 0 { line.floor_char_boundary(limit) } else { 0 };
            lines += &format!(
                "{}    … cut here, with {} lines to go\n",
                &line[..room],
                text.lines().count() - shown
            );
            break;
        }
        lines += &line;
    }
    format!("```diff\n{lines}```\n")
}

/// No line may begin with a user's text: it could end the block, and GitLab runs lines such as
/// `/merge`. So each begins with a mark or with spaces, and the text comes after the fourth column.
fn marked(line: &str) -> String {
    let line: String = line.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let mark = match line.split_whitespace().next() {
        Some("+") => '+',
        Some("-" | "-/+") => '-',
        Some("~") => '!',
        _ => ' ',
    };
    match line.trim_start().split_once(' ').filter(|(first, _)| mark != ' ' && first.len() == 1) {
        Some((_, rest)) => {
            format!("{mark}   {}{rest}\n", &line[..line.len() - line.trim_start().len()])
        }
        None => format!("{mark}   {line}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inline_text_has_no_markup_left() {
        let html = inline("a|b</code><img src=x>\n@all **[x](y)**");
        let inside = html.strip_prefix("<code>").unwrap().strip_suffix("</code>").unwrap();
        assert!(!inside.contains(['|', '<', '>', '\n', '@', '*', '[']), "{inside}");
    }

    #[test]
    fn no_line_can_end_a_block_or_be_a_command() {
        let block = block("```\n/merge\rx\r```\n  + ```\n</details>", 1000);
        let lines: Vec<&str> = block.split(['\n', '\r']).collect();
        assert!(
            lines[1..lines.len() - 2].iter().all(|line| line[1..].starts_with("   ")),
            "{block}"
        );
    }

    #[test]
    fn a_long_block_is_cut_and_says_so() {
        for text in ["  + line\n".repeat(1000), "é".repeat(9000)] {
            let block = block(&text, 500);
            assert!(
                block.len() < 600 && block.contains("cut here") && block.ends_with("\n```\n"),
                "{block}"
            );
        }
    }
}
