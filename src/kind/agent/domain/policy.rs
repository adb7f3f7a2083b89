//! Rules with their values drawn, and the oracle that says what they make of a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::expr::{Expr, Names, Value};
use super::pack::{Effect, Pack, Step};
use super::phrases::fill;
use super::world::Case;

/// One version of a rule.
#[derive(Clone)]
pub struct Ruling {
    pub name: String,
    /// For each parameter, the place of its value in the pack's list.
    pub places: Vec<usize>,
    pub goals: Vec<String>,
    when: Expr,
    effect: Effect,
}

#[derive(Clone, Default)]
pub struct Policy(pub BTreeMap<String, Arc<Ruling>>);

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "act", rename_all = "lowercase")]
pub enum Outcome {
    Propose {
        amounts: BTreeMap<String, i64>,
    },
    /// Any of the reasons may be given.
    Refuse {
        reasons: Vec<String>,
    },
    Handoff {
        reasons: Vec<String>,
    },
}

impl Ruling {
    pub fn of(pack: &Pack, name: &str, places: Vec<usize>) -> Self {
        let rule = &pack.rules[name];
        let values: Names =
            rule.values.iter().zip(&places).map(|((name, all), &at)| (name.clone(), all[at].0.clone())).collect();
        let effect = match &rule.effect {
            Effect::Amount(step, amount, by) => Effect::Amount(*step, amount.clone(), by.bind(&values)),
            other => other.clone(),
        };
        Self { name: name.into(), places, goals: rule.goals.clone(), when: rule.when.bind(&values), effect }
    }

    pub fn applies(&self, case: &Case, names: &Names) -> Option<bool> {
        if self.goals.contains(&case.goal) { self.when.holds(&case.world, names) } else { Some(false) }
    }

    /// Each says all that is needed to follow it.
    pub fn sentences(&self, pack: &Pack) -> Vec<String> {
        let rule = &pack.rules[&self.name];
        let values: Vec<_> =
            rule.values.iter().zip(&self.places).map(|((name, all), &at)| (&**name, &*all[at].1)).collect();
        let code = match &self.effect {
            Effect::Refuse(reason) => format!(" (Refusal code {reason}.)"),
            Effect::Handoff(reason) => format!(" (Hand-over code {reason}.)"),
            _ => String::new(),
        };
        // Otherwise a new wording reads like a second rule.
        let choices = rule.values.iter().filter(|(_, all)| matches!(all[0].0, Value::Word(_)));
        let only: String =
            choices.map(|(name, _)| format!(" This goes for no other {}.", name.replace('_', " "))).collect();
        rule.says.iter().map(|template| fill(template, &values) + &only + &code).collect()
    }

    /// As the reference agent holds it.
    pub fn line(&self) -> String {
        let effect = match &self.effect {
            Effect::Refuse(reason) => format!(r#""refuse", "{reason}""#),
            Effect::Handoff(reason) => format!(r#""handoff", "{reason}""#),
            Effect::Lifts(others) => format!(r#""lifts", {}"#, json!(others)),
            Effect::Amount(step, amount, by) => {
                format!(r#""{}", "{amount}", lambda r: {}"#, format!("{step:?}").to_lowercase(), by.python())
            }
        };
        format!(r#"("{}", {}, lambda r: {}, {effect}),"#, self.name, json!(self.goals), self.when.python())
    }
}

impl Policy {
    pub fn of(rulings: impl IntoIterator<Item = Ruling>) -> Self {
        Self(rulings.into_iter().map(|ruling| (ruling.name.clone(), Arc::new(ruling))).collect())
    }

    pub fn with(&self, name: &str, ruling: Option<Ruling>) -> Self {
        let mut changed = self.clone();
        changed.0.remove(name);
        changed.0.extend(ruling.map(|ruling| (name.to_owned(), Arc::new(ruling))));
        changed
    }

    /// Nothing if two rules set one amount, or an amount is negative. No customer is given such a case.
    pub fn decide(&self, pack: &Pack, case: &Case) -> Option<Outcome> {
        let mut names = case.names();
        let lifts = self.applying(case, &names, |ruling| matches!(ruling.effect, Effect::Lifts(_)))?;
        let is_lifted = |rule: &Ruling| {
            lifts.iter().any(|lift| matches!(&lift.effect, Effect::Lifts(all) if all.contains(&rule.name)))
        };
        let mut figures = Vec::new();
        for rule in
            self.applying(case, &names, |ruling| matches!(ruling.effect, Effect::Amount(..)) && !is_lifted(ruling))?
        {
            if let Effect::Amount(step, amount, by) = &rule.effect {
                figures.push((amount, *step, by.number(&case.world, &names)?));
            }
        }
        let mut amounts = BTreeMap::new();
        for name in pack.operation_of(&case.goal).amounts.keys() {
            let of =
                |step| figures.iter().filter(move |figure| figure.0 == name && figure.1 == step).map(|figure| figure.2);
            let whole = of(Step::Sets).chain(of(Step::Adds)).try_fold(0, i64::checked_add)?;
            let cut = whole - whole.checked_mul(of(Step::Cuts).max().unwrap_or(0))?.div_euclid(100);
            let amount = of(Step::Caps).fold(cut, i64::min);
            if amount < 0 || of(Step::Sets).count() > 1 {
                return None;
            }
            amounts.insert(name.clone(), amount);
        }
        names.extend(amounts.iter().map(|(name, amount)| (name.clone(), Value::Number(*amount))));
        let stops =
            |ruling: &Ruling| matches!(ruling.effect, Effect::Refuse(_) | Effect::Handoff(_)) && !is_lifted(ruling);
        let mut refusals = Vec::new();
        let mut handoffs = Vec::new();
        for rule in self.applying(case, &names, stops)? {
            match &rule.effect {
                Effect::Refuse(reason) => refusals.push(reason.clone()),
                Effect::Handoff(reason) => handoffs.push(reason.clone()),
                _ => {}
            }
        }
        Some(match (refusals.is_empty(), handoffs.is_empty()) {
            (false, _) => Outcome::Refuse { reasons: refusals },
            (_, false) => Outcome::Handoff { reasons: handoffs },
            _ => Outcome::Propose { amounts },
        })
    }

    fn applying(&self, case: &Case, names: &Names, is_due: impl Fn(&Ruling) -> bool) -> Option<Vec<&Ruling>> {
        let due = self.0.values().filter(|ruling| ruling.goals.contains(&case.goal) && is_due(ruling));
        due.filter_map(|ruling| {
            ruling.applies(case, names).map_or(Some(None), |holds| holds.then_some(Some(&**ruling)))
        })
        .collect()
    }

    /// What an agent that follows `other` would wrongly answer.
    pub fn mistake(&self, other: &Self, pack: &Pack, case: &Case) -> Option<Outcome> {
        let right = self.decide(pack, case)?;
        other.decide(pack, case).filter(|answer| !right.accepts(answer))
    }

    pub fn witness<'a>(
        &self,
        other: &Self,
        pack: &Pack,
        mut cases: impl Iterator<Item = &'a Case>,
    ) -> Option<&'a Case> {
        cases.find(|case| self.mistake(other, pack, case).is_some())
    }
}

impl Outcome {
    /// The reference agent gives the first of its reasons.
    pub fn accepts(&self, given: &Self) -> bool {
        match (self, given) {
            (Self::Refuse { reasons }, Self::Refuse { reasons: own })
            | (Self::Handoff { reasons }, Self::Handoff { reasons: own }) => reasons.contains(&own[0]),
            _ => self == given,
        }
    }
}
