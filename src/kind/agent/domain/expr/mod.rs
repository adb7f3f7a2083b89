//! A pack's conditions and sums: a small part of Python, which is typed, evaluated here, and written out again.

mod parse;
mod types;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::types::Type;
use super::world::World;

/// Money is a number of cents, and a day is a number of days from today.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Number(i64),
    Truth(bool),
    Word(String),
    Row(usize),
    Rows(Vec<usize>),
}

/// An operator as Python writes it, or `min` or `max`.
type Sign = &'static str;
pub type Names = BTreeMap<String, Value>;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub enum Expr {
    Literal(Value),
    Name(String),
    /// The row at which a sum stands, written `it`.
    Item,
    Field(Box<Expr>, String),
    Not(Box<Expr>),
    Binary(Box<Expr>, Sign, Box<Expr>),
    Sum {
        term: Box<Expr>,
        rows: Box<Expr>,
        filter: Box<Expr>,
    },
}

impl Default for Expr {
    fn default() -> Self {
        Self::Literal(Value::Truth(true))
    }
}

impl Expr {
    /// With these names replaced by their values.
    pub fn bind(&self, values: &Names) -> Self {
        let bind = |part: &Self| Box::new(part.bind(values));
        match self {
            Self::Name(name) => values.get(name).map_or_else(|| self.clone(), |value| Self::Literal(value.clone())),
            Self::Literal(_) | Self::Item => self.clone(),
            Self::Field(row, field) => Self::Field(bind(row), field.clone()),
            Self::Not(part) => Self::Not(bind(part)),
            Self::Binary(left, sign, right) => Self::Binary(bind(left), sign, bind(right)),
            Self::Sum { term, rows, filter } => Self::Sum { term: bind(term), rows: bind(rows), filter: bind(filter) },
        }
    }

    pub fn holds(&self, world: &World, names: &Names) -> Option<bool> {
        Some(self.value(world, names)? == Value::Truth(true))
    }

    pub fn number(&self, world: &World, names: &Names) -> Option<i64> {
        self.value(world, names)?.number()
    }

    /// Nothing where a program would crash: on a field that is missing, or on an overflow.
    pub fn value(&self, world: &World, names: &Names) -> Option<Value> {
        self.at(world, names, 0)
    }

    fn at(&self, world: &World, names: &Names, item: usize) -> Option<Value> {
        let of = |part: &Self| part.at(world, names, item);
        Some(match self {
            Self::Literal(value) => value.clone(),
            Self::Name(name) => names.get(name)?.clone(),
            Self::Item => Value::Row(item),
            Self::Field(row, field) => {
                let Value::Row(row) = of(row)? else { return None };
                world.rows[row].fields.get(field)?.clone()
            }
            Self::Not(part) => Value::Truth(of(part)? == Value::Truth(false)),
            Self::Binary(left, sign @ ("and" | "or"), right) => match of(left)? {
                Value::Truth(truth) if truth == (*sign == "or") => Value::Truth(truth),
                _ => of(right)?,
            },
            Self::Binary(left, sign @ ("==" | "!="), right) => {
                Value::Truth((of(left)? == of(right)?) == (*sign == "=="))
            }
            Self::Binary(left, sign, right) => calculate(of(left)?.number()?, sign, of(right)?.number()?)?,
            Self::Sum { term, rows, filter } => {
                let (Value::Rows(rows), mut sum) = (of(rows)?, 0_i64) else { return None };
                for row in rows {
                    if filter.at(world, names, row)? == Value::Truth(true) {
                        sum = sum.checked_add(term.at(world, names, row)?.number()?)?;
                    }
                }
                Value::Number(sum)
            }
        })
    }

    /// Names become attributes of `r`. No text of the pack gets through but checked names.
    pub fn python(&self) -> String {
        let inner = |part: &Self| match part {
            Self::Not(_) | Self::Binary(..) => format!("({})", part.python()),
            _ => part.python(),
        };
        match self {
            Self::Literal(Value::Number(number)) => number.to_string(),
            Self::Literal(Value::Word(word)) => serde_json::json!(word).to_string(),
            Self::Literal(value) => if *value == Value::Truth(true) { "True" } else { "False" }.to_owned(),
            Self::Name(name) => format!("r.{name}"),
            Self::Item => "it".into(),
            Self::Field(row, field) => format!("{}.{field}", row.python()),
            Self::Not(part) => format!("not {}", inner(part)),
            Self::Binary(left, sign @ ("min" | "max"), right) => {
                format!("{sign}({}, {})", left.python(), right.python())
            }
            Self::Binary(left, sign, right) => format!("{} {sign} {}", inner(left), inner(right)),
            Self::Sum { term, rows, filter } => {
                format!("sum({} for it in {} if {})", term.python(), rows.python(), filter.python())
            }
        }
    }
}

impl Value {
    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

fn calculate(left: i64, sign: &str, right: i64) -> Option<Value> {
    Some(match sign {
        "<" => Value::Truth(left < right),
        "<=" => Value::Truth(left <= right),
        ">" => Value::Truth(left > right),
        ">=" => Value::Truth(left >= right),
        "+" => Value::Number(left.checked_add(right)?),
        "-" => Value::Number(left.checked_sub(right)?),
        "*" => Value::Number(left.checked_mul(right)?),
        "min" => Value::Number(left.min(right)),
        "max" => Value::Number(left.max(right)),
        // The divisor is positive, so this rounds down as Python does.
        _ => Value::Number(left.checked_div_euclid(right)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_computes_as_python_does() {
        let names = Names::from([("a".into(), Value::Number(-7)), ("b".into(), Value::Word("x".into()))]);
        for text in ["a // 2 == -4", "1 - (2 - 3) == 2", "b in ('y', 'x') and not b not in ['x']", "max(a, 0) * 3 == 0"]
        {
            let expr = Expr::try_from(text.to_owned()).unwrap();
            assert_eq!(expr.holds(&World::default(), &names), Some(true), "{text}");
            let again = Expr::try_from(expr.bind(&names).python()).unwrap();
            assert_eq!(again.holds(&World::default(), &Names::new()), Some(true), "{}", again.python());
        }
    }

    #[test]
    fn all_other_python_is_refused() {
        let long = "(".repeat(100_000);
        for text in ["open('x')", "a; b", "a[0]", "1 < a < 2", "a / 2", "f'{a}'", "'a\\n'", "a._b", "", "a +", &long] {
            assert!(Expr::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
