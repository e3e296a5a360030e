//! A team's pull requests.

use super::Team;
use crate::forges::{OWNER, REVIEWER, WRITER};
use crate::wait_for;

impl Team<'_> {
    /// Connects the forge with its token, which also adds the repository's webhook.
    #[track_caller]
    pub fn connect(&self) {
        let (forge, repository) = (self.forge, format!("{OWNER}/{}", self.repository));
        let alone = self.installation.setup.lock();
        let args = ["connect", forge.kind(), "--url", forge.url(), "--repository", &repository];
        self.cairn_reading(&format!("{}\r\n", forge.token()), &args)
            .succeeds()
            .says("arrive")
            .never_says("warning");
        drop(alone);
        self.link_forge_accounts();
    }

    pub fn link_forge_accounts(&self) {
        for login in [WRITER, REVIEWER] {
            self.link(login, &format!("{}:{login}", self.forge.kind()));
        }
    }

    /// Later pushes go to this branch, which starts at `main` as the forge now has it.
    pub fn branch(&self, name: &str) {
        self.checkout.git(&["fetch", "origin"]);
        self.checkout.git(&["checkout", "-B", name, "origin/main"]);
    }

    /// Proposes the present branch.
    pub fn open_pull(&self, author: &str) -> u64 {
        self.forge.open(&self.repository, &self.checkout.git(&["branch", "--show-current"]), author)
    }

    pub fn say(&self, pull: u64, author: &str, body: &str) {
        self.forge.say(&self.repository, pull, author, body);
    }

    pub fn merge(&self, pull: u64) {
        self.forge.merge(&self.repository, pull);
    }

    /// Waits until Cairn's one comment holds `text`.
    #[track_caller]
    pub fn comment_saying(&self, pull: u64, text: &str) -> String {
        let mut last = String::new();
        wait_for(&format!("a comment that says {text:?}"), || {
            let mut comments = self.forge.cairn_comments(&self.repository, pull);
            assert!(comments.len() <= 1, "{comments:#?}");
            let comment = comments.pop()?;
            if std::mem::replace(&mut last, comment.clone()) != comment {
                println!("{comment}\n");
            }
            comment.contains(text).then_some(comment)
        })
    }

    /// Waits until the commit's status starts with `text`.
    #[track_caller]
    pub fn expect_status(&self, commit: &str, text: &str) {
        wait_for(&format!("the status {text:?}"), || {
            self.forge.status(&self.repository, commit).filter(|it| it.starts_with(text))
        });
    }
}
