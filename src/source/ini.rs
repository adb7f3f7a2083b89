//! The INI dialects of `pip.conf`, `setup.cfg` and `.gitmodules`, as far as sources need them.

use std::collections::BTreeMap;

/// Values by section and key. Keys are in lower case, with `-` for `_`.
pub type Sections = BTreeMap<String, BTreeMap<String, String>>;

/// A line that is indented deeper than its key continues that key's value.
pub fn parse(text: &str) -> Sections {
    let mut sections = Sections::new();
    let mut section = String::new();
    let mut open: Option<(usize, String)> = None;
    for line in text.lines() {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let values = sections.entry(section.clone()).or_default();
        if let Some((_, key)) = open.as_ref().filter(|(depth, _)| indent > *depth) {
            values.entry(key.clone()).or_default().extend(["\n", line]);
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            (section, open) = (name.trim().to_owned(), None);
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            let key = key.trim().to_lowercase().replace('_', "-");
            values.insert(key.clone(), value.trim().to_owned());
            open = Some((indent, key));
        }
    }
    sections
}
