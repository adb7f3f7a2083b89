//! `[environment]`: the settings that make a recipe, and the changes that repairs make to them.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::Auto;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::config::names::is_image_name;
use crate::config::requirement::plain_requirement;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub folder: Auto<String>,
    pub python: Auto<String>,
    pub date: Auto<String>,
    pub extras: Auto<Vec<String>>,
    pub requirements: Auto<Vec<String>>,
    pub more_requirements: Vec<String>,
    pub override_requirements: Vec<String>,
    pub without_requirements: Vec<String>,
    pub build_requirements: Vec<String>,
    pub import_roots: Auto<Vec<String>>,
    pub pytest_args: Auto<Vec<String>>,
    pub more_pytest_args: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub programs: Vec<String>,
    pub base_image: Auto<String>,
    pub max_repairs: usize,
}

impl Environment {
    /// These settings with the values of `change`. Its lists and tables add to those that are
    /// there.
    pub fn changed(&self, change: &Table) -> Result<Self> {
        let mut table = Table::try_from(self)?;
        for (key, value) in change.clone() {
            match (table.get_mut(&key), value) {
                (Some(Value::Array(old)), Value::Array(new)) if key.ends_with("args") => {
                    old.extend(new)
                }
                (Some(Value::Array(old)), Value::Array(mut new)) => {
                    new.retain(|item| !old.contains(item));
                    old.extend(new);
                }
                (Some(Value::Table(old)), Value::Table(new)) => old.extend(new),
                (_, value) => {
                    table.insert(key, value);
                }
            }
        }
        let changed: Self = table.try_into()?;
        changed.check().map(|()| changed)
    }

    /// The settings that `before` has another value for.
    pub fn beyond(&self, before: &Self) -> Result<Table> {
        let mut table = Table::try_from(self)?;
        let before = Table::try_from(before)?;
        table.retain(|key, value| before.get(key) != Some(&*value));
        Ok(table)
    }

    /// Whether a setting that can be `auto` has a value instead.
    pub fn is_chosen(&self, key: &str) -> bool {
        let is_auto = |settings: &Self| {
            Table::try_from(settings).is_ok_and(|table| table.get(key) == Some(&"auto".into()))
        };
        is_auto(&Self::default()) && !is_auto(self)
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_python = |version: &String| pattern!(r"^3\.(8|9|1[0-3])$").is_match(version);
        let is_date = |date: &String| date.parse::<Date>().is_ok();
        let is_image = |name: &String| is_image_name(&name.replace("{python}", "3"));
        let is_name = |name: &String| pattern!(r"^[A-Za-z0-9][\w.+-]*$").is_match(name);
        let is_inside =
            |root: &String| !root.starts_with('/') && !root.contains("..") && !root.contains('\n');
        let is_variable =
            |(name, value): (&String, &String)| crate::config::names::is_variable(name, value);
        let lists = [
            &self.more_requirements,
            &self.override_requirements,
            &self.build_requirements,
        ];
        let mut requirements = lists.into_iter().chain(self.requirements.given()).flatten();
        let mut arguments = self
            .pytest_args
            .given()
            .into_iter()
            .flatten()
            .chain(&self.more_pytest_args);
        let rules = [
            (
                self.folder.given().is_none_or(is_inside),
                "folder must be a folder inside the source",
            ),
            (
                self.python.given().is_none_or(is_python),
                "python must be \"3.8\" to \"3.13\"",
            ),
            (
                self.date.given().is_none_or(is_date),
                "date must be a day such as \"2024-10-04\"",
            ),
            (
                self.base_image.given().is_none_or(is_image),
                "base_image must be an image's name",
            ),
            (
                self.programs.iter().all(is_name),
                "programs must be names such as \"gcc\"",
            ),
            (
                self.extras
                    .given()
                    .is_none_or(|extras| extras.iter().all(is_name)),
                "extras must be names such as \"tests\"",
            ),
            (
                self.without_requirements.iter().all(is_name),
                "without_requirements must be names such as \"lxml\"",
            ),
            (
                self.import_roots
                    .given()
                    .is_none_or(|roots| roots.iter().all(is_inside)),
                "import_roots must be folders inside the source",
            ),
            (
                requirements.all(|line| plain_requirement(line).is_some()),
                "requirements must be names with versions, such as \"pytest<8\", and no paths, \
                 URLs or options",
            ),
            (
                !arguments.any(|word| word.contains(char::is_control)),
                "pytest_args must be words of one line",
            ),
            (
                self.variables.iter().all(is_variable),
                "variables must have plain names and one-line values",
            ),
        ];
        match rules.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => fail!(Usage, "{rule}"),
            None => Ok(()),
        }
    }
}
