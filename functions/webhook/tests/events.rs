//! The sample in `events/`, as API Gateway delivers it.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use cairn_model::{Message, RemoteKey};
use cairn_ports::{Queue, Secrets};
use lambda_http::tower::ServiceExt;

const PUSH: &str = include_str!("../../../events/webhook-github-push.json");

/// Holds the sample's secret, and takes messages unless it is `down`.
#[derive(Default)]
struct Account {
    sent: Mutex<Vec<Message>>,
    down: bool,
}

#[async_trait]
impl Queue for Account {
    async fn send(&self, message: &Message) -> anyhow::Result<()> {
        anyhow::ensure!(!self.down, "the queue is down");
        self.sent.lock().unwrap().push(message.clone());
        Ok(())
    }
}

#[async_trait]
impl Secrets for Account {
    async fn get(&self, _: &str) -> anyhow::Result<Option<String>> {
        Ok(Some("sample-secret".to_owned()))
    }

    async fn create(&self, _: &str, _: &str) -> anyhow::Result<()> {
        anyhow::bail!("the webhook's role can only read")
    }

    async fn delete(&self, _: &str) -> anyhow::Result<()> {
        anyhow::bail!("the webhook's role can only read")
    }
}

async fn deliver(event: &str, account: Account) -> (u16, Vec<Message>) {
    let account = Arc::new(account);
    let router = cairn_webhook::router(account.clone(), account.clone());
    let response = router.oneshot(lambda_http::request::from_str(event).unwrap()).await.unwrap();
    (response.status().as_u16(), account.sent.lock().unwrap().clone())
}

#[tokio::test]
async fn the_sample_push_is_queued() {
    let remotes = vec![RemoteKey::of("https://git.example.com/team/infra")];
    let pushed = Message::Pushed { remotes, git_ref: "refs/heads/main".into() };
    assert_eq!(deliver(PUSH, Account::default()).await, (202, vec![pushed]));
}

#[tokio::test]
async fn a_push_that_was_altered_queues_nothing() {
    let altered = PUSH.replace("refs/heads/main", "refs/heads/next");
    assert_eq!(deliver(&altered, Account::default()).await, (401, vec![]));
}

#[tokio::test]
async fn a_push_that_could_not_be_queued_is_not_acknowledged() {
    assert_eq!(deliver(PUSH, Account { down: true, ..Account::default() }).await, (503, vec![]));
}
