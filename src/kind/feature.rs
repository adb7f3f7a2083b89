//! `feature` tasks, in every language: one feature is cut out of a project, and the agent puts it
//! back.
//!
//! A `library` whose files return to their old paths is drafted in the same way, as the one cut
//! that takes all.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cuts::{self, CutCandidate};
use super::{Kind, targets};
use crate::base::fault::fail;
use crate::base::text::count;
use crate::config::{KindName, Template};
use crate::graph::{self, Cut, Demands};
use crate::language::{Breakage, Cutter, Removal};
use crate::task::{Draft, Finding, GradedTests, Mining, Stop};

pub struct FeatureKind<'a> {
    mining: Mining<'a>,
    name: KindName,
    cutter: Box<dyn Cutter + 'a>,
    candidates: Vec<CutCandidate>,
    template: Template,
    /// A hash of all inputs of this project's tasks, apart from the cut.
    shape: String,
}

impl<'a> FeatureKind<'a> {
    /// `is_first` says that the source has no task yet.
    pub fn plan(
        mining: Mining<'a>,
        mut cutter: Box<dyn Cutter + 'a>,
        is_first: bool,
    ) -> Result<Self> {
        let settings = mining.settings;
        let demands = Demands {
            min_tests: settings.tests.min_fail_to_pass(),
            must_hide: settings.tests.hide,
            max_files: cutter.max_broken_files(),
        };
        let obstacles = obstacles(&*cutter);
        let mut cuts = match graph::plan(cutter.graph(), &settings.cut, demands, |cut| vec![cut]) {
            Ok(cuts) => cuts,
            Err(why) => fail!(
                Unsuitable,
                "{}",
                [&[why], &obstacles[..]].concat().join("; ")
            ),
        };
        let is_slight = |cut: &Cut| cut.lines < cutter.least_worthwhile_lines();
        cuts.retain(|cut| is_first || !is_slight(cut));
        cuts.sort_by_key(is_slight);
        if settings.statement.interfaces && !cuts.is_empty() {
            cutter.prepare_statements()?;
        }
        for obstacle in obstacles {
            mining.progress.note(obstacle);
        }
        Self::new(mining, KindName::Feature, cutter, cuts)
    }

    pub fn whole_library(mining: Mining<'a>, cutter: Box<dyn Cutter + 'a>) -> Result<Self> {
        let cut = cuts::whole(cutter.graph());
        Self::new(mining, KindName::Library, cutter, vec![cut])
    }

    fn new(
        mining: Mining<'a>,
        name: KindName,
        cutter: Box<dyn Cutter + 'a>,
        cuts: Vec<Cut>,
    ) -> Result<Self> {
        let template = Template::load(&mining.settings.statement.prompts, name.name())?;
        let shape = cutter
            .add_shape(
                mining
                    .settings
                    .shape(&mining.snapshot.revision, name, &template.text),
            )
            .hex();
        let candidates = cuts.into_iter().map(CutCandidate::new).collect();
        Ok(Self {
            mining,
            name,
            cutter,
            candidates,
            template,
            shape,
        })
    }

    /// Runs the tests without the cut, and hides those that fail. Gives the ids of the hidden tests
    /// too.
    fn break_tests(&self, removal: &mut dyn Removal) -> Result<(Breakage, BTreeSet<String>), Stop> {
        // A whole library has any size, breaks every test, and leaves none in the workspace.
        if self.name == KindName::Library {
            let breakage = removal.run_tests()?;
            let hidden = breakage.failing.iter().cloned().collect();
            return Ok((breakage, hidden));
        }
        let settings = self.mining.settings;
        if !settings.cut.has_room_for(removal.lines()) {
            return Err(Finding::WrongSize(removal.lines()).into());
        }
        let breakage = removal.run_tests()?;
        if breakage.failing.len() as f64
            > settings.cut.max_broken * self.cutter.graph().tests.len() as f64
        {
            return Err(Finding::BreaksTooMany(breakage.failing.len()).into());
        }
        let hidden = if settings.tests.hide {
            removal.hide(&breakage.failing)
        } else {
            BTreeSet::new()
        };
        Ok((breakage, hidden))
    }

    fn check_enough_tests(&self, tests: &GradedTests) -> Result<(), Finding> {
        let wanted = &self.mining.settings.tests;
        let failing = tests.fail_to_pass.len();
        let counted = if wanted.hide { tests.hidden } else { failing };
        if counted < wanted.min_fail_to_pass() {
            return Err(Finding::TooFewTests(format!(
                "{failing} fail, and {} of them are hidden",
                tests.hidden
            )));
        }
        Ok(())
    }
}

