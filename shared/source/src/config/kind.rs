//! Telling configuration files by their names.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Terraform,
    /// Read by OpenTofu alone, in place of a `.tf` file of the same name.
    Tofu,
    Components,
    Deployments,
    Variables,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FileKind {
    pub role: Role,
    pub is_json: bool,
}

const SUFFIXES: [(&str, Role); 11] = [
    (".tf", Role::Terraform),
    (".tf.json", Role::Terraform),
    (".tofu", Role::Tofu),
    (".tofu.json", Role::Tofu),
    (".tfstack.hcl", Role::Components),
    (".tfstack.json", Role::Components),
    (".tfcomponent.hcl", Role::Components),
    (".tfcomponent.json", Role::Components),
    (".tfdeploy.hcl", Role::Deployments),
    (".tfvars", Role::Variables),
    (".tfvars.json", Role::Variables),
];

impl FileKind {
    pub fn of(name: &str) -> Option<Self> {
        Self::split(name).map(|(_, kind)| kind)
    }

    /// The name without its suffix, and what the suffix means.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        let (stem, role) =
            SUFFIXES.iter().find_map(|(suffix, role)| Some((name.strip_suffix(suffix)?, *role)))?;
        // The tools pass over hidden configuration, but do load `.auto.tfvars`.
        (role == Role::Variables || !name.starts_with('.'))
            .then_some((stem, Self { role, is_json: name.ends_with(".json") }))
    }

    pub fn is_configuration(self) -> bool {
        !self.is_variables()
    }

    pub fn is_variables(self) -> bool {
        self.role == Role::Variables
    }

    pub fn is_stack(self) -> bool {
        matches!(self.role, Role::Components | Role::Deployments)
    }
}
