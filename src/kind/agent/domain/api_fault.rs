//! The nine faults that a business's API can have. `runtime/packages/taskmine_business/faults.py`
//! acts them out.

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
pub enum FaultKind {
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
pub struct ApiFault {
    pub kind: FaultKind,
    /// The entity that the fault affects. It is empty for a fault of the whole API.
    pub entity: String,
    pub field: String,
}

impl FaultKind {
    /// The kinds that fit the fewest fields come first, since no field gets two faults.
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
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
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

    /// Every fault of this kind that the pack has a place for.
    fn possible_faults(self, pack: &Pack) -> Vec<ApiFault> {
        let at = |entity: &str, field: &str| ApiFault {
            kind: self,
            entity: entity.into(),
            field: field.into(),
        };
        if matches!(
            self,
            Self::LateWrite | Self::RateLimit | Self::TimeoutAfterCommit
        ) {
            return vec![at("", "")];
        }
        let mut faults = Vec::new();
        for (entity_name, entity) in &pack.entities {
            if self == Self::ShortPages && entity.owner.is_some() {
                faults.push(at(entity_name, ""));
            }
            for (name, field) in &entity.fields {
                if self.can_spoil(pack, name, &field.shape) {
                    faults.push(at(entity_name, name));
                }
            }
        }
        faults
    }

    fn can_spoil(self, pack: &Pack, field: &str, shape: &Shape) -> bool {
        match self {
            Self::ChangedEnum => matches!(shape, Shape::Choice(_)),
            Self::StaleRead => matches!(shape, Shape::Choice(_) | Shape::Flag(_)),
            // A sum that an operation sets could really become negative.
            Self::FlippedSign => matches!(shape, Shape::Money(_)) && !pack.sets_field(field),
            Self::RenamedField => !matches!(shape, Shape::Row(_)),
            Self::Timestamp => matches!(shape, Shape::Day(_)),
            Self::LateWrite | Self::RateLimit | Self::TimeoutAfterCommit | Self::ShortPages => {
                false
            }
        }
    }
}

impl ApiFault {
    /// Up to `number` faults of different kinds, each at a place where it changes some customer's
    /// answer.
    pub fn draw(
        pack: &Pack,
        policy: &Policy,
        pool: &Pool,
        number: usize,
        rng: &mut Rng,
    ) -> Vec<Self> {
        let matters = |fault: &Self| {
            fault.entity.is_empty()
                || pool
                    .of(&fault.goals(policy))
                    .any(|case| fault.misleads(pack, policy, case))
        };
        let mut drawn = Vec::<Self>::new();
        for kind in FaultKind::ALL {
            let mut candidates = kind.possible_faults(pack);
            rng.shuffle(&mut candidates);
            let is_free = |fault: &Self| !drawn.iter().any(|taken| fault.shares_field_with(taken));
            drawn.extend(
                candidates
                    .into_iter()
                    .find(|fault| is_free(fault) && matters(fault)),
            );
        }
        rng.shuffle(&mut drawn);
        drawn.truncate(number);
        drawn
    }

    fn shares_field_with(&self, other: &Self) -> bool {
        !self.field.is_empty() && self.entity == other.entity && self.field == other.field
    }

    /// The goals whose rules read what this fault spoils.
    pub fn goals(&self, policy: &Policy) -> Vec<String> {
        if self.entity.is_empty() {
            return Vec::new();
        }
        let access = if self.field.is_empty() {
            format!(".{}s", self.entity)
        } else {
            format!(".{}", self.field)
        };
        let readers = policy
            .rules
            .values()
            .filter(|rule| rule.line().contains(&access));
        let goals: BTreeSet<_> = readers.flat_map(|rule| rule.goals.clone()).collect();
        goals.into_iter().collect()
    }

    /// Whether an agent that believes the API gets this case wrong.
    pub fn misleads(&self, pack: &Pack, policy: &Policy, case: &Case) -> bool {
        let Some(right) = policy
            .decide(pack, case)
            .filter(|_| !self.entity.is_empty())
        else {
            return false;
        };
        let seen = Case {
            world: Arc::new(self.as_served(pack, &case.world)),
            ..case.clone()
        };
        policy
            .decide(pack, &seen)
            .is_none_or(|answer| !right.accepts(&answer))
    }

    /// A customer's rows as the faulty API shows them.
    fn as_served(&self, pack: &Pack, world: &World) -> World {
        let mut served = world.clone();
        for row in &mut served.rows {
            if self.kind == FaultKind::ShortPages
                && let Some(Value::Rows(rows)) = row.fields.get_mut(&format!("{}s", self.entity))
            {
                rows.truncate(SHORT_PAGE);
            }
            if row.is_legacy
                && row.entity == self.entity
                && let Some(value) = row.fields.remove(&self.field)
                && let Some(spoiled) = self.spoil(pack, value)
            {
                row.fields.insert(self.field.clone(), spoiled);
            }
        }
        served
    }

    /// Returns `None` where a naive agent cannot read the field at all.
    fn spoil(&self, pack: &Pack, value: Value) -> Option<Value> {
        match (self.kind, value) {
            (FaultKind::ChangedEnum, _) => Some(Value::Word(String::new())),
            (FaultKind::FlippedSign, Value::Number(number)) => Some(Value::Number(-number)),
            (FaultKind::StaleRead, Value::Truth(truth)) => Some(Value::Truth(!truth)),
            (FaultKind::StaleRead, Value::Word(word)) => {
                let choices = pack.entities[&self.entity].fields[&self.field]
                    .shape
                    .choices();
                let next = choices
                    .iter()
                    .find(|choice| **choice > word)
                    .unwrap_or(&choices[0]);
                Some(Value::Word(next.clone()))
            }
            _ => None,
        }
    }
}
