use cairn_model::pull::{Endorsement, Likeness, Merge, PullId};

use super::*;

fn pull() -> PullId {
    "git.example.com/team/infra#7".parse().unwrap()
}

/// The merge of `code` as the ref's generation 2, with these approvals of its preview's `plan`.
fn merge(world: &mut World, code: &str, plan: &str, by: Vec<User>) {
    let work = push(code, 2).work.unwrap();
    let (preview, of) =
        (RolloutId::new(world.now, 1).run(0), Likeness::new(&work, Digest::of(plan)));
    let merge = Merge {
        pull: pull(),
        commit: Some("c0".into()),
        authors: person("second").accounts.into_keys().collect(),
        fingerprint: Some(work.fingerprint),
        recency: work.recency,
        only_after: None,
        endorsement: Some(Endorsement { by, preview, of }),
    };
    let effects = crate::merged(&mut world.target, merge);
    world.messages.extend(effects);
    world.deliver();
}

#[test]
fn an_approval_carries_whether_the_merge_or_the_push_is_heard_of_first() {
    let mut world = World::new();
    merge(&mut world, "a", "plan", vec![admin()]);
    let run = world.applying(push("a", 2));
    world.notices();
    world.end(&run, converged());
    assert_eq!(world.notices(), [Topic::Pull { pull: pull() }]);
    assert!(world.target.merges.is_empty());

    let mut world = World::new();
    let run = world.waiting(push("a", 2));
    merge(&mut world, "a", "plan", vec![admin()]);
    assert_eq!(world.status(&run), Status::Queued);
}

#[test]
fn other_code_or_other_changes_ask_again() {
    for (code, plan, reason) in [("other", "plan", "code"), ("a", "other", "changes")] {
        let mut world = World::new();
        merge(&mut world, code, plan, vec![admin()]);
        let run = world.waiting(push("a", 3));
        let round = &world.runs[&run].rounds[0];
        assert!(round.verdict.reasons[0].contains(reason) && round.departs_from.is_some());
    }
}

#[test]
fn a_run_from_before_the_merge_takes_nothing_from_it() {
    let mut world = World::new();
    let older = world.waiting(push("older", 1));
    merge(&mut world, "a", "plan", vec![admin()]);
    assert!(world.runs[&older].pulls.is_empty());
    world.applying(push("a", 2));
}

#[test]
fn an_approval_is_used_once_and_a_retry_still_reports_back() {
    let mut world = World::new();
    merge(&mut world, "a", "plan", vec![admin()]);
    let failed = world.applying(push("a", 2));
    world.end(&failed, Outcome::Failed { error: "quota".into() });
    let retry = world.waiting(Member { trigger: Trigger::Person(user()), ..push("a", 3) });
    assert_eq!(world.runs[&retry].pulls, [pull()]);
}

#[test]
fn the_author_is_who_wrote_the_pull_request_and_not_who_merged_it() {
    let mut world = World::new();
    merge(&mut world, "a", "plan", vec![person("first"), person("second")]);
    let run = world.waiting(policy::guarded(push("a", 2)));
    assert_eq!(world.runs[&run].rounds[0].votes, [person("first").name]);
    assert!(world.approve_as(person("second"), &run, "plan").is_err());
    world.approve_as(person("author"), &run, "plan").unwrap();
    assert_eq!(world.status(&run), Status::Queued);
}

#[test]
fn a_preview_leaves_the_target_alone_and_ends_when_withdrawn() {
    let preview = || Member {
        purpose: Purpose::Preview,
        trigger: Trigger::Pull(pull()),
        ..apply_yes("a", 1)
    };
    let mut world = World::new();
    let (run, ruling) = world.plan(with_work(preview(), |work| work.approval = Some(false)));
    assert_eq!(ruling, Ruling::Stop);
    assert!(world.send(&run, Event::StateWritten { attempt: 1, number: 1 }).is_err());
    world.send(&run, Event::Withdrawn).unwrap();
    world.end(&run, Outcome::Stopped);
    assert_eq!(world.status(&run), Status::Superseded);

    let empty = world.open(preview());
    world.start_task(&empty);
    world.end(&empty, converged());
    assert_eq!(world.target, World::new().target);
}

#[test]
fn an_author_stays_one_through_a_rejection_a_later_commit_and_somebody_elses_pull_request() {
    let by = |member, id: &str, name: &str| {
        with_work(policy::guarded(member), |work| {
            let commit = work.commit.as_mut().unwrap();
            (commit.id, commit.email) = (id.into(), format!("{name}@example.com"));
        })
    };
    let mut world = World::new();
    let rejected = world.waiting(by(push("hers", 1), "c1", "first"));
    world.send(&rejected, Event::Rejected { by: person("first"), digest: None }).unwrap();
    merge(&mut world, "a", "plan", vec![person("first")]);
    let run = world.waiting(by(push("a", 2), "c0", "author"));
    assert!(world.runs[&run].rounds[0].votes.is_empty());
    assert!(world.approve_as(person("first"), &run, "plan").is_err());

    let reverted = world.open(by(push("as applied", 3), "c2", "second"));
    world.deliver();
    world.start_task(&reverted);
    world.end(&reverted, converged());
    assert!(world.target.authors.is_empty());
}

#[test]
fn a_preview_says_when_approving_it_would_change_the_rules() {
    let mut world = World::new();
    let run = world.applying(apply_yes("a", 1));
    world.end(&run, converged());
    let preview =
        Member { purpose: Purpose::Preview, trigger: Trigger::Pull(pull()), ..push("b", 0) };
    let (run, _) = world.plan(with_work(preview, |work| work.rules = Digest::of("loose")));
    assert!(world.runs[&run].rounds[0].verdict.reasons[0].contains("changed approval rules"));
}
