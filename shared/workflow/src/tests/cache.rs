use super::*;

fn applied(member: Member) -> World {
    let mut world = World::new();
    let run = world.applying(member);
    world.end(&run, converged());
    world
}

fn is_skipped(world: &mut World, member: Member) -> bool {
    let run = world.open(member);
    world.deliver();
    world.status(&run) == Status::Unchanged
}

#[test]
fn an_apply_is_skipped_only_with_the_same_inputs_and_leave_to_use_the_cache() {
    type Edit = fn(&mut Work);
    let edits: [(Edit, bool); 5] = [
        (|_| {}, true),
        (|work| work.inputs = Some(Digest::of("other")), false),
        (|work| work.ambient = Some(Digest::of("other")), false),
        (|work| work.cache = Cache::Bypassed, false),
        (|work| work.cache = Cache::Never, false),
    ];
    for (edit, expected) in edits {
        for again in [apply_yes("a", 2), push("a", 2)] {
            assert_eq!(
                is_skipped(&mut applied(apply_yes("a", 1)), with_work(again, edit)),
                expected
            );
        }
    }
}

#[test]
fn a_failure_a_plan_with_changes_or_a_change_of_state_ends_the_cache() {
    for (purpose, code, outcome) in [
        (Purpose::Apply, "b", Outcome::Failed { error: "quota".into() }),
        (Purpose::Plan, "a", Outcome::Planned),
        (Purpose::Refresh, "a", converged()),
    ] {
        let mut world = applied(apply_yes("a", 1));
        let (run, _) = world.plan(Member { purpose, ..apply_yes(code, 2) });
        world.end(&run, outcome);
        assert!(!is_skipped(&mut world, apply_yes("a", 3)), "{purpose}");
    }
}

#[test]
fn going_back_to_the_applied_code_withdraws_the_plan_that_waits() {
    let mut world = applied(apply_yes("a", 1));
    let waiting = world.waiting(push("b", 2));
    assert!(is_skipped(&mut world, push("a", 3)));
    assert_eq!((world.status(&waiting), world.target.lock), (Status::Superseded, None));
}

#[test]
fn upkeep_neither_supersedes_a_waiting_plan_nor_strands_a_push() {
    let refresh = || Member { purpose: Purpose::Refresh, ..apply_yes("a", 1) };
    let mut world = applied(apply_yes("a", 1));
    let running = world.applying(refresh());
    let pushed = world.open(push("b", 2));
    world.end(&running, converged());
    world.deliver();
    assert_eq!(world.status(&pushed), Status::Queued);
    assert_eq!(world.target.lock, Some(pushed.clone()));

    let late = world.open(refresh());
    assert_eq!((world.status(&late), world.status(&pushed)), (Status::Held, Status::Queued));
}

#[test]
fn a_destroyed_target_is_not_brought_back_by_its_upstream() {
    let mut world = applied(apply_yes("a", 1));
    let destroy = world.applying(Member { purpose: Purpose::Destroy, ..apply_yes("a", 2) });
    world.end(&destroy, converged());
    assert!(is_skipped(&mut world, push("a", 3)));
}
