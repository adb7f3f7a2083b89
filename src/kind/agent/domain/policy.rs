//! Rules with their values drawn, and the oracle that says what they make of a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use serde::Serialize;
use serde_json::json;

use super::expr::{Expr, Names, Value};
use super::pack::{Effect, Pack, Step};
use super::phrases::fill;
use super::world::Case;

/// One version of a rule.
#[derive(Clone)]
pub struct RuleVersion {
    pub name: String,
    /// For each parameter, the index of its value in the pack's list.
    pub value_indexes: Vec<usize>,
    pub goals: Vec<String>,
    when: Expr,
    effect: Effect,
}

#[derive(Clone, Default)]
pub struct Policy {
    pub rules: BTreeMap<String, Arc<RuleVersion>>,
}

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

impl RuleVersion {
    pub fn of(pack: &Pack, name: &str, value_indexes: Vec<usize>) -> Self {
        let rule = &pack.rules[name];
        let values = rule.values_at(&value_indexes);
        let effect = match &rule.effect {
            Effect::Amount(step, amount, formula) => {
                Effect::Amount(*step, amount.clone(), formula.bind(&values))
            }
            other => other.clone(),
        };
        Self {
            name: name.into(),
            value_indexes,
            goals: rule.goals.clone(),
            when: rule.when.bind(&values),
            effect,
        }
    }

    pub fn draw(pack: &Pack, name: &str, rng: &mut Rng) -> Self {
        let indexes = pack.rules[name]
            .values
            .values()
            .map(|values| rng.usize(..values.len()));
        Self::of(pack, name, indexes.collect())
    }

    pub fn applies(&self, case: &Case, names: &Names) -> Option<bool> {
        if self.goals.contains(&case.goal) {
            self.when.holds(&case.world, names)
        } else {
            Some(false)
        }
    }

    /// The rule's wordings. Each says all that is needed to follow it.
    pub fn sentences(&self, pack: &Pack) -> Vec<String> {
        let rule = &pack.rules[&self.name];
        let mut blanks = Vec::new();
        let mut ending = String::new();
        for ((name, values), &index) in rule.values.iter().zip(&self.value_indexes) {
            blanks.push((name.as_str(), values[index].written.as_str()));
            // A choice must be named, or a version with another choice would read like a second
            // rule.
            if matches!(values[index].value, Value::Word(_)) {
                ending += &format!(" This goes for no other {}.", name.replace('_', " "));
            }
        }
        match &self.effect {
            Effect::Refuse(reason) => ending += &format!(" (Refusal code {reason}.)"),
            Effect::Handoff(reason) => ending += &format!(" (Hand-over code {reason}.)"),
            Effect::Amount(..) | Effect::Lifts(_) => {}
        }
        rule.says
            .iter()
            .map(|template| fill(template, &blanks) + &ending)
            .collect()
    }

