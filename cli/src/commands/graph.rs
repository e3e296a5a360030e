//! `graph`.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::TargetName;
use cairn_model::api::{ApprovalMode, GraphNode, GraphView, Page, Paging, StartRollout, Started};
use cairn_model::run::Purpose;

use crate::Exit;
use crate::args::GraphFormat;
use crate::connection::Connection;

pub async fn graph(
    cairn: &Connection<'_>,
    names: Vec<TargetName>,
    format: GraphFormat,
) -> anyhow::Result<Exit> {
    cairn.sync_folder().await?;
    let request = StartRollout {
        only_graph: true,
        skip_dependencies: false,
        ..StartRollout::new(Purpose::Plan, names, ApprovalMode::Ask)
    };
    let Started { rollout } = cairn.client.post("/rollouts", &request).await?;
    let path = format!("/rollouts/{rollout}/graph");
    let (mut graph, mut paging) = (GraphView { targets: Vec::new() }, Paging::longest(None));
    loop {
        let Some(Page::<GraphNode> { items, next }) = cairn.client.query(&path, &paging).await?
        else {
            cairn.client.transport().pause().await;
            continue;
        };
        graph.targets.extend(items);
        paging.after = next;
        if paging.after.is_none() {
            break;
        }
    }
    let nodes = &graph.targets;
    cairn.ui.result(&graph, || match format {
        GraphFormat::Tree => tree(nodes),
        GraphFormat::Dot => dot(nodes),
        GraphFormat::Mermaid => mermaid(nodes),
        GraphFormat::Json => format!("{:#}\n", serde_json::json!(graph)),
    })?;
    let errors: Vec<String> = nodes
        .iter()
        .filter_map(|it| Some(format!("{}: {}", it.name, it.error.as_ref()?)))
        .collect();
    errors.iter().for_each(|error| cairn.ui.error(error));
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

/// From each upstream to its dependent, as values flow.
fn edges(nodes: &[GraphNode]) -> impl Iterator<Item = (&TargetName, &TargetName)> {
    nodes.iter().flat_map(|node| node.depends_on.iter().map(move |upstream| (upstream, &node.name)))
}

/// Each target stands under those that it depends on, with its own dependents shown once.
fn tree(nodes: &[GraphNode]) -> String {
    let mut dependents = BTreeMap::<_, BTreeSet<_>>::new();
    edges(nodes).for_each(|(from, to)| _ = dependents.entry(from).or_default().insert(to));
    let mut tops: Vec<_> = nodes.iter().collect();
    tops.sort_by_key(|node| (!node.depends_on.is_empty(), &node.name));
    let (mut text, mut shown) = (String::new(), BTreeSet::new());
    for top in tops {
        let mut pending = Vec::from_iter(
            (!shown.contains(&top.name)).then(|| (&top.name, String::new(), String::new())),
        );
        while let Some((name, lead, indent)) = pending.pop() {
            let is_new = shown.insert(name);
            text += &format!("{lead}{name}{}\n", if is_new { "" } else { " (see above)" });
            for (from_last, child) in
                dependents.get(name).filter(|_| is_new).into_iter().flatten().rev().enumerate()
            {
                let (branch, trunk) =
                    if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                pending.push((child, format!("{indent}{branch}"), format!("{indent}{trunk}")));
            }
        }
    }
    text
}

fn dot(nodes: &[GraphNode]) -> String {
    let quoted = |name: &TargetName| serde_json::Value::from(name.to_string());
    let names = nodes.iter().map(|node| format!("  {};\n", quoted(&node.name)));
    let arrows = edges(nodes).map(|(from, to)| format!("  {} -> {};\n", quoted(from), quoted(to)));
    format!("digraph cairn {{\n{}}}\n", names.chain(arrows).collect::<String>())
}

fn mermaid(nodes: &[GraphNode]) -> String {
    let ids: BTreeMap<_, _> = nodes.iter().map(|node| &node.name).zip(0..).collect();
    let names = nodes.iter().map(|node| {
        format!("  n{}[\"{}\"]\n", ids[&node.name], node.name.to_string().replace('"', "#quot;"))
    });
    let arrows = edges(nodes).map(|(from, to)| format!("  n{} --> n{}\n", ids[from], ids[to]));
    format!("flowchart LR\n{}", names.chain(arrows).collect::<String>())
}
