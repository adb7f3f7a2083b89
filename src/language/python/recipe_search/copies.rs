//! A package that bundles the project, as setuptools does with several, keeps that code out of
//! every cut.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Attempt, RecipeSearch, Step, adding};
use crate::base::text::{count, pattern};
use crate::copies::search::Leak;
use crate::language::python::parts::Parts;
use crate::language::python::reads::Reads;
use crate::language::python::test_suite::TestSuite;
use crate::language::python::{declared, solved};

/// A few copies are not worth another run of the suite.
const MANY_FUNCTIONS: usize = 5;

impl<'m> RecipeSearch<'_, 'm> {
    /// Goes without the package that holds the most copies, if the tests can.
    pub(super) fn drop_bundling_package(&self, best: Attempt<'m>) -> Result<Attempt<'m>> {
        let (Ok(prepared), Some(Ok(survey))) = (&best.prepared, &best.survey) else {
            return Ok(best);
        };
        // Which files the tests open is not known yet. Taking those for source only widens the
        // search.
        let suite = TestSuite::find(
            &prepared.tree,
            &survey.trace,
            &survey.passed,
            &Reads::default(),
            &prepared.shipped,
            &Parts::test_files_of(self.parts(prepared).as_ref()),
        );
        let sources = suite.sources(&prepared.tree);
        let leaks = solved::installed_copies(self.machine, &prepared.environment, &sources)?;
        let spare_package = |(module, functions): (&str, BTreeSet<&str>)| {
            let mut names = prepared
                .environment
                .lock
                .iter()
                .filter_map(|line| crate::config::requirement::requirement_name(line));
            let name = names.find(|name| declared::provides(name, module))?;
            let is_spare = name != "pytest" && !declared::is_run_time_need(&prepared.tree, &name);
            (is_spare && functions.len() >= MANY_FUNCTIONS).then_some((functions.len(), name))
        };
        let Some((functions, name)) = by_module(&leaks)
            .into_iter()
            .filter_map(spare_package)
            .max()
        else {
            return Ok(best);
        };

        let cause = format!("{name} holds copies of {}", count(functions, "function"));
        let mut step = Step::new(
            "installed copy",
            &cause,
            adding("without_requirements", [name]),
        );
        let attempt = self.attempt(best.given.changed(&step.change)?, &|| Ok(()))?;
        step.helped = attempt.keeps_up_with(&best);
        let better = if step.helped { attempt } else { best };
        self.progress.repaired(step);
        Ok(better)
    }
}

/// The functions that each top-level module of the installed packages holds a copy of.
fn by_module(leaks: &[Leak]) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut functions = BTreeMap::<_, BTreeSet<_>>::new();
    for leak in leaks {
        if let Some((_, [module])) = pattern!(r"/site-packages/(\w+)")
            .captures(&leak.path)
            .map(|found| found.extract())
        {
            functions
                .entry(module)
                .or_default()
                .insert(leak.body.as_str());
        }
    }
    functions
}
