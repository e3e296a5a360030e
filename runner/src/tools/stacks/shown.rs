//! A generated root's plan, as if OpenTofu knew Stacks.

use cairn_stacks::{Names, SENSITIVE_OUTPUTS, output_name};
use serde_json::Value;

use crate::tools::terraform::plan::SavedPlan;

/// Leaves the user's addresses and the user's outputs, those sensitive only if they really are.
pub fn plan(saved: &mut SavedPlan, names: &Names) {
    for resource in &mut saved.resource_changes {
        for address in resource.previous_address.iter_mut().chain([&mut resource.address]) {
            *address = names.shown(address);
        }
    }
    let flags = saved.output_changes.remove(SENSITIVE_OUTPUTS).unwrap_or_default();
    let outputs = std::mem::take(&mut saved.output_changes).into_iter().filter_map(
        |(generated, mut change)| {
            let before = flags.before[&generated].as_bool().unwrap_or(!change.before.is_null());
            let after = flags.after[&generated].as_bool().unwrap_or_else(|| {
                // Whether a partly unknown value is sensitive is unknown too, so none of it is shown.
                if !change.after.is_null() {
                    (change.after, change.after_unknown) = (Value::Null, true.into());
                }
                false
            });
            // A change of sensitivity alone has to be applied, or readers would go on getting the old one.
            if change.actions == ["no-op"] && before != after {
                change.actions = vec!["update".into()];
            }
            (change.before_sensitive, change.after_sensitive) = (before.into(), after.into());
            Some((output_name(&generated)?, change))
        },
    );
    saved.output_changes = outputs.collect();
}
