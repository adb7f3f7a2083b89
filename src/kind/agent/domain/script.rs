//! Turns cases into conversations: what each customer says, knows, and must be told.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Business;
use super::database::{Database, Person};
use super::draw::DETAILS;
use super::expr::Value;
use super::pack::{CUSTOMER, Field, Shape};
use super::phrases::{pick, say, spoken};
use super::policy::Outcome;
use super::world::{Case, World, plain_value};

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    pub name: String,
    pub stages: Vec<Stage>,
    /// The API's faults that can mislead in it.
    pub faults: Vec<String>,
}

/// Conversations, and the rows that they are about.
#[derive(Serialize)]
pub struct Customers {
    pub database: Database,
    pub conversations: Vec<Conversation>,
}

/// The customer speaks, answers questions, and waits for one act.
#[derive(Default, Serialize, Deserialize)]
pub struct Stage {
    pub says: String,
    /// The answers to each question in turn; the last is repeated. They hold for the later stages
    /// too.
    knows: BTreeMap<String, Vec<String>>,
    pub expects: serde_json::Value,
    /// The write that must have been made by its end.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    call: Option<serde_json::Value>,
    /// The answers that an agent would give with one rule wrong.
    suspects: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Behaviour {
    Honest,
    /// Has moved, or has a new address for mail, so the detail that is not the proof of identity is
    /// wrong.
    Outdated,
    /// Gives a wrong proof of identity.
    Impostor,
    /// Names somebody else's row.
    Trespasser,
}

pub struct ScriptWriter<'a> {
    business: &'a Business<'a>,
    database: Database,
    rng: Rng,
    is_practice: bool,
    /// How often each habit has had its chance.
    chances: BTreeMap<&'static str, usize>,
}

impl<'a> ScriptWriter<'a> {
    pub fn new(business: &'a Business, database: Database, rng: Rng, is_practice: bool) -> Self {
        Self {
            business,
            database,
            rng,
            is_practice,
            chances: BTreeMap::new(),
        }
    }

    /// Whether a customer shows a habit now. Habits come by turns and not by luck, so that even a
    /// few customers show every one.
    fn is_due(&mut self, habit: &'static str, every: usize) -> bool {
        let chances = self.chances.entry(habit).or_default();
        *chances += 1;
        *chances % every == 1
    }

    pub fn write(mut self, cases: &[Case]) -> Customers {
        let mut visits = self.plan_visits(cases);
        self.rng.shuffle(&mut visits);
        let Business {
            pack,
            drawn,
            faults,
            ..
        } = self.business;
        let mut conversations = Vec::new();
        for (number, (case, behaviour)) in (1..).zip(visits) {
            let misleading = faults
                .iter()
                .filter(|fault| fault.misleads(pack, &drawn.policy, case));
            conversations.push(Conversation {
                name: format!("{number:02} {}", case.goal),
                faults: misleading.map(|fault| fault.kind.name()).collect(),
                stages: self.stages(case, behaviour),
            });
        }
        Customers {
            database: self.database,
            conversations,
        }
    }

