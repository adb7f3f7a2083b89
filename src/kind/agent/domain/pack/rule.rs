//! A rule, with the values that its parameters can be drawn from.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::kind::agent::domain::expr::{Expr, Names, Value};
use crate::kind::agent::domain::phrases::dollars;

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Rule {
    pub goals: Vec<String>,
    pub topic: String,
    /// More words by which a question to the client can name it.
    pub words: Vec<String>,
    pub always: bool,
    /// The possible values of each parameter.
    pub values: BTreeMap<String, Vec<PossibleValue>>,
    pub when: Expr,
    pub effect: Effect,
    pub says: Vec<String>,
}

pub struct PossibleValue {
    pub value: Value,
    /// The form in which a record gives it.
    pub written: String,
}

#[derive(Clone)]
pub enum Effect {
    Refuse(String),
    Handoff(String),
    Amount(Step, String, Expr),
    Lifts(Vec<String>),
}

/// What a rule does to an amount. The steps apply in this order.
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

impl Rule {
    /// Each parameter with the value that has its index.
    pub fn values_at(&self, indexes: &[usize]) -> Names {
        let chosen = self.values.iter().zip(indexes);
        chosen
            .map(|((name, values), &index)| (name.clone(), values[index].value.clone()))
            .collect()
    }
}

impl Values {
    fn into_list(self) -> Vec<PossibleValue> {
        let money = |amount: u32| {
            let cents = i64::from(amount) * 100;
            PossibleValue {
                value: Value::Number(cents),
                written: dollars(cents),
            }
        };
        let number = |number: u32| PossibleValue {
            value: Value::Number(number.into()),
            written: number.to_string(),
        };
        let choice = |word: String| PossibleValue {
            written: word.replace('_', " "),
            value: Value::Word(word),
        };
        match self {
            Self::Money(amounts) => amounts.into_iter().map(money).collect(),
            Self::Number(numbers) => numbers.into_iter().map(number).collect(),
            Self::Choice(words) => words.into_iter().map(choice).collect(),
        }
    }
}

impl TryFrom<Written> for Rule {
    type Error = String;

    fn try_from(rule: Written) -> Result<Self, String> {
        let mut effects = Vec::new();
        effects.extend(rule.refuse.map(Effect::Refuse));
        effects.extend(rule.handoff.map(Effect::Handoff));
        effects.extend(rule.lifts.map(Effect::Lifts));
        let steps = [
            (Step::Sets, rule.sets),
            (Step::Adds, rule.adds),
            (Step::Cuts, rule.cuts),
            (Step::Caps, rule.caps),
        ];
        for (step, formulas) in steps {
            for (amount, formula) in formulas.unwrap_or_default() {
                effects.push(Effect::Amount(step, amount, formula));
            }
        }
        let Ok([effect]) = <[_; 1]>::try_from(effects) else {
            return Err(
                "give exactly one of refuse, handoff, lifts, sets, adds, cuts and caps".into(),
            );
        };
        let Written {
            goals,
            topic,
            words,
            always,
            values,
            when,
            says,
            ..
        } = rule;
        let values = values
            .into_iter()
            .map(|(name, values)| (name, values.into_list()))
            .collect();
        Ok(Self {
            goals,
            topic,
            words,
            always,
            values,
            when,
            effect,
            says,
        })
    }
}
