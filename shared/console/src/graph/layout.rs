//! Places boxes in columns by depth, and routes each edge through the gaps between them.

use std::collections::BTreeSet;

use super::Edges;

pub const NODE_WIDTH: usize = 200;
pub const NODE_HEIGHT: usize = 48;
const COLUMN: usize = NODE_WIDTH + 44;
const ROW: usize = NODE_HEIGHT + 14;
/// The height that an edge takes in a column that it only passes through.
const LANE: usize = 12;
const MARGIN: usize = 8;
const LOOSE_COLUMNS: usize = 4;

pub struct Layout {
    pub width: usize,
    pub height: usize,
    /// The top left of each node.
    pub corners: Vec<(usize, usize)>,
    pub routes: Vec<Vec<(usize, usize)>>,
}

/// A node, or the lane of an edge.
struct Slot {
    column: usize,
    height: usize,
    top: usize,
    /// In the column before.
    sources: Vec<usize>,
}

impl Slot {
    fn left(&self) -> usize {
        MARGIN + self.column * COLUMN
    }

    fn middle(&self) -> usize {
        self.top + if self.height == ROW { NODE_HEIGHT / 2 } else { 0 }
    }
}

/// The longest way to each node. Folding can make a cycle, which is broken at its first node.
pub fn depths(count: usize, edges: &Edges) -> Vec<usize> {
    let mut waiting = vec![0_usize; count];
    edges.iter().for_each(|(_, to)| waiting[*to] += 1);
    let mut pending: BTreeSet<_> = waiting.iter().copied().zip(0..).collect();
    let mut depths = vec![0; count];
    while let Some((_, node)) = pending.pop_first() {
        for &(_, to) in edges.range((node, 0)..(node + 1, 0)) {
            if pending.remove(&(waiting[to], to)) {
                waiting[to] -= 1;
                pending.insert((waiting[to], to));
                depths[to] = depths[to].max(depths[node] + 1);
            }
        }
    }
    depths
}

/// The forward edges that no longer path implies. State records every indirect dependency too.
fn essential(edges: &Edges, depths: &[usize]) -> Edges {
    let mut forward: Vec<_> =
        edges.iter().filter(|(from, to)| depths[*from] < depths[*to]).collect();
    // The deepest sources come first, and each with its nearest targets first.
    forward.sort_by_key(|(from, to)| (std::cmp::Reverse(depths[*from]), depths[*to]));
    let mut reaches = vec![BTreeSet::new(); depths.len()];
    let kept = forward.into_iter().filter(|(from, to)| {
        let is_new = reaches[*from].insert(*to);
        if is_new {
            let beyond = reaches[*to].clone();
            reaches[*from].extend(beyond);
        }
        is_new
    });
    kept.copied().collect()
}

impl Layout {
    pub fn of(count: usize, edges: &Edges) -> Self {
        let depths = depths(count, edges);
        let edges = essential(edges, &depths);
        let node = |column: &usize| Slot { column: *column, height: ROW, top: 0, sources: vec![] };
        let mut slots: Vec<Slot> = depths.iter().map(node).collect();
        let chains: Vec<_> = edges.iter().map(|edge| thread(&mut slots, *edge)).collect();

        let linked: BTreeSet<usize> = chains.iter().flatten().copied().collect();
        let columns = linked.iter().map(|slot| slots[*slot].column + 1).max().unwrap_or(0);
        let mut members = vec![Vec::new(); columns];
        linked.iter().for_each(|slot| members[slots[*slot].column].push(*slot));
        let bottom = stack(&mut slots, members);

        // What has no edge goes in a grid underneath, so that it doesn't lengthen the first column.
        let across = columns.clamp(LOOSE_COLUMNS, LOOSE_COLUMNS + 1);
        for (place, slot) in (0..count).filter(|it| !linked.contains(it)).enumerate() {
            (slots[slot].column, slots[slot].top) = (place % across, bottom + place / across * ROW);
        }

        let route = |chain: &Vec<usize>| {
            let sides = chain.iter().map(|slot| &slots[*slot]).flat_map(|slot| {
                [(slot.left(), slot.middle()), (slot.left() + NODE_WIDTH, slot.middle())]
            });
            sides.skip(1).take(2 * chain.len() - 2).collect()
        };
        Self {
            width: slots.iter().map(|it| it.left() + NODE_WIDTH + MARGIN).max().unwrap_or(0),
            height: slots.iter().map(|it| it.top + it.height).max().unwrap_or(0),
            corners: slots[..count].iter().map(|it| (it.left(), it.top)).collect(),
            routes: chains.iter().map(route).collect(),
        }
    }
}

/// The slots along an edge. Edges from one node share their lanes.
fn thread(slots: &mut Vec<Slot>, (from, to): (usize, usize)) -> Vec<usize> {
    let mut chain = vec![from];
    for column in slots[from].column + 1..slots[to].column {
        let sources = vec![chain[chain.len() - 1]];
        let shared = slots.iter().position(|it| it.height == LANE && it.sources == sources);
        chain.push(shared.unwrap_or_else(|| {
            slots.push(Slot { column, height: LANE, top: 0, sources });
            slots.len() - 1
        }));
    }
    slots[to].sources.push(chain[chain.len() - 1]);
    chain.push(to);
    chain
}

/// Centres each column, with its slots in the order of their sources. Returns the lowest edge.
fn stack(slots: &mut [Slot], columns: Vec<Vec<usize>>) -> usize {
    let heights: Vec<usize> =
        columns.iter().map(|column| column.iter().map(|it| slots[*it].height).sum()).collect();
    let tallest = heights.iter().copied().max().unwrap_or(0);
    for (mut column, height) in columns.into_iter().zip(heights) {
        column.sort_by_cached_key(|slot| {
            let sources = &slots[*slot].sources;
            sources.iter().map(|it| slots[*it].middle()).sum::<usize>() / sources.len().max(1)
        });
        let mut top = MARGIN + (tallest - height) / 2;
        for slot in column {
            slots[slot].top = top;
            top += slots[slot].height;
        }
    }
    MARGIN + tallest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_that_a_path_implies_is_not_drawn() {
        let edges = Edges::from([(0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (0, 4)]);
        let kept = essential(&edges, &depths(5, &edges));
        assert_eq!(kept, Edges::from([(0, 1), (1, 2), (2, 3), (0, 4)]));
    }

    #[test]
    fn boxes_never_overlap_even_with_a_cycle() {
        let edges = Edges::from([(0, 1), (1, 2), (2, 0), (3, 2), (3, 4), (5, 5)]);
        let Layout { corners, width, height, .. } = Layout::of(12, &edges);
        for (index, (x, y)) in corners.iter().enumerate() {
            assert!(x + NODE_WIDTH <= width && y + NODE_HEIGHT <= height);
            let is_apart = |it: &(usize, usize)| it.0 != *x || it.1.abs_diff(*y) >= NODE_HEIGHT;
            assert!(corners[..index].iter().all(is_apart), "{corners:?}");
        }
    }
}
