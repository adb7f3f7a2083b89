//! A pack's conditions and sums: a small part of Python, which is typed, evaluated here, and
//! written out again.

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
type Operator = &'static str;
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
    Binary(Box<Expr>, Operator, Box<Expr>),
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
    /// The expression with these names replaced by their values.
    pub fn bind(&self, values: &Names) -> Self {
        let bind = |part: &Self| Box::new(part.bind(values));
        match self {
            Self::Name(name) => values
                .get(name)
                .map_or_else(|| self.clone(), |value| Self::Literal(value.clone())),
            Self::Literal(_) | Self::Item => self.clone(),
            Self::Field(row, field) => Self::Field(bind(row), field.clone()),
            Self::Not(part) => Self::Not(bind(part)),
            Self::Binary(left, operator, right) => Self::Binary(bind(left), operator, bind(right)),
            Self::Sum { term, rows, filter } => Self::Sum {
                term: bind(term),
                rows: bind(rows),
                filter: bind(filter),
            },
        }
    }

    pub fn holds(&self, world: &World, names: &Names) -> Option<bool> {
        Some(self.value(world, names)? == Value::Truth(true))
    }

    pub fn number(&self, world: &World, names: &Names) -> Option<i64> {
        self.value(world, names)?.number()
    }

    /// Returns `None` where the Python code would crash: on a field that is missing, or on an
    /// overflow.
    pub fn value(&self, world: &World, names: &Names) -> Option<Value> {
        self.evaluate(world, names, 0)
    }

    /// `item` is the row for which `it` stands.
    fn evaluate(&self, world: &World, names: &Names, item: usize) -> Option<Value> {
        let value_of = |part: &Self| part.evaluate(world, names, item);
        Some(match self {
            Self::Literal(value) => value.clone(),
            Self::Name(name) => names.get(name)?.clone(),
            Self::Item => Value::Row(item),
            Self::Field(row, field) => {
                let Value::Row(row) = value_of(row)? else {
                    return None;
                };
                world.rows[row].fields.get(field)?.clone()
            }
            Self::Not(part) => Value::Truth(value_of(part)? == Value::Truth(false)),
            Self::Binary(left, operator @ ("and" | "or"), right) => match value_of(left)? {
                Value::Truth(truth) if truth == (*operator == "or") => Value::Truth(truth),
                _ => value_of(right)?,
            },
            Self::Binary(left, operator @ ("==" | "!="), right) => {
                Value::Truth((value_of(left)? == value_of(right)?) == (*operator == "=="))
            }
            Self::Binary(left, operator, right) => calculate(
                value_of(left)?.number()?,
                operator,
                value_of(right)?.number()?,
            )?,
            Self::Sum { term, rows, filter } => {
                let Value::Rows(rows) = value_of(rows)? else {
                    return None;
                };
                let mut sum = 0_i64;
                for row in rows {
                    if filter.evaluate(world, names, row)? == Value::Truth(true) {
                        sum = sum.checked_add(term.evaluate(world, names, row)?.number()?)?;
                    }
                }
                Value::Number(sum)
            }
        })
    }

    /// The expression in Python, where names are attributes of `r`. Only checked names of the pack
    /// get into it.
    pub fn python(&self) -> String {
        let inner = |part: &Self| match part {
            Self::Not(_) | Self::Binary(..) => format!("({})", part.python()),
            _ => part.python(),
        };
        match self {
            Self::Literal(Value::Number(number)) => number.to_string(),
            Self::Literal(Value::Word(word)) => serde_json::json!(word).to_string(),
            Self::Literal(value) => if *value == Value::Truth(true) {
                "True"
            } else {
                "False"
            }
            .to_owned(),
            Self::Name(name) => format!("r.{name}"),
            Self::Item => "it".into(),
            Self::Field(row, field) => format!("{}.{field}", row.python()),
            Self::Not(part) => format!("not {}", inner(part)),
            Self::Binary(left, operator @ ("min" | "max"), right) => {
                format!("{operator}({}, {})", left.python(), right.python())
            }
            Self::Binary(left, operator, right) => {
                format!("{} {operator} {}", inner(left), inner(right))
            }
            Self::Sum { term, rows, filter } => {
                format!(
                    "sum({} for it in {} if {})",
                    term.python(),
                    rows.python(),
                    filter.python()
                )
            }
        }
    }
}

impl Value {
    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self {
            Some(*number)
        } else {
            None
        }
    }
}

fn calculate(left: i64, operator: &str, right: i64) -> Option<Value> {
    Some(match operator {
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
        "//" => Value::Number(left.checked_div_euclid(right)?),
        _ => unreachable!("the parser admits no operator {operator}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_computes_as_python_does() {
        let names = Names::from([
            ("a".into(), Value::Number(-7)),
            ("b".into(), Value::Word("x".into())),
        ]);
        for text in [
            "a // 2 == -4",
            "1 - (2 - 3) == 2",
            "b in ('y', 'x') and not b not in ['x']",
            "max(a, 0) * 3 == 0",
        ] {
            let expr = Expr::try_from(text.to_owned()).unwrap();
            assert_eq!(expr.holds(&World::default(), &names), Some(true), "{text}");
            let again = Expr::try_from(expr.bind(&names).python()).unwrap();
            assert_eq!(
                again.holds(&World::default(), &Names::new()),
                Some(true),
                "{}",
                again.python()
            );
        }
    }

    #[test]
    fn all_other_python_is_refused() {
        let long = "(".repeat(100_000);
        for text in [
            "open('x')",
            "a; b",
            "a[0]",
            "1 < a < 2",
            "a / 2",
            "f'{a}'",
            "'a\\n'",
            "a._b",
            "",
            "a +",
            &long,
        ] {
            assert!(Expr::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
