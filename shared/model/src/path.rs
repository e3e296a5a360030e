use std::fmt;
use std::str::FromStr;

use crate::serde_as_text;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the path {0:?} leaves the repository; use a relative path that stays inside it")]
pub struct InvalidPath(String);

/// A normalised path that stays inside a repository. The default is the repository's top.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(String);

impl RepoPath {
    /// Follows `relative` from here, resolving `.` and `..` without looking at any file.
    pub fn join(&self, relative: &str) -> Result<Self, InvalidPath> {
        let leaves = || InvalidPath(relative.to_owned());
        if relative.starts_with('/') || relative.contains('\0') {
            return Err(leaves());
        }
        let mut parts: Vec<&str> = self.parts().collect();
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or_else(leaves)?),
                name => parts.push(name),
            }
        }
        Ok(Self(parts.join("/")))
    }

    /// Empty for the top of the repository.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    pub fn parent(&self) -> Option<Self> {
        self.join("..").ok()
    }

    pub fn file_name(&self) -> &str {
        self.parts().next_back().unwrap_or_default()
    }

    /// Whether this is `folder` or lies under it.
    pub fn is_within(&self, folder: &Self) -> bool {
        folder.is_top()
            || self
                .0
                .strip_prefix(&folder.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl FromStr for RepoPath {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        Self::default().join(text)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_top() { "." } else { &self.0 })
    }
}

serde_as_text!(RepoPath);

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RepoPath {
        text.parse().unwrap()
    }

    #[test]
    fn joining_normalises_and_refuses_to_leave() {
        assert_eq!(path("./envs//prod/").join("../../modules/db"), Ok(path("modules/db")));
        assert!(path("envs").join("../../etc").is_err());
        assert!(path("envs").join("/etc").is_err());
    }

    #[test]
    fn a_sibling_with_the_same_prefix_is_not_within() {
        assert!(path("app/main.tf").is_within(&path("app")));
        assert!(!path("app2/main.tf").is_within(&path("app")));
    }
}
