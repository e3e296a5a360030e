use super::*;

#[test]
fn an_apply_with_an_unknown_outcome_keeps_its_state_and_holds_the_target() {
    let mut world = World::new();
    let run = world.applying(apply_yes("a", 1));
    world.send(&run, Event::StateWritten { attempt: 1, number: 1 }).unwrap();
    world.end(&run, lost());
    assert_eq!(world.target.state.as_ref().unwrap().number, 1);
    assert!(
        world.send(&run, Event::StateWritten { attempt: 1, number: 2 }).is_err(),
        "a dead task wrote state"
    );

    let (pushed, by_hand) = (world.open(push("b", 2)), world.open(apply_yes("b", 3)));
    world.deliver();
    assert_eq!((world.status(&pushed), world.status(&by_hand)), (Status::Held, Status::Held));
    world.messages = crate::resume(&mut world.target);
    world.deliver();
    assert_eq!((world.status(&pushed), world.status(&by_hand)), (Status::Queued, Status::Held));
}

#[test]
fn a_task_lost_while_planning_holds_nothing() {
    let mut world = World::new();
    let run = world.open(push("a", 1));
    world.start_task(&run);
    world.end(&run, lost());
    assert_eq!(world.status(&run), Status::Failed);
    assert_eq!((world.target.standstill(), world.target.lock), (None, None));
}

#[test]
fn the_late_stop_of_the_planning_task_does_not_end_the_applying_one() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    world.approve(&run, "plan").unwrap();
    world.start_task(&run);
    world.propose(&run, proposal(1, "plan")).unwrap();
    world.send(&run, Event::Ended { attempt: 1, outcome: lost() }).unwrap();
    assert_eq!(world.status(&run), Status::Applying);
}

#[test]
fn a_job_belongs_to_its_first_claimant() {
    let mut world = World::new();
    let run = world.open(push("a", 1));
    world.start_task(&run);
    let second = world.send(&run, Event::Claimed { attempt: 1, claimant: Digest::of("another") });
    assert!(matches!(second, Err(Refusal::AlreadyClaimed { .. })));
}

#[test]
fn state_is_read_only_while_planning_and_never_goes_back() {
    let mut world = World::new();
    let first = world.applying(apply_yes("a", 1));
    world.send(&first, Event::StateWritten { attempt: 1, number: 2 }).unwrap();
    assert!(world.send(&first, Event::StateWritten { attempt: 1, number: 1 }).is_err());
    world.end(&first, converged());
    let (second, _) = world.plan(push("b", 2));
    let write = world.send(&second, Event::StateWritten { attempt: 1, number: 3 });
    assert!(matches!(write, Err(Refusal::StateIsReadOnly { .. })));
}

#[test]
fn a_cancelled_apply_keeps_the_lock_until_its_task_has_ended() {
    let mut world = World::new();
    let run = world.applying(apply_yes("a", 1));
    let stops_task =
        |world: &World| world.messages.iter().any(|it| matches!(it, Message::StopTask { .. }));
    world.send_once(&run, Event::Cancelled { by: user() }).unwrap();
    world.wait(&run, 30);
    assert!(!stops_task(&world), "resources in flight would be lost");
    world.send_once(&run, Event::Cancelled { by: user() }).unwrap();
    assert!(stops_task(&world));
    assert_eq!(world.target.lock.as_ref(), Some(&run));
    world.end(&run, Outcome::Stopped);
    assert_eq!((world.status(&run), world.target.lock), (Status::Cancelled, None));
}

#[test]
fn a_task_launched_for_a_cancelled_run_gets_no_job() {
    let mut world = World::new();
    let run = world.open(push("a", 1));
    world.send(&run, Event::Admitted { slot: 0 }).unwrap();
    world.send(&run, Event::Cancelled { by: user() }).unwrap();
    assert!(
        world.send(&run, Event::Claimed { attempt: 1, claimant: Digest::of("runner") }).is_err()
    );
}

#[test]
fn lack_of_capacity_is_waited_out_but_a_broken_image_is_not() {
    let mut world = World::new();
    let run = world.open(push("a", 1));
    for attempt in 1..=40 {
        world.send(&run, Event::Admitted { slot: 0 }).unwrap();
        world
            .send(&run, Event::LaunchFailed { attempt, reason: "quota".into(), transient: true })
            .unwrap();
        world.wait(&run, 2);
    }
    for _ in 0..3 {
        world.send(&run, Event::Admitted { slot: 0 }).unwrap();
        world.end(&run, Outcome::Unknown { reason: "cannot pull the image".into() });
        world.wait(&run, 2);
    }
    assert_eq!(world.status(&run), Status::Failed);
    assert!(world.runs[&run].message.as_ref().unwrap().contains("cannot pull the image"));
}

#[test]
fn a_task_that_hangs_is_asked_to_stop_and_then_stopped() {
    let mut world = World::new();
    let run = world.open(push("a", 1));
    world.start_task(&run);
    world.wait(&run, 13 * 60);
    world.wait(&run, 2);
    assert!(world.messages.contains(&Message::StopTask { attempt: world.runs[&run].attempt() }));
    world.end(&run, lost());
    assert!(world.runs[&run].message.as_ref().unwrap().contains("limit"));
}
