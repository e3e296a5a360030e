//! The samples in `events/`.

use cairn_aws::events::{self, SqsEvent};
use cairn_model::{Message, RemoteKey};

fn message(event: &str) -> Option<Message> {
    events::message(&serde_json::from_str::<SqsEvent>(event).unwrap().records[0]).unwrap()
}

#[test]
fn the_push_sample_names_a_repository_and_a_ref() {
    let remotes = vec![RemoteKey::of("https://git.example.com/team/infra.git")];
    let pushed = Message::Pushed { remotes, git_ref: "refs/heads/main".into() };
    assert_eq!(message(include_str!("../../../events/scheduler-pushed.json")), Some(pushed));
}

#[test]
fn the_launch_sample_names_an_attempt() {
    let launch = Message::Launch { attempt: "1mc8s1w00abcde-0_1".parse().unwrap() };
    assert_eq!(message(include_str!("../../../events/scheduler-launch.json")), Some(launch));
}
