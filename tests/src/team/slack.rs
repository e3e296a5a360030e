//! A team's channel in Slack.

use std::thread;

use serde_json::{Value, json};

use super::Team;
use crate::slack::{Posted, SIGNING_SECRET, Slack, TOKEN};
use crate::wait_for;

/// The Slack member whom [`Team::link_slack`] links to `user`.
pub fn member_id(user: &str) -> String {
    format!("U{:0>9}", user.to_uppercase())
}

impl<'a> Team<'a> {
    /// The installation's Slack, which the first team to ask for it connects.
    pub fn slack(&self) -> &'a Slack {
        self.installation.slack.get_or_init(|| {
            let manifest = self.cairn(&["connect", "slack", "--manifest"]).succeeds().json();
            let slack = Slack::start(
                manifest["settings"]["interactivity"]["request_url"]
                    .as_str()
                    .expect("a URL")
                    .to_owned(),
            );
            thread::scope(|scope| {
                scope.spawn(|| {
                    wait_for("the connection", || {
                        self.cairn(&["connections"]).stdout.contains("slack").then_some(())
                    });
                    assert_eq!(
                        slack.click(&slack.messages("#general")[0], "Confirm", "U0ANYBODY").send(),
                        200
                    );
                });
                let args = ["connect", "slack", "--channel", "#general", "--api-url", slack.url()];
                self.cairn_reading(&format!("{TOKEN}\n{SIGNING_SECRET}\n"), &args)
                    .succeeds()
                    .says("arrive");
            });
            slack
        })
    }

    pub fn link_slack(&self, user: &str) {
        self.link(user, &format!("slack:{}", member_id(user)));
    }

    pub fn channel(&self) -> String {
        format!("#{}", self.name)
    }

    /// A stack's `notifications`, for the team's channel.
    pub fn notifications(&self) -> Value {
        self.slack();
        json!({"slackChannel": self.channel()})
    }

    /// The messages in the team's channel that hold `text`.
    pub fn messages(&self, text: &str) -> Vec<Posted> {
        self.slack()
            .messages(&self.channel())
            .into_iter()
            .filter(|message| message.says(text))
            .collect()
    }

    /// Waits for one, and returns the newest.
    #[track_caller]
    pub fn message_saying(&self, text: &str) -> Posted {
        wait_for(&format!("a message that says {text:?}"), || self.messages(text).pop())
    }
}
