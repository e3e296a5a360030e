//! Which members of a rollout may start.

use std::collections::HashMap;

use cairn_model::rollout::{Graph, Member};
use cairn_model::run::{Phase, Run, Status};

/// How far a member has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Unopened,
    Unsettled,
    Succeeded,
    Failed,
    /// Ended in any other way.
    Ended(Status),
}

impl Standing {
    pub fn of(run: Option<&Run>) -> Self {
        let Some(run) = run else { return Self::Unopened };
        match run.phase {
            // Each reader of it finds out for itself whether it needs what isn't known.
            Phase::Settled(Status::Deferred) => Self::Succeeded,
            Phase::Settled(status) if status.is_success() => Self::Succeeded,
            Phase::Settled(Status::Failed) => Self::Failed,
            Phase::Settled(status) => Self::Ended(status),
            _ => Self::Unsettled,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Move {
    Start,
    /// Open it only to record that it ends here, and why.
    End(Status, String),
    /// Not yet, for this reason.
    Wait(String),
}

#[derive(Default)]
struct GroupTally {
    failed: usize,
    under_way: usize,
}

/// The move of each unopened member, by index. `standings` has one entry for each member.
pub fn advance(graph: &Graph, standings: &[Standing]) -> Vec<(usize, Move)> {
    let mut groups: HashMap<_, GroupTally> = HashMap::new();
    let group_of =
        |member: &Member| Some((member.target.stack.clone(), member.group.as_ref()?.name.clone()));
    for (member, standing) in graph.members.iter().zip(standings) {
        if let Some(group) = group_of(member) {
            let tally = groups.entry(group).or_default();
            tally.failed += usize::from(*standing == Standing::Failed);
            tally.under_way += usize::from(*standing == Standing::Unsettled);
        }
    }
    let unopened = graph
        .members
        .iter()
        .enumerate()
        .filter(|(index, _)| standings[*index] == Standing::Unopened);
    let moves = unopened.map(|(index, member)| {
        let next = after_upstreams(graph, standings, member);
        let tally = group_of(member).and_then(|group| groups.get_mut(&group));
        match tally {
            Some(tally) if next == Move::Start && !member.purpose.only_plans() => {
                (index, within_group(member, tally))
            }
            _ => (index, next),
        }
    });
    moves.collect()
}

fn after_upstreams(graph: &Graph, standings: &[Standing], member: &Member) -> Move {
    let mut next = Move::Start;
    for &upstream in member.after.iter().filter(|_| member.work.is_ok()) {
        let name = &graph.members[upstream].target;
        match standings[upstream] {
            Standing::Succeeded => {}
            Standing::Unopened | Standing::Unsettled => {
                next = Move::Wait(format!("waits for {name}"))
            }
            Standing::Failed => return Move::End(Status::Skipped, format!("{name} failed")),
            Standing::Ended(status) => {
                return Move::End(Status::Skipped, format!("{name} was {status}"));
            }
        }
    }
    next
}

/// Starts no more than could all fail with the tolerance exceeded by only the last of them.
fn within_group(member: &Member, tally: &mut GroupTally) -> Move {
    let Some(group) = &member.group else { return Move::Start };
    let (name, tolerance) = (&group.name, group.failure_tolerance);
    if tally.failed > tolerance {
        Move::End(
            Status::Skipped,
            format!("group {name} had more failures than its failure_tolerance of {tolerance}"),
        )
    } else if tally.failed + tally.under_way > tolerance {
        Move::Wait(format!("waits for its turn in group {name}"))
    } else {
        tally.under_way += 1;
        Move::Start
    }
}
