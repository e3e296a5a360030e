//! The tokens that `cairn login` keeps, each for one address.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Context;
use cairn_model::connection::ServiceUrl;

use crate::project::variable;

fn file() -> Option<PathBuf> {
    let folder = variable("XDG_CONFIG_HOME").map(PathBuf::from);
    Some(
        folder
            .or_else(|| Some(std::env::home_dir()?.join(".config")))?
            .join("cairn/credentials.toml"),
    )
}

fn read() -> anyhow::Result<BTreeMap<String, String>> {
    let Some(file) = file() else { return Ok(BTreeMap::new()) };
    let text = match fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("reading {}", file.display()))?,
    };
    // The parser's own message would quote a token.
    toml::from_str(&text)
        .ok()
        .with_context(|| format!("{} is broken; delete it, and log in again", file.display()))
}

pub fn token(url: &ServiceUrl) -> anyhow::Result<Option<String>> {
    Ok(read()?.remove(url.as_str()))
}

/// Only its owner can read the file, whose path is returned.
pub fn store(url: &ServiceUrl, token: Option<String>) -> anyhow::Result<PathBuf> {
    let (mut tokens, file) =
        (read()?, file().context("there is no home folder; set XDG_CONFIG_HOME")?);
    tokens.remove(url.as_str());
    tokens.extend(token.map(|token| (url.to_string(), token)));
    let write = || {
        let folder = file.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all(toml::to_string(&tokens)?.as_bytes())?;
        anyhow::Ok(new.persist(&file)?)
    };
    write().with_context(|| format!("writing {}", file.display()))?;
    Ok(file)
}
