//! An input that applies only when an earlier one has a certain value.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use cairn_definitions::Field;
use serde_json::Value;

use super::Input;
use crate::datum::Datum;

#[derive(Debug, Clone)]
pub(crate) struct Condition {
    variable: String,
    operator: Operator,
    value: Value,
}

#[derive(Debug, Clone, Copy)]
enum Operator {
    Compare(fn(Ordering) -> bool),
    ContainsAny,
    ContainsAll,
}

const OPERATORS: [(&str, Operator); 8] = [
    ("==", Operator::Compare(Ordering::is_eq)),
    ("!=", Operator::Compare(Ordering::is_ne)),
    ("<", Operator::Compare(Ordering::is_lt)),
    ("<=", Operator::Compare(Ordering::is_le)),
    (">", Operator::Compare(Ordering::is_gt)),
    (">=", Operator::Compare(Ordering::is_ge)),
    ("containsAny", Operator::ContainsAny),
    ("containsAll", Operator::ContainsAll),
];

impl Condition {
    pub fn read(field: &Field, earlier: &[Input]) -> Option<Self> {
        let condition = field.object(&["variable", "operator", "value"])?;
        let variable = condition.require("variable")?;
        let name = variable.word()?;
        let is_known = earlier.iter().any(|input| input.name == name && !input.is_secret);
        Some(Self {
            variable: variable.ensure(
                name,
                is_known,
                "must name an earlier input that is no secret",
            )?,
            operator: condition.require("operator")?.one_of(&OPERATORS)?,
            value: condition.require("value")?.data()?,
        })
    }

    pub fn holds(&self, earlier: &BTreeMap<String, Datum>) -> bool {
        let actual = earlier.get(&self.variable).unwrap_or(&Datum::NULL);
        let (has, wanted) = (texts(&actual.json()), texts(&self.value));
        match self.operator {
            Operator::ContainsAny => wanted.iter().any(|item| has.contains(item)),
            Operator::ContainsAll => wanted.iter().all(|item| has.contains(item)),
            Operator::Compare(is_met) => {
                let number = |texts: &[String]| texts.first()?.parse::<f64>().ok();
                match (actual, number(&has), number(&wanted)) {
                    (Datum::Number(_), Some(has), Some(wanted)) => is_met(has.total_cmp(&wanted)),
                    _ => is_met(has.cmp(&wanted)),
                }
            }
        }
    }
}

/// The items of a list, or the value alone.
fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| Datum::Json(item.clone()).text()).collect()
}