impl Kind for FeatureKind<'_> {
    type Candidate = CutCandidate;

    fn name(&self) -> KindName {
        self.name
    }

    fn candidates(&self) -> &[CutCandidate] {
        &self.candidates
    }

    fn wanted(&self) -> usize {
        self.mining.settings.cut.max_tasks
    }

    fn id(&self, candidate: &CutCandidate) -> String {
        cuts::task_id(
            self.mining,
            self.name,
            &self.shape,
            &candidate.cut.theme.name(self.cutter.graph()),
            &self.cutter.places(&candidate.cut),
        )
    }

    fn overlap(&self, one: &CutCandidate, other: &CutCandidate) -> f64 {
        // A slight cut is only for a project that would else have no task.
        if one.cut.lines.min(other.cut.lines) < self.cutter.least_worthwhile_lines() {
            return 1.0;
        }
        self.cutter.graph().overlap(&one.cut, &other.cut)
    }

    fn lies_within(&self, part: &CutCandidate, whole: &CutCandidate) -> bool {
        part.cut.units.is_subset(&whole.cut.units)
    }

    fn draft(&self, candidate: &CutCandidate) -> Result<Draft<'_>, Stop> {
        let graph = self.cutter.graph();
        let cut = candidate.rest(graph);
        let mut removal = self.cutter.remove(&cut)?;
        let (breakage, hidden) = self.break_tests(&mut *removal)?;

        let mut ungraded = candidate.unfit.clone();
        ungraded.extend(removal.unfit_tests(&breakage)?);
        let graded = |ids: Vec<String>| {
            Vec::from_iter(ids.into_iter().filter(|id| !ungraded.contains_key(id)))
        };
        let fail_to_pass = graded(breakage.failing);
        let pass_to_pass = graded(breakage.guards);
        let hidden = fail_to_pass
            .iter()
            .filter(|id| hidden.contains(*id))
            .count();
        let tests = GradedTests {
            fail_to_pass,
            pass_to_pass,
            hidden,
            ungraded,
        };
        self.check_enough_tests(&tests)?;

        let cut_out = removal.finish(&tests, &self.template, &self.shape)?;
        Ok(Draft {
            id: self.id(candidate),
            kind: self.name,
            statement: cut_out.statement,
            sketch: cuts::sketch(graph, &cut),
            depth: Some(graph.depth(&cut)),
            workspace: cut_out.workspace,
            solution: cut_out.solution,
            tests,
            checks: cut_out.checks,
            standard: cut_out.standard,
            known: cut_out.known,
            injected: None,
            earlier: None,
        })
    }

    fn revise(&self, candidate: &CutCandidate, finding: &Finding) -> Option<CutCandidate> {
        match finding {
            Finding::Weak { score, floor } if self.name == KindName::Feature => {
                candidate.without_weakest(&*self.cutter, score, *floor)
            }
            Finding::Undemanding(_) if self.name == KindName::Feature => {
                candidate.without_busiest(self.cutter.graph())
            }
            Finding::Copy { function, .. } if self.name == KindName::Feature => {
                candidate.without_copied(self.cutter.graph(), function)
            }
            _ => candidate.revised(finding),
        }
    }

    fn narrowed(&self, candidate: &CutCandidate) -> Result<Option<CutCandidate>> {
        let Some(model) = self.mining.model else {
            return Ok(None);
        };
        Ok(targets::narrow(model, &*self.cutter, &candidate.cut)?.map(CutCandidate::new))
    }
}

/// What keeps code out of every cut, in sentences for the user.
fn obstacles(cutter: &dyn Cutter) -> Vec<String> {
    let units = &cutter.graph().units;
    let stale = units.iter().filter(|unit| unit.is_stale).count();
    let mut obstacles = cutter.obstacles();
    let barely_run = units.iter().filter(|unit| unit.is_barely_run()).count();
    if barely_run > 0 {
        let functions = count(barely_run, "function");
        obstacles.push(format!("the tests run too little of {functions}"));
    }
    if stale > 0 {
        obstacles.insert(
            0,
            format!(
                "--since or --exclude rules out {stale} of {}",
                count(units.len(), "function")
            ),
        );
    }
    obstacles
}
