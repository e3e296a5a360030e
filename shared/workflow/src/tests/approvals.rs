use super::*;

#[test]
fn an_approved_plan_is_applied_by_a_second_task() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    world.approve(&run, "plan").unwrap();
    world.start_task(&run);
    assert_eq!(world.propose(&run, proposal(1, "plan")), Ok(Ruling::Apply));
    world.end(&run, converged());
    assert_eq!(world.status(&run), Status::Applied);
    assert_eq!(world.target.lock, None);
    assert!(world.target.is_occupied());
}

#[test]
fn only_the_first_of_two_approvals_counts() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    assert!(matches!(world.approve(&run, "another plan"), Err(Refusal::OtherPlan { .. })));
    world.approve(&run, "plan").unwrap();
    assert!(matches!(world.approve(&run, "plan"), Err(Refusal::NotAwaitingApproval { .. })));
}

#[test]
fn files_that_changed_after_the_approval_are_not_applied() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    world.approve(&run, "plan").unwrap();
    world.start_task(&run);
    assert!(matches!(
        world.propose(&run, proposal(1, "tampered")),
        Err(Refusal::NotWhatWasPlanned { .. })
    ));
}

#[test]
fn the_definition_and_the_caller_decide_who_is_asked() {
    for (approval, consent, expected) in [
        (None, Consent::AsDefined, Ruling::Wait),
        (Some(true), Consent::AsDefined, Ruling::Wait),
        (Some(false), Consent::AsDefined, Ruling::Apply),
        (Some(false), Consent::Ask, Ruling::Wait),
        (Some(true), Consent::GivenBy(admin()), Ruling::Apply),
    ] {
        let member = with_work(Member { consent: consent.clone(), ..push("a", 1) }, |work| {
            work.approval = approval
        });
        assert_eq!(World::new().plan(member).1, expected, "{approval:?} {consent:?}");
    }
}

fn passing_rules(world: &mut World, member: Member) -> (RunId, Ruling) {
    let run = world.open(member);
    world.deliver();
    world.start_task(&run);
    let verdict = Verdict { approved_by: Some("additive".into()), ..Verdict::default() };
    let ruling = world.propose(&run, Proposal { verdict, ..proposal(1, "plan") }).unwrap();
    (run, ruling)
}

#[test]
fn a_rule_cannot_overrule_approval_true() {
    let member = with_work(push("a", 1), |work| work.approval = Some(true));
    assert_eq!(passing_rules(&mut World::new(), member).1, Ruling::Wait);
}

#[test]
fn changed_rules_ask_once_even_after_a_commit_with_an_empty_plan() {
    let loosened = |code, generation| {
        with_work(push(code, generation), |work| work.rules = Digest::of("loose"))
    };
    let mut world = World::new();
    let (first, ruling) = passing_rules(&mut world, push("a", 1));
    assert_eq!(ruling, Ruling::Apply);
    world.end(&first, converged());

    let only_rules = world.open(loosened("b", 2));
    world.start_task(&only_rules);
    world.end(&only_rules, converged());
    assert_eq!(world.status(&only_rules), Status::Unchanged);

    let (asked, ruling) = passing_rules(&mut world, loosened("c", 3));
    assert_eq!(ruling, Ruling::Wait);
    world.end(&asked, Outcome::Planned);
    world.approve(&asked, "plan").unwrap();
    world.start_task(&asked);
    world.propose(&asked, proposal(1, "plan")).unwrap();
    world.end(&asked, converged());

    assert_eq!(passing_rules(&mut world, loosened("d", 4)).1, Ruling::Apply);
}

#[test]
fn each_round_needs_its_own_approval() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    world.approve(&run, "plan").unwrap();
    world.start_task(&run);
    world.propose(&run, proposal(1, "plan")).unwrap();
    world.send(&run, Event::RoundApplied { attempt: 2, round: 1 }).unwrap();
    assert!(world.propose(&run, proposal(1, "plan")).is_err(), "a plan is applied at most once");
    assert_eq!(world.propose(&run, proposal(2, "second")), Ok(Ruling::Wait));
    assert_eq!(world.runs[&run].changes().add, 2);
}

#[test]
fn a_plan_takes_no_lock_and_can_neither_apply_nor_write_state() {
    let mut world = World::new();
    let (run, ruling) = world.plan(Member { purpose: Purpose::Plan, ..apply_yes("a", 1) });
    assert_eq!(ruling, Ruling::Stop);
    assert!(world.send(&run, Event::StateWritten { attempt: 1, number: 1 }).is_err());
    world.end(&run, Outcome::Planned);
    assert_eq!(world.status(&run), Status::Planned);
    assert_eq!(world.target, World::new().target);
}

#[test]
fn a_pause_stops_what_was_already_approved() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    world.approve(&run, "plan").unwrap();
    crate::pause(&mut world.target, user());
    world.start_task(&run);
    assert_eq!(world.propose(&run, proposal(1, "plan")), Ok(Ruling::Wait));
    world.end(&run, Outcome::Planned);
    assert!(matches!(world.approve(&run, "plan"), Err(Refusal::Standstill(_))));
    crate::resume(&mut world.target);
    world.approve(&run, "plan").unwrap();
}
