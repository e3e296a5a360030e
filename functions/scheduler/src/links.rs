//! Orders a rollout's members by what they read from each other.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::TargetName;
use cairn_model::rollout::{Graph, Member};
use cairn_model::run::Purpose;
use cairn_model::snapshot::Import;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

pub fn targets_read(imports: &[Import]) -> BTreeSet<TargetName> {
    let of_import = |import: &Import| {
        let deployments = import.publication.reads.keys();
        deployments
            .map(|name| TargetName { stack: import.stack.clone(), deployment: Some(name.clone()) })
            .collect::<Vec<_>>()
    };
    imports.iter().flat_map(of_import).collect()
}

/// A reader goes after what it reads, and is destroyed before it. Members in a cycle fail.
pub fn link(members: Vec<(Member, BTreeSet<TargetName>)>) -> Graph {
    let (mut members, reads): (Vec<Member>, Vec<_>) = members.into_iter().unzip();
    let index_of: BTreeMap<TargetName, usize> =
        members.iter().enumerate().map(|(index, it)| (it.target.clone(), index)).collect();
    let mut order = DiGraph::<(), (), usize>::default();
    for _ in &members {
        order.add_node(());
    }
    for successor in 0..members.len() {
        // What may be a rename isn't offered for destruction before the new name has been tried.
        let former = members[successor]
            .work
            .as_ref()
            .ok()
            .and_then(|work| index_of.get(work.lookalike.as_ref()?));
        if let Some(&former) = former.filter(|_| members[successor].purpose != Purpose::Destroy) {
            members[former].after.push(successor);
            order.add_edge(NodeIndex::new(successor), NodeIndex::new(former), ());
        }
    }
    for (reader, reads) in reads.iter().enumerate() {
        for &upstream in reads.iter().filter_map(|target| index_of.get(target)) {
            let is_teardown =
                [reader, upstream].iter().all(|&index| members[index].purpose == Purpose::Destroy);
            let (first, then) = if is_teardown { (reader, upstream) } else { (upstream, reader) };
            members[then].after.push(first);
            order.add_edge(NodeIndex::new(first), NodeIndex::new(then), ());
        }
    }
    for mut cycle in kosaraju_scc(&order) {
        if cycle.len() > 1 || order.contains_edge(cycle[0], cycle[0]) {
            cycle.sort();
            let names: Vec<String> =
                cycle.iter().map(|node| members[node.index()].target.to_string()).collect();
            for node in cycle {
                members[node.index()].work = Err(format!(
                    "these read each other's outputs in a cycle: {}",
                    names.join(", ")
                ));
            }
        }
    }
    Graph { members }
}
