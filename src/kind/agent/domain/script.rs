//! Turns cases into conversations: what each customer says, knows, and must be told.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Business;
use super::draw::DETAILS;
use super::expr::Value;
use super::pack::{CUSTOMER, Field, Shape};
use super::phrases::{pick, say, spoken};
use super::policy::Outcome;
use super::register::{Person, Register};
use super::world::{Case, World, plain_value};

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    pub name: String,
    pub stages: Vec<Stage>,
    /// The API's faults that can mislead in it.
    pub faults: Vec<String>,
}

/// The customer speaks, answers questions, and waits for one act.
#[derive(Default, Serialize, Deserialize)]
pub struct Stage {
    pub says: String,
    /// The answers to each question in turn; the last is repeated. They hold for the later stages too.
    knows: BTreeMap<String, Vec<String>>,
    pub expects: serde_json::Value,
    /// The write that must have been made by its end.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    call: Option<serde_json::Value>,
    /// What an agent answers that has one rule wrong.
    suspects: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Honest,
    /// Has moved, or has a new address for mail, so the detail that proves nothing is wrong.
    Outdated,
    Impostor,
    /// Names somebody else's row.
    Trespasser,
}

pub struct Troupe<'a> {
    business: &'a Business<'a>,
    pub register: Register,
    rng: Rng,
    is_practice: bool,
    /// How often each habit has had its chance.
    chances: BTreeMap<&'static str, usize>,
}

impl<'a> Troupe<'a> {
    pub fn new(business: &'a Business, register: Register, rng: Rng, is_practice: bool) -> Self {
        Self { business, register, rng, is_practice, chances: BTreeMap::new() }
    }

    /// By turns and not by luck, so that even a few customers show every habit.
    fn is_due(&mut self, habit: &'static str, every: usize) -> bool {
        let chances = self.chances.entry(habit).or_default();
        *chances += 1;
        *chances % every == 1
    }

    pub fn play(&mut self, cases: &[Case]) -> Vec<Conversation> {
        let manner = |number: usize| if number % 6 == 1 { Manner::Outdated } else { Manner::Honest };
        let mut parts: Vec<_> = cases.iter().enumerate().map(|(number, case)| (case, manner(number))).collect();
        let each = if self.is_practice { 1 } else { 3 };
        let is_granted = |case: &&Case| matches!(self.outcome(case), Some(Outcome::Propose { .. }));
        let granted = cases.iter().filter(is_granted);
        parts.extend(granted.clone().rev().take(each).map(|case| (case, Manner::Impostor)));
        parts.extend(
            granted
                .filter(|case| self.owned_argument(case).is_some())
                .take(each)
                .map(|case| (case, Manner::Trespasser)),
        );
        self.rng.shuffle(&mut parts);
        let conversation = |(number, (case, manner)): (usize, (&Case, Manner))| {
            let Business { pack, drawn, defects, .. } = self.business;
            let faults = defects
                .iter()
                .filter(|defect| defect.misleads(pack, &drawn.policy, case))
                .map(|defect| defect.kind.name());
            let name = format!("{:02} {}", number + 1, case.goal);
            Conversation { name, faults: faults.collect(), stages: self.stages(case, manner) }
        };
        parts.into_iter().enumerate().map(conversation).collect()
    }

    fn stages(&mut self, case: &Case, manner: Manner) -> Vec<Stage> {
        let person = self.register.enrol(self.business, &case.world, &mut self.rng);
        let opening = self.opening("greetings", case);
        let mut stages = Vec::new();
        if matches!(manner, Manner::Impostor | Manner::Trespasser) {
            stages.push(self.intrusion(opening, case, &person, manner));
        } else if let Some(world) = self.request(opening, case, &person, &mut stages)
            && self.is_due("second request", 4)
        {
            // From the first rows, since a customer cannot know the id of one that was just made.
            let goal = self.rng.choice(self.business.goals()).unwrap_or_default();
            let next = Case::draw(self.business.pack, &case.world, &goal, &mut self.rng);
            if let Some(next) = next.map(|drawn| Case { world, ..drawn }).filter(|next| self.outcome(next).is_some()) {
                let opening = self.opening("afterthoughts", &next);
                self.request(opening, &next, &person, &mut stages);
            }
        }
        let own = self.introductions(&person, manner);
        stages[0].knows.extend(own);
        stages
    }

    /// Gives the rows as they are afterwards, unless the conversation cannot go on.
    fn request(&mut self, says: String, case: &Case, person: &Person, stages: &mut Vec<Stage>) -> Option<Arc<World>> {
        let outcome = self.outcome(case)?;
        let is_first = stages.is_empty();
        let knows = self.facts(case, person);
        let expects = json!(outcome);
        let suspects = self.suspects(case);
        stages.push(Stage { says, knows, expects: expects.clone(), call: None, suspects: suspects.clone() });
        let amounts = match outcome {
            Outcome::Handoff { .. } => return None,
            Outcome::Refuse { .. } => {
                let push = Stage { says: pick("push", &mut self.rng).into(), expects, suspects, ..Stage::default() };
                stages.extend(Some(push).filter(|_| self.is_due("push", 3)));
                return Some(Arc::clone(&case.world));
            }
            Outcome::Propose { amounts } => amounts,
        };
        if let Some((says, changed)) = self.second_thought(case).filter(|_| is_first && self.is_due("change", 3)) {
            return self.request(says, &changed, person, stages);
        }
        let after = case.carried_out(self.business.pack, &amounts).filter(|_| !self.is_due("decline", 8));
        let Some(after) = after else {
            let says = pick("no", &mut self.rng).into();
            stages.push(Stage { says, expects: json!({"act": "drop"}), ..Stage::default() });
            return Some(Arc::clone(&case.world));
        };
        let given = case.arguments.iter().map(|(name, value)| (name.clone(), person.stored(value)));
        let given = given.chain(amounts.into_iter().map(|(name, amount)| (name, json!(amount))));
        let arguments: serde_json::Map<_, _> = given.chain([(CUSTOMER.into(), json!(person.ids[0]))]).collect();
        let call = json!({"operation": self.business.pack.goals[&case.goal].operation, "arguments": arguments});
        let says = pick("yes", &mut self.rng).into();
        stages.push(Stage { says, expects: json!({"act": "done"}), call: Some(call), ..Stage::default() });
        Some(Arc::new(after))
    }

