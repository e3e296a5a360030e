use cairn_model::snapshot::Commit;

use super::*;

/// A commit by `author`, which two of three named people must approve, none of them its author.
pub fn guarded(member: Member) -> Member {
    with_work(member, |work| {
        let users = ["author", "first", "second"].map(|name| name.parse().unwrap()).into();
        work.permissions =
            Permissions { users, required: 2, allow_author: false, ..Permissions::default() };
        let email = "Author@example.com".into();
        work.commit =
            Some(Commit { id: "c0".into(), author: String::new(), email, subject: String::new() });
    })
}

#[test]
fn a_plan_needs_as_many_different_approvers_as_the_policy_says() {
    let mut world = World::new();
    let run = world.waiting(guarded(push("a", 1)));
    world.approve_as(person("first"), &run, "plan").unwrap();
    assert!(matches!(
        world.approve_as(person("first"), &run, "plan"),
        Err(Refusal::AlreadyApproved { .. })
    ));
    assert_eq!(world.runs[&run].message.as_deref(), Some("it has 1 of 2 approvals: first"));
    world.approve_as(person("second"), &run, "plan").unwrap();
    assert_eq!(world.status(&run), Status::Queued);
}

#[test]
fn whoever_the_policy_leaves_out_changes_nothing() {
    let mut world = World::new();
    let run = world.waiting(guarded(push("a", 1)));
    let unlinked = User { accounts: [].into(), ..person("first") };
    for by in [admin(), person("stranger"), person("author"), unlinked] {
        assert!(matches!(world.approve_as(by, &run, "plan"), Err(Refusal::NotAllowed(_))));
    }
    let reject = |by, plan| Event::Rejected { by, digest: Some(Digest::of(plan)) };
    assert!(world.send(&run, reject(person("stranger"), "plan")).is_err());
    assert!(world.send(&run, reject(person("first"), "an older plan")).is_err());
    assert!(world.runs[&run].rounds[0].votes.is_empty());
    world.send(&run, reject(person("author"), "plan")).unwrap();
    assert_eq!(world.status(&run), Status::Rejected);
}

#[test]
fn yes_is_one_approval_and_none_from_the_author() {
    for (caller, votes) in [("first", 1), ("author", 0)] {
        let mut world = World::new();
        let run = world.waiting(guarded(Member {
            consent: Consent::GivenBy(person(caller)),
            ..apply_yes("a", 1)
        }));
        assert_eq!(world.runs[&run].rounds[0].votes.len(), votes);
    }
}

#[test]
fn a_wait_is_announced_and_then_reminded_of_once() {
    let mut world = World::new();
    let run = world.waiting(push("a", 1));
    assert_eq!(world.notices(), [Topic::Approval { run: run.clone(), round: 1 }]);
    world.wait(&run, 59);
    assert_eq!(world.notices(), []);
    world.wait(&run, 1);
    world.wait(&run, 600);
    assert_eq!(world.notices(), [Topic::Overdue { run: run.clone(), round: 1 }]);
    assert_eq!(world.runs[&run].due(), None);
}

#[test]
fn a_failure_and_the_change_that_it_holds_up_are_both_announced() {
    let mut world = World::new();
    let killed = world.applying(apply_yes("a", 1));
    world.end(&killed, lost());
    let held = world.open(push("b", 2));
    assert_eq!(world.notices(), [Topic::Failed { run: killed }, Topic::Held { run: held }]);
}
