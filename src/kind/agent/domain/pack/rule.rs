//! A rule, with the values that its parameters can be drawn from.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::kind::agent::domain::expr::{Expr, Value};
use crate::kind::agent::domain::phrases::dollars;

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Rule {
    pub goals: Vec<String>,
    pub topic: String,
    /// More words by which a question to the client can name it.
    pub words: Vec<String>,
    pub always: bool,
    /// Each parameter's possible values, each with the form in which a record gives it.
    pub values: BTreeMap<String, Vec<(Value, String)>>,
    pub when: Expr,
    pub effect: Effect,
    pub says: Vec<String>,
}

#[derive(Clone)]
pub enum Effect {
    Refuse(String),
    Handoff(String),
    Amount(Step, String, Expr),
    Lifts(Vec<String>),
}

/// In the order in which they apply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Sets,
    Adds,
    Cuts,
    Caps,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    goals: Vec<String>,
    topic: String,
    #[serde(default)]
    words: Vec<String>,
    #[serde(default)]
    always: bool,
    #[serde(default)]
    values: BTreeMap<String, Values>,
    #[serde(default)]
    when: Expr,
    refuse: Option<String>,
    handoff: Option<String>,
    lifts: Option<Vec<String>>,
    sets: Option<BTreeMap<String, Expr>>,
    adds: Option<BTreeMap<String, Expr>>,
    cuts: Option<BTreeMap<String, Expr>>,
    caps: Option<BTreeMap<String, Expr>>,
    says: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Values {
    Money(Vec<u32>),
    Number(Vec<u32>),
    Choice(Vec<String>),
}

impl TryFrom<Written> for Rule {
    type Error = String;

    fn try_from(rule: Written) -> Result<Self, String> {
        let steps =
            [(Step::Sets, rule.sets), (Step::Adds, rule.adds), (Step::Cuts, rule.cuts), (Step::Caps, rule.caps)];
        let amounts = steps
            .into_iter()
            .flat_map(|(step, all)| all.into_iter().flatten().map(move |(name, by)| Effect::Amount(step, name, by)));
        let others =
            [rule.refuse.map(Effect::Refuse), rule.handoff.map(Effect::Handoff), rule.lifts.map(Effect::Lifts)];
        let Ok([effect]) = <[_; 1]>::try_from(Vec::from_iter(amounts.chain(others.into_iter().flatten()))) else {
            return Err("give exactly one of refuse, handoff, lifts, sets, adds, cuts and caps".into());
        };
        let listed = |values| match values {
            Values::Money(all) => all
                .into_iter()
                .map(|amount| i64::from(amount) * 100)
                .map(|cents| (Value::Number(cents), dollars(cents)))
                .collect(),
            Values::Number(all) => {
                all.into_iter().map(|number| (Value::Number(number.into()), number.to_string())).collect()
            }
            Values::Choice(all) => {
                all.into_iter().map(|choice| (Value::Word(choice.clone()), choice.replace('_', " "))).collect()
            }
        };
        let Written { goals, topic, words, always, values, when, says, .. } = rule;
        let values = values.into_iter().map(|(name, all)| (name, listed(all))).collect();
        Ok(Self { goals, topic, words, always, values, when, effect, says })
    }
}
