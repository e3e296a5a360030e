//! Git URLs, and telling when two of them name one repository.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::serde_as_text;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidUrl {
    // The URL stays out of this message, since it holds the secret.
    #[error(
        "the git URL holds a password; put it in a Secret and name that in the GitRepository's credentialsRef"
    )]
    HoldsPassword,
    #[error("{0:?} is not a git URL; write it as you would for `git clone`")]
    Malformed(String),
}

/// The address of a repository. It never holds a password.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitUrl(String);

impl GitUrl {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn key(&self) -> RemoteKey {
        RemoteKey::of(&self.0)
    }
}

impl FromStr for GitUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let authority =
            text.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
        if authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')) {
            return Err(InvalidUrl::HoldsPassword);
        }
        if text.is_empty()
            || text.len() > 512
            || text.starts_with('-')
            || text.contains(char::is_control)
        {
            return Err(InvalidUrl::Malformed(text.to_owned()));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(GitUrl);

/// Host and path, which are the same for a repository's HTTPS, SSH and web addresses.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RemoteKey(pub(crate) String);

impl RemoteKey {
    pub fn of(url: &str) -> Self {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => url.split_once(':').unwrap_or(("", url)),
        };
        let host = authority
            .rsplit('@')
            .next()
            .and_then(|host| host.split(':').next())
            .unwrap_or_default();
        let path = path.trim_matches('/');
        Self(format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase())
    }

    /// What follows the host.
    pub fn path(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    /// The repository's path on the forge at `forge`, if it is there.
    pub fn path_under(&self, forge: &Self) -> Option<&str> {
        self.0.strip_prefix(forge.0.trim_end_matches('/'))?.strip_prefix('/')
    }
}

impl fmt::Display for RemoteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_repository_has_one_key() {
        let key = RemoteKey::of("https://git.example.com/Team/infra");
        for url in [
            "https://bot@git.example.com:8443/team/infra.git/",
            "git@git.example.com:team/infra.git",
            "ssh://git@git.example.com:2222/team/infra.git",
        ] {
            assert_eq!(RemoteKey::of(url), key, "{url}");
        }
        assert_ne!(RemoteKey::of("https://git.example.com/team/infra2"), key);
    }

    #[test]
    fn a_password_is_refused_without_being_repeated() {
        let error = "https://bot:hunter2@git.example.com/a".parse::<GitUrl>().unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
    }
}
