use cairn_model::rollout::{Graph, Group};

use super::*;
use crate::Standing::{Failed, Succeeded, Unopened, Unsettled};
use crate::{Move, Standing, advance};

fn moves(graph: &Graph, standings: &[Standing]) -> Vec<String> {
    let describe = |(index, next)| match next {
        Move::Start => format!("{index} start"),
        Move::Wait(_) => format!("{index} wait"),
        Move::End(status, _) => format!("{index} {status}"),
    };
    advance(graph, standings).into_iter().map(describe).collect()
}

#[test]
fn a_diamond_starts_each_member_once_its_upstreams_have_succeeded() {
    let after = |after: &[usize]| Member { after: after.to_vec(), ..push("a", 1) };
    let diamond = Graph { members: vec![after(&[]), after(&[0]), after(&[0]), after(&[1, 2])] };
    assert_eq!(moves(&diamond, &[Unopened; 4]), ["0 start", "1 wait", "2 wait", "3 wait"]);
    assert_eq!(
        moves(&diamond, &[Succeeded, Unopened, Unopened, Unopened]),
        ["1 start", "2 start", "3 wait"]
    );
    assert_eq!(moves(&diamond, &[Succeeded, Succeeded, Unsettled, Unopened]), ["3 wait"]);
    assert_eq!(moves(&diamond, &[Succeeded, Succeeded, Succeeded, Unopened]), ["3 start"]);
    assert_eq!(moves(&diamond, &[Succeeded, Unsettled, Failed, Unopened]), ["3 skipped"]);
}

#[test]
fn a_group_narrows_as_members_fail_and_halts_past_its_tolerance() {
    let group = Some(Group { name: "edge".into(), failure_tolerance: 1 });
    let graph = Graph { members: vec![Member { group, ..push("a", 1) }; 4] };
    assert_eq!(moves(&graph, &[Unopened; 4]), ["0 start", "1 start", "2 wait", "3 wait"]);
    assert_eq!(moves(&graph, &[Failed, Succeeded, Unopened, Unopened]), ["2 start", "3 wait"]);
    assert_eq!(moves(&graph, &[Failed, Succeeded, Failed, Unopened]), ["3 skipped"]);
}
