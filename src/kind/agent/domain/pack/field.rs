//! A field of an entity, or an argument of an operation.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::kind::agent::domain::expr::Type;

const MAX_NUMBER: i64 = 10_000_000;
const MAX_DAYS: i64 = 40_000;

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Field {
    pub shape: Shape,
    pub about: String,
    /// How customers put each choice.
    pub say: BTreeMap<String, Vec<String>>,
}

pub enum Shape {
    /// A choice that is listed twice is drawn twice as often.
    Choice(Vec<String>),
    /// The least and the most, in dollars.
    Money([i64; 2]),
    Count([i64; 2]),
    Day([i64; 2]),
    /// The chance that it is true.
    Flag(f64),
    Row(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    choice: Option<Vec<String>>,
    money: Option<[i64; 2]>,
    count: Option<[i64; 2]>,
    day: Option<[i64; 2]>,
    flag: Option<f64>,
    row: Option<String>,
    #[serde(default)]
    about: String,
    #[serde(default)]
    say: BTreeMap<String, Vec<String>>,
}

impl TryFrom<Written> for Field {
    type Error = String;

    fn try_from(
        Written {
            choice,
            money,
            count,
            day,
            flag,
            row,
            about,
            mut say,
        }: Written,
    ) -> Result<Self, String> {
        let shapes = [
            choice.map(Shape::Choice),
            money.map(Shape::Money),
            count.map(Shape::Count),
            day.map(Shape::Day),
            flag.map(Shape::Flag),
            row.map(Shape::Row),
        ];
        let Ok([shape]) = <[_; 1]>::try_from(Vec::from_iter(shapes.into_iter().flatten())) else {
            return Err("give exactly one of choice, money, count, day, flag and row".into());
        };
        let is_within =
            |[low, high]: [i64; 2], least, most| least <= low && low <= high && high <= most;
        let complaint = match &shape {
            Shape::Choice(all) if all.is_empty() => Some("a choice needs values".into()),
            Shape::Money(range) | Shape::Count(range) if !is_within(*range, 0, MAX_NUMBER) => {
                Some(format!("a range is [least, most], from 0 to {MAX_NUMBER}"))
            }
            Shape::Day(range) if !is_within(*range, -MAX_DAYS, MAX_DAYS) => Some(format!(
                "a range of days is [first, last], at most {MAX_DAYS} from today"
            )),
            Shape::Flag(chance) if !(0.0..=1.0).contains(chance) => {
                Some("a flag is a chance from 0 to 1".into())
            }
            _ => say
                .keys()
                .find(|choice| !shape.choices().contains(choice))
                .map(|choice| format!("`{choice}` is not a choice")),
        };
        for choice in shape.choices() {
            say.entry(choice.clone())
                .or_default()
                .push(choice.replace('_', " "));
        }
        complaint.map_or(Ok(Self { shape, about, say }), Err)
    }
}

impl Shape {
    /// The distinct choices, sorted. Any other shape has none.
    pub fn choices(&self) -> Vec<String> {
        let Self::Choice(all) = self else {
            return Vec::new();
        };
        BTreeSet::from_iter(all).into_iter().cloned().collect()
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Choice(_) => Type::Word(self.choices()),
            Self::Flag(_) => Type::Truth,
            Self::Row(entity) => Type::Row(entity.clone()),
            _ => Type::Number,
        }
    }
}
