//! What the template of a `feature` statement is told about the stubs, in every language.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::introduction::Introduction;
use crate::base::text::count;
use crate::task::Mining;

/// How a statement speaks of a language.
#[derive(Serialize)]
pub struct Wording {
    pub name: &'static str,
    /// The language's name on a Markdown code fence.
    pub fence: &'static str,
    /// Describes a stub. In the statement it follows the words "stubs, which only".
    pub stub: &'static str,
    /// The files whose changes the grader discards.
    pub discarded: &'static str,
}

/// A file with stubs.
#[derive(Serialize)]
pub struct Module {
    pub path: String,
    pub name: String,
    pub objects: Vec<Object>,
}

/// A function, or a class with those of its methods that are stubs.
#[derive(Default, Serialize)]
pub struct Object {
    pub name: String,
    /// The statement that imports it.
    pub import: Option<String>,
    /// The first sentence of its docstring.
    pub summary: Option<String>,
    pub methods: Vec<String>,
    /// The interface's signature and documentation.
    pub code: String,
    /// What the project's type declarations say of it.
    pub declarations: Vec<String>,
    pub raises: Vec<Raised>,
    /// The first sentence of each method's docstring, by its name with the class.
    #[serde(skip)]
    pub summaries_of_methods: BTreeMap<String, String>,
}

#[derive(Serialize, PartialEq)]
pub struct Raised {
    pub function: String,
    pub exception: String,
    pub message: Option<String>,
    pub hides_context: bool,
}

/// The template's values. A language that has one of the last two sets it afterwards.
pub fn values(
    mining: Mining,
    language: &Wording,
    modules: &[Module],
    introduction: &Introduction,
) -> Value {
    let objects = modules.iter().flat_map(|module| &module.objects);
    let stubs = objects.map(|object| object.methods.len().max(1)).sum();
    json!({
        "project": mining.snapshot.name,
        "language": language,
        "stubs": count(stubs, "function"),
        "files": count(modules.len(), "file"),
        "modules": modules,
        "passages": introduction.passages,
        "users": introduction.users,
        "interfaces": mining.settings.statement.interfaces,
        "has_lost_helpers": false,
        "keeps_example_tests": false,
    })
}
