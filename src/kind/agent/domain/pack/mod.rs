//! A domain pack as its author writes it. docs/domain-packs.md says what each key means.

mod check;
mod field;
mod letters;
mod reach;
mod rule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

pub use self::field::{Field, Shape};
pub use self::rule::{Effect, Rule, Step};
use super::expr::{Expr, Type};
use crate::base::fault::Blame;

pub const CUSTOMER: &str = "customer";
const FORMAT_VERSION: i64 = 1;
/// The keys whose values are prose. All other texts are names, in which letter case does not
/// matter.
const PROSE: [&str; 14] = [
    "about",
    "amounts",
    "area",
    "companies",
    "filler",
    "openings",
    "prefix",
    "reasons",
    "say",
    "says",
    "title",
    "topic",
    "trade",
    "words",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pack {
    #[serde(rename = "format_version")]
    _format_version: i64,
    pub trade: String,
    pub companies: Vec<String>,
    pub filler: Vec<String>,
    pub reasons: BTreeMap<String, String>,
    pub entities: BTreeMap<String, Entity>,
    pub operations: BTreeMap<String, Operation>,
    pub goals: BTreeMap<String, Goal>,
    pub rules: BTreeMap<String, Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entity {
    pub about: String,
    pub prefix: String,
    pub owner: Option<String>,
    /// The least and the most rows that one owner has.
    #[serde(default = "exactly_one")]
    pub each: [usize; 2],
    #[serde(default)]
    pub fields: BTreeMap<String, Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub about: String,
    #[serde(default)]
    pub arguments: BTreeMap<String, Field>,
    #[serde(default)]
    pub amounts: BTreeMap<String, String>,
    #[serde(default)]
    pub set: BTreeMap<String, Expr>,
    #[serde(default)]
    pub create: BTreeMap<String, BTreeMap<String, Expr>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    pub title: String,
    pub area: String,
    pub operation: String,
    #[serde(default)]
    pub suits: Expr,
    pub openings: Vec<String>,
}

fn exactly_one() -> [usize; 2] {
    [1, 1]
}

impl Pack {
    /// `label` is what an error calls the file.
    pub fn read(text: &str, label: &str) -> Result<Self> {
        let checked = Self::parse(text).and_then(|pack| {
            check::check_pack(&pack)?;
            reach::check_with_customers(&pack)?;
            Ok(pack)
        });
        checked.map_err(|error| {
            Blame::Usage.error(format!("{label}: {error:#}; correct the pack there"))
        })
    }

    fn parse(text: &str) -> Result<Self> {
        let table = text.parse::<toml::Table>().map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |at| at.start));
            anyhow!(
                "line {}: {}",
                1 + before.filter(|&byte| byte == b'\n').count(),
                error.message().trim()
            )
        })?;
        let table = normalize(table.into(), false, 0)?;
        match table
            .get("format_version")
            .and_then(toml::Value::as_integer)
        {
            Some(FORMAT_VERSION) => {}
            Some(version) if version > FORMAT_VERSION => {
                bail!("format_version {version} needs a newer taskmine")
            }
            _ => bail!("it must begin with format_version = {FORMAT_VERSION}"),
        }
        table.try_into().map_err(|error: toml::de::Error| {
            anyhow!("{}", error.to_string().trim().replace('\n', " "))
        })
    }

    pub fn operation_of(&self, goal: &str) -> &Operation {
        &self.operations[&self.goals[goal].operation]
    }

    pub fn children(&self, owner: &str) -> impl Iterator<Item = (&String, &Entity)> {
        self.entities
            .iter()
            .filter(move |(_, entity)| entity.owner.as_deref() == Some(owner))
    }

    /// Whether its rows belong to no customer, like products.
    pub fn is_shared(&self, entity: &str) -> bool {
        entity != CUSTOMER && self.entities[entity].owner.is_none()
    }

    /// Whether some operation changes a field of this name.
    pub fn sets_field(&self, field: &str) -> bool {
        let mut paths = self
            .operations
            .values()
            .flat_map(|operation| operation.set.keys());
        paths.any(|path| path.ends_with(&format!(".{field}")))
    }

    /// The type of a field: a declared one, the link to the owner, or the list of an owned entity.
    pub fn type_of(&self, entity: &str, field: &str) -> Option<Type> {
        let own = self.entities.get(entity)?;
        if let Some(declared) = own.fields.get(field) {
            return Some(declared.shape.kind());
        }
        if own.owner.as_deref() == Some(field) {
            return Some(Type::Row(field.into()));
        }
        let (child, _) = self
            .children(entity)
            .find(|(name, _)| field.strip_suffix('s') == Some(name))?;
        Some(Type::Rows(child.clone()))
    }
}

/// Evens out texts, and the letter case of names.
fn normalize(value: toml::Value, is_prose: bool, depth: usize) -> Result<toml::Value> {
    Ok(match value {
        toml::Value::String(text) => {
            let text = letters::plain(&text)?;
            if is_prose { text } else { text.to_lowercase() }.into()
        }
        toml::Value::Array(items) => items
            .into_iter()
            .map(|item| normalize(item, is_prose, depth))
            .collect::<Result<Vec<_>>>()?
            .into(),
        toml::Value::Table(table) => {
            let mut tidied = toml::Table::new();
            for (key, value) in table {
                let key = key.trim().to_lowercase();
                // The keys at odd depths are the author's own names, and say nothing about their
                // values.
                let is_prose = is_prose || depth.is_multiple_of(2) && PROSE.contains(&&*key);
                merge_into(&mut tidied, key, normalize(value, is_prose, depth + 1)?)?;
            }
            tidied.into()
        }
        other => other,
    })
}

/// Tables whose names differ only in letter case are one table.
fn merge_into(table: &mut toml::Table, key: String, value: toml::Value) -> Result<()> {
    match (table.get_mut(&key), value) {
        (Some(toml::Value::Table(own)), toml::Value::Table(more)) => more
            .into_iter()
            .try_for_each(|(key, value)| merge_into(own, key, value))?,
        (Some(_), _) => bail!("`{key}` is set twice"),
        (None, value) => {
            table.insert(key, value);
        }
    }
    Ok(())
}
