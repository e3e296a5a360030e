//! Changes made behind Cairn's back: when to look for them, and which to pass over.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Action, AttributeChange, Plan, ResourceChange, Shown};
use crate::{Digest, RunId, StackName};

const LONGEST_SPREAD: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cron {
    pub crontab: String,
    pub time_zone: String,
    /// Repairs need no person.
    pub auto_approve: bool,
}

impl Cron {
    /// The stack's first check after `now`. Each stack is late by a share of its period that is
    /// always the same, so that a hundred `@hourly` stacks don't all start on the hour.
    pub fn next(&self, stack: &StackName, now: Timestamp) -> Result<Timestamp, String> {
        let next = self.after(now)?;
        let spread = (self.after(next)?.duration_since(next) / 4).min(LONGEST_SPREAD);
        Ok(next + spread * i32::from(Digest::of(stack.as_str()).as_ref()[0]) / 256)
    }

    /// The first time after `time` that the crontab names.
    pub fn after(&self, time: Timestamp) -> Result<Timestamp, String> {
        let pattern = self.crontab.parse::<croner::Cron>().map_err(|error| error.to_string())?;
        let local = time.in_tz(&self.time_zone).map_err(|error| error.to_string())?;
        let next = pattern.find_next_occurrence(&local, false);
        next.map(|it| it.timestamp()).map_err(|_| "no date ever matches it".to_owned())
    }
}

/// Drift that is expected. In both kinds of pattern, `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoreRule {
    pub resource: String,
    /// Empty for the whole resource.
    pub attributes: Vec<String>,
}

/// What makes a run a check of the last applied code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriftCheck {
    pub ignore: Vec<IgnoreRule>,
    /// The plan may hold changes of Cairn's own: part of newer code is applied, or a secret has a
    /// new value. Then only resources that the refresh found changed count.
    pub only_refreshed: bool,
}

/// What the latest check of a target found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drift {
    /// Of the plan that shows it.
    pub changes: Digest,
    /// The first check that found just this.
    pub found_by: RunId,
    pub repair: Option<RunId>,
}

impl DriftCheck {
    /// Leaves in `plan` what counts as drift, and says whether there is any.
    pub fn sift(&self, plan: &mut Plan) -> bool {
        plan.resources.retain_mut(|resource| !self.passes_over(resource));
        plan.resources
            .iter()
            .any(|resource| !matches!(resource.action, Action::Read | Action::Invoke))
    }

    fn passes_over(&self, resource: &mut ResourceChange) -> bool {
        let rules: Vec<_> =
            self.ignore.iter().filter(|rule| covers(&rule.resource, &resource.address)).collect();
        if rules.iter().any(|rule| rule.attributes.is_empty()) {
            return true;
        }
        if !matches!(resource.action, Action::Update | Action::Replace) {
            return false;
        }
        let is_ignored = |attribute: &AttributeChange| {
            rules.iter().flat_map(|rule| &rule.attributes).any(|it| covers(it, &attribute.path))
        };
        let count = resource.attributes.len();
        resource.attributes.retain(|attribute| !is_ignored(attribute));
        // Computed attributes become unknown only as a result of the ignored ones.
        let is_side_effect =
            |it: &AttributeChange| it.after == Some(Shown::Unknown) && !it.forces_replacement;
        resource.attributes.len() < count && resource.attributes.iter().all(is_side_effect)
    }
}

/// Whether `pattern` matches `path`, or something that it is a part of.
fn covers(pattern: &str, path: &str) -> bool {
    let ends = path.match_indices(['.', '[']).map(|(at, _)| at).chain([path.len()]);
    ends.into_iter().any(|end| matches(pattern, &path[..end]))
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, starred)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = starred.rsplit_once('*').unwrap_or(("", starred));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.is_some_and(|text| {
        middle.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(crontab: &str, stack: &str, now: &str) -> Result<Timestamp, String> {
        let time_zone = "Europe/Berlin".into();
        let cron = Cron { crontab: crontab.into(), time_zone, auto_approve: false };
        cron.next(&stack.parse().unwrap(), now.parse().unwrap())
    }

    #[test]
    fn checks_follow_the_zones_clock_and_are_spread_over_ten_minutes() {
        for (now, six) in
            [("2027-01-04T12:00Z", "2027-01-05T05:00Z"), ("2027-03-27T12:00Z", "2027-03-28T04:00Z")]
        {
            let late =
                |stack| next("0 6 * * *", stack, now).unwrap().duration_since(six.parse().unwrap());
            let delays = ["a", "b", "c"].map(late);
            assert!(delays.iter().all(|it| (SignedDuration::ZERO..LONGEST_SPREAD).contains(it)));
            assert!(delays[0] != delays[1] && delays[1] != delays[2]);
        }
    }

    #[test]
    fn a_crontab_that_never_fires_is_an_error() {
        assert!(next("0 0 31 2 *", "a", "2027-01-04T12:00Z").is_err());
    }

    #[test]
    fn a_pattern_covers_whole_parts_of_a_path() {
        for (pattern, path, expected) in [
            ("tags", "tags.owner", true),
            ("tags", "tags_all.owner", false),
            ("aws_instance.web", "aws_instance.web[0]", true),
            ("*aws_instance.*", "module.app.aws_instance.web", true),
            ("aws_*.web", "aws_instance.webhook", false),
            ("a*b*a", "aba", true),
            ("a*a", "a", false),
        ] {
            assert_eq!(covers(pattern, path), expected, "{pattern} {path}");
        }
    }

    #[test]
    fn an_ignored_attribute_hides_neither_another_nor_a_deletion() {
        let rule = IgnoreRule { resource: "*".into(), attributes: vec!["size".into()] };
        let check = DriftCheck { ignore: vec![rule], only_refreshed: false };
        let has_drift = |action, attributes: &[(&str, Shown)]| {
            let attributes = attributes.iter().cloned().map(|(path, after)| AttributeChange {
                path: path.into(),
                before: None,
                after: Some(after),
                forces_replacement: false,
            });
            let resource = ResourceChange::new("group.web".into(), action, attributes.collect());
            check.sift(&mut Plan { resources: vec![resource], ..Plan::default() })
        };
        let size = || ("size", Shown::Value(3.into()));
        assert!(!has_drift(Action::Update, &[size(), ("etag", Shown::Unknown)]));
        assert!(has_drift(Action::Update, &[size(), ("key", Shown::Sensitive)]));
        assert!(has_drift(Action::Create, &[size()]));
    }
}
