//! What every kind knows of a source.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::base::digest::Digest;
use crate::base::text;
use crate::base::tree::Tree;
use crate::config::{KindName, Settings, Template};
use crate::language::python::baseline::Baseline;
use crate::language::python::code::{Code, PieceId};
use crate::language::python::environment::Prepared;
use crate::language::python::helpers::Helpers;
use crate::language::python::originals::HelperModule;
use crate::language::python::probe::{TestRunner, TracedTest};
use crate::language::python::suite::Suite;
use crate::language::python::units::Units;
use crate::language::python::{helpers, suite};
use crate::model::Model;
use crate::sandbox::runtime;
use crate::task::Mined;

pub struct Ground<'a> {
    pub bench: TestRunner<'a>,
    pub settings: &'a Settings,
    pub model: Option<&'a Model>,
    pub source: Mined<'a>,
    pub prepared: &'a Prepared<'a>,
    pub tree: &'a Tree,
    pub baseline: &'a Baseline,
    pub code: Code,
    pub suite: Suite,
    pub helpers: Helpers,
    /// The helpers as the grader of a `feature` task takes them.
    pub helper_modules: Vec<HelperModule>,
}

impl<'a> Ground<'a> {
    pub fn new(
        bench: TestRunner<'a>,
        settings: &'a Settings,
        model: Option<&'a Model>,
        source: Mined<'a>,
        prepared: &'a Prepared<'a>,
        baseline: &'a Baseline,
    ) -> Self {
        let Prepared { tree, shipped, environment, .. } = prepared;
        let code = Code::read(tree);
        let suite = Suite::find(tree, &baseline.trace, &baseline.stable, &baseline.reads, shipped);
        let sources = shipped.difference(&suite.files).filter_map(|path| code.number(path)).collect();
        let of_suite = suite.files.iter().filter_map(|path| code.number(path)).collect();
        let helpers = Helpers::find(&code, &sources, &of_suite, &helpers::calls(&code, &baseline.trace, &sources));
        let helper_modules = helpers.modules(&code, &environment.recipe.import_roots);
        Self { bench, settings, model, source, prepared, tree, baseline, code, suite, helpers, helper_modules }
    }

    pub(super) fn units(&self) -> Units {
        let mut units = Units::new(&self.code, self.baseline, &self.suite, &self.prepared.shipped, &self.helpers);
        units.mark_stale(&self.code, self.source.novelty);
        units
    }

    /// The tests that were set aside and that run or name one of `functions`, each with the reason.
    pub(super) fn set_aside_reaching(&self, functions: &BTreeSet<PieceId>) -> BTreeMap<String, String> {
        let Self { code, suite, baseline: Baseline { trace, set_aside, .. }, .. } = self;
        // A test that skips runs nothing.
        let names: BTreeSet<_> = functions.iter().map(|&id| code.piece(code.outermost(id)).name.clone()).collect();
        let names_cut = |test: &TracedTest| {
            let text = suite.definition(code, test).map(|id| code.outline(id.file).text(&code.piece(id).span));
            text.is_some_and(|text| !text::words(&text).is_disjoint(&names))
        };
        let mut reaching = BTreeMap::new();
        for test in &trace.tests {
            let Some(reason) = set_aside.get(&test.id) else { continue };
            let runs_cut = trace.run_by(code, test).any(|id| functions.contains(&id));
            if runs_cut || reason.starts_with("skipped") && names_cut(test) {
                // A changing id, or the message of a failure, would make two runs differ.
                let id = if reason.starts_with("has another id") { suite::function_id(test) } else { &test.id };
                let parts = if reason.starts_with("skipped") { usize::MAX } else { 1 };
                reaching.insert(id.to_owned(), reason.split(':').take(parts).collect::<Vec<_>>().join(":"));
            }
        }
        reaching
    }

    /// Stands for all that shapes this source's tasks of a kind, apart from the cut.
    pub(super) fn shape(&self, kind: KindName, template: &Template) -> Digest {
        let shape = self.settings.shape(&self.source.snapshot.revision, kind, &template.text);
        let shape = shape.with(self.bench.environment.digest()).with(runtime::pytest_grader().digest());
        self.model.map(Model::digest).into_iter().fold(shape, Digest::with)
    }

    pub(super) fn task_id(&self, kind: KindName, shape: &str, units: &Units, cut: &Cut) -> String {
        let place = |id: PieceId| (&self.code.files[id.file].path, self.code.piece(id).span.start);
        let places: Vec<_> = units.functions(cut).into_iter().map(place).collect();
        let hash = Digest::default().with(shape).with_json(&places).hex();
        super::task_id(&self.source.snapshot.name, kind, &cut.topic, &hash)
    }
}
