//! The statement of a feature task, written from the code alone.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::Quarry;
use super::draft::Candidate;
use crate::gate::fair::{Accident, UnstatedText};
use crate::language::python::describe::{Describer, Module};
use crate::language::python::needs::UnstatedName;
use crate::text::count;

/// The examples answer every call of at most one in so many fail-to-pass tests.
const TESTS_PER_ANSWERED: usize = 3;
const NAMES_IN_TITLE: usize = 3;

/// What the hidden tests need to be said, and what a model wrote.
#[derive(Default)]
pub struct Facts {
    pub names: Vec<UnstatedName>,
    pub texts: Vec<UnstatedText>,
    pub accidents: Vec<Accident>,
    /// By the qualified names of the stubs.
    pub docstrings: BTreeMap<String, String>,
    pub overview: Option<String>,
}

impl Quarry<'_> {
    /// The title and the text.
    pub(super) fn statement(&self, candidate: &Candidate, facts: &Facts) -> Result<(String, String)> {
        let Candidate { removal, failing, .. } = candidate;
        let (recipe, settings) = (&self.bench.environment.recipe, self.settings);
        let describer =
            Describer { code: &self.code, removal, observed: &self.observed, import_roots: &recipe.import_roots };
        let examples = describer.choose_examples(settings.statement.examples, failing.len() / TESTS_PER_ANSWERED);
        let modules = describer.modules(&examples);
        let title = title(&modules);
        let command = ["python", "-m", "pytest"].into_iter().chain(recipe.pytest_args.iter().map(String::as_str));
        let text = self.template.render(&json!({
            "title": title,
            "project": self.snapshot.name,
            "stubs": count(modules.iter().flat_map(|module| &module.objects).map(|it| it.methods.len().max(1)).sum(), "function"),
            "files": count(modules.len(), "file"),
            "modules": modules,
            "interfaces": settings.statement.interfaces,
            "names": facts.names,
            "texts": facts.texts,
            "accidents": facts.accidents,
            "docstrings": facts.docstrings,
            "overview": facts.overview,
            "hidden": settings.tests.hide,
            "test_command": shlex::try_join(command)?,
        }))?;
        Ok((title, text))
    }
}

/// Names the largest of the functions, whole classes and single methods.
fn title(modules: &[Module]) -> String {
    let mut names: Vec<_> = modules.iter().flat_map(|module| &module.objects).flat_map(|it| &it.headlines).collect();
    names.sort_by_key(|(name, lines)| (name.starts_with('_'), std::cmp::Reverse(*lines)));
    let names: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
    let mut parts: Vec<_> = names.iter().take(NAMES_IN_TITLE).map(|name| format!("`{name}`")).collect();
    if names.len() > NAMES_IN_TITLE {
        parts.push(format!("{} more", names.len() - NAMES_IN_TITLE));
    }
    let last = parts.pop().unwrap_or_default();
    let listed = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
    match modules {
        [only] => format!("Implement {listed} in `{}`", only.name),
        _ => format!("Implement {listed}"),
    }
}
