//! The packaging files at a repository's root, parsed once. A file that is missing or does not
//! parse is empty.

use toml::{Table, Value};

use super::setup_py;
use crate::base::ini::Ini;
use crate::base::tree::Tree;
use crate::config::requirement::normalise;

pub struct Project<'a> {
    pub tree: &'a Tree,
    pub pyproject: Value,
    pub setup_cfg: Ini,
    /// The arguments of `setup()`, as far as they are literals.
    pub setup_py: Value,
}

impl<'a> Project<'a> {
    pub fn read(tree: &'a Tree) -> Self {
        Self {
            tree,
            pyproject: read_toml(tree, "pyproject.toml"),
            setup_cfg: read_ini(tree, "setup.cfg"),
            setup_py: Value::Table(setup_py::arguments(
                &tree.text("setup.py").unwrap_or_default(),
            )),
        }
    }

    pub fn is_packaged(&self) -> bool {
        self.tree.contains("setup.py")
            || self.setup_cfg.get("metadata", "name").is_some()
            || ["build-system", "project", "tool.poetry"]
                .iter()
                .any(|table| at(&self.pyproject, table).is_some())
    }

    /// The lines of a setuptools option, from both of the files that may hold it.
    pub fn setuptools(&self, section: &str, key: &str) -> Vec<String> {
        let written = strings(self.setup_py.get(key))
            .into_iter()
            .chain(self.setup_cfg.get(section, key));
        written.flat_map(str::lines).map(str::to_owned).collect()
    }

    /// The names of the extras, as far as they can be known without a build.
    pub fn extras(&self) -> Vec<String> {
        let tables = [
            at(&self.pyproject, "project.optional-dependencies"),
            self.setup_py.get("extras_require"),
        ];
        let written = self
            .setup_cfg
            .section("options.extras_require")
            .into_iter()
            .flat_map(|section| section.keys());
        tables
            .into_iter()
            .flat_map(entries)
            .map(|(name, _)| name)
            .chain(written)
            .cloned()
            .collect()
    }

    /// The lines of an extra, when all of them can be known without a build.
    pub fn extra(&self, name: &str) -> Option<Vec<&str>> {
        let tables = [
            at(&self.pyproject, "project.optional-dependencies"),
            self.setup_py.get("extras_require"),
        ];
        let lines = match tables.into_iter().find_map(|table| entry(table, name)) {
            Some(list) => list
                .as_array()?
                .iter()
                .map(Value::as_str)
                .collect::<Option<_>>()?,
            None => self
                .setup_cfg
                .get("options.extras_require", name)?
                .lines()
                .collect::<Vec<_>>(),
        };
        (!lines
            .iter()
            .any(|line| line.starts_with("file:") || line.contains("%(")))
        .then_some(lines)
    }
}

pub fn read_toml(tree: &Tree, path: &str) -> Value {
    Value::Table(
        tree.text(path)
            .and_then(|text| text.parse::<Table>().ok())
            .unwrap_or_default(),
    )
}

pub fn read_ini(tree: &Tree, path: &str) -> Ini {
    Ini::parse(&tree.text(path).unwrap_or_default())
}

/// The value at a dotted path.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

pub fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

/// The value under any spelling of a name.
pub fn entry<'a>(table: Option<&'a Value>, name: &str) -> Option<&'a Value> {
    let name = normalise(name);
    entries(table)
        .find(|(key, _)| normalise(key) == name)
        .map(|(_, value)| value)
}

/// The items of an array, or a single value as the only item.
pub fn items(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        other => other.map_or(&[], std::slice::from_ref),
    }
}

pub fn strings(value: Option<&Value>) -> Vec<&str> {
    items(value).iter().filter_map(Value::as_str).collect()
}