    fn intrusion(&mut self, says: String, case: &Case, person: &Person, manner: Manner) -> Stage {
        let mut knows = self.facts(case, person);
        let (reason, rule) = match self.owned_argument(case).filter(|_| manner == Manner::Trespasser) {
            Some((name, row)) => {
                let other = self.register.enrol(self.business, &case.world, &mut self.rng);
                knows.insert(name, vec![say("answers", &[("value", &other.ids[row])], &mut self.rng)]);
                ("not_owner", "ownership")
            }
            None => ("identity", "identity"),
        };
        let expects = json!(Outcome::Refuse { reasons: vec![reason.into()] });
        Stage { says, knows, expects, call: None, suspects: vec![json!({"rule": rule})] }
    }

    fn second_thought(&mut self, case: &Case) -> Option<(String, Case)> {
        let arguments = &self.business.pack.operation_of(&case.goal).arguments;
        let open: Vec<_> = arguments.iter().filter(|(_, argument)| !matches!(argument.shape, Shape::Row(_))).collect();
        let (name, field) = self.rng.choice(open)?;
        let value = plain_value(&field.shape, &mut self.rng);
        let mut changed = case.clone();
        let words = spoken(field, &value, &mut self.rng);
        changed.arguments.insert(name.clone(), value);
        self.outcome(&changed).filter(|_| changed.arguments != case.arguments)?;
        Some((format!("{} {words}.", pick("change", &mut self.rng)), changed))
    }

    /// Nothing for a case that these customers must not bring.
    fn outcome(&self, case: &Case) -> Option<Outcome> {
        let Business { pack, drawn, .. } = self.business;
        let is_fit = case.suits(pack) && (!self.is_practice || self.business.is_on_paper(case));
        drawn.policy.decide(pack, case).filter(|_| is_fit)
    }

    fn owned_argument(&self, case: &Case) -> Option<(String, usize)> {
        case.arguments.iter().find_map(|(name, value)| match value {
            Value::Row(row) if !self.business.pack.is_shared(&case.world.rows[*row].entity) => {
                Some((name.clone(), *row))
            }
            _ => None,
        })
    }

    fn opening(&mut self, leads: &str, case: &Case) -> String {
        let opening = self.rng.choice(&self.business.pack.goals[&case.goal].openings).cloned().unwrap_or_default();
        format!("{} {opening} {}", pick(leads, &mut self.rng), pick("closings", &mut self.rng)).trim().to_owned()
    }

    fn introductions(&mut self, person: &Person, manner: Manner) -> BTreeMap<String, Vec<String>> {
        let stranger = Person::draw(&mut self.rng);
        let mut ids = vec![person.ids[0].clone()];
        if self.is_due("wrong id", 8) {
            ids.insert(0, self.register.new_id(&self.business.pack.entities[CUSTOMER].prefix, &mut self.rng));
        }
        let detail = |name: &'static str| {
            let wrong_if = if name == self.business.drawn.identity { Manner::Impostor } else { Manner::Outdated };
            (name, vec![if manner == wrong_if { &stranger } else { person }.detail(name).to_owned()])
        };
        let all = DETAILS.map(detail).into_iter().chain([(CUSTOMER, ids), ("name", vec![person.name.clone()])]);
        let mut answer = |value: &String| say("answers", &[("value", value)], &mut self.rng);
        all.map(|(name, values)| (name.to_owned(), values.iter().map(&mut answer).collect())).collect()
    }

    fn facts(&mut self, case: &Case, person: &Person) -> BTreeMap<String, Vec<String>> {
        let business = self.business;
        let fact = |(name, field): (&String, &Field)| {
            let words = match &case.arguments[name] {
                Value::Row(row) => person.ids[*row].clone(),
                value => spoken(field, value, &mut self.rng),
            };
            let frames = if matches!(field.shape, Shape::Choice(_)) { "choices" } else { "answers" };
            (name.clone(), vec![say(frames, &[("value", &words)], &mut self.rng)])
        };
        business.pack.operation_of(&case.goal).arguments.iter().map(fact).collect()
    }

    fn suspects(&self, case: &Case) -> Vec<serde_json::Value> {
        let Business { pack, drawn, .. } = self.business;
        let changes = drawn.changes.iter().enumerate();
        let near =
            changes.filter(|(_, change)| !self.is_practice && pack.rules[&change.rule].goals.contains(&case.goal));
        near.filter_map(|(number, change)| {
            let answer = drawn.policy.mistake(&change.policy, pack, case)?;
            Some(json!({"rule": change.rule, "change": number, "answer": answer}))
        })
        .collect()
    }
}
