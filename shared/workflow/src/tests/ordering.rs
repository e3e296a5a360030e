use super::*;

#[test]
fn a_superseded_plan_is_refused_before_it_has_heard() {
    let mut world = World::new();
    let older = world.waiting(push("a", 1));
    let newer = world.open(push("b", 2));
    assert_eq!(
        world.approve(&older, "plan"),
        Err(Refusal::Superseded { run: older.clone(), newer: newer.clone() })
    );
    world.deliver();
    assert_eq!(world.status(&older), Status::Superseded);
    assert_eq!(world.target.lock, Some(newer));
}

#[test]
fn a_push_between_approval_and_apply_stops_the_apply() {
    let mut world = World::new();
    let older = world.waiting(push("a", 1));
    world.approve(&older, "plan").unwrap();
    world.start_task(&older);
    world.open(push("b", 2));
    assert_eq!(world.propose(&older, proposal(1, "plan")), Ok(Ruling::Stop));
    world.end(&older, Outcome::Planned);
    assert_eq!(world.status(&older), Status::Superseded);
}

#[test]
fn an_apply_under_way_finishes_and_only_the_newest_push_follows() {
    let mut world = World::new();
    let first = world.applying(apply_yes("a", 1));
    let (second, third) = (world.open(push("b", 2)), world.open(push("c", 3)));
    world.deliver();
    assert_eq!(world.runs[&first].stop, None);
    assert_eq!(world.status(&second), Status::Superseded);
    assert!(world.send(&third, Event::Admitted { slot: 1 }).is_err());
    world.end(&first, converged());
    world.deliver();
    assert_eq!(world.target.lock, Some(third));
}

#[test]
fn older_code_never_replaces_newer_in_any_order_of_arrival() {
    // The third push reverts the second.
    let pushes = [("a", 1), ("b", 2), ("a", 3)];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut world = World::new();
        for (code, generation) in order.map(|index| pushes[index]) {
            world.open(push(code, generation));
        }
        world.deliver();
        let live: Vec<_> = world.runs.values().filter(|run| !run.is_settled()).collect();
        assert_eq!(live.len(), 1, "{order:?}");
        assert_eq!(live[0].work.as_ref().unwrap().fingerprint, Digest::of("a"), "{order:?}");
        assert_eq!(world.target.lock.as_ref(), Some(&live[0].id));
    }
}

#[test]
fn a_failed_run_is_repeated_only_when_a_person_asks() {
    let mut world = World::new();
    let failed = world.applying(apply_yes("a", 1));
    world.end(&failed, Outcome::Failed { error: "boom".into() });
    let repeat = world.open(push("a", 2));
    assert_eq!(world.status(&repeat), Status::Skipped);
    world.applying(apply_yes("a", 3));
}

#[test]
fn a_member_that_cannot_run_leaves_its_target_alone() {
    let mut world = World::new();
    let waiting = world.waiting(push("a", 1));
    let before = world.target.clone();
    let broken = world.open(Member { work: Err("no such folder".into()), ..push("b", 2) });
    world.deliver();
    assert_eq!(
        (world.status(&broken), world.status(&waiting)),
        (Status::Failed, Status::AwaitingApproval)
    );
    assert_eq!(world.target, before);
}

#[test]
fn new_upstream_values_rerun_the_same_code_however_long_ago_it_was_read() {
    let reading = |value, generation| {
        with_work(push("a", generation), |work| work.inputs = Some(Digest::of(value)))
    };
    let mut world = World::new();
    let first = world.waiting(reading("old", 2));
    let second = world.open(reading("new", 1));
    world.deliver();
    assert_eq!((world.status(&first), world.status(&second)), (Status::Superseded, Status::Queued));
}
