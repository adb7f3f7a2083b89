//! Finds an expression's type, so that a misspelt field or choice is refused when the pack is read.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};

use super::{Expr, Value};
use crate::kind::agent::domain::pack::Pack;

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    Number,
    Truth,
    /// One of these words.
    Word(Vec<String>),
    Row(String),
    Rows(String),
}

impl Type {
    fn admits(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Word(own), Self::Word(others)) => others.iter().all(|word| own.contains(word)),
            _ => self == other,
        }
    }
}

impl Expr {
    pub fn check_type(
        &self,
        wanted: &Type,
        pack: &Pack,
        names: &BTreeMap<String, Type>,
    ) -> Result<()> {
        let found = self.type_in(pack, names)?;
        ensure!(
            wanted.admits(&found),
            "`{}` is {found}, where {wanted} is needed",
            self.as_written()
        );
        Ok(())
    }

    fn as_written(&self) -> String {
        crate::base::text::pattern!(r"\br\.")
            .replace_all(&self.python(), "")
            .into_owned()
    }

    fn type_in(&self, pack: &Pack, names: &BTreeMap<String, Type>) -> Result<Type> {
        let both = |left: &Self, right: &Self, wanted, result| {
            [left, right]
                .iter()
                .try_for_each(|operand| operand.check_type(&wanted, pack, names))
                .map(|()| result)
        };
        match self {
            Self::Literal(Value::Number(_)) => Ok(Type::Number),
            Self::Literal(Value::Word(word)) => Ok(Type::Word(vec![word.clone()])),
            Self::Literal(_) => Ok(Type::Truth),
            Self::Name(name) => names.get(name).cloned().with_context(|| {
                format!(
                    "`{name}` is not known here, where there are {}",
                    Vec::from_iter(names.keys().cloned()).join(", ")
                )
            }),
            Self::Item => names
                .get("it")
                .cloned()
                .context("`it` stands outside a sum"),
            Self::Field(row, field) => {
                let Type::Row(entity) = row.type_in(pack, names)? else {
                    bail!("`{}` has no fields", row.as_written())
                };
                pack.type_of(&entity, field)
                    .with_context(|| format!("the entity `{entity}` has no field `{field}`"))
            }
            Self::Not(part) => part
                .check_type(&Type::Truth, pack, names)
                .map(|()| Type::Truth),
            Self::Binary(left, "and" | "or", right) => both(left, right, Type::Truth, Type::Truth),
            Self::Binary(left, "<" | "<=" | ">" | ">=", right) => {
                both(left, right, Type::Number, Type::Truth)
            }
            Self::Binary(left, "==" | "!=", right) => {
                let one = left.type_in(pack, names)?;
                let other = right.type_in(pack, names)?;
                let can_be_equal =
                    !matches!(one, Type::Rows(_)) && (one.admits(&other) || other.admits(&one));
                ensure!(
                    can_be_equal,
                    "`{}` compares {one} with {other}",
                    self.as_written()
                );
                Ok(Type::Truth)
            }
            Self::Binary(_, "//", right)
                if !matches!(**right, Self::Literal(Value::Number(1..))) =>
            {
                bail!(
                    "`{}` must divide by a plain positive number",
                    self.as_written()
                )
            }
            Self::Binary(left, _, right) => both(left, right, Type::Number, Type::Number),
            Self::Sum { term, rows, filter } => {
                ensure!(
                    !names.contains_key("it"),
                    "a sum cannot stand inside another"
                );
                let Type::Rows(entity) = rows.type_in(pack, names)? else {
                    bail!("`{}` is no list", rows.as_written())
                };
                let mut names = names.clone();
                names.insert("it".into(), Type::Row(entity));
                filter.check_type(&Type::Truth, pack, &names)?;
                term.check_type(&Type::Number, pack, &names)
                    .map(|()| Type::Number)
            }
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number => write!(out, "a number"),
            Self::Truth => write!(out, "a condition"),
            Self::Word(words) => write!(out, "'{}'", words.join("' or '")),
            Self::Row(entity) => write!(out, "a row of `{entity}`"),
            Self::Rows(entity) => write!(out, "a list of `{entity}`"),
        }
    }
}
