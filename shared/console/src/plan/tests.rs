use cairn_model::plan::{AttributeChange, Shown};

use super::*;

fn change(path: &str, before: Option<&str>, after: &str) -> AttributeChange {
    let shown = |text: &str| Shown::Value(text.into());
    let (before, after) = (before.map(shown), Some(shown(after)));
    AttributeChange { path: path.into(), before, after, forces_replacement: false }
}

fn plan_of(resources: impl IntoIterator<Item = ResourceChange>) -> Plan {
    Plan { resources: resources.into_iter().collect(), ..Plan::default() }
}

#[test]
fn what_is_destroyed_comes_first_whatever_its_component() {
    let changes = [("module.a.x.new", Action::Create), ("module.z.x.old", Action::Delete)];
    let plan = plan_of(changes.map(|(at, action)| ResourceChange::new(at.into(), action, vec![])));
    let html = page(&plan, &PlanQuery::default(), |_| String::new()).0;
    assert!(html.find("x.old").unwrap() < html.find("x.new").unwrap());
}

#[test]
fn pages_stay_small_and_between_them_show_every_attribute_once() {
    let resource = |index: usize| {
        let count = if index == 150 { 3000 } else { 2 };
        let attributes =
            (0..count).map(|at| change(&format!("at_{index}_{at}"), None, &"\"".repeat(99)));
        ResourceChange::new(format!("x.r{index}"), Action::Update, attributes.collect())
    };
    let plan = plan_of((0..300).map(resource));
    let entries = entries(&plan, &PlanQuery::default());
    let (mut next, mut shown) = (Some((0, 0)), 0);
    while let Some(start) = next {
        let (html, rest) = fill(&entries, start, PAGE);
        assert!(html.0.len() < 2 * PAGE.bytes);
        (next, shown) = (rest, shown + html.0.matches("at_").count());
    }
    assert_eq!(shown, 299 * 2 + 3000);
}

#[test]
fn one_changed_line_of_a_long_text_is_shown_with_its_neighbours_only() {
    let before: String = (0..5000).map(|line| format!("line {line}\n")).collect();
    let after = before.replace("line 4000\n", "<edited>\n");
    let html = value::attribute(&change("script", Some(&before), &after), 30_000).0;
    assert!(html.contains("&lt;edited&gt;") && html.contains("line 3999"), "{html}");
    assert!(!html.contains("line 3000"));
}

#[test]
fn a_value_that_is_cut_says_so() {
    let html = value::attribute(&change("blob", None, &"x".repeat(50_000)), 30_000).0;
    assert!(html.len() < 31_000 && html.contains("cairn show"));
}
