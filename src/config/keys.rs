//! Reads the keys of a configuration as people write them, and names those that do not exist.

use anyhow::Result;
use toml::{Table, Value};

use crate::base::fault::fail;

/// The general settings, and those of single sources.
pub fn read(text: &str, known: &Table) -> Result<(Table, Vec<(String, Table)>)> {
    let table = match text.parse::<Table>() {
        Ok(table) => table,
        Err(error) => {
            let line = 1 + text
                .bytes()
                .take(error.span().map_or(0, |at| at.start))
                .filter(|&byte| byte == b'\n')
                .count();
            fail!(
                Usage,
                "line {line}: {}; correct the TOML there",
                error.message().trim()
            );
        }
    };
    let reader = Reader { text, known };
    let (sources, general): (Vec<_>, Vec<_>) = table
        .into_iter()
        .partition(|(key, _)| tidy(key) == "sources");
    let mut overrides = Vec::new();
    for (key, value) in sources {
        for (source, sections) in reader.table(&key, value)? {
            let sections = reader.sections(reader.table(&source, sections)?)?;
            if let Some(name) = ["run", "docker", "model"]
                .into_iter()
                .find(|name| sections.contains_key(*name))
            {
                fail!(
                    Usage,
                    "{}[{name}] cannot be set for one source; move it to the top",
                    reader.place(&source)
                );
            }
            overrides.push((source.trim().to_owned(), sections));
        }
    }
    Ok((reader.sections(general.into_iter().collect())?, overrides))
}

/// Keys whose values have no letter case.
const CHOICES: [&str; 9] = [
    "language",
    "servers",
    "uses",
    "sandbox",
    "kinds",
    "reward",
    "agent_network",
    "allowed_hosts",
    "build_network",
];

struct Reader<'a> {
    text: &'a str,
    known: &'a Table,
}

impl Reader<'_> {
    fn sections(&self, table: Table) -> Result<Table> {
        let mut sections = Table::new();
        for (written, value) in table {
            let name = tidy(&written);
            let Some(keys) = self.known.get(&name).and_then(Value::as_table) else {
                let advice = self
                    .home(&name)
                    .unwrap_or_else(|| advise(&name, self.known, |name| format!("[{name}]")));
                fail!(
                    Usage,
                    "{}there is no section [{written}]; {advice}",
                    self.place(&written)
                );
            };
            let mut section = Table::new();
            for (written, value) in self.table(&written, value)? {
                let key = tidy(&written);
                if !keys.contains_key(&key) {
                    let advice = self
                        .home(&key)
                        .unwrap_or_else(|| advise(&key, keys, |key| format!("`{key}`")));
                    fail!(
                        Usage,
                        "{}[{name}] has no key `{written}`; {advice}",
                        self.place(&written)
                    );
                }
                if section
                    .insert(
                        key.clone(),
                        tidy_value(value, CHOICES.contains(&key.as_str())),
                    )
                    .is_some()
                {
                    fail!(
                        Usage,
                        "{}[{name}] sets `{key}` twice; keep one",
                        self.place(&written)
                    );
                }
            }
            if sections.insert(name.clone(), section.into()).is_some() {
                fail!(
                    Usage,
                    "{}[{name}] appears twice; join the two",
                    self.place(&written)
                );
            }
        }
        Ok(sections)
    }

    fn table(&self, key: &str, value: Value) -> Result<Table> {
        match value {
            Value::Table(table) => Ok(table),
            _ => fail!(
                Usage,
                "{}`{key}` is a section; write it in square brackets",
                self.place(key)
            ),
        }
    }

    fn home(&self, key: &str) -> Option<String> {
        self.known
            .iter()
            .find(|(_, keys)| keys.get(key).is_some())
            .map(|(name, _)| format!("move it to [{name}]"))
    }

    fn place(&self, key: &str) -> String {
        let names_it = |line: &str| {
            let left = line.split(['#', '=']).next().unwrap_or_default();
            left.split(['[', ']', '.', '"', '\''])
                .any(|part| part.trim() == key.trim())
        };
        self.text
            .lines()
            .position(names_it)
            .map_or_else(String::new, |index| format!("line {}: ", index + 1))
    }
}

fn advise(wrong: &str, known: &Table, show: fn(&str) -> String) -> String {
    let nearest = known
        .keys()
        .map(|name| (strsim::damerau_levenshtein(wrong, name), name))
        .min();
    match nearest {
        Some((distance, name)) if distance <= 2 => format!("use {}", show(name)),
        _ => format!(
            "use one of {}",
            known
                .keys()
                .map(|name| show(name))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    }
}

fn tidy(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

fn tidy_value(value: Value, is_choice: bool) -> Value {
    match value {
        Value::String(text) if is_choice || tidy(&text) == "auto" => {
            text.trim().to_lowercase().into()
        }
        Value::String(text) => text.trim().into(),
        Value::Datetime(date) => date.to_string().into(),
        Value::Array(items) => Value::Array(
            items
                .into_iter()
                .map(|item| tidy_value(item, is_choice))
                .collect(),
        ),
        other => other,
    }
}
