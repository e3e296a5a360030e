//! Orders a rollout's members by what they read from each other.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::TargetName;
use cairn_model::rollout::{Graph, Member};
use cairn_model::run::Purpose;
use cairn_workflow::Order;

pub struct Linked {
    pub member: Member,
    pub upstreams: BTreeSet<TargetName>,
    /// Those that its applied code reads from.
    pub applied_upstreams: BTreeSet<TargetName>,
}

/// A reader goes after what it reads, and is destroyed before it. Members in a cycle fail.
pub fn link(linked: Vec<Linked>) -> Graph {
    let index_of: BTreeMap<&TargetName, usize> =
        linked.iter().enumerate().map(|(index, it)| (&it.member.target, index)).collect();
    let is_destroy = |index: usize| linked[index].member.purpose == Purpose::Destroy;
    let mut after = vec![Vec::new(); linked.len()];
    for (own, Linked { member, upstreams, applied_upstreams }) in linked.iter().enumerate() {
        // What may be a rename isn't offered for destruction before the new name has been tried.
        let former =
            member.work.as_ref().ok().and_then(|work| index_of.get(work.lookalike.as_ref()?));
        if let Some(&former) = former.filter(|_| !is_destroy(own)) {
            after[former].push(own);
        }
        for &upstream in upstreams.iter().filter_map(|target| index_of.get(target)) {
            let (first, then) = if is_destroy(own) && is_destroy(upstream) {
                (own, upstream)
            } else {
                (upstream, own)
            };
            after[then].push(first);
        }
        // It has to let go of an upstream before that can be destroyed.
        let dropped =
            applied_upstreams.difference(upstreams).filter_map(|target| index_of.get(target));
        dropped
            .filter(|upstream| is_destroy(**upstream))
            .for_each(|upstream| after[*upstream].push(own));
    }
    let cycles = Order::of(&after).cycles(|index| &linked[index].member.target);
    let mut members: Vec<Member> =
        linked.into_iter().zip(after).map(|(it, after)| Member { after, ..it.member }).collect();
    for (cycle, error) in cycles {
        cycle.into_iter().for_each(|index| members[index].work = Err(error.clone()));
    }
    Graph { members }
}
