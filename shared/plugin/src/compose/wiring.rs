//! Finding the source of each required connection.

use std::collections::BTreeMap;

use cairn_workflow::Order;

use super::{Member, Source, Variable, names};
use crate::manifest::problem_at;
use crate::render::connection_variable;
use crate::{Connection, Diagnostic, Diagnostics};

/// What a required connection adds to its member.
struct Wire {
    argument: String,
    variable: Option<(String, Variable)>,
    upstream: Option<usize>,
}

/// Passes each member its connections, and returns an order with sources before their readers.
pub(super) fn connect(members: &mut [Member]) -> Result<Vec<usize>, Diagnostics> {
    let (mut problems, mut upstreams) = (Diagnostics::default(), vec![Vec::new(); members.len()]);
    for index in 0..members.len() {
        let Member { instance, plugin, .. } = &members[index];
        let requires = plugin.manifest.requires.clone();
        let known = || requires.iter().map(|required| &required.name);
        for name in instance.connections.keys().filter(|name| known().all(|known| known != *name)) {
            problems.push(
                plugin
                    .problem(format!("{} requires no connection {name}", instance.alias))
                    .suggest(name, known()),
            );
        }
        for required in &requires {
            let Ok(wire) = wire(members, index, required).map_err(|problem| problems.push(problem))
            else {
                continue;
            };
            upstreams[index].extend(wire.upstream);
            let member = &mut members[index];
            if member.configuration.reads.contains_key(&required.name) {
                member.arguments.insert(connection_variable(&required.name), wire.argument);
            }
            member.variables.extend(wire.variable);
        }
    }
    let order = Order::of(&upstreams);
    for (_, cycle) in order.cycles(|index| &members[index].instance.alias) {
        problems.push(
            Diagnostic::in_file("", cycle)
                .help("take one of their connections from another plugin"),
        );
    }
    problems.finish().map(|_| order.sequence)
}

fn wire(members: &[Member], reader: usize, required: &Connection) -> Result<Wire, Diagnostic> {
    let Member { instance, configuration, .. } = &members[reader];
    let reads = || configuration.reads.get(&required.name).into_iter().flatten();
    let source = instance.connections.get(&required.name);
    if let Some(&Source::Outside { is_sensitive }) = source {
        let name = names::connection(&instance.alias, &required.name);
        let variable = Variable {
            is_sensitive,
            fields: reads().map(|(field, _)| field.clone()).collect(),
            kind: Some(required.kind.clone()),
            value: None,
        };
        return Ok(Wire {
            argument: format!("var.{name}"),
            variable: Some((name, variable)),
            upstream: None,
        });
    }
    let (index, generated) = choose(members, reader, required, source)?;
    let (upstream, mut read) = (&members[index], BTreeMap::new());
    let fields = upstream.fields(generated);
    for (field, span) in reads() {
        let lacking = || {
            let message = format!(
                "the connection {}.{} has no field {field}",
                upstream.instance.alias, generated.name
            );
            span.error(message).suggest(field, fields.keys())
        };
        read.insert(field.as_str(), *fields.get(field.as_str()).ok_or_else(lacking)?);
    }
    Ok(Wire { argument: upstream.object(&read), variable: None, upstream: Some(index) })
}

fn choose<'a>(
    members: &'a [Member],
    reader: usize,
    required: &Connection,
    source: Option<&Source>,
) -> Result<(usize, &'a Connection), Diagnostic> {
    let alias_of = |index: usize| &members[index].instance.alias;
    let problem = |rest: String| {
        let Connection { name, kind, location, .. } = required;
        problem_at(
            location,
            format!("{} requires the connection {name} of type {kind}, {rest}", alias_of(reader)),
        )
    };
    let list = |found: &[(usize, &Connection)]| {
        let described = found
            .iter()
            .map(|(index, it)| format!("{}.{} of type {}", alias_of(*index), it.name, it.kind));
        described.collect::<Vec<_>>().join(", ")
    };
    let all = members.iter().enumerate().flat_map(|(index, member)| {
        member.plugin.manifest.generates.iter().map(move |it| (index, it))
    });
    let mut offered: Vec<_> = all.collect();
    if let Some(Source::Instance { alias, connection }) = source {
        let names: Vec<_> =
            offered.iter().map(|(index, it)| format!("{}.{}", alias_of(*index), it.name)).collect();
        offered.retain(|(index, it)| {
            alias_of(*index) == alias && connection.as_ref().is_none_or(|name| *name == it.name)
        });
        if offered.is_empty() {
            let wanted =
                connection.as_ref().map_or(alias.clone(), |name| format!("{alias}.{name}"));
            return Err(problem(format!(
                "but its source {wanted} is no generated connection of the stack"
            ))
            .suggest(&wanted, names));
        }
    } else {
        offered.retain(|(index, _)| *index != reader);
    }
    let fitting: Vec<_> =
        offered.iter().copied().filter(|(_, it)| it.kind == required.kind).collect();
    match fitting[..] {
        [only] => Ok(only),
        [] if source.is_some() => Err(problem(format!("but is given {}", list(&offered)))
            .help("name a connection of the same type")),
        [] => Err(problem("which no other plugin of the stack generates".into())
            .help("add one that does, or take it from outside the stack")),
        _ => {
            Err(problem(format!("and there are several: {}", list(&fitting)))
                .help("name its source"))
        }
    }
}
