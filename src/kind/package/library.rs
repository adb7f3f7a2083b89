//! `library` tasks: the whole project from one specification.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Original;
use super::draft::Reference;
use crate::config::KindName;
use crate::gate::Proven;
use crate::graph::{Cut, Graph};
use crate::kind::{Candidates, Dropped, Ground};
use crate::language::python::extract::Request;
use crate::language::python::package::Package;
use crate::language::python::probe::TracedTest;
use crate::language::python::{extract, mask};

/// With fewer, the task would not be the library's.
const MIN_GRADED: f64 = 0.5;

pub struct Library<'a> {
    original: &'a Original<'a>,
    whole: [Cut; 1],
    shape: String,
}

impl<'a> Library<'a> {
    pub fn of(original: &'a Original<'a>) -> Self {
        let graph = &original.units.graph;
        let whole = graph.grow("", &(0..graph.units.len()).collect::<Vec<_>>());
        Self { original, whole: [whole], shape: original.shape(KindName::Library) }
    }

    fn reference(&self, tests: &[&TracedTest]) -> Result<Result<Reference<'a>, Dropped>> {
        let (original, Ground { tree, suite, baseline, code, helpers, .. }) = (self.original, self.original.ground);
        let stable = original.units.tests.len();
        if (tests.len() as f64) < MIN_GRADED * stable as f64 {
            let example = original.unusable.values().next().map_or_else(String::new, |it| format!("; for one, {it}"));
            return Dropped::because("too few tests", format!("{} of {stable} can be graded{example}", tests.len()));
        }
        let holders: BTreeSet<_> = baseline.trace.tests.iter().map(|test| test.file.as_str()).collect();
        let mut request = Request { tests, ..original.request() };
        let is_support = |path: &&str| !holders.contains(path) && baseline.trace.modules.contains_key(*path);
        request.whole = request.suite.iter().copied().filter(is_support).collect();
        let extracted = extract::extract(&original.bench(), tree, &request)?.files;
        let mut test_files = tree.filter(|path| suite.files.contains(path) && !holders.contains(path));
        test_files.graft("", &extracted.filter(|path| suite.files.contains(path)));

        let mut files = original.files.clone();
        mask::stub(code, &mut files, original.copied.clone());
        let package = Package {
            name: original.name().to_owned(),
            version: original.declared.version.clone().unwrap_or_else(|| "0.1.0".into()),
            modules: original.modules.clone(),
            root: original.root.clone(),
            scripts: original.declared.scripts.clone(),
            original: original.name().to_owned(),
            original_modules: original.modules.clone(),
        };
        let (ids, environment) = (tests.iter().map(|test| test.id.clone()).collect(), original.environment.clone());
        let (test_folders, helpers) = (suite.folders.iter().cloned().collect(), helpers.clone());
        Ok(Ok(Reference { package, environment, files, test_files, test_folders, helpers, ids }))
    }
}

impl Candidates for Library<'_> {
    type Shared = ();

    fn graph(&self) -> &Graph {
        &self.original.units.graph
    }

    fn cuts(&self) -> &[Cut] {
        &self.whole
    }

    fn id(&self, cut: &Cut) -> String {
        self.original.ground.task_id(KindName::Library, &self.shape, &self.original.units, cut)
    }

    fn attempt(&self, cut: &Cut, (): &()) -> Result<Result<Proven, Dropped>> {
        let tests = 0..self.original.units.tests.len();
        self.original.make(KindName::Library, (&self.id(cut), cut), tests, |tests| self.reference(tests))
    }
}
