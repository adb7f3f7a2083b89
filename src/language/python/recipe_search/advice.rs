//! Asks the model for a repair. It can only propose settings, which are checked and then tried like
//! any other.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Table;

use super::{Failure, Step};
use crate::base::text;
use crate::base::text::pattern;
use crate::config::Use;
use crate::language::python::declared;
use crate::model::Model;
use crate::{config, model};

const FILES: [&str; 7] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "conftest.py",
    "tests/conftest.py",
];
const FILE_CHARACTERS: usize = 3000;
const FAILURE_LINES: usize = 40;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Advice {
    more_requirements: Vec<String>,
    without_requirements: Vec<String>,
    build_requirements: Vec<String>,
    more_pytest_args: Vec<String>,
    /// Each is NAME=value.
    variables: Vec<String>,
    /// Such as 3.11, or empty to keep it.
    python: String,
}

pub fn ask(model: &Model, failure: &Failure, tried: &[Table]) -> Result<Option<Step>> {
    // The place of a log would tell of this machine.
    let output = pattern!(r" \((no )?log: .*").replace_all(&failure.text, "");
    let mut seen = BTreeSet::new();
    let lines: Vec<_> = output
        .lines()
        .filter(|line| seen.insert(*line))
        .map(|line| model::start_of(line, 300))
        .collect();
    let file = |path: &str| {
        Some(
            json!({"path": path, "text": model::start_of(&failure.tree.text(path)?, FILE_CHARACTERS)}),
        )
    };
    let values = json!({
        "project": failure.name,
        "python": format!("3.{}", failure.python),
        "is_built": failure.is_built,
        "failure": lines[lines.len().saturating_sub(FAILURE_LINES)..].join("\n"),
        "files": FILES.into_iter().filter_map(file).collect::<Vec<_>>(),
        "tried": tried.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    let change = model.ask(Use::Repair, &values, |advice: &Advice| advice.change())?;
    let cause = text::last_lines(failure.text.lines().last().unwrap_or_default(), 1);
    Ok(change.map(|change| Step::new("model", &cause, change)))
}

impl Advice {
    fn change(&self) -> Result<Table, String> {
        let mut change = Table::try_from(self).map_err(|error| error.to_string())?;
        let variable = |line: &String| {
            let pair = line
                .split_once('=')
                .filter(|(name, _)| !declared::is_reserved_variable(name));
            pair.map(|(name, value)| (name.to_owned(), value.into()))
                .ok_or("it sets a variable that is not its to set")
        };
        change.insert(
            "variables".into(),
            self.variables
                .iter()
                .map(variable)
                .collect::<Result<Table, _>>()?
                .into(),
        );
        change.retain(|_, value| !["[]", "{}", "\"\""].contains(&value.to_string().as_str()));
        // These could load code, or settings, that a submission can change.
        let steers =
            pattern!(r"^(-[a-z]*[pc]|@|--(conf|root|noconf|pyargs|plug))|addopts=.|pythonpath");
        if self
            .more_pytest_args
            .iter()
            .any(|word| steers.is_match(word))
        {
            return Err("it loads a plugin or settings into pytest".into());
        }
        config::Environment::default()
            .changed(&change)
            .map(|_| change)
            .map_err(|error| error.to_string())
    }
}
