//! The samples in `events/`.

use cairn_aws::events::Wake;
use cairn_ports::{Key, OUTBOX_PARTITION};

#[test]
fn the_stream_sample_names_an_outbox_item() {
    let wake: Wake =
        serde_json::from_str(include_str!("../../../events/dispatcher-stream.json")).unwrap();
    let key = Key::new(OUTBOX_PARTITION, "00001800000000000000-0123456789ab");
    assert_eq!(wake, Wake::Inserted(vec![key]));
}

#[test]
fn the_timer_sample_asks_for_a_sweep() {
    let wake: Wake =
        serde_json::from_str(include_str!("../../../events/dispatcher-timer.json")).unwrap();
    assert_eq!(wake, Wake::Timer);
}

#[test]
fn any_other_event_is_an_error() {
    assert!(serde_json::from_str::<Wake>(r#"{"detail-type": "Something Else"}"#).is_err());
}
