//! INI files as Python's tools read them, with values that continue on indented lines.

use std::collections::BTreeMap;

/// Names of sections are in lower case. So are keys, which also have `_` for `-`.
#[derive(Debug, Clone, Default)]
pub struct Ini(BTreeMap<String, Section>);

pub type Section = BTreeMap<String, String>;

impl Ini {
    /// A file that does not parse counts as empty, so that it does not end its source.
    pub fn parse(text: &str) -> Self {
        let mut parser = configparser::ini::Ini::new();
        parser.set_multiline(true);
        parser.set_default_section("");
        // A `;` inside a value starts a requirement's marker.
        parser.set_inline_comment_symbols(Some(&[]));
        let mut sections = BTreeMap::new();
        for (name, entries) in parser.read(text.to_owned()).unwrap_or_default() {
            let with_values = entries
                .into_iter()
                .filter_map(|(key, value)| Some((normal_key(&key), value?)));
            sections.insert(name, with_values.collect());
        }
        Self(sections)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        self.section(section)?
            .get(&normal_key(key))
            .map(|value| value.trim())
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.0.get(&name.to_lowercase())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn normal_key(key: &str) -> String {
    key.to_lowercase().replace('-', "_")
}

#[test]
fn a_value_keeps_its_lines_and_its_markers() {
    let ini = Ini::parse(
        "[Options]\n; a comment\nInstall-Requires =\n  a; python_version < '3.9'\n  # gone\n  b\n",
    );
    assert_eq!(
        ini.get("options", "install_requires"),
        Some("a; python_version < '3.9'\nb")
    );
}
