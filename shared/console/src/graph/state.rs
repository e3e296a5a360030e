//! The resources in a state. They are folded until few enough boxes are left to read: first the
//! instances of each resource, then modules, then resources of one type.

use std::collections::{BTreeMap, BTreeSet};

use cairn_model::inventory::Resource;
use maud::Markup;

use super::{Edges, Node, draw};
use crate::address;
use crate::widgets::plural;

const MOST_BOXES: usize = 24;

/// What a box stands for. Addresses have no instance keys.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fold<'a> {
    Module(&'a str),
    Type(&'a str),
    Resource(&'a str),
    Others,
}

/// `resources` are those within the module `scope`.
pub fn diagram(resources: &[&Resource], scope: &str, link: impl Fn(&Fold) -> String) -> Markup {
    let addresses: Vec<_> = resources.iter().map(|it| address::without_keys(&it.address)).collect();
    let folds = fold(resources, &addresses, scope);
    let mut boxes = BTreeMap::<&Fold, Vec<&Resource>>::new();
    folds.iter().zip(resources).for_each(|(fold, it)| boxes.entry(fold).or_default().push(it));
    let place_of: BTreeMap<&Fold, usize> = boxes.keys().copied().zip(0..).collect();
    let box_of: BTreeMap<&str, usize> =
        addresses.iter().zip(&folds).map(|(address, fold)| (&**address, place_of[fold])).collect();

    let mut edges = Edges::new();
    for (resource, fold) in resources.iter().zip(&folds) {
        let sources = resource.depends_on.iter().filter_map(|it| {
            box_of.get(it.as_str()).or_else(|| box_of.get(&*address::without_keys(it)))
        });
        let to = place_of[fold];
        edges.extend(sources.filter(|from| **from != to).map(|from| (*from, to)));
    }
    let node = |(fold, members): (&&Fold, &Vec<&Resource>)| {
        let count = plural(members.len(), "resource");
        let relative = |address| address::within(address, scope).unwrap_or(address);
        let (title, detail, tone) = match fold {
            Fold::Module(module) => (relative(module).to_owned(), count, "module"),
            Fold::Type(kind) => (kind.to_string(), count, "idle"),
            Fold::Others => ("Others".to_owned(), count, "idle"),
            Fold::Resource(address) => {
                let (name, kind) = name_and_kind(relative(address), &members[0].kind);
                let times =
                    if members.len() > 1 { format!(" ×{}", members.len()) } else { String::new() };
                (name + &times, kind.to_owned(), "good")
            }
        };
        Node { title, detail, tone, link: link(fold), is_folded: members.len() > 1 }
    };
    draw("Resources and their dependencies", &Vec::from_iter(boxes.iter().map(node)), &edges)
}

/// The type has a line of its own, so the name can do without it.
fn name_and_kind<'a>(address: &str, kind: &'a str) -> (String, &'a str) {
    let name = match address.rsplit_once("::") {
        Some((_, name)) => name.to_owned(),
        None => address.replacen(&format!("{kind}."), "", 1),
    };
    (name.replace("module.", "").replace("component.", ""), kind)
}

/// The box of each resource.
fn fold<'a>(resources: &[&'a Resource], addresses: &'a [String], scope: &str) -> Vec<Fold<'a>> {
    let fits = |folds: &[Fold]| BTreeSet::from_iter(folds).len() <= MOST_BOXES;
    let mut folds: Vec<_> = addresses.iter().map(|it| Fold::Resource(it)).collect();
    if !fits(&folds) {
        for (fold, address) in folds.iter_mut().zip(addresses) {
            if let Some(module) = address::containers(address).find(|it| it.len() > scope.len()) {
                *fold = Fold::Module(module);
            }
        }
    }
    // With one type only, that fold would lead back to this same picture.
    if !fits(&folds) && resources.iter().any(|it| it.kind != resources[0].kind) {
        for (fold, resource) in folds.iter_mut().zip(resources) {
            if matches!(fold, Fold::Resource(_)) {
                *fold = Fold::Type(&resource.kind);
            }
        }
    }
    if !fits(&folds) {
        let mut sizes = BTreeMap::<Fold, usize>::new();
        folds.iter().for_each(|fold| *sizes.entry(fold.clone()).or_default() += 1);
        let mut largest = Vec::from_iter(sizes);
        largest.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        largest.truncate(MOST_BOXES - 1);
        for fold in folds.iter_mut().filter(|fold| largest.iter().all(|(it, _)| it != *fold)) {
            *fold = Fold::Others;
        }
    }
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers of boxes and of edges, and the markup.
    fn drawn(scope: &str, resource: impl Fn(usize) -> (String, String)) -> (usize, usize, String) {
        let resources = Vec::from_iter((0..1000).map(resource).map(|(address, upstream)| {
            Resource { address, kind: "disk".into(), depends_on: vec![upstream] }
        }));
        let within = resources.iter().filter(|it| address::within(&it.address, scope).is_some());
        let html = diagram(&Vec::from_iter(within), scope, |fold| format!("{fold:?}")).0;
        (html.matches("class=\"node").count(), html.matches("class=\"edge").count(), html)
    }

    #[test]
    fn a_thousand_resources_fold_into_their_modules_which_can_be_opened() {
        let resource = |at: usize| {
            let address = format!("module.m{}.disk.d{}[{at}]", at % 10, at / 100);
            (address, "module.m0.disk.d0".to_owned())
        };
        let (boxes, edges, html) = drawn("", resource);
        assert_eq!((boxes, edges), (10, 9));
        assert!(html.contains("100 resources"));
        let (boxes, edges, html) = drawn("module.m0", resource);
        assert_eq!((boxes, edges), (10, 9));
        assert!(html.contains("d3 ×10"));
    }

    #[test]
    fn a_thousand_resources_without_modules_still_fit() {
        let (boxes, _, html) = drawn("", |at| (format!("disk.d{at}"), String::new()));
        assert_eq!(boxes, MOST_BOXES);
        assert!(html.contains("977 resources"));
    }
}
