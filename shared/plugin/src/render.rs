//! Filling in one plugin.

use std::collections::BTreeMap;

use cairn_stacks::syntax::Source;

use crate::configuration::Configuration;
use crate::datum::Datum;
use crate::hcl::{self, Lines};
use crate::lint::{Strictness, practices};
use crate::manifest::Computed;
use crate::template::{Kind, Part, Piece, Scope, Syntax, Template, Writer};
use crate::{Diagnostic, Diagnostics, FileSet, InputKind, Plugin, Values, files, warning};

/// Declares the variables through which connections and secrets arrive.
pub(crate) const VARIABLES_FILE: &str = "cairn_variables.tf";

pub struct Rendered {
    pub files: FileSet,
    pub warnings: Diagnostics,
}

/// The plugin's own variable that holds a required connection.
pub(crate) fn connection_variable(name: &str) -> String {
    format!("connection__{name}")
}

impl Plugin {
    /// A Terraform root. Secrets are written into it, and each connection becomes a variable.
    pub fn render(&self, values: &Values) -> Result<Rendered, Diagnostics> {
        let mut warnings = practices(self, Strictness::WhatCannotRender).finish()?;
        let Configuration { files, reads, .. } =
            self.configure(self.bind_values(values, |_| None)?)?;
        for (name, fields) in reads {
            let fields: Vec<_> = fields.into_keys().collect();
            let advice = format!(
                "give the variable {} an object with {}",
                connection_variable(&name),
                fields.join(", ")
            );
            warnings.push(warning(
                self.problem(format!("the connection {name} has no source")).help(advice),
            ));
        }
        for (path, _) in files.0.iter().filter(|(_, file)| file.is_private) {
            warnings.push(warning(Diagnostic::in_file(path, "holds a secret, so don't commit it")));
        }
        Ok(Rendered { files, warnings })
    }

    pub(crate) fn configure(
        &self,
        inputs: BTreeMap<String, Datum>,
    ) -> Result<Configuration, Diagnostics> {
        let secrets = self.secret_names(&inputs);
        let scope = self.scope(inputs)?;
        let mut configuration = Configuration::default();
        let (mut origins, mut problems) = (BTreeMap::new(), Diagnostics::default());
        for (template_path, file) in &self.files.0 {
            let origin = self.origin(template_path);
            let path = render_path(template_path, &origin, &scope)?;
            if path == VARIABLES_FILE || configuration.files.has(&path) {
                return Err(Diagnostic::in_file(&origin, format!("the name {path} is taken"))
                    .help("rename the file")
                    .into());
            }
            let (mut file, mut lines) = (file.clone(), Lines::new());
            if let Some(template) = self.templates.get(template_path) {
                match self.fill(template, &path, &scope, &mut configuration) {
                    Ok(writer) => (file.bytes, lines) = (writer.text.into_bytes(), writer.lines),
                    Err(problem) => problems.push(problem),
                }
                file.is_private = template
                    .parts
                    .iter()
                    .any(|part| secrets.iter().any(|name| part.mentions(name)));
            }
            configuration.files.add(path.clone(), file, &origin)?;
            origins.insert(path, (origin, lines));
        }
        problems.finish()?;
        configuration.parse(&origins)?;
        if configuration.top().is_empty() {
            return Err(Diagnostic::in_file(&self.origin(""), "there is no .tf file here").into());
        }
        let declarations = configuration
            .reads
            .keys()
            .map(|name| format!("variable \"{}\" {{}}\n", connection_variable(name)));
        let declarations: String = declarations.collect();
        if !declarations.is_empty() {
            configuration.files.set_text(VARIABLES_FILE, declarations);
        }
        Ok(configuration)
    }

    /// The secrets whose values get written, and the inputs computed from them.
    fn secret_names(&self, inputs: &BTreeMap<String, Datum>) -> Vec<&str> {
        let is_written = |datum: &Datum| !datum.is_blank() && !matches!(datum, Datum::Reference(_));
        let secrets = self
            .manifest
            .inputs
            .iter()
            .filter(|input| input.is_secret && inputs.get(&input.name).is_some_and(is_written));
        let mut names: Vec<&str> = secrets.map(|input| input.name.as_str()).collect();
        for computed in &self.manifest.computed {
            if names.iter().any(|name| computed.template.contains(name)) {
                names.push(&computed.name);
            }
        }
        names
    }

