//! `feature` tasks: one feature is cut out of a repository, and the agent puts it back.

mod breakage;
mod draft;
mod hiding;
mod statement;
mod targets;
mod workspace;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use self::breakage::Batch;
use super::{Candidates, Dropped, Ground};
use crate::base::text::count;
use crate::config::{KindName, Settings, Template};
use crate::copies::search::Leak;
use crate::gate::Proven;
use crate::graph;
use crate::graph::{Cut, Demands, Graph};
use crate::language::python::baseline;
use crate::language::python::baseline::Observed;
use crate::language::python::code::module_name;
use crate::language::python::ids::Ids;
use crate::language::python::units::Units;

pub const TEMPLATE: &str = "feature";
/// In a large suite, examples come from so many tests of each function.
const WATCHED_PER_UNIT: usize = 4;
/// In a large suite, code that more test files need is the core, though they are a small share.
const MAX_BROKEN_FILES: usize = 20;

/// A source that is ready to be cut.
pub struct Quarry<'a> {
    ground: &'a Ground<'a>,
    units: Units,
    ids: Ids<'a>,
    observed: Observed,
    template: Template,
    /// The candidates, best first.
    cuts: Vec<Cut>,
    /// The copies that keep functions from being cut.
    copied: Vec<Leak>,
    /// Stands for all that shapes this source's tasks, apart from the cut.
    shape: String,
}

impl<'a> Quarry<'a> {
    pub fn open(ground: &'a Ground<'a>) -> Result<Self> {
        let Ground { bench, settings, tree, baseline, .. } = *ground;
        let Settings { tests, statement, .. } = settings;
        let template = Template::load(&statement.prompts, TEMPLATE)?;
        let (shape, observed) = (ground.shape(KindName::Feature, &template).hex(), Observed::default());
        let ids = Ids::new(tree, &ground.code, &baseline.trace, &ground.suite);
        let mut quarry = Self {
            ground,
            units: ground.units(),
            ids,
            observed,
            template,
            cuts: Vec::new(),
            copied: Vec::new(),
            shape,
        };
        quarry.pin_copied()?;
        let max_files = if baseline.is_large { MAX_BROKEN_FILES } else { usize::MAX };
        let demands = Demands { min_tests: tests.min_fail_to_pass, must_hide: tests.hide, max_files };
        quarry.cuts = graph::plan(quarry.graph(), &settings.cut, demands, |cut| vec![cut]);
        if quarry.cuts.is_empty() {
            return Err(super::no_feature(settings, baseline.stable.len(), quarry.obstacles().first()));
        }
        if statement.interfaces {
            let sources = || quarry.units.sources.iter().map(|&file| &quarry.code.files[file]);
            let paths: Vec<_> = sources().map(|file| file.path.as_str()).collect();
            let imported = sources().filter(|file| baseline.trace.modules.contains_key(&file.path));
            let modules: Vec<_> =
                imported.map(|file| module_name(&file.path, &bench.environment.recipe.import_roots)).collect();
            let watched =
                if baseline.is_large { &quarry.units.first_tests(WATCHED_PER_UNIT) } else { &baseline.stable };
            quarry.observed = baseline::observe(&bench, tree, watched, &paths, &modules)?;
        }
        Ok(quarry)
    }

    /// What is left alone, and why.
    pub fn obstacles(&self) -> Vec<String> {
        let files = self.units.sources.iter().map(|&file| &self.code.files[file]);
        let unparsed = files.filter(|file| !file.outline.parses).map(|file| format!("{} does not parse", file.path));
        let copied = self.copied.first().map(|Leak { body, path, .. }| {
            let functions = self.copied.iter().map(|leak| &leak.body).collect::<BTreeSet<_>>().len();
            format!("copies rule out {}, such as {body}, whose code is also in {path}", count(functions, "function"))
        });
        let units = &self.graph().units;
        let stale = Some(units.iter().filter(|unit| unit.is_stale).count()).filter(|&it| it > 0);
        let stale =
            stale.map(|it| format!("--since or --exclude rules out {it} of {}", count(units.len(), "function")));
        stale.into_iter().chain(unparsed).chain(copied).collect()
    }
}

impl Candidates for Quarry<'_> {
    type Shared = Option<Arc<Batch>>;

    fn graph(&self) -> &Graph {
        &self.units.graph
    }

    fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    fn id(&self, cut: &Cut) -> String {
        self.task_id(KindName::Feature, &self.shape, &self.units, cut)
    }

    fn share(&self, round: &[&Cut]) -> Vec<Self::Shared> {
        self.batches(round)
    }

    fn narrowed(&self, cut: &Cut) -> Result<Option<Cut>> {
        self.targeted(cut)
    }

    fn attempt(&self, cut: &Cut, batch: &Self::Shared) -> Result<Result<Proven, Dropped>> {
        self.make(cut, batch.as_deref())
    }
}

impl<'a> std::ops::Deref for Quarry<'a> {
    type Target = Ground<'a>;

    fn deref(&self) -> &Ground<'a> {
        self.ground
    }
}
