//! INI files as Python's `configparser` reads them, with values that continue on indented lines.

use std::collections::BTreeMap;

/// Names of sections are in lower case. So are keys, which also have `_` for `-`.
#[derive(Debug, Clone, Default)]
pub struct Ini(BTreeMap<String, Section>);

pub type Section = BTreeMap<String, String>;

impl Ini {
    /// Skips the lines that make no sense.
    pub fn parse(text: &str) -> Self {
        let mut sections = BTreeMap::<String, Section>::new();
        let mut section = String::new();
        let mut open: Option<(String, usize)> = None;
        for raw in text.lines() {
            let line = raw.trim();
            let indent = raw.len() - raw.trim_start().len();
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            if let Some((key, _)) = open.as_ref().filter(|(_, depth)| indent > *depth) {
                let value = sections.entry(section.clone()).or_default().entry(key.clone()).or_default();
                value.push('\n');
                value.push_str(line);
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                section = name.trim().to_lowercase();
                sections.entry(section.clone()).or_default();
                open = None;
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                sections.entry(section.clone()).or_default().insert(fold(key), value.trim().to_owned());
                open = Some((fold(key), indent));
            }
        }
        Self(sections)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        self.section(section)?.get(&fold(key)).map(|value| value.trim())
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.0.get(&name.to_lowercase())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn fold(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}
