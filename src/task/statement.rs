//! A statement before it is final: its template and values, which can be rendered again with
//! additions.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Need;
use crate::config::Template;

pub struct Statement<'a> {
    pub title: String,
    template: &'a Template,
    values: Map<String, Value>,
    /// Values that quote the tests. The first text goes without them, or a name in them would
    /// count as stated.
    quoting_tests: Map<String, Value>,
}

/// What a statement gains after its first text has been tried against the tests.
#[derive(Default, Clone)]
pub struct Additions {
    pub needs: Vec<Need>,
    /// What a model wrote for interfaces without a docstring, by their qualified names.
    pub docstrings: BTreeMap<String, String>,
    /// What a model wrote about the whole task.
    pub overview: Option<String>,
}

impl<'a> Statement<'a> {
    /// `values` is a JSON object. The template gets the title too.
    pub fn new(title: String, template: &'a Template, values: Value) -> Self {
        let mut values = values.as_object().cloned().unwrap_or_default();
        values.insert("title".into(), json!(title));
        Self {
            title,
            template,
            values,
            quoting_tests: Map::new(),
        }
    }

    pub fn with_value(mut self, name: &str, value: Value) -> Self {
        self.values.insert(name.into(), value);
        self
    }

    /// Adds a value that is null in the first text.
    pub fn with_value_quoting_tests(mut self, name: &str, value: Value) -> Self {
        self.quoting_tests.insert(name.into(), value);
        self.with_value(name, Value::Null)
    }

    /// The text against which the needs of the tests are measured.
    pub fn first_text(&self) -> Result<String> {
        let mut values = Additions::default().values();
        values.extend(self.values.clone());
        self.template.render(&values)
    }

    pub fn final_text(&self, additions: &Additions) -> Result<String> {
        let mut values = additions.values();
        values.extend(self.values.clone());
        values.extend(self.quoting_tests.clone());
        self.template.render(&values)
    }
}

impl Additions {
    fn values(&self) -> Map<String, Value> {
        let mut names = Vec::new();
        let mut texts = Vec::new();
        let mut exceptions = Vec::new();
        for need in &self.needs {
            match need {
                Need::Name { .. } => names.push(need),
                Need::Text { .. } => texts.push(need),
                Need::Exception { .. } => exceptions.push(need),
                Need::Other(_) => {}
            }
        }
        Map::from_iter([
            ("names".into(), json!(names)),
            ("texts".into(), json!(texts)),
            ("accidents".into(), json!(exceptions)),
            ("docstrings".into(), json!(self.docstrings)),
            ("overview".into(), json!(self.overview)),
        ])
    }
}