    fn scope(&self, inputs: BTreeMap<String, Datum>) -> Result<Scope, Diagnostic> {
        let mut scope = Scope::default();
        // In schema v3 a connection is an input, whose value is its name.
        for connection in self.manifest.requires.iter().chain(&self.manifest.generates) {
            scope.set(&connection.name, Datum::Json(connection.name.as_str().into()));
        }
        inputs.iter().for_each(|(name, datum)| scope.set(name, datum.clone()));
        for input in &self.manifest.inputs {
            if matches!(input.kind, InputKind::List | InputKind::Multiselect)
                && inputs[&input.name] == Datum::NULL
            {
                scope.iterate_as_empty(&input.name);
            }
        }
        for computed in &self.manifest.computed {
            let template = computed.parse()?;
            let datum = match &template.evaluate(&scope)?[..] {
                [(_, Piece::Value(datum))] => datum.clone(),
                pieces => Datum::Json(write(pieces, Syntax::Plain)?.text.into()),
            };
            scope.set(&computed.name, datum);
        }
        Ok(scope)
    }

    fn fill(
        &self,
        template: &Template,
        path: &str,
        scope: &Scope,
        configuration: &mut Configuration,
    ) -> Result<Writer, Diagnostic> {
        let pieces = template.evaluate(scope)?;
        for (part, _) in &pieces {
            if let Kind::Connection { name, field } = &part.kind {
                configuration
                    .reads
                    .entry(name.clone())
                    .or_default()
                    .insert(field.clone(), part.span.clone());
            }
        }
        write(&pieces, self.syntax_of(path))
    }

    /// By the rendered name, since an input may decide that.
    fn syntax_of(&self, path: &str) -> Syntax {
        let name = files::split(path).1;
        let is_json = name.ends_with(".json");
        if hcl::is_configuration(name) || name.ends_with(".tfvars") || name.ends_with(".hcl") {
            if is_json { Syntax::JsonConfiguration } else { Syntax::Hcl }
        } else if !name.ends_with(".tfvars.json") && self.is_terraform_template(name) {
            Syntax::Template { is_json: name.contains(".json") }
        } else if is_json {
            Syntax::Json
        } else {
            Syntax::Plain
        }
    }

    /// Whether `templatefile` may read the file. A call that names no file could read any.
    fn is_terraform_template(&self, name: &str) -> bool {
        let call = crate::pattern!(r#"templatefile\(\s*(?:\\?"(?:[^",\n]*/)?([\w.-]+)\\?"\s*,)?"#);
        let configuration = self.files.0.iter().filter(|(path, _)| hcl::is_configuration(path));
        let mut calls = configuration
            .filter_map(|(_, file)| file.text())
            .flat_map(|text| call.captures_iter(text));
        name.ends_with(".tftpl")
            || calls.any(|call| call.get(1).is_none_or(|named| named.as_str() == name))
    }
}

impl Computed {
    pub fn parse(&self) -> Result<Template, Diagnostic> {
        let file = files::shown(&self.location.file);
        Template::parse(Source::converted(
            &file,
            self.template.clone(),
            vec![(0, self.location.line)],
        ))
    }
}

fn write(pieces: &[(&Part, Piece)], syntax: Syntax) -> Result<Writer, Diagnostic> {
    let mut writer = Writer::new(syntax);
    pieces.iter().try_for_each(|(part, piece)| writer.write(part, piece))?;
    Ok(writer)
}

fn render_path(template: &str, origin: &str, scope: &Scope) -> Result<String, Diagnostic> {
    if !template.contains('{') {
        return Ok(template.to_owned());
    }
    let template = Template::parse(Source::new(origin, template.to_owned()))?;
    let path = write(&template.evaluate(scope)?, Syntax::Plain)?.text;
    let is_plain = |name: &str| {
        !matches!(name, "" | "." | "..")
            && !name.contains(|c: char| c == '\\' || c.is_control())
            && !crate::create::is_working_data(name)
    };
    if path.split('/').all(is_plain) {
        return Ok(path);
    }
    let problem = format!(
        "the file's name becomes {path:?}, which is not a plain path inside the output folder"
    );
    Err(Diagnostic::in_file(origin, problem).help("change the input that the name is made from"))
}
