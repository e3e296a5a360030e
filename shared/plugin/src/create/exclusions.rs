//! The files that never enter a plugin.

use crate::hcl::is_configuration;
use crate::{File, pattern};

/// What tools leave in a folder: state, downloads and history.
pub(crate) fn is_working_data(name: &str) -> bool {
    let name = name.to_lowercase();
    matches!(name.as_str(), ".terraform" | ".terragrunt-cache" | ".git" | ".cairn")
        || (name.contains(".tfstate") && !is_configuration(&name))
}

/// Why a file or folder of this name is left out. The variable files that are loaded don't come here.
pub(super) fn by_name(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    if is_working_data(&name) {
        Some("it is state, or a tool's own data")
    } else if name.contains(".tfvars") {
        Some("Terraform doesn't load it by itself, and it may hold secrets")
    } else if pattern!(r"^(\.env(rc|\..*)?|\.terraformrc|terraform\.rc|\.tofurc|\.netrc|\.aws|\.ssh|crash(\..*)?\.log)$|\.(tfbackend|tfrc(\.json)?)$").is_match(&name) {
        Some("such files hold credentials")
    } else if pattern!(r"(~|#|\.(bak|backup|orig|old|sw[op]))$").is_match(&name) {
        Some("it is a backup, which may hold secrets")
    } else {
        None
    }
}

/// State, plans and keys can have any name.
pub(super) fn by_content(file: &File) -> Option<&'static str> {
    let text = String::from_utf8_lossy(&file.bytes);
    let has_key = |key: &str| text.contains(&format!("\"{key}\""));
    let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
    if is_json
        && (has_key("lineage") && has_key("serial")
            || has_key("terraform_version") && has_key("format_version"))
    {
        Some("it is state, or a plan")
    } else if text.starts_with("PK") && text.contains("tfplan") {
        Some("it is a saved plan")
    } else if text.contains("PRIVATE KEY-----")
        && pattern!(r"PRIVATE KEY-----(\s|\\n)+[A-Za-z0-9+/-]{9}").is_match(&text)
    {
        Some("it holds a private key")
    } else {
        None
    }
}
