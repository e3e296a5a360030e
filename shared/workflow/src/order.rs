//! Puts targets in the order of their dependencies.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// Nodes are indexes into a list of each one's predecessors.
pub struct Order {
    /// Each after its predecessors, as far as there are no cycles.
    pub sequence: Vec<usize>,
    /// The members of each cycle, with one way round it that ends where it starts.
    cycles: Vec<(Vec<usize>, Vec<usize>)>,
}

impl Order {
    pub fn of(predecessors: &[Vec<usize>]) -> Self {
        let mut graph = DiGraph::<(), (), usize>::default();
        predecessors.iter().for_each(|_| _ = graph.add_node(()));
        for (node, before) in predecessors.iter().enumerate() {
            before.iter().for_each(|first| {
                _ = graph.add_edge(NodeIndex::new(node), NodeIndex::new(*first), ())
            });
        }
        let (mut sequence, mut cycles) = (Vec::new(), Vec::new());
        for component in kosaraju_scc(&graph) {
            let mut members: Vec<usize> = component.iter().map(|node| node.index()).collect();
            members.sort_unstable();
            sequence.extend(&members);
            if members.len() > 1 || predecessors[members[0]].contains(&members[0]) {
                let path = shortest_way_round(predecessors, members[0]);
                cycles.push((members, path));
            }
        }
        Self { sequence, cycles }
    }

    /// Each cycle's members, with an error that names its path.
    pub fn cycles<N: Display>(&self, name: impl Fn(usize) -> N) -> Vec<(Vec<usize>, String)> {
        let describe = |(members, path): &(Vec<usize>, Vec<usize>)| {
            let path: Vec<String> = path.iter().map(|node| name(*node).to_string()).collect();
            (
                members.clone(),
                format!("these depend on each other in a cycle: {}", path.join(" -> ")),
            )
        };
        self.cycles.iter().map(describe).collect()
    }
}

fn shortest_way_round(predecessors: &[Vec<usize>], start: usize) -> Vec<usize> {
    let (mut came_from, mut unvisited) = (BTreeMap::new(), VecDeque::from([start]));
    while let Some(node) = unvisited.pop_front().filter(|_| !came_from.contains_key(&start)) {
        for &next in &predecessors[node] {
            came_from.entry(next).or_insert_with(|| {
                unvisited.push_back(next);
                node
            });
        }
    }
    let back = std::iter::successors(Some(came_from[&start]), |node| {
        (*node != start).then(|| came_from[node])
    });
    let mut path: Vec<usize> = [start].into_iter().chain(back).collect();
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_is_ordered_and_a_cycle_is_named_by_its_path() {
        let order = Order::of(&[vec![1, 2], vec![3], vec![3], vec![]]);
        assert_eq!((order.sequence[0], order.sequence[3], order.cycles(|it| it).len()), (3, 0, 0));

        let cycles = Order::of(&[vec![2], vec![0], vec![1], vec![0], vec![4]]).cycles(|it| it);
        let mut paths: Vec<_> =
            cycles.iter().map(|(_, error)| error.split_once(": ").unwrap().1).collect();
        paths.sort_unstable();
        assert_eq!(paths, ["0 -> 2 -> 1 -> 0", "4 -> 4"]);
    }
}
