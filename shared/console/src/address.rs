//! The structure in a Terraform address. Other tools' addresses have none, and stay whole.

const CONTAINERS: [&str; 3] = ["module.", "component.", "stack."];

/// Each character outside square brackets, with its offset. A quoted key may hold any character.
fn outside_keys(address: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut in_key, mut in_quotes, mut is_escaped) = (false, false, false);
    address.char_indices().filter(move |(_, character)| {
        let was_in_key = in_key;
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if in_quotes => is_escaped = true,
            '"' if in_key => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_key = *character == '[',
            _ => {}
        }
        !was_in_key && !in_key
    })
}

/// What all instances of a resource share, which is how state names a dependency.
pub fn without_keys(address: &str) -> String {
    outside_keys(address).map(|(_, character)| character).collect()
}

/// The addresses of the modules and components around a resource, outermost first.
pub fn containers(address: &str) -> impl Iterator<Item = &str> {
    let mut dots = outside_keys(address).filter(|(_, it)| *it == '.').map(|(at, _)| at);
    let mut start = 0;
    std::iter::from_fn(move || {
        CONTAINERS.iter().find(|word| address[start..].starts_with(*word))?;
        let end = dots.nth(1)?;
        start = end + 1;
        Some(&address[..end])
    })
}

/// The component, or failing that the outermost module. It is empty for the root.
pub fn component(address: &str) -> &str {
    let is_stack = |it: &&str| {
        let parent = containers(it).last().unwrap_or_default();
        within(it, parent).is_some_and(|own| own.starts_with("stack."))
    };
    containers(address).find(|it| !is_stack(it)).unwrap_or_default()
}

/// The rest of `address`, if it lies in `container`.
pub fn within<'a>(address: &'a str, container: &str) -> Option<&'a str> {
    if container.is_empty() {
        return Some(address);
    }
    address.strip_prefix(container)?.strip_prefix('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_dots_brackets_and_quotes() {
        let address = r#"stack.eu.component.app["a.b]\"."].module.db.aws_db.main[0]"#;
        assert_eq!(without_keys(address), "stack.eu.component.app.module.db.aws_db.main");
        assert_eq!(component(address), r#"stack.eu.component.app["a.b]\"."]"#);
        assert_eq!(containers(address).count(), 3);
    }

    #[test]
    fn other_addresses_are_in_the_root() {
        for address in
            ["aws_vpc.module", "module.lonely", "Service web/api", "aws:s3:Bucket::a", ""]
        {
            assert_eq!(component(address), "", "{address}");
        }
        assert_eq!(within("module.app2.x.y", "module.app"), None);
    }
}
