//! The nine faults that a business's API can have. `runtime/taskmine_business/faults.py` commits them.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use serde::Serialize;

use super::expr::Value;
use super::pack::{Pack, Shape};
use super::policy::Policy;
use super::world::{Case, Pool, World};

/// How many rows a faulty page has.
const SHORT_PAGE: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    ChangedEnum,
    FlippedSign,
    RenamedField,
    Timestamp,
    LateWrite,
    StaleRead,
    RateLimit,
    TimeoutAfterCommit,
    ShortPages,
}

#[derive(Clone, Serialize)]
pub struct Defect {
    pub kind: Flaw,
    /// Empty where the whole API has it.
    pub entity: String,
    pub field: String,
}

impl Flaw {
    /// Those with the fewest places come first, since no field gets two.
    const ALL: [Self; 9] = [
        Self::ChangedEnum,
        Self::FlippedSign,
        Self::Timestamp,
        Self::StaleRead,
        Self::RenamedField,
        Self::LateWrite,
        Self::RateLimit,
        Self::TimeoutAfterCommit,
        Self::ShortPages,
    ];

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// The reference agent's remedy, and what a naive agent has in its place.
    pub fn remedy(self) -> [&'static str; 2] {
        match self {
            Self::ChangedEnum => [r#"re.sub("^V1_", "", value).lower()"#, "value"],
            Self::FlippedSign => ["abs(value)", "value"],
            Self::RenamedField => [r#"re.sub("_v1$", "", name)"#, "name"],
            Self::Timestamp => ["isinstance(value, int)", "False"],
            Self::LateWrite => [r#"while "reference" not in result"#, "while False"],
            Self::StaleRead => [r#""Cache-Control": "no-cache""#, r#""Accept": "*/*""#],
            Self::RateLimit => ["status != 429", "True"],
            Self::TimeoutAfterCommit => [r#""Idempotency-Key""#, r#""Request-Id""#],
            Self::ShortPages => [r#"len(items) >= page["total"]"#, r#"page["next"] is None"#],
        }
    }

    fn places(self, pack: &Pack) -> Vec<Defect> {
        let at = |entity: &str, field: &str| Defect { kind: self, entity: entity.into(), field: field.into() };
        let is_set = |field: &str| {
            pack.operations
                .values()
                .flat_map(|operation| operation.set.keys())
                .any(|target| target.ends_with(&format!(".{field}")))
        };
        let suits = |name: &str, shape: &Shape| match (self, shape) {
            (Self::ChangedEnum | Self::StaleRead, Shape::Choice(_)) | (Self::StaleRead, Shape::Flag(_)) => true,
            // An operation could make it negative in earnest.
            (Self::FlippedSign, Shape::Money(_)) => !is_set(name),
            (Self::RenamedField, shape) => !matches!(shape, Shape::Row(_)),
            (kind, shape) => matches!((kind, shape), (Self::Timestamp, Shape::Day(_))),
        };
        match self {
            Self::LateWrite | Self::RateLimit | Self::TimeoutAfterCommit => vec![at("", "")],
            Self::ShortPages => {
                pack.entities.iter().filter(|named| named.1.owner.is_some()).map(|named| at(named.0, "")).collect()
            }
            _ => (pack.entities.iter())
                .flat_map(|(entity, described)| {
                    described.fields.iter().map(move |(name, field)| (entity, name, &field.shape))
                })
                .filter(|(_, name, shape)| suits(name, shape))
                .map(|(entity, name, _)| at(entity, name))
                .collect(),
        }
    }
}

impl Defect {
    /// Up to `number` of different kinds, each at a place where it changes some customer's answer.
    pub fn draw(pack: &Pack, policy: &Policy, pool: &Pool, number: usize, rng: &mut Rng) -> Vec<Self> {
        let mut drawn = Vec::<Self>::new();
        for kind in Flaw::ALL {
            let mut places = kind.places(pack);
            rng.shuffle(&mut places);
            let is_free = |place: &Self| {
                place.field.is_empty()
                    || drawn.iter().all(|taken| (&taken.entity, &taken.field) != (&place.entity, &place.field))
            };
            let bites = |place: &Self| {
                place.entity.is_empty() || pool.of(&place.goals(policy)).any(|case| place.misleads(pack, policy, case))
            };
            drawn.extend(places.into_iter().find(|candidate| is_free(candidate) && bites(candidate)));
        }
        rng.shuffle(&mut drawn);
        drawn.truncate(number);
        drawn
    }

    /// Those whose rules can meet it.
    pub fn goals(&self, policy: &Policy) -> Vec<String> {
        let read = if self.field.is_empty() { format!(".{}s", self.entity) } else { format!(".{}", self.field) };
        let rules = policy.0.values().filter(|ruling| !self.entity.is_empty() && ruling.line().contains(&read));
        Vec::from_iter(BTreeSet::from_iter(rules.flat_map(|ruling| ruling.goals.clone())))
    }

    /// Whether an agent that believes the API gets this case wrong.
    pub fn misleads(&self, pack: &Pack, policy: &Policy, case: &Case) -> bool {
        let Some(right) = policy.decide(pack, case).filter(|_| !self.entity.is_empty()) else { return false };
        let seen = Case { world: Arc::new(self.as_served(pack, &case.world)), ..case.clone() };
        policy.decide(pack, &seen).is_none_or(|answer| !right.accepts(&answer))
    }

    fn as_served(&self, pack: &Pack, world: &World) -> World {
        let mut served = world.clone();
        for row in &mut served.rows {
            if self.kind == Flaw::ShortPages
                && let Some(Value::Rows(rows)) = row.fields.get_mut(&format!("{}s", self.entity))
            {
                rows.truncate(SHORT_PAGE);
            }
            let is_struck = row.is_legacy && row.entity == self.entity;
            let Some(value) = is_struck.then(|| row.fields.remove(&self.field)).flatten() else { continue };
            let value = match (self.kind, value) {
                (Flaw::ChangedEnum, _) => Value::Word(String::new()),
                (Flaw::FlippedSign, Value::Number(number)) => Value::Number(-number),
                (Flaw::StaleRead, Value::Truth(truth)) => Value::Truth(!truth),
                (Flaw::StaleRead, Value::Word(word)) => {
                    let all = pack.entities[&self.entity].fields[&self.field].shape.choices();
                    Value::Word(all.iter().find(|choice| **choice > word).unwrap_or(&all[0]).clone())
                }
                _ => continue,
            };
            row.fields.insert(self.field.clone(), value);
        }
        served
    }
}