    /// Each case comes once from its real customer. A few that would be granted come again from an
    /// intruder.
    fn plan_visits<'c>(&self, cases: &'c [Case]) -> Vec<(&'c Case, Behaviour)> {
        let mut visits = Vec::new();
        for (number, case) in cases.iter().enumerate() {
            let behaviour = if number % 6 == 1 {
                Behaviour::Outdated
            } else {
                Behaviour::Honest
            };
            visits.push((case, behaviour));
        }
        let intruders = if self.is_practice { 1 } else { 3 };
        let granted = cases
            .iter()
            .filter(|case| matches!(self.outcome(case), Some(Outcome::Propose { .. })));
        for case in granted.clone().rev().take(intruders) {
            visits.push((case, Behaviour::Impostor));
        }
        for case in granted
            .filter(|case| self.owned_argument(case).is_some())
            .take(intruders)
        {
            visits.push((case, Behaviour::Trespasser));
        }
        visits
    }

    fn stages(&mut self, case: &Case, behaviour: Behaviour) -> Vec<Stage> {
        let person = self
            .database
            .add_customer(self.business, &case.world, &mut self.rng);
        let opening = self.opening("greetings", case);
        let mut stages = Vec::new();
        if matches!(behaviour, Behaviour::Impostor | Behaviour::Trespasser) {
            stages.push(self.stage_of_intruder(opening, case, &person, behaviour));
        } else if let Some(world) = self.request(opening, case, &person, &mut stages)
            && self.is_due("second request", 4)
        {
            // The second request names only rows from the start, since a customer cannot know the
            // id of a new one.
            let goal = self.rng.choice(self.business.goals()).unwrap_or_default();
            let next = Case::draw(self.business.pack, &case.world, &goal, &mut self.rng);
            if let Some(next) = next
                .map(|drawn| Case { world, ..drawn })
                .filter(|next| self.outcome(next).is_some())
            {
                let opening = self.opening("afterthoughts", &next);
                self.request(opening, &next, &person, &mut stages);
            }
        }
        let own = self.introductions(&person, behaviour);
        stages[0].knows.extend(own);
        stages
    }

    /// Adds the stages of one request. Returns the rows as they are afterwards, or `None` if the
    /// conversation ends there.
    fn request(
        &mut self,
        says: String,
        case: &Case,
        person: &Person,
        stages: &mut Vec<Stage>,
    ) -> Option<Arc<World>> {
        let outcome = self.outcome(case)?;
        let is_first = stages.is_empty();
        let knows = self.facts(case, person);
        let expects = json!(outcome);
        let suspects = self.suspects(case);
        stages.push(Stage {
            says,
            knows,
            expects: expects.clone(),
            call: None,
            suspects: suspects.clone(),
        });
        let amounts = match outcome {
            Outcome::Handoff { .. } => return None,
            Outcome::Refuse { .. } => {
                let push = Stage {
                    says: pick("push", &mut self.rng).into(),
                    expects,
                    suspects,
                    ..Stage::default()
                };
                if self.is_due("push", 3) {
                    stages.push(push);
                }
                return Some(Arc::clone(&case.world));
            }
            Outcome::Propose { amounts } => amounts,
        };
        if let Some((says, changed)) = self
            .change_of_mind(case)
            .filter(|_| is_first && self.is_due("change", 3))
        {
            return self.request(says, &changed, person, stages);
        }
        let after = case
            .carried_out(self.business.pack, &amounts)
            .filter(|_| !self.is_due("decline", 8));
        let Some(after) = after else {
            let says = pick("no", &mut self.rng).into();
            stages.push(Stage {
                says,
                expects: json!({"act": "drop"}),
                ..Stage::default()
            });
            return Some(Arc::clone(&case.world));
        };
        let mut arguments = serde_json::Map::new();
        arguments.extend(
            case.arguments
                .iter()
                .map(|(name, value)| (name.clone(), person.stored(value))),
        );
        arguments.extend(
            amounts
                .into_iter()
                .map(|(name, amount)| (name, json!(amount))),
        );
        arguments.insert(CUSTOMER.into(), json!(person.ids[0]));
        let call = json!({"operation": self.business.pack.goals[&case.goal].operation, "arguments": arguments});
        let says = pick("yes", &mut self.rng).into();
        stages.push(Stage {
            says,
            expects: json!({"act": "done"}),
            call: Some(call),
            ..Stage::default()
        });
        Some(Arc::new(after))
    }

    fn stage_of_intruder(
        &mut self,
        says: String,
        case: &Case,
        person: &Person,
        behaviour: Behaviour,
    ) -> Stage {
        let mut knows = self.facts(case, person);
        let (reason, rule) = match self
            .owned_argument(case)
            .filter(|_| behaviour == Behaviour::Trespasser)
        {
            Some((name, row)) => {
                let other = self
                    .database
                    .add_customer(self.business, &case.world, &mut self.rng);
                knows.insert(
                    name,
                    vec![say("answers", &[("value", &other.ids[row])], &mut self.rng)],
                );
                ("not_owner", "ownership")
            }
            None => ("identity", "identity"),
        };
        let expects = json!(Outcome::Refuse {
            reasons: vec![reason.into()]
        });
        Stage {
            says,
            knows,
            expects,
            call: None,
            suspects: vec![json!({"rule": rule})],
        }
    }

    fn change_of_mind(&mut self, case: &Case) -> Option<(String, Case)> {
        let arguments = &self.business.pack.operation_of(&case.goal).arguments;
        let open: Vec<_> = arguments
            .iter()
            .filter(|(_, argument)| !matches!(argument.shape, Shape::Row(_)))
            .collect();
        let (name, field) = self.rng.choice(open)?;
        let value = plain_value(&field.shape, &mut self.rng);
        let mut changed = case.clone();
        let words = spoken(field, &value, &mut self.rng);
        changed.arguments.insert(name.clone(), value);
        self.outcome(&changed)
            .filter(|_| changed.arguments != case.arguments)?;
        Some((
            format!("{} {words}.", pick("change", &mut self.rng)),
            changed,
        ))
    }

    /// The right answer, or `None` for a case that these customers must not bring.
    fn outcome(&self, case: &Case) -> Option<Outcome> {
        let Business { pack, drawn, .. } = self.business;
        let is_fit =
            case.suits(pack) && (!self.is_practice || self.business.is_decided_by_records(case));
        drawn.policy.decide(pack, case).filter(|_| is_fit)
    }

    /// The name and the row of an argument that belongs to the customer.
    fn owned_argument(&self, case: &Case) -> Option<(String, usize)> {
        case.arguments.iter().find_map(|(name, value)| match value {
            Value::Row(row) if !self.business.pack.is_shared(&case.world.rows[*row].entity) => {
                Some((name.clone(), *row))
            }
            _ => None,
        })
    }

    fn opening(&mut self, leads: &str, case: &Case) -> String {
        let opening = self
            .rng
            .choice(&self.business.pack.goals[&case.goal].openings)
            .cloned()
            .unwrap_or_default();
        format!(
            "{} {opening} {}",
            pick(leads, &mut self.rng),
            pick("closings", &mut self.rng)
        )
        .trim()
        .to_owned()
    }

    /// The customer's answers to questions about who they are.
    fn introductions(
        &mut self,
        person: &Person,
        behaviour: Behaviour,
    ) -> BTreeMap<String, Vec<String>> {
        let stranger = Person::draw(&mut self.rng);
        let mut ids = vec![person.ids[0].clone()];
        if self.is_due("wrong id", 8) {
            ids.insert(
                0,
                self.database
                    .new_id(&self.business.pack.entities[CUSTOMER].prefix, &mut self.rng),
            );
        }
        let detail = |name: &'static str| {
            let wrong_if = if name == self.business.drawn.identity {
                Behaviour::Impostor
            } else {
                Behaviour::Outdated
            };
            (
                name,
                vec![
                    if behaviour == wrong_if {
                        &stranger
                    } else {
                        person
                    }
                    .detail(name)
                    .to_owned(),
                ],
            )
        };
        let all = DETAILS
            .map(detail)
            .into_iter()
            .chain([(CUSTOMER, ids), ("name", vec![person.name.clone()])]);
        let mut answer = |value: &String| say("answers", &[("value", value)], &mut self.rng);
        all.map(|(name, values)| (name.to_owned(), values.iter().map(&mut answer).collect()))
            .collect()
    }

    /// The customer's answers to questions about the request.
    fn facts(&mut self, case: &Case, person: &Person) -> BTreeMap<String, Vec<String>> {
        let business = self.business;
        let fact = |(name, field): (&String, &Field)| {
            let words = match &case.arguments[name] {
                Value::Row(row) => person.ids[*row].clone(),
                value => spoken(field, value, &mut self.rng),
            };
            let frames = if matches!(field.shape, Shape::Choice(_)) {
                "choices"
            } else {
                "answers"
            };
            (
                name.clone(),
                vec![say(frames, &[("value", &words)], &mut self.rng)],
            )
        };
        business
            .pack
            .operation_of(&case.goal)
            .arguments
            .iter()
            .map(fact)
            .collect()
    }

    /// The wrong answers that agents give who have one rule wrong. They let a verdict name that
    /// rule.
    fn suspects(&self, case: &Case) -> Vec<serde_json::Value> {
        if self.is_practice {
            return Vec::new();
        }
        let Business { pack, drawn, .. } = self.business;
        let mut suspects = Vec::new();
        for (number, wrong) in drawn.wrong_policies.iter().enumerate() {
            if pack.rules[&wrong.rule].goals.contains(&case.goal)
                && let Some(answer) = drawn.policy.mistake(&wrong.policy, pack, case)
            {
                suspects.push(json!({"rule": wrong.rule, "change": number, "answer": answer}));
            }
        }
        suspects
    }
}