    /// The rule as one line of the reference agent's `rules.py`.
    pub fn line(&self) -> String {
        let effect = match &self.effect {
            Effect::Refuse(reason) => format!(r#""refuse", "{reason}""#),
            Effect::Handoff(reason) => format!(r#""handoff", "{reason}""#),
            Effect::Lifts(others) => format!(r#""lifts", {}"#, json!(others)),
            Effect::Amount(step, amount, formula) => {
                format!(
                    r#""{}", "{amount}", lambda r: {}"#,
                    format!("{step:?}").to_lowercase(),
                    formula.python()
                )
            }
        };
        format!(
            r#"("{}", {}, lambda r: {}, {effect}),"#,
            self.name,
            json!(self.goals),
            self.when.python()
        )
    }
}

impl Policy {
    pub fn of(versions: impl IntoIterator<Item = RuleVersion>) -> Self {
        let rules = versions
            .into_iter()
            .map(|version| (version.name.clone(), Arc::new(version)));
        Self {
            rules: rules.collect(),
        }
    }

    /// The policy with another version of one rule, or without that rule.
    pub fn with(&self, name: &str, version: Option<RuleVersion>) -> Self {
        let mut changed = self.clone();
        match version {
            Some(version) => changed.rules.insert(name.to_owned(), Arc::new(version)),
            None => changed.rules.remove(name),
        };
        changed
    }

    /// The right answer to a case. Returns `None` if two rules set one amount, or an amount is
    /// negative. No customer is given such a case.
    pub fn decide(&self, pack: &Pack, case: &Case) -> Option<Outcome> {
        let mut names = case.names();
        let mut lifted = Vec::new();
        for rule in self.applying(case, &names, |rule| matches!(rule.effect, Effect::Lifts(_)))? {
            if let Effect::Lifts(others) = &rule.effect {
                lifted.extend(others);
            }
        }
        let is_lifted = |rule: &RuleVersion| lifted.contains(&&rule.name);

        let pricing = self.applying(case, &names, |rule| {
            matches!(rule.effect, Effect::Amount(..)) && !is_lifted(rule)
        })?;
        let mut amounts = BTreeMap::new();
        for name in pack.operation_of(&case.goal).amounts.keys() {
            amounts.insert(name.clone(), work_out(name, &pricing, case, &names)?);
        }
        names.extend(
            amounts
                .iter()
                .map(|(name, amount)| (name.clone(), Value::Number(*amount))),
        );

        let can_end_request = |rule: &RuleVersion| {
            matches!(rule.effect, Effect::Refuse(_) | Effect::Handoff(_)) && !is_lifted(rule)
        };
        let mut refusals = Vec::new();
        let mut handoffs = Vec::new();
        for rule in self.applying(case, &names, can_end_request)? {
            match &rule.effect {
                Effect::Refuse(reason) => refusals.push(reason.clone()),
                Effect::Handoff(reason) => handoffs.push(reason.clone()),
                Effect::Amount(..) | Effect::Lifts(_) => {}
            }
        }
        Some(if !refusals.is_empty() {
            Outcome::Refuse { reasons: refusals }
        } else if !handoffs.is_empty() {
            Outcome::Handoff { reasons: handoffs }
        } else {
            Outcome::Propose { amounts }
        })
    }

    /// The wanted rules whose conditions hold. Returns `None` if a condition cannot be evaluated.
    fn applying(
        &self,
        case: &Case,
        names: &Names,
        is_wanted: impl Fn(&RuleVersion) -> bool,
    ) -> Option<Vec<&RuleVersion>> {
        let mut applying = Vec::new();
        for rule in self.rules.values() {
            if is_wanted(rule) && rule.applies(case, names)? {
                applying.push(&**rule);
            }
        }
        Some(applying)
    }

    /// What an agent that follows `other` would wrongly answer.
    pub fn mistake(&self, other: &Self, pack: &Pack, case: &Case) -> Option<Outcome> {
        let right = self.decide(pack, case)?;
        other
            .decide(pack, case)
            .filter(|answer| !right.accepts(answer))
    }

    /// Whether an agent that follows `other` answers any of these cases wrongly.
    pub fn differs_from<'a>(
        &self,
        other: &Self,
        pack: &Pack,
        mut cases: impl Iterator<Item = &'a Case>,
    ) -> bool {
        cases.any(|case| self.mistake(other, pack, case).is_some())
    }
}

/// One amount under the rules that apply: the basic sum and its surcharges, less the largest cut,
/// within all caps.
fn work_out(amount: &str, rules: &[&RuleVersion], case: &Case, names: &Names) -> Option<i64> {
    let mut figures = Vec::new();
    for rule in rules {
        if let Effect::Amount(step, name, formula) = &rule.effect
            && name == amount
        {
            figures.push((*step, formula.number(&case.world, names)?));
        }
    }
    let of = |wanted: Step| {
        figures
            .iter()
            .filter(move |(step, _)| *step == wanted)
            .map(|(_, figure)| *figure)
    };
    let whole = of(Step::Sets)
        .chain(of(Step::Adds))
        .try_fold(0, i64::checked_add)?;
    let percent_off = of(Step::Cuts).max().unwrap_or(0);
    let reduced = whole - whole.checked_mul(percent_off)?.div_euclid(100);
    let capped = of(Step::Caps).fold(reduced, i64::min);
    (capped >= 0 && of(Step::Sets).count() <= 1).then_some(capped)
}

impl Outcome {
    /// Whether `given` is a right answer where this one is. Of its reasons the first counts, as
    /// with the reference agent.
    pub fn accepts(&self, given: &Self) -> bool {
        match (self, given) {
            (Self::Refuse { reasons }, Self::Refuse { reasons: own })
            | (Self::Handoff { reasons }, Self::Handoff { reasons: own }) => {
                reasons.contains(&own[0])
            }
            _ => self == given,
        }
    }
}
