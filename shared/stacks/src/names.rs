//! The names in a generated root. State records them, so they are a stored format.
//!
//! A name is a list of tag and value pairs joined by `--`, such as `stack--net--key--eu--component--vpc`.
//! In a value, each byte other than a letter, a digit or a lone inner `-` is written `_` and two hex digits.
//! A component, provider or output of the top stack keeps its own name, unless that holds `--`.

use std::fmt;

use crate::syntax::{Expr, quote};

pub(crate) const SEPARATOR: &str = "--";

/// A nested stack or a component, with its `for_each` key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Keyed {
    pub name: String,
    pub key: Option<String>,
}

/// The nested stack instances from the top stack down. The top stack's path is empty.
pub(crate) type StackPath = Vec<Keyed>;

/// One instance of a component.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instance {
    pub path: StackPath,
    pub component: Keyed,
}

pub(crate) fn join<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let parts: Vec<_> =
        pairs.into_iter().flat_map(|(tag, value)| [tag.to_owned(), escape(value)]).collect();
    parts.join(SEPARATOR)
}

/// The name of something declared in the stack instance at `path`.
pub(crate) fn generated(path: &[Keyed], tag: &str, name: &str) -> String {
    if path.is_empty()
        && matches!(tag, "component" | "provider" | "output")
        && !name.contains(SEPARATOR)
    {
        return name.to_owned();
    }
    join(path.iter().flat_map(|stack| stack.pairs("stack")).chain([(tag, name)]))
}

/// The reverse of [`generated`]. A name without a tag gets `plain_tag`.
pub(crate) fn parse(name: &str, plain_tag: &str) -> Option<(StackPath, String, Keyed)> {
    if !name.contains(SEPARATOR) {
        return Some((
            Vec::new(),
            plain_tag.to_owned(),
            Keyed { name: name.to_owned(), key: None },
        ));
    }
    let mut steps: Vec<(&str, Keyed)> = Vec::new();
    for pair in name.split(SEPARATOR).collect::<Vec<_>>().chunks(2) {
        let value = unescape(pair.get(1)?)?;
        match pair[0] {
            "key" => steps.last_mut()?.1.key = Some(value),
            tag => steps.push((tag, Keyed { name: value, key: None })),
        }
    }
    let (tag, last) = steps.pop()?;
    let path = steps
        .into_iter()
        .map(|(tag, stack)| (tag == "stack").then_some(stack))
        .collect::<Option<_>>()?;
    Some((path, tag.to_owned(), last))
}

fn escape(value: &str) -> String {
    let bytes = value.as_bytes();
    let is_lone = |at: usize| {
        at > 0 && bytes[at - 1] != b'-' && bytes.get(at + 1).is_some_and(|next| *next != b'-')
    };
    let escaped = bytes.iter().enumerate().map(|(at, byte)| match byte {
        b'-' if is_lone(at) => "-".to_owned(),
        _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
        _ => format!("_{byte:02x}"),
    });
    escaped.collect()
}

fn unescape(value: &str) -> Option<String> {
    let mut parts = value.split('_');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// `stack.a["key"].stack.b.`, to stand before something declared there.
pub(crate) fn shown_path(path: &[Keyed]) -> String {
    path.iter().map(|stack| format!("stack.{stack}.")).collect()
}

impl Keyed {
    fn pairs<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        [(tag, self.name.as_str())].into_iter().chain(self.key.as_deref().map(|key| ("key", key)))
    }
}

impl fmt::Display for Keyed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.key.iter().try_for_each(|key| write!(f, "[{}]", quote(key)))
    }
}

impl Instance {
    /// The instance that an address of a generated root lies in, and whether it is on its way to being forgotten.
    pub fn at(address: &str) -> Option<(Self, bool)> {
        let parsed = Expr::parse("", address).ok()?;
        let reference = parsed.reference().filter(|reference| reference.root == "module")?;
        let (path, tag, mut component) = parse(reference.name(0)?, "component")?;
        if let Some(step) = reference.steps.get(1).filter(|step| step.index.is_some()) {
            component.key = Some(step.name.clone()?);
        }
        matches!(&*tag, "component" | "forgotten")
            .then_some((Self { path, component }, tag == "forgotten"))
    }

    pub fn module(&self) -> String {
        let name = generated(&self.path, "component", &self.component.name);
        format!("module.{}", Keyed { name, key: self.component.key.clone() })
    }

    /// OpenTofu forgets only whole module calls, so the instance first moves to a call of its own.
    pub fn forgotten_module(&self) -> String {
        let stacks = self.path.iter().flat_map(|stack| stack.pairs("stack"));
        format!("module.{}", join(stacks.chain(self.component.pairs("forgotten"))))
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}component.{}", shown_path(&self.path), self.component)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::is_identifier;

    fn keyed(name: &str, key: Option<&str>) -> Keyed {
        Keyed { name: name.into(), key: key.map(Into::into) }
    }

    #[test]
    fn names_in_state_never_change() {
        assert_eq!(generated(&[], "component", "api_gateway"), "api_gateway");
        assert_eq!(generated(&[], "component", "a--b"), "component--a_2d_2db");
        let path = [keyed("net", Some("eu-west-1")), keyed("dns_zone", None)];
        assert_eq!(
            generated(&path, "provider", "this"),
            "stack--net--key--eu-west-1--stack--dns_5fzone--provider--this"
        );
    }

    #[test]
    fn any_key_survives_the_round_trip() {
        for key in ["", "-", "a--b", "a-", "-a", "_2d", "East US", "é\"${x}\n", "key"] {
            let path = vec![keyed("s-", Some(key))];
            let name = generated(&path, "component", "c");
            assert!(is_identifier(&name), "{name}");
            assert_eq!(
                parse(&name, ""),
                Some((path.clone(), "component".into(), keyed("c", None)))
            );
            let instance = Instance { path, component: keyed("c", Some(key)) };
            assert_eq!(
                Instance::at(&format!("{}.random_id.a[0]", instance.module())),
                Some((instance.clone(), false))
            );
            assert_eq!(Instance::at(&instance.forgotten_module()), Some((instance, true)));
        }
    }
}
