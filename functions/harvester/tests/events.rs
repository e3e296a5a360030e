//! The samples in `events/`.

use cairn_aws::events::{self, SqsEvent};
use cairn_model::{Attempt, Message};

const REPORTED: &str = include_str!("../../../events/harvester-reported.json");
const TASK_STOPPED: &str = include_str!("../../../events/harvester-task-stopped.json");

fn message(event: &str) -> Option<Message> {
    events::message(&serde_json::from_str::<SqsEvent>(event).unwrap().records[0]).unwrap()
}

fn attempt() -> Attempt {
    "1mc8s1w00abcde-0_1".parse().unwrap()
}

#[test]
fn the_report_sample_names_its_attempt() {
    assert_eq!(message(REPORTED), Some(Message::Reported { attempt: attempt() }));
}

#[test]
fn the_task_sample_gives_every_reason_that_ecs_has() {
    let reason = "Essential container in task exited; \
                  OutOfMemoryError: Container killed due to memory usage; exit status 137";
    let stopped = Message::TaskStopped { attempt: attempt(), reason: reason.into() };
    assert_eq!(message(TASK_STOPPED), Some(stopped));
}

#[test]
fn a_task_with_a_stop_code_that_is_still_running_has_not_stopped() {
    let stopping = TASK_STOPPED.replace(r#"lastStatus\":\"STOPPED"#, r#"lastStatus\":\"RUNNING"#);
    assert_eq!(message(&stopping), None);
}

#[test]
fn a_task_that_someone_started_by_hand_is_ignored() {
    assert_eq!(message(&TASK_STOPPED.replace(&attempt().to_string(), "console")), None);
}
