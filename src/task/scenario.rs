//! `tests/scenarios.json`, and what the explorer adds to it for mining.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    /// The kind of each input that is drawn for a grading.
    pub inputs: BTreeMap<String, String>,
    pub steps: Vec<Step>,
    /// Whether it is the plain use of its endpoint.
    #[serde(default, skip_serializing)]
    pub is_main: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    /// Such as `GET /users/{id}`.
    pub endpoint: String,
    /// How it differs from a plain request.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    pub request: Map<String, Value>,
    pub expect: Map<String, Value>,
    /// Where in the answer a value for later steps stands.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub save: BTreeMap<String, Vec<Value>>,
    /// The code that ran for it, in order.
    #[serde(default, skip_serializing)]
    pub marks: Vec<usize>,
    /// Whether what it expects depends on an input.
    #[serde(default, skip_serializing)]
    pub follows: bool,
}

impl Scenario {
    /// The steps right after a write that read what it has changed.
    pub fn read_backs_of(&self, index: usize) -> &[Step] {
        let later = &self.steps[index + 1..];
        let count = later.iter().take_while(|step| step.is_read_back()).count();
        if self.steps[index].is_write() {
            &later[..count]
        } else {
            &[]
        }
    }

    /// Whether some answer follows from the values that were sent, so that no recording could pass
    /// it.
    pub fn depends_on_input(&self) -> bool {
        self.steps.iter().any(|step| step.follows)
    }

    /// The endpoint that it is about.
    pub fn subject(&self) -> &str {
        self.name.split(", ").next().unwrap_or_default()
    }
}

impl Step {
    pub fn succeeds(&self) -> bool {
        self.status() < 400
    }

    pub fn status(&self) -> u64 {
        self.expect
            .get("status")
            .and_then(Value::as_u64)
            .unwrap_or_default()
    }

    pub fn is_write(&self) -> bool {
        !self.endpoint.starts_with("GET ")
    }

    pub fn is_read_back(&self) -> bool {
        self.about == "afterwards"
    }
}
