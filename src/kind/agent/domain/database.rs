//! Gives customers their names and their rows their ids, in the form that the API's database is
//! filled from.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Map, json};

use super::expr::Value;
use super::pack::Shape;
use super::phrases::pick;
use super::world::World;
use super::{Business, phrases};

#[derive(Default, Serialize)]
pub struct Database {
    rows: BTreeMap<String, Vec<Map<String, serde_json::Value>>>,
    legacy: Vec<String>,
    #[serde(skip)]
    used_numbers: BTreeSet<u32>,
}

pub struct Person {
    pub name: String,
    pub email: String,
    pub postcode: String,
    /// The ids of their rows, in the order of [`World::rows`].
    pub ids: Vec<String>,
}

impl Person {
    pub fn draw(rng: &mut Rng) -> Self {
        let name = phrases::person(rng);
        let email = format!(
            "{}{}@{}",
            name.to_lowercase().replace(' ', "."),
            rng.u8(2..99),
            pick("mail_hosts", rng)
        );
        Self {
            name,
            email,
            postcode: rng.u32(10_000..99_999).to_string(),
            ids: Vec::new(),
        }
    }

    pub fn detail(&self, name: &str) -> &str {
        if name == "email" {
            &self.email
        } else {
            &self.postcode
        }
    }

    pub fn stored(&self, value: &Value) -> serde_json::Value {
        match value {
            Value::Number(number) => json!(number),
            Value::Truth(truth) => json!(truth),
            Value::Word(word) => json!(word),
            Value::Row(row) => json!(self.ids[*row]),
            Value::Rows(_) => json!(null),
        }
    }
}

impl Database {
    /// An id that no row has.
    pub fn new_id(&mut self, prefix: &str, rng: &mut Rng) -> String {
        let number = std::iter::repeat_with(|| rng.u32(100_000..1_000_000))
            .find(|number| self.used_numbers.insert(*number));
        format!("{}-{}", prefix.to_uppercase(), number.unwrap_or_default())
    }

    /// An empty database that hands out none of this one's ids.
    pub fn empty_with_other_ids(&self) -> Self {
        Self {
            used_numbers: self.used_numbers.clone(),
            ..Self::default()
        }
    }

    pub fn add_customer(&mut self, business: &Business, world: &World, rng: &mut Rng) -> Person {
        let entities = &business.pack.entities;
        let ids = world
            .rows
            .iter()
            .map(|row| self.new_id(&entities[&row.entity].prefix, rng))
            .collect();
        let person = Person {
            ids,
            ..Person::draw(rng)
        };
        for (row, id) in world.rows.iter().zip(&person.ids) {
            let mut stored = Map::from_iter([("id".to_owned(), json!(id))]);
            for (name, value) in row
                .fields
                .iter()
                .filter(|(_, value)| !matches!(value, Value::Rows(_)))
            {
                let is_day = matches!(
                    entities[&row.entity]
                        .fields
                        .get(name)
                        .map(|field| &field.shape),
                    Some(Shape::Day(_))
                );
                let day = value
                    .number()
                    .filter(|_| is_day)
                    .map(|offset| json!(business.day(offset).to_string()));
                stored.insert(name.clone(), day.unwrap_or_else(|| person.stored(value)));
            }
            if *id == person.ids[0] {
                let own = [
                    ("name", &person.name),
                    ("email", &person.email),
                    ("postcode", &person.postcode),
                ];
                stored.extend(own.map(|(name, value)| (name.to_owned(), json!(value))));
            }
            self.rows
                .entry(row.entity.clone())
                .or_default()
                .push(stored);
            self.legacy.extend(row.is_legacy.then(|| id.clone()));
        }
        person
    }
}
