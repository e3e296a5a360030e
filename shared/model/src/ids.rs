//! Typed identifiers. Each is checked when parsed, so it is safe in a key, a path or a header.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Digest, serde_as_text};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid {kind}: {rule}")]
pub struct InvalidName {
    text: String,
    kind: &'static str,
    rule: &'static str,
}

macro_rules! identifier {
    ($(#[$doc:meta])* $type:ident, $kind:literal, $rule:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(String);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(text) {
                    Ok(Self(text.to_owned()))
                } else {
                    Err(InvalidName { text: text.to_owned(), kind: $kind, rule: $rule })
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        serde_as_text!($type);
    };
}

fn is_word(text: &str, longest: usize, punctuation: &str) -> bool {
    text.len() <= longest
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

identifier!(
    /// The name or namespace of a definition.
    Name,
    "name",
    "use at most 253 letters, digits, '.', '_' and '-', starting with a letter or digit",
    |text| is_word(text, 253, "._-")
);

identifier!(
    /// Unique in an installation. Discovered stacks are named by their path, so it may hold `/`.
    StackName,
    "stack name",
    "use 1 to 253 bytes with no ':' or control characters, and no empty, '.' or '..' part between slashes",
    |text| {
        text.len() <= 253
            && !text.contains(|c: char| c == ':' || c.is_control())
            && text.split('/').all(|part| !matches!(part, "" | "." | ".."))
    }
);

identifier!(
    UserName,
    "user name",
    "use at most 128 letters, digits, '.', '_', '-', '+' and '@', starting with a letter or digit",
    |text| is_word(text, 128, "._-+@")
);

identifier!(
    /// Sorts by creation time.
    RolloutId,
    "rollout id",
    "it has 14 lowercase letters and digits",
    |text| text.len() == 14 && text.bytes().all(|byte| BASE32.contains(&byte))
);

identifier!(
    /// The embedded process that is to start a run's task, so that the task gets its environment.
    HostId,
    "host id",
    "use letters and digits",
    |text| is_word(text, 64, "")
);

const BASE32: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

impl RolloutId {
    pub fn new(now: Timestamp, entropy: u32) -> Self {
        let digits = |value: u64, count: u32| {
            (0..count)
                .rev()
                .map(move |place| char::from(BASE32[(value >> (5 * place)) as usize % 32]))
        };
        Self(
            digits(now.as_millisecond().unsigned_abs(), 9)
                .chain(digits(entropy.into(), 5))
                .collect(),
        )
    }

    /// The run of the member at `index`. Deriving it makes starting a member twice harmless.
    pub fn run(&self, index: usize) -> RunId {
        RunId { rollout: self.clone(), index }
    }
}

/// `ROLLOUT-INDEX`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId {
    pub rollout: RolloutId,
    pub index: usize,
}

impl FromStr for RunId {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        text.split_once('-')
            .and_then(|(rollout, index)| {
                Some(Self { rollout: rollout.parse().ok()?, index: index.parse().ok()? })
            })
            .ok_or_else(|| InvalidName {
                text: text.to_owned(),
                kind: "run id",
                rule: "`cairn runs` lists the ids",
            })
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}", self.rollout, self.index))
    }
}

serde_as_text!(RunId);

/// One launch of a task for a run. A run that waits for approval has at least two.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attempt {
    pub run: RunId,
    /// Counts from 1.
    pub number: u32,
}

/// `RUN_NUMBER`, which fits ECS's `startedBy` and `clientToken`.
impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.run, self.number)
    }
}

impl FromStr for Attempt {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        text.split_once('_')
            .and_then(|(run, number)| {
                Some(Self { run: run.parse().ok()?, number: number.parse().ok()? })
            })
            .ok_or_else(|| InvalidName {
                text: text.to_owned(),
                kind: "attempt",
                rule: "it reads RUN_NUMBER",
            })
    }
}

/// Whatever the launcher calls a task: on AWS, its ARN.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskId(pub String);

/// One piece of state: `STACK`, or `STACK:DEPLOYMENT` for a Terraform Stack.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetName {
    pub stack: StackName,
    pub deployment: Option<String>,
}

impl TargetName {
    /// A form for object keys and folders. The hash tells apart names that read alike in it,
    /// also on file systems that ignore case.
    pub fn slug(&self) -> String {
        let name = self.to_string();
        let readable: String = name
            .chars()
            .take(80)
            .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
            .collect();
        format!("{readable}-{}", Digest::of(name).short())
    }

    /// Whether the command-line name `selector` means this target: by itself, or by its stack.
    pub fn is_selected_by(&self, selector: &TargetName) -> bool {
        self.stack == selector.stack
            && (selector.deployment.is_none() || selector.deployment == self.deployment)
    }
}

impl From<StackName> for TargetName {
    fn from(stack: StackName) -> Self {
        Self { stack, deployment: None }
    }
}

impl FromStr for TargetName {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let Some((stack, deployment)) = text.split_once(':') else {
            return text.parse::<StackName>().map(Self::from);
        };
        if deployment.is_empty() || deployment.len() > 253 || deployment.contains(char::is_control)
        {
            return Err(InvalidName {
                text: text.to_owned(),
                kind: "target",
                rule: "write STACK or STACK:DEPLOYMENT",
            });
        }
        Ok(Self { stack: stack.parse()?, deployment: Some(deployment.to_owned()) })
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.deployment {
            Some(deployment) => f.pad(&format!("{}:{deployment}", self.stack)),
            None => self.stack.fmt(f),
        }
    }
}

serde_as_text!(TargetName);

/// `NAMESPACE/NAME`. A bare name means the default namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    pub namespace: Name,
    pub name: Name,
}

/// The namespace of definitions that state none, and the name of the default cluster.
impl Default for Name {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl FromStr for ObjectRef {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        Ok(match text.split_once('/') {
            Some((namespace, name)) => Self { namespace: namespace.parse()?, name: name.parse()? },
            None => Self { namespace: Name::default(), name: text.parse()? },
        })
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

serde_as_text!(ObjectRef);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rollout_ids_sort_by_time_whatever_their_entropy() {
        let at = |millisecond| Timestamp::from_millisecond(millisecond).unwrap();
        let earlier = RolloutId::new(at(1_800_000_000_031), u32::MAX);
        let later = RolloutId::new(at(1_800_000_000_032), 0);
        assert!(earlier < later);
        let attempt = Attempt { run: later.run(12), number: 3 };
        assert_eq!(attempt.to_string().parse(), Ok(attempt));
    }

    #[test]
    fn a_stack_name_cannot_climb_out_of_a_folder() {
        for name in ["", "..", "a/../b", "/a", "a/", "a:b", "a\nb"] {
            assert!(name.parse::<StackName>().is_err(), "{name:?}");
        }
        assert!("envs/Pré prod".parse::<StackName>().is_ok());
    }

    #[test]
    fn names_that_read_alike_get_different_slugs() {
        let slug = |name: &str| name.parse::<TargetName>().unwrap().slug().to_lowercase();
        assert_ne!(slug("a/b"), slug("a:b"));
        assert_ne!(slug("App"), slug("app"));
    }
}
