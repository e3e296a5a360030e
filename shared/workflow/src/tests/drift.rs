use cairn_model::drift::DriftCheck;
use cairn_model::run::Repair;

use super::*;
use crate::repair_obstacle;

fn applied() -> World {
    let mut world = World::new();
    let run = world.applying(apply_yes("a", 1));
    world.end(&run, converged());
    world
}

fn check() -> Member {
    let member = Member { purpose: Purpose::Drift, trigger: Trigger::Schedule, ..push("a", 1) };
    with_work(member, |work| {
        work.drift_check = Some(DriftCheck { ignore: Vec::new(), only_refreshed: false })
    })
}

/// A check that finds this plan, or nothing.
fn checked(world: &mut World, plan: Option<&str>) -> RunId {
    let run = world.open(check());
    world.start_task(&run);
    if let Some(plan) = plan {
        assert_eq!(world.propose(&run, proposal(1, plan)), Ok(Ruling::Stop));
    }
    world.end(&run, if plan.is_some() { Outcome::Planned } else { converged() });
    world.deliver();
    run
}

fn repair(world: &World, plan: &str, auto_approve: bool) -> Member {
    let follows = world.target.wanted.clone().unwrap().run;
    let trigger = Trigger::Repair(Repair { changes: Digest::of(plan), follows, auto_approve });
    Member {
        trigger,
        consent: Consent::Ask,
        ..with_work(push("a", 1), |work| work.approval = Some(false))
    }
}

#[test]
fn drift_is_new_only_when_it_differs_and_clears_with_an_empty_plan() {
    let mut world = applied();
    let first = checked(&mut world, Some("plan"));
    assert_eq!(world.status(&first), Status::Drifted);
    checked(&mut world, Some("plan"));
    assert_eq!(world.target.drift.clone().unwrap().found_by, first);
    let other = checked(&mut world, Some("other"));
    assert_eq!(world.target.drift.clone().unwrap().found_by, other);
    checked(&mut world, None);
    assert_eq!(world.target.drift, None);
}

#[test]
fn a_check_that_overlaps_an_apply_reports_nothing() {
    let mut world = applied();
    let (overtaken, _) = world.plan(check());
    world.applying(apply_yes("b", 2));
    let during = world.open(check());
    world.end(&overtaken, Outcome::Planned);
    assert_eq!(
        (world.status(&overtaken), world.status(&during)),
        (Status::Superseded, Status::Skipped)
    );
    assert_eq!(world.target.drift, None);
}

#[test]
fn after_a_partial_apply_only_what_the_refresh_finds_counts_and_nothing_is_repaired() {
    let mut world = applied();
    let newer = world.applying(apply_yes("b", 2));
    world.end(&newer, Outcome::Failed { error: "quota".into() });
    let run = checked(&mut world, Some("plan"));
    assert!(world.runs[&run].work.clone().unwrap().drift_check.unwrap().only_refreshed);
    assert!(repair_obstacle(&world.target, &world.runs[&newer]).unwrap().contains("failed"));
}

#[test]
fn a_repair_waits_even_without_approval_and_gives_way_when_the_drift_goes() {
    let mut world = applied();
    checked(&mut world, Some("plan"));
    let member = repair(&world, "plan", false);
    let run = world.waiting(member.clone());
    let twin = world.open(member);
    assert_eq!(
        (world.status(&run), world.status(&twin)),
        (Status::AwaitingApproval, Status::Superseded)
    );
    checked(&mut world, None);
    assert_eq!(world.status(&run), Status::Superseded);
    assert_eq!(world.target.lock, None);
}

#[test]
fn auto_approve_covers_only_the_drift_that_was_reported() {
    for (reported, expected) in [("plan", Ruling::Apply), ("less", Ruling::Wait)] {
        let mut world = applied();
        checked(&mut world, Some(reported));
        assert_eq!(world.plan(repair(&world, reported, true)).1, expected);
    }
}

#[test]
fn a_repair_never_takes_the_place_of_a_push_that_came_meanwhile() {
    let mut world = applied();
    checked(&mut world, Some("plan"));
    let member = repair(&world, "plan", true);
    let pushed = world.waiting(push("b", 2));
    assert!(repair_obstacle(&world.target, &world.runs[&pushed]).is_some());
    let late = world.open(member);
    world.deliver();
    assert_eq!(
        (world.status(&late), world.status(&pushed)),
        (Status::Superseded, Status::AwaitingApproval)
    );
}

#[test]
fn what_a_cancelled_destroy_removed_is_not_put_back() {
    let mut world = applied();
    let destroy = world.applying(Member { purpose: Purpose::Destroy, ..apply_yes("a", 2) });
    world.send_once(&destroy, Event::Cancelled { by: user() }).unwrap();
    world.end(&destroy, Outcome::Stopped);
    assert!(repair_obstacle(&world.target, &world.runs[&destroy]).unwrap().contains("cancelled"));
}
