//! Block Kit messages. No text given here is ever read as markup, a link or a mention.

use serde_json::{Value, json};

use crate::Action;

/// Slack takes 3,000 characters in a section, 150 in a header and 50 blocks. It is also reported
/// to refuse messages of about 13,000 characters in all.
const SECTION_CHARS: usize = 2500;
const HEADER_CHARS: usize = 150;
const MESSAGE_CHARS: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// What a notification shows.
    headline: String,
    blocks: Vec<Value>,
    room: usize,
}

impl Message {
    pub fn new(headline: &str) -> Self {
        let headline = escaped(headline, HEADER_CHARS);
        let blocks = vec![json!({ "type": "header", "text": plain(&headline) })];
        Self { headline, blocks, room: MESSAGE_CHARS }
    }

    pub fn text(self, text: &str) -> Self {
        self.section(text, plain)
    }

    /// In a fixed-width font.
    pub fn code(self, text: &str) -> Self {
        // Slack has no escape for the backticks that would end the block. A zero-width space parts them.
        let fenced = |text: &str| json!({ "type": "mrkdwn", "verbatim": true, "text": format!("```\n{text}\n```") });
        self.section(&text.replace('`', "`\u{200b}"), fenced)
    }

    pub fn buttons(mut self, actions: &[Action]) -> Self {
        let button = |action: &Action| {
            let (label, style) = match action {
                Action::Approve { .. } => ("Approve", "primary"),
                Action::Reject { .. } => ("Reject", "danger"),
                Action::Confirm => ("Confirm", "primary"),
            };
            let value = serde_json::to_string(action).expect("an action serialises");
            json!({ "type": "button", "action_id": label.to_lowercase(), "text": plain(label), "style": style, "value": value })
        };
        self.blocks.push(json!({ "type": "actions", "elements": actions.iter().map(button).collect::<Vec<_>>() }));
        self
    }

    /// The arguments that say what a message holds.
    pub fn content(&self) -> Value {
        json!({ "text": self.headline, "blocks": self.blocks, "mrkdwn": false, "parse": "none", "unfurl_links": false })
    }

    /// Slack refuses an empty section, so none is added.
    fn section(mut self, text: &str, shape: impl Fn(&str) -> Value) -> Self {
        let text = escaped(text.trim_end(), SECTION_CHARS.min(self.room));
        if !text.is_empty() && self.room > 0 {
            self.room = self.room.saturating_sub(text.chars().count());
            self.blocks.push(json!({ "type": "section", "text": shape(&text) }));
        }
        self
    }
}

fn plain(text: &str) -> Value {
    json!({ "type": "plain_text", "text": text, "emoji": false })
}

/// At most `limit` long in UTF-16, the stricter way to count, and cut between entities.
fn escaped(text: &str, limit: usize) -> String {
    let (mut all, mut length) = (String::new(), 0);
    for c in text.chars().filter(|c| *c == '\n' || !c.is_control()) {
        let piece = match c {
            '&' => "&amp;".to_owned(),
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            _ => c.to_string(),
        };
        length += piece.encode_utf16().count();
        if length >= limit {
            return all + "…";
        }
        all += &piece;
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_can_neither_mention_nor_leave_its_code_block() {
        let hostile = "```<!channel> <https://example.com|x>";
        let content = Message::new(hostile).text(hostile).code(hostile).content();
        assert!(!content.to_string().contains(['<', '>']));
        assert_eq!(
            content["blocks"][2]["text"]["text"].as_str().unwrap().matches("```").count(),
            2
        );
    }

    #[test]
    fn a_huge_plan_keeps_within_the_limits_and_keeps_its_buttons() {
        let huge = "<😀".repeat(10_000);
        let message = (0..100).fold(Message::new(&huge), |message, _| message.code(&huge));
        let content = message.buttons(&[Action::Confirm]).content();
        let blocks = content["blocks"].as_array().unwrap();
        let length = |block: &Value| {
            block["text"]["text"].as_str().unwrap_or_default().encode_utf16().count()
        };
        assert!(length(&blocks[0]) <= 150 && blocks.iter().all(|block| length(block) <= 3000));
        assert!(blocks.len() <= 50 && blocks.last().unwrap()["type"] == "actions");
    }
}
