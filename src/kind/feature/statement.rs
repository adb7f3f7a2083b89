//! The statement of a feature task, written from the code alone.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::Quarry;
use super::draft::Candidate;
use crate::base::text::count;
use crate::kind::proof::{Facts, TESTS_PER_ANSWERED};
use crate::language::python::describe;
use crate::language::python::describe::{Describer, Module};

impl Quarry<'_> {
    /// The title and the text.
    pub(super) fn statement(&self, candidate: &Candidate, facts: &Facts) -> Result<(String, String)> {
        let Candidate { removal, failing, .. } = candidate;
        let (recipe, settings) = (&self.bench.environment.recipe, self.settings);
        let describer = Describer {
            code: &self.code,
            removal,
            observed: &self.observed,
            import_roots: &recipe.import_roots,
            attributes: &BTreeMap::new(),
        };
        let examples = describer.choose_examples(settings.statement.examples, failing.len() / TESTS_PER_ANSWERED);
        let modules = describer.modules(&examples);
        let title = title(&modules);
        let text = self.state(&self.template, facts, json!({
            "title": title,
            "project": self.source.snapshot.name,
            "stubs": count(modules.iter().flat_map(|module| &module.objects).map(|it| it.methods.len().max(1)).sum(), "function"),
            "files": count(modules.len(), "file"),
            "modules": modules,
            "interfaces": settings.statement.interfaces,
        }))?;
        Ok((title, text))
    }
}

fn title(modules: &[Module]) -> String {
    let listed = describe::headline(modules.iter().flat_map(|module| &module.objects));
    match modules {
        [only] => format!("Implement {listed} in `{}`", only.name),
        _ => format!("Implement {listed}"),
    }
}
