//! Reads the literal arguments of `setup()` without running `setup.py`.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};
use tree_sitter::Node;

use super::syntax;
use super::syntax::{children, descendants, field, text};

/// The arguments of interest, whether keywords or keys of a dictionary. What only a run could tell
/// is `false`.
pub fn arguments(source: &str) -> Table {
    let Some(tree) = syntax::parse(source) else {
        return Table::new();
    };
    let mut script = Script {
        source,
        values: BTreeMap::new(),
        changed: BTreeSet::new(),
        steps: 0,
    };
    let mut found = BTreeMap::new();
    for node in descendants(tree.root_node()) {
        script.record_assignment(node);
        let key = match node.kind() {
            "keyword_argument" => field(node, "name", source),
            "pair" => field(node, "key", source).trim_matches(['"', '\'']),
            _ => continue,
        };
        if WANTED.contains(&key) {
            found.insert(key, node.child_by_field_name("value"));
        }
    }
    found
        .into_iter()
        .map(|(key, node)| (key.to_owned(), script.value(node, 0)))
        .collect()
}

const WANTED: [&str; 6] = [
    "classifiers",
    "extras_require",
    "python_requires",
    "setup_requires",
    "install_requires",
    "tests_require",
];
const UNKNOWN: Value = Value::Boolean(false);
// Names may refer to each other in a cycle, or double a list at every step.
const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 10_000;

/// Evaluates literals in `setup.py`, also through the names that they are assigned to.
struct Script<'a> {
    source: &'a str,
    /// What each name is first assigned.
    values: BTreeMap<&'a str, Node<'a>>,
    /// Names that may later hold something else.
    changed: BTreeSet<&'a str>,
    steps: usize,
}

impl<'a> Script<'a> {
    fn record_assignment(&mut self, node: Node<'a>) {
        let target = match node.kind() {
            "assignment" | "augmented_assignment" => field(node, "left", self.source),
            "call" => field(node, "function", self.source),
            _ => return,
        };
        let name = target.split(['[', '.']).next().unwrap_or(target);
        let is_first =
            node.kind() == "assignment" && name == target && !self.values.contains_key(name);
        if let Some(value) = node.child_by_field_name("right").filter(|_| is_first) {
            self.values.insert(name, value);
        } else {
            self.changed.insert(name);
        }
    }

    fn value(&mut self, node: Option<Node<'a>>, depth: usize) -> Value {
        self.steps += 1;
        let Some(node) = node.filter(|_| depth < MAX_DEPTH && self.steps < MAX_STEPS) else {
            return UNKNOWN;
        };
        let source = self.source;
        let depth = depth + 1;
        let parts = children(node);
        match node.kind() {
            "string" if parts.iter().all(|part| part.kind() != "interpolation") => {
                let contents = parts.iter().filter(|part| part.kind() == "string_content");
                let written: String = contents.map(|part| text(*part, source)).collect();
                written.replace("\\\"", "\"").replace("\\'", "'").into()
            }
            "concatenated_string" => {
                let parts = parts
                    .into_iter()
                    .map(|part| self.value(Some(part), depth).as_str().map(str::to_owned));
                parts
                    .collect::<Option<String>>()
                    .map_or(UNKNOWN, Value::String)
            }
            "parenthesized_expression" => self.value(parts.first().copied(), depth),
            "list" | "tuple" | "set" => Value::Array(
                parts
                    .into_iter()
                    .map(|part| self.value(Some(part), depth))
                    .collect(),
            ),
            "binary_operator" if field(node, "operator", source) == "+" => {
                let sides =
                    parts
                        .into_iter()
                        .flat_map(|side| match self.value(Some(side), depth) {
                            Value::Array(items) => items,
                            _ => vec![UNKNOWN],
                        });
                Value::Array(sides.collect())
            }
            "dictionary" => {
                let pairs = parts.into_iter().filter_map(|pair| {
                    let key = self
                        .value(pair.child_by_field_name("key"), depth)
                        .as_str()?
                        .to_owned();
                    Some((key, self.value(pair.child_by_field_name("value"), depth)))
                });
                Value::Table(pairs.collect())
            }
            "identifier" => {
                let name = text(node, source);
                match self.value(self.values.get(name).copied(), depth) {
                    value if !self.changed.contains(name) => value,
                    Value::Array(items) => {
                        Value::Array(items.into_iter().chain([UNKNOWN]).collect())
                    }
                    _ => UNKNOWN,
                }
            }
            _ => UNKNOWN,
        }
    }
}
