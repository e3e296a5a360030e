//! One instance: its files as a module, and the root's call of it.

use std::collections::{BTreeMap, BTreeSet};

use cairn_stacks::OVERRIDE_FILE;
use cairn_stacks::syntax::{Expr, quote};

use super::{Instance, Providers, Variable, names, paths, providers};
use crate::configuration::Configuration;
use crate::datum::Datum;
use crate::hcl::{self, Document, Edits, tfvars};
use crate::lint::{self, Requirement, Strictness};
use crate::render::VARIABLES_FILE;
use crate::{Connection, Diagnostics, FileSet, Input, Plugin, warning};

pub(super) struct Member<'a> {
    pub instance: &'a Instance,
    pub plugin: Plugin,
    pub configuration: Configuration,
    pub requirements: Vec<Requirement>,
    /// The module's arguments, as expressions of the root.
    pub arguments: BTreeMap<String, String>,
    /// The root variables that it needs.
    pub variables: BTreeMap<String, Variable>,
}

pub(super) struct Adapted {
    pub files: FileSet,
    /// The root's configuration for each that the module names.
    pub providers: BTreeMap<String, String>,
}

impl<'a> Member<'a> {
    pub fn load(instance: &'a Instance, problems: &mut Diagnostics) -> Result<Self, Diagnostics> {
        let plugin = Plugin::load(&instance.folder)?;
        problems.0.extend(lint::practices(&plugin, Strictness::Everything).finish()?.0);
        let (inputs, variables) = bind(instance, &plugin)?;
        let configuration = plugin.configure(inputs)?;
        problems.0.extend(lint::missing_outputs(&plugin, &configuration).0);

        let mut arguments: BTreeMap<_, _> =
            variables.keys().map(|name| (name.clone(), format!("var.{name}"))).collect();
        let given = tfvars::values(&configuration.tfvars);
        for variable in hcl::declarations(configuration.top(), "variable") {
            match given.get(variable.name) {
                Some(value) => drop(
                    arguments.insert(variable.name.to_owned(), hcl::enclosed(value.span.text())),
                ),
                None if variable.get("default").is_some() => {}
                None => problems.push(
                    variable
                        .span()
                        .error(format!("the variable {} has no value", variable.name))
                        .help("give it a default, or set it from an input in terraform.tfvars"),
                ),
            }
        }
        let requirements = lint::requirements(&instance.alias, &configuration);
        Ok(Self { instance, plugin, configuration, requirements, arguments, variables })
    }

    /// Passes as arguments the defaults that read a secret or a connection, which no default may.
    pub fn lift_defaults(&mut self) {
        for variable in hcl::declarations(self.configuration.top(), "variable") {
            let Some(default) = variable.get("default").filter(|it| is_lifted(it)) else {
                continue;
            };
            let mut edits = Edits::default();
            for reference in &default.references {
                let Some(code) = reference.name(0).and_then(|name| self.arguments.get(name)) else {
                    continue;
                };
                // Just the field, since its neighbours may be sensitive.
                let object = Expr::parse("", code).ok();
                match object.as_ref().zip(reference.name(1)).and_then(|(it, field)| it.item(field))
                {
                    Some(field) => edits.replace(reference.prefix(2), field.span.text()),
                    None => edits.replace(reference.prefix(1), code),
                }
            }
            let code = hcl::enclosed(&edits.splice(&default.span, str::to_owned));
            self.arguments.entry(variable.name.to_owned()).or_insert(code);
        }
    }

