//! A log that is too long for one page.

use cairn_model::run::Status::Applied;
use cairn_tests::Team;
use serde_json::json;

use crate::visitor::{Page, Visitor};
use crate::{SERVED, root};

const LINES: usize = 20_000;

fn numbers(page: &Page) -> Vec<usize> {
    assert!(page.text.len() < 2 << 20);
    let lines = page.between("aria-label=\"Log\"", "</pre>").split('@').skip(1);
    lines.map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_long_log_is_read_whole_in_both_directions() {
    let team = Team::without_webhook(&SERVED, "talkative");
    // Each quote takes six bytes as HTML. The lines are of one length, so no chunk ends in a number.
    team.checkout.write("talk.sh", format!("seq -f '@%05g {}' {LINES}", "\"".repeat(56)));
    let commit = team.push(&root("hello"));
    let hook = json!({"cmd": "sh", "args": ["talk.sh"], "afterStage": "PLAN"});
    team.define(json!({"approval": false, "configuration": {"hooks": [hook]}}));
    let run = team.run_of(&commit, Applied);
    let visitor = Visitor::with_token(&SERVED, &SERVED.token);
    let walk = |start: String, onwards| {
        let pages = std::iter::successors(Some(visitor.get(&start)), |page| {
            Some(visitor.get(&page.link(onwards)?))
        });
        Vec::from_iter(pages)
    };

    let forwards = walk(format!("/runs/{}/log", run.id), "Later");
    assert!(forwards.len() > 3);
    assert!(forwards.iter().flat_map(numbers).eq(1..=LINES));

    let backwards = walk(format!("/runs/{}", run.id), "Earlier");
    assert!(backwards[0].text.contains("==&gt; apply"), "a run's page shows the end of its log");
    assert!(backwards.iter().rev().flat_map(numbers).eq(1..=LINES));
}
