//! `feature` and `library` tasks of any language in `ecosystem/`, graded by the project's own test runner.

mod draft;
mod statement;
mod survey;
mod ungraded;
mod workspace;

use anyhow::Result;

pub use self::survey::Surveyed;
use super::{Candidates, Dropped, task_id};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::config::{KindName, Template};
use crate::gate::Proven;
use crate::graph;
use crate::graph::{Cut, Demands, Graph};
use crate::sandbox::runtime;

pub const TEMPLATE: &str = "native";
/// Most runners pay for each file, so a task's fail-to-pass tests stand in at most so many.
const MAX_BROKEN_FILES: usize = 30;

pub struct Quarry<'a> {
    surveyed: &'a Surveyed<'a>,
    kind: KindName,
    cuts: Vec<Cut>,
    template: Template,
    shape: String,
}

impl<'a> Quarry<'a> {
    pub fn open(surveyed: &'a Surveyed<'a>, kind: KindName) -> Result<Self> {
        let Surveyed { settings, graph, project, .. } = surveyed;
        let (tests, cut) = (&settings.tests, &settings.cut);
        let demands = Demands { min_tests: tests.min_fail_to_pass, must_hide: tests.hide, max_files: MAX_BROKEN_FILES };
        let cuts = match kind {
            KindName::Feature => graph::plan(graph, cut, demands, |cut| vec![cut]),
            KindName::Library if project.language == "javascript" => {
                vec![graph.grow("", &Vec::from_iter(0..graph.units.len()))]
            }
            _ => fail!(Unsuitable, "{} gives no `{}` tasks; use --kinds feature", project.language, kind.name()),
        };
        if cuts.is_empty() {
            return Err(super::no_feature(settings, graph.tests.len(), None));
        }
        let template = Template::load(&settings.statement.prompts, TEMPLATE)?;
        let shape = settings.shape(&surveyed.source.snapshot.revision, kind, &template.text);
        let shape = shape.with(surveyed.bench.environment.digest()).with(runtime::suite_grader().digest()).hex();
        Ok(Self { surveyed, kind, cuts, template, shape })
    }
}

impl Candidates for Quarry<'_> {
    type Shared = ();

    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    fn id(&self, cut: &Cut) -> String {
        let place =
            |&unit: &usize| (&self.graph.units[unit].file, self.code.functions[self.functions[unit]].body.start);
        let hash = Digest::default().with(&self.shape).with_json(&Vec::from_iter(cut.units.iter().map(place)));
        task_id(&self.source.snapshot.name, self.kind, &cut.topic, &hash.hex())
    }

    fn attempt(&self, cut: &Cut, (): &()) -> Result<Result<Proven, Dropped>> {
        self.make(cut)
    }
}

impl<'a> std::ops::Deref for Quarry<'a> {
    type Target = Surveyed<'a>;

    fn deref(&self) -> &Surveyed<'a> {
        self.surveyed
    }
}