    /// The files without what only a root may have. Provider configurations move to `hoisted`.
    pub fn adapt(&self, hoisted: &mut Providers, problems: &mut Diagnostics) -> Adapted {
        let mut files = self.configuration.files.clone();
        // Their values are arguments now.
        for document in &self.configuration.tfvars {
            files.0.remove(&document.path);
        }
        for document in self.configuration.modules.values().flatten() {
            let mut edits = paths::repoint(self, document, problems);
            remove_root_settings(document, &mut edits, problems);
            if !edits.is_empty() {
                match edits.apply(document, str::to_owned) {
                    Ok(text) => files.set_text(&document.path, text),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        paths::check_tfvars(self, problems);
        let providers = providers::hoist(self, hoisted, problems);
        if !providers.is_empty() {
            files.set_text(OVERRIDE_FILE, providers::expectations(self, &providers));
        }
        for name in self.arguments.keys().filter(|name| self.variables.contains_key(*name)) {
            let declaration = format!("variable \"{name}\" {{\n  sensitive = true\n}}\n");
            files.0.entry(VARIABLES_FILE.to_owned()).or_default().bytes.extend(declaration.bytes());
        }
        Adapted { files, providers }
    }

    pub fn call(&self, providers: &BTreeMap<String, String>) -> String {
        let alias = &self.instance.alias;
        let mut code = format!(
            "module \"{alias}\" {{\n  source = {}\n",
            quote(&format!("./{}", names::folder(alias)))
        );
        if !providers.is_empty() {
            let pairs: String =
                providers.iter().map(|(own, root)| format!("    {own} = {root}\n")).collect();
            code += &format!("  providers = {{\n{pairs}  }}\n");
        }
        code.extend(self.arguments.iter().map(|(name, value)| format!("  {name} = {value}\n")));
        code + "}\n"
    }

    /// The root's outputs for this instance, of whose own outputs `sensitive` are.
    pub fn outputs(&self, sensitive: &BTreeSet<&str>) -> String {
        let alias = &self.instance.alias;
        let block = |name: String, value: String, is_sensitive: bool| {
            format!(
                "\noutput \"{name}\" {{\n  value     = {value}\n  sensitive = {is_sensitive}\n}}\n"
            )
        };
        let outputs = self.output_names().into_iter().map(|name| {
            block(
                names::output(alias, name),
                format!("module.{alias}.{name}"),
                sensitive.contains(name),
            )
        });
        let connections = self.plugin.manifest.generates.iter().map(|connection| {
            let fields = self.fields(connection);
            let is_sensitive = fields.values().any(|output| sensitive.contains(output));
            let kind = format!("{{ {} = {} }}", names::TYPE_FIELD, quote(&connection.kind));
            let value = format!("merge({}, {kind})", self.object(&fields));
            block(names::connection(alias, &connection.name), value, is_sensitive)
        });
        outputs.chain(connections).collect()
    }

    /// A root can't have ephemeral outputs.
    pub fn output_names(&self) -> Vec<&str> {
        let outputs = hcl::declarations(self.configuration.top(), "output");
        outputs.iter().filter(|output| !output.is("ephemeral")).map(|output| output.name).collect()
    }

    /// The output behind each field. Schema v1 lists none, so there each output is a field, less
    /// the connection's name in front.
    pub fn fields<'s>(&'s self, connection: &'s Connection) -> BTreeMap<&'s str, &'s str> {
        if !connection.outputs.is_empty() {
            return connection
                .outputs
                .iter()
                .map(|(field, output)| (field.as_str(), output.as_str()))
                .collect();
        }
        let field =
            |output: &'s str| output.strip_prefix(&connection.name)?.strip_prefix(['-', '_']);
        self.output_names()
            .into_iter()
            .map(|output| (field(output).unwrap_or(output), output))
            .collect()
    }

    /// A connection's value, as an expression of the root.
    pub fn object(&self, fields: &BTreeMap<&str, &str>) -> String {
        let entries = fields.iter().map(|(field, output)| {
            format!("{} = module.{}.{output}", quote(field), self.instance.alias)
        });
        format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
    }
}

type Bound = (BTreeMap<String, Datum>, BTreeMap<String, Variable>);

/// The inputs, with a root variable in place of each secret.
fn bind(instance: &Instance, plugin: &Plugin) -> Result<Bound, Diagnostics> {
    let secrets = plugin.manifest.inputs.iter().filter(|input| input.is_secret);
    let secrets: BTreeSet<&String> = secrets.map(|input| &input.name).collect();
    if let Some(name) = instance.secrets.iter().find(|name| !secrets.contains(name)) {
        return Err(plugin
            .problem(format!("{name} can't be a secret, as it is no input of type password"))
            .suggest(name, secrets)
            .into());
    }
    let reference =
        |name: &str| Datum::Reference(format!("var.{}", names::secret(&instance.alias, name)));
    let deferred =
        |input: &Input| instance.secrets.contains(&input.name).then(|| reference(&input.name));
    let (mut inputs, mut variables) =
        (plugin.bind_values(&instance.inputs, deferred)?, BTreeMap::new());
    for (name, datum) in
        inputs.iter_mut().filter(|(name, datum)| secrets.contains(name) && !datum.is_blank())
    {
        let value = (!instance.secrets.contains(name)).then(|| datum.json());
        variables.insert(
            names::secret(&instance.alias, name),
            Variable { is_sensitive: true, value, ..Variable::default() },
        );
        *datum = reference(name);
    }
    Ok((inputs, variables))
}

fn is_lifted(default: &Expr) -> bool {
    default.references.iter().any(|reference| reference.root == "var")
}

fn remove_root_settings(document: &Document, edits: &mut Edits, problems: &mut Diagnostics) {
    let is_top = document.folder().is_empty();
    for block in &document.body.blocks {
        match block.kind.as_str() {
            "provider" if is_top => edits.blank(&block.span),
            "provider" if providers::has_settings(block) => problems.push(
                block.span.error("a provider that is configured in a called module couldn't destroy its resources once the plugin is removed")
                    .help("move the block to the top of templates-deploy"),
            ),
            "variable" if is_top => {
                let defaults = block.body.attributes.iter().filter(|it| it.name == "default");
                defaults.filter(|it| is_lifted(&it.value)).for_each(|it| edits.blank(&it.span));
            }
            "import" => problems.push(block.span.error("a plugin can't import, since every instance would claim the same resource").help("remove the block")),
            "terraform" => {
                for setting in block.body.blocks.iter().filter(|it| matches!(it.kind.as_str(), "backend" | "cloud" | "encryption")) {
                    problems.push(warning(setting.span.error(format!("the {} block is ignored: the stack keeps one state for all its plugins", setting.kind))));
                    edits.blank(&setting.span);
                }
            }
            _ => {}
        }
    }
}
