//! A rollout's runs. Where a stage has too many to read, those of one status become one box.

use std::collections::BTreeMap;

use cairn_model::api::{GraphView, RunView};
use cairn_model::run::Status;
use maud::Markup;

use super::{Edges, Node, draw, layout};
use crate::Site;
use crate::widgets::{plural, tone};

const TALLEST_STAGE: usize = 10;
/// Stages beyond this one count as part of it.
const LAST_STAGE: usize = 30;

pub fn diagram(
    site: &Site,
    runs: &[RunView],
    graph: &GraphView,
    link_to_all: impl Fn(Status) -> String,
) -> Markup {
    let index_of: BTreeMap<_, _> = runs.iter().map(|run| &run.target).zip(0..).collect();
    let named = graph.targets.iter().flat_map(|it| it.depends_on.iter().map(|on| (on, &it.name)));
    let edges: Edges =
        named.filter_map(|(from, to)| Some((*index_of.get(from)?, *index_of.get(to)?))).collect();
    let stages: Vec<_> =
        layout::depths(runs.len(), &edges).into_iter().map(|it| it.min(LAST_STAGE)).collect();
    let mut sizes = [0; LAST_STAGE + 1];
    stages.iter().for_each(|stage| sizes[*stage] += 1);

    let mut boxes = BTreeMap::<_, Vec<usize>>::new();
    for (index, (run, stage)) in runs.iter().zip(stages).enumerate() {
        let is_crowded = sizes[stage] > TALLEST_STAGE;
        let name = if is_crowded { run.status.to_string() } else { run.target.to_string() };
        boxes.entry((stage, name)).or_default().push(index);
    }
    let mut box_of = vec![0; runs.len()];
    for (place, members) in boxes.values().enumerate() {
        members.iter().for_each(|member| box_of[*member] = place);
    }
    let node = |members: &Vec<usize>| {
        let (run, is_folded) = (&runs[members[0]], members.len() > 1);
        let (title, link) = match members.len() {
            1 => (run.target.to_string(), site.run(&run.id)),
            count => (plural(count, "target"), link_to_all(run.status)),
        };
        Node { title, detail: run.status.to_string(), tone: tone(run.status), link, is_folded }
    };
    let edges = edges.iter().map(|(from, to)| (box_of[*from], box_of[*to]));
    let nodes: Vec<_> = boxes.values().map(node).collect();
    draw("The order of the runs", &nodes, &edges.filter(|(from, to)| from != to).collect())
}
