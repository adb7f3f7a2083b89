//! `feature` tasks: one feature is cut out of a repository, and the agent puts it back.

mod assist;
mod breakage;
mod draft;
mod statement;
mod workspace;

use std::collections::BTreeSet;

use anyhow::Result;

pub use self::breakage::Batch;
use crate::config::Settings;
use crate::digest::Digest;
use crate::environment::Prepared;
use crate::fault::fail;
use crate::graph::{self, Cut, Graph};
use crate::language::python::baseline::{self, Baseline, Observed};
use crate::language::python::code::{Code, PieceId, module_name};
use crate::language::python::probe::Bench;
use crate::language::python::runtime;
use crate::language::python::suite::Suite;
use crate::language::python::units::Units;
use crate::leak::Leak;
use crate::model::Model;
use crate::prompts::Template;
use crate::source::Snapshot;
use crate::source::license::License;
use crate::text::{count, pattern};
use crate::tree::Tree;

pub const KIND: &str = "feature";
/// In a large suite, examples come from so many tests of each function.
const WATCHED_PER_UNIT: usize = 4;

/// A source that is ready to be cut.
pub struct Quarry<'a> {
    bench: Bench<'a>,
    settings: &'a Settings,
    model: Option<&'a Model>,
    snapshot: &'a Snapshot,
    license: &'a License,
    tree: &'a Tree,
    baseline: &'a Baseline,
    code: Code,
    suite: Suite,
    units: Units,
    observed: Observed,
    template: Template,
    /// The candidates, best first.
    pub cuts: Vec<Cut>,
    /// The copies that keep functions from being cut.
    copied: Vec<Leak>,
    /// Stands for all that shapes this source's tasks, apart from the cut.
    shape: String,
}

impl<'a> Quarry<'a> {
    pub fn open(
        bench: Bench<'a>,
        settings: &'a Settings,
        model: Option<&'a Model>,
        (snapshot, license): (&'a Snapshot, &'a License),
        prepared: &'a Prepared,
        baseline: &'a Baseline,
    ) -> Result<Self> {
        let tree = &prepared.tree;
        let code = Code::read(tree);
        let suite = Suite::find(tree, &baseline.trace, &prepared.shipped);
        let units = Units::new(&code, baseline, &suite, &prepared.shipped);
        let template = Template::load(&settings.statement.prompts, KIND)?;
        let Settings { tests, statement, task, limits, .. } = settings;
        let shaping = (
            tests,
            statement,
            task,
            settings.gates.min_killed,
            limits.suite_seconds,
            limits.memory_megabytes,
            settings.cut.seed,
        );
        let shape = Digest::default().with(&snapshot.revision).with(KIND).with_json(&shaping).with(&template.text);
        let shape = shape.with(bench.environment.digest()).with(runtime::grader().digest());
        let shape = model.map(Model::digest).into_iter().fold(shape, Digest::with).hex();
        let observed = Observed::default();
        let mut quarry = Self {
            bench,
            settings,
            model,
            snapshot,
            license,
            tree,
            baseline,
            code,
            suite,
            units,
            observed,
            template,
            cuts: Vec::new(),
            copied: Vec::new(),
            shape,
        };
        quarry.pin_copied()?;
        quarry.cuts = graph::plan(quarry.graph(), &settings.cut, tests.min_fail_to_pass, tests.hide);
        if quarry.cuts.is_empty() {
            fail!(
                Unsuitable,
                "no feature of {} to {} lines has {} while it spares {:.0}% of the {} that pass{}; \
                 lower --min-lines, or see [cut] in pipeline.toml",
                settings.cut.min_lines,
                settings.cut.max_lines,
                count(tests.min_fail_to_pass, "test"),
                100.0 * (1.0 - settings.cut.max_broken),
                baseline.stable.len(),
                quarry.obstacles().first().map_or_else(String::new, |obstacle| format!(" ({obstacle})")),
            );
        }
        if statement.interfaces {
            let sources = || quarry.units.sources.iter().map(|&file| &quarry.code.files[file]);
            let paths: Vec<_> = sources().map(|file| file.path.as_str()).collect();
            let imported = sources().filter(|file| baseline.trace.modules.contains_key(&file.path));
            let modules: Vec<_> =
                imported.map(|file| module_name(&file.path, &bench.environment.recipe.import_roots)).collect();
            let is_large = baseline.stable.len() > tests.max_guards;
            let watched = if is_large { &quarry.units.first_tests(WATCHED_PER_UNIT) } else { &baseline.stable };
            quarry.observed = baseline::observe(&bench, tree, watched, &paths, &modules)?;
        }
        Ok(quarry)
    }

    pub fn graph(&self) -> &Graph {
        &self.units.graph
    }

    /// What is left alone, and why.
    pub fn obstacles(&self) -> Vec<String> {
        let files = self.units.sources.iter().map(|&file| &self.code.files[file]);
        let unparsed = files.filter(|file| !file.outline.parses).map(|file| format!("{} does not parse", file.path));
        let copied = self.copied.first().map(|Leak { body, path, .. }| {
            let functions = self.copied.iter().map(|leak| &leak.body).collect::<BTreeSet<_>>().len();
            format!("copies rule out {}: {path} holds one of {body}", count(functions, "function"))
        });
        unparsed.chain(copied).collect()
    }

    pub fn id(&self, cut: &Cut) -> String {
        let place = |id: PieceId| (&self.code.files[id.file].path, self.code.piece(id).span.start);
        let places: Vec<_> = self.units.functions(cut).into_iter().map(place).collect();
        let hash = Digest::default().with(&self.shape).with_json(&places).hex();
        let words = pattern!(r"([a-z0-9])([A-Z])").replace_all(&cut.topic, "$1-$2").to_lowercase();
        let topic: String = pattern!(r"[^a-z0-9]+").replace_all(&words, "-").chars().take(32).collect();
        format!(
            "{}-{KIND}-{}-{}",
            self.snapshot.name.chars().take(48).collect::<String>(),
            topic.trim_matches('-'),
            &hash[..8]
        )
        .replace("--", "-")
    }
}
