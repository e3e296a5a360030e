//! Building nodes from the parser's events, within limits.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{Node, Value};

const MAX_DEPTH: usize = 64;
/// What aliases may add to a file, in bytes of text.
const MAX_ALIASED_BYTES: usize = 16 << 20;
/// What a node counts for besides its text.
const NODE_BYTES: usize = 16;

/// Its message never quotes the source, which may be a Secret.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub line: usize,
    pub message: String,
}

impl From<ScanError> for SyntaxError {
    fn from(error: ScanError) -> Self {
        let message = match error.kind() {
            ErrorKind::UnexpectedCharacter { .. } => {
                "a value starts with a reserved character".into()
            }
            _ => error.info(),
        };
        Self { line: error.marker().line(), message }
    }
}

/// A node and its measures with every alias expanded.
#[derive(Clone)]
struct Measured {
    node: Rc<Node>,
    bytes: usize,
    depth: usize,
}

/// A collection whose end is yet to come.
struct Open {
    line: usize,
    anchor: usize,
    is_tagged: bool,
    items: Vec<Measured>,
}

/// The documents of a file, less the empty ones.
pub(crate) fn parse(text: &str) -> Result<Vec<Rc<Node>>, SyntaxError> {
    let mut documents = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Measured> = HashMap::new();
    let mut aliased_bytes = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let line = span.start.line();
        let fail = |message: &str| SyntaxError { line, message: message.to_owned() };
        let (done, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_blank = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let text = if is_blank { "" } else { &value };
                (Some(scalar(line, text, style, tag.as_deref())), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let target =
                    anchors.get(&anchor_id).ok_or_else(|| fail("an alias holds itself"))?;
                aliased_bytes += target.bytes;
                if aliased_bytes > MAX_ALIASED_BYTES {
                    let limit = MAX_ALIASED_BYTES >> 20;
                    return Err(fail(&format!("its aliases expand to more than {limit} MiB")));
                }
                (Some(target.clone()), 0)
            }
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                let is_tagged = tag.is_some_and(|tag| !tag.is_yaml_core_schema());
                open.push(Open { line, anchor: anchor_id, is_tagged, items: Vec::new() });
                (None, 0)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(ended) = open.pop() else { continue };
                let anchor = ended.anchor;
                (Some(ended.close(matches!(event, Event::MappingEnd { .. }))), anchor)
            }
            _ => continue,
        };
        if open.len() + done.as_ref().map_or(0, |done| done.depth) > MAX_DEPTH {
            return Err(fail(&format!("it nests more than {MAX_DEPTH} levels deep")));
        }
        let Some(done) = done else { continue };
        if anchor != 0 {
            anchors.insert(anchor, done.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(done),
            None => documents.extend(Some(done.node).filter(|node| !node.is_null())),
        }
    }
    Ok(documents)
}

fn scalar(line: usize, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Measured {
    let value = match tag {
        Some(tag) if !tag.is_yaml_core_schema() => Value::Tagged,
        Some(tag) if tag.is_yaml_core_schema_tag("str") => Value::Quoted(text.to_owned()),
        _ if matches!(style, ScalarStyle::Plain { .. }) => Value::Plain(text.to_owned()),
        _ => Value::Quoted(text.to_owned()),
    };
    Measured { node: Rc::new(Node { line, value }), bytes: NODE_BYTES + text.len(), depth: 0 }
}

impl Open {
    fn close(self, is_map: bool) -> Measured {
        let bytes = NODE_BYTES + self.items.iter().map(|item| item.bytes).sum::<usize>();
        let depth = 1 + self.items.iter().map(|item| item.depth).max().unwrap_or(0);
        let mut nodes = self.items.into_iter().map(|item| item.node);
        let value = if self.is_tagged {
            Value::Tagged
        } else if is_map {
            Value::Map(merged(std::iter::from_fn(|| nodes.next().zip(nodes.next()))))
        } else {
            Value::List(nodes.collect())
        };
        Measured { node: Rc::new(Node { line: self.line, value }), bytes, depth }
    }
}

type Entry = (Rc<Node>, Rc<Node>);

/// Resolves `<<`: a map's own keys win, then those of the earlier merged map.
fn merged(entries: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let (mut own, mut inherited) = (Vec::new(), Vec::new());
    for (key, value) in entries {
        let is_merge = matches!(&key.value, Value::Plain(key) if key == "<<");
        match maps_in(&value).filter(|_| is_merge) {
            Some(maps) => inherited.extend(maps.into_iter().flatten().cloned()),
            None => own.push((key, value)),
        }
    }
    if !inherited.is_empty() {
        let name = |(key, _): &Entry| key.text().map(str::to_owned);
        let mut taken: HashSet<_> = own.iter().map(name).collect();
        own.extend(inherited.into_iter().filter(|entry| taken.insert(name(entry))));
    }
    own
}

/// The entries of a map, or of each map in a list that holds nothing else.
fn maps_in(node: &Rc<Node>) -> Option<Vec<&[Entry]>> {
    let nodes = match &node.value {
        Value::List(items) => items.as_slice(),
        _ => std::slice::from_ref(node),
    };
    let maps = nodes.iter().map(|node| match &node.value {
        Value::Map(entries) => Some(entries.as_slice()),
        _ => None,
    });
    maps.collect()
}
